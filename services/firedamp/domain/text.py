"""Users' text: keeping it text in a spreadsheet, and fitting it to the rules for names."""

import re
import reprlib
import unicodedata
from functools import lru_cache

# A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[-=+@\t\r]")
_ESCAPED_FORMULA = re.compile(r"'+[-=+@\t\r]")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# No-break spaces, and marks with no width, come along when text is pasted into a spreadsheet.
_UNSEEN = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u2060\ufeff")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def clean_text(cell: str) -> str:
    """The text that a cell stands for. This undoes `escape_formula`."""
    text = unicodedata.normalize("NFC", _TERMINAL_COLOUR.sub("", cell))
    text = text.translate(_UNSEEN).strip()
    return text[1:] if _ESCAPED_FORMULA.match(text) else text


def quoted(value: object) -> str:
    """A device's value, short enough to repeat in a reason."""
    return reprlib.repr(value)


def printable(text: str) -> str:
    """Users' and devices' text must not move the cursor or retitle the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@lru_cache(maxsize=65_536)
def natural_order(name: str) -> str:
    """A key for sorting that puts boiler-2 before boiler-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def simplified(name: str) -> str:
    """A name without letter case, punctuation or spaces, for finding near misses."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def plain_spelling(name: str) -> str:
    """What two spellings of one name share. Numbers stay apart: `1-12` is not `11-2`."""
    return simplified(re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", name)) or name


def fit_name(text: str) -> str:
    """Make a site's or device's name from foreign text: `hall/2` becomes `hall-2`."""
    return re.sub(r"[/+#]", "-", fit_channel(text))


def fit_channel(text: str) -> str:
    return (
        " ".join(re.split(r"[\x00-\x1f\x7f-\x9f]+", text)).replace("\\", "-").lstrip("_ ").strip()
    )
