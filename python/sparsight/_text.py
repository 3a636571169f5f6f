"""Showing names that users chose."""

import re
import unicodedata

_FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def printable(text: object) -> str:
    """Spell out control characters and undecodable bytes, so that no name drives a terminal."""
    if (text := str(text)).isprintable():
        return text
    return "".join(char if _is_harmless(char) else ascii(char)[1:-1] for char in text)


def abridged(message: object, length: int = 240) -> str:
    """A library's message, which may quote much of a damaged file, cut to one short line."""
    line = " ".join(str(message).split())
    return line if len(line) <= length else f"{line[:length]}..."


def reason(error: BaseException) -> str:
    """What went wrong, without the error number that the system's errors show."""
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        return f"{name}: {error.strerror}" if name else error.strerror
    return str(error)


def spreadsheet_text(cell: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula. Numbers are left as they are."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def from_spreadsheet(cell: str) -> str:
    """Without the apostrophe that `spreadsheet_text` puts in front."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell


def _is_harmless(char: str) -> bool:
    # File names do hold no-break spaces, and some scripts need joiners.
    return char.isprintable() or unicodedata.category(char) == "Zs" or char in "\u200c\u200d"


def shares_in_words(shares: dict[str, float]) -> str:
    """Such as "edges 70%, colour 30%", without those that would round to nothing."""
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share > 0.005)
