"""Bytes to text: which encoding they have, and digits in their plain form."""

import math
import re
import unicodedata

from breedhouse.errors import InputError

WINDOWS = "cp1252"
_WIDE = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_OF_NUMBERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20, 0x3002: 0x2E, 0x66B: 0x2E}
"""Full-width signs and space, and the East Asian and Arabic points."""
_NUMBER_OR_DATE = re.compile(r"(?:\d|[-+.,%<>=/:|? \u2212]|(?<=\d)[eE](?=[-+\d]))+| *N/?A *")


def encoding_of(content: bytes, legacy: str = WINDOWS) -> str:
    """UTF-16 or UTF-32 if it has their mark or many zero bytes. Otherwise UTF-8, or else the `legacy` code page."""
    from charset_normalizer import from_bytes

    # Tables of codes and numbers look like noise, so no candidate that decodes is rejected for its looks.
    is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff") or 20 * content[:1000].count(0) > len(content[:1000])
    candidates = _WIDE if is_wide else ["utf_8", legacy]
    matches = from_bytes(content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or "\0" in str(best):
        remedy = "Save it as CSV UTF-8, or give its `encoding` under [institutes.<name>]"
        raise InputError(f"it is not text in UTF-8, UTF-16 or {legacy}, is cut short, or has zero bytes", remedy)
    return best.encoding


def decode(content: bytes) -> str:
    """A whole small file."""
    return content.decode("ascii" if is_plain(content) else encoding_of(content)).removeprefix("\ufeff")


def is_plain(content: bytes) -> bool:
    """True if every encoding reads it alike."""
    return content.isascii() and b"\0" not in content


def plain_digits(text: str) -> str:
    """A number or a date in full-width characters, or in another script's digits, as ASCII. Other text stays."""
    narrow = text.translate(_OF_NUMBERS)
    return (
        "".join(str(unicodedata.decimal(sign, sign)) for sign in narrow) if _NUMBER_OR_DATE.fullmatch(narrow) else text
    )
