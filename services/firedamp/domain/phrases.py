"""Turns of phrase that commands, pages and reports share."""


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "leak"), counted(1200, "reading")
    ('1 leak', '1,200 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
