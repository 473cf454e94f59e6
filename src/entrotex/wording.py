"""Counts and lists, as messages spell them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """A number and its noun, whose plural must be regular.

    >>> counted(1, "good image"), counted(1200, "pixel"), counted(0, "class"), counted(2, "copy")
    ('1 good image', '1,200 pixels', '0 classes', '2 copies')
    """
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("y"):
        return f"{number:,} {noun[:-1]}ies"
    return f"{number:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch')) else 's'}"


def listed(items: Sequence[object], most: int) -> str:
    """The first few items, and how many more there are.

    >>> listed("abcde", 3), listed("ab", 3)
    ('a, b, c and 2 more', 'a, b')
    """
    first = ", ".join(map(str, items[:most]))
    return f"{first} and {len(items) - most:,} more" if len(items) > most else first
