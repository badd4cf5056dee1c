"""Lists of names in messages."""

from collections.abc import Iterable


def first_few(names: Iterable[object], shown: int = 5) -> str:
    """`a, b, …`, with overlong names cut."""
    every = [str(name)[:60] for name in names]
    return ", ".join(every[:shown] + ["…"] * (len(every) > shown))


def counted(names: Iterable[object], shown: int = 5) -> str:
    """`12 (a, b, …)`, each name once."""
    distinct = list(dict.fromkeys(names))
    return f"{len(distinct):,} ({first_few(distinct, shown)})" if distinct else "0"
