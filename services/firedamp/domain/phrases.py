"""Numbers, durations and tables as every command, page and alarm words them."""

import math
from collections.abc import Iterator, Sequence

_UNITS = ((86_400, "day"), (3600, "h"), (60, "min"))


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "leak"), counted(1200, "reading")
    ('1 leak', '1,200 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None, digits: int = 3, *, beside: float = math.inf) -> str:
    """At least `digits` significant digits, and more where a difference of `beside` needs them.

    >>> number(0.012345), number(-91914.2), number(20.8512, beside=0.05)
    ('0.0123', '-91,914', '20.851')
    """
    if value is None or not math.isfinite(value):
        return "\N{EN DASH}"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0:.{digits}g}"  # Adding zero turns -0.0 into 0.0.
    finest = min(abs(value), max(10 * abs(beside), abs(value) * 1e-6))
    decimals = max(digits - 1 - math.floor(math.log10(finest)), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def exact(value: float) -> str:
    """A number that somebody entered, with every digit that they gave.

    >>> exact(20.85), exact(4400.0)
    ('20.85', '4,400')
    """
    return f"{value + 0:,.15g}"


def duration(seconds: float) -> str:
    """In the largest unit that is not too coarse.

    >>> duration(90), duration(3600), duration(5400), duration(1e6)
    ('90 s', '1 h', '90 min', '12 days')
    """
    for size, unit in _UNITS:
        if seconds >= 2 * size or seconds == size:
            amount = round(seconds / size)
            return counted(amount, unit) if unit == "day" else f"{amount} {unit}"
    return f"{number(seconds, 1) if seconds < 1 else round(seconds)} s"


def aligned(rows: Sequence[Sequence[str]], alignment: str = "") -> Iterator[str]:
    """A table's lines, never wrapped, so that `grep` finds a whole row.

    `alignment` has `<` or `>` for each column. Columns past its end are aligned on the left.

    >>> print(*aligned([["Gas", "Rows"], ["methane", "7"]], "<>"), sep="\\n")
    Gas      Rows
    methane     7
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignment.ljust(len(row), "<"), widths, strict=False)
        yield "  ".join(f"{cell:{align}{width}}" for cell, align, width in cells).rstrip()


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
