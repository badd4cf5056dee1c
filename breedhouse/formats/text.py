"""Bytes to text, and text that stays text."""

from contextlib import suppress
from typing import Any

from breedhouse.errors import InputError

WINDOWS = "cp1252"


def decode(data: bytes, encoding: str = WINDOWS) -> str:
    """Unicode, or else the `encoding` that Windows and spreadsheets write instead."""
    wide = wide_encoding(data)
    for each in [wide] if wide else ["utf-8", encoding]:
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(each)):
                return text.removeprefix("\ufeff")
    remedy = "Save it as CSV UTF-8, or give its `encoding` under [institutes.<name>]"
    raise InputError(f"it is not text in UTF-8, UTF-16 or {encoding}, or has zero bytes", remedy)


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, if that is how the data starts. They alone put zero bytes into text."""
    if b"\0" not in data[:1000]:
        return None
    from charset_normalizer import from_bytes

    wide = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
    best = from_bytes(data[:4096], cp_isolation=wide, threshold=0.5).best()
    return best.encoding if best else None


def inert(value: Any) -> Any:
    """A CSV cell that no spreadsheet will run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
