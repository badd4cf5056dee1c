"""Words and names in a plain form, and lists of them in messages."""

import re
import unicodedata
from collections.abc import Iterable

JOINT = "joint"
"""The name of the panel and the training set of all institutes together."""
YEAR = "(?:19|20)[0-9][0-9]"
"""The pattern of a year, as in a season's label."""
YES = ("yes", "y", "true", "1", "x", "sim", "oui", "si", "sí")
NO = ("no", "n", "false", "0", "não", "nao", "non")
"""What people write for yes and no, in lower case, in the four languages that are read."""


def slug(header: str) -> str:
    """A header in lower case, without accents, and with underscores between its words."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", header) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", "_", plain.casefold()).strip("_")


def folded(name: str) -> str:
    """A name in lower case and with single spaces, for comparing it with another."""
    return " ".join(name.casefold().split())


def first_few(names: Iterable[object], shown: int = 5) -> str:
    """`a, b, …`, with overlong names cut."""
    every = [str(name)[:60] for name in names]
    return ", ".join(every[:shown] + ["…"] * (len(every) > shown))


def counted(names: Iterable[object], shown: int = 5) -> str:
    """`12 (a, b, …)`, each name once."""
    distinct = list(dict.fromkeys(names))
    return f"{len(distinct):,} ({first_few(distinct, shown)})" if distinct else "0"
