"""Bytes to text, and text that stays text."""

from contextlib import suppress
from typing import Any

from breedhouse.errors import InputError


def decode(data: bytes) -> str:
    """UTF-8, or what Windows and spreadsheets write instead."""
    wide = wide_encoding(data)
    for encoding in [wide] if wide else ["utf-8", "cp1252"]:
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text.removeprefix("\ufeff")
    raise InputError("it is not text in UTF-8, UTF-16 or Latin-1, or has zero bytes", "Save it as CSV UTF-8")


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
