"""Users' names, made safe to show, and read back from what we showed."""

import re
import unicodedata

# Control characters, line separators, overrides of the writing direction, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_SPELLED_OUT = re.compile(r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")
# What a spreadsheet would run. A signed number, or a grade such as "++", is harmless.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[+-](?![+-]*$|[\d.]+$))")


def plain(text: object) -> str:
    r"""`text` on one line, with whatever a terminal would obey spelled out instead.

    >>> print(plain("Ahorn grün\x1b[2J\n"))
    Ahorn grün\x1b[2J\n
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def from_plain(text: str) -> str:
    """The name that `plain` would have shown as `text`."""
    return _SPELLED_OUT.sub(lambda match: match[0].encode().decode("unicode_escape"), text)


def as_cell(text: object) -> str:
    """`text` for a CSV file: plain, and behind an apostrophe if a spreadsheet would run it."""
    shown = plain(text)
    return f"'{shown}" if _FORMULA.match(shown) else shown


def from_cell(cell: str) -> str:
    """A cell without the apostrophe that `as_cell` gave it.

    >>> from_cell(as_cell("=1+1")), from_cell("'t Zand")
    ('=1+1', "'t Zand")
    """
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def readable(text: str) -> str:
    r"""`text`, or if its bytes were not UTF-8, as Windows-1252, in which Excel saves plain CSV.

    >>> readable("K\udcf6ln"), readable("Köln")
    ('Köln', 'Köln')
    """
    if not _STRAY_BYTE.search(text):
        return text
    return text.encode(errors="surrogateescape").decode("cp1252", "replace")


def composed(text: str) -> str:
    """With accents joined to their letters: macOS may store them apart."""
    return unicodedata.normalize("NFC", text)
