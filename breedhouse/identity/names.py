"""From spellings to clones."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from breedhouse.genotypes.sample_names import clone_in

_PREFERRED = {"genotypes": 0, "germplasm": 1, "trials": 2, "parents": 3}
Node = tuple[str, str]
"""A name's key, and the institute that it is local to, or nothing."""
Link = tuple[str, str, str]
"""An institute, a clone's name there, and another name for it."""


def name_key(name: str) -> str:
    """Two names with one key are one name: letter case and outer spaces do not count."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ").strip().casefold()


@dataclass(frozen=True)
class Resolved:
    names: pd.DataFrame
    """The rows that were given, with `clone`."""
    warnings: list[tuple[str, str]]
    """Subject and message."""


def resolve_names(
    names: pd.DataFrame,
    *,
    local_institutes: Collection[str] = (),
    aliases: Iterable[Link] = (),
    synonyms: Iterable[Link] = (),
    sample_patterns: Mapping[str, Sequence[str]] | None = None,
) -> Resolved:
    """Add `clone` to rows of institute, source and name.

    A clone is spelt as its genotype file spells it, unless one of the `aliases` from `germplasm/` leads elsewhere.
    Nothing in a trial, `synonyms` included, renames or merges genotyped clones. Bare numbers, and all names of
    `local_institutes`, are their institute's own: where another institute uses one too, it becomes `007 (embrapa)`.
    An institute's `sample_patterns` take the clone's name out of each of its samples' names that is not an alias.
    """
    aliases = list(aliases)
    inner = _inner_names(names, sample_patterns or {}, {name_key(alias) for _, _, alias in aliases})

    def unwrapped(institute: str, name: str) -> str:
        return inner.get((institute, name_key(name)), name) if inner else name

    def node(institute: str, name: str) -> Node:
        key = name_key(unwrapped(institute, name))
        return key, institute if institute in local_institutes or (key.isascii() and key.isdigit()) else ""

    ranked = names.assign(rank=names["source"].map(_PREFERRED))[["rank", "name", "institute"]].drop_duplicates()
    spelling: dict[Node, str] = {}
    rank: dict[Node, int] = {}
    nodes: dict[tuple[str, str], Node] = {}
    for source, name, institute in sorted(ranked.itertuples(index=False, name=None)):
        nodes[institute, name] = found = node(institute, name)
        spelling.setdefault(found, unwrapped(institute, name))
        rank.setdefault(found, source)

    root, ambiguous = _follow([(node(at, alias), node(at, name)) for at, name, alias in aliases])
    for found, source in list(rank.items()):
        rank[root.get(found, found)] = min(source, rank[root.get(found, found)])
    links = {(node(at, name), node(at, synonym)) for at, name, synonym in synonyms}
    joined = _by_synonyms({(root.get(name, name), root.get(other, other)) for name, other in links}, rank)
    final = {found: joined.get(root.get(found, found), root.get(found, found)) for found in spelling}

    rivals = defaultdict(list)
    for found in set(final.values()):
        rivals[found[0]].append(found)

    def shown(found: Node) -> str:
        # Only a rival from as early a source forces the suffix, so a new trial never renames a genotyped clone.
        clashes = any(other != found and (rank[other] <= rank[found] or rank[other] < 2) for other in rivals[found[0]])
        return f"{spelling[found]} ({found[1]})" if found[1] and clashes else spelling[found]

    clones = {pair: shown(final[found]) for pair, found in nodes.items()}
    warnings = [
        (
            spelling.get(alias, alias[0]),
            f"It is an alias of {' and '.join(sorted(spelling[t] for t in targets))}, so it is not used. Keep one.",
        )
        for alias, targets in sorted(ambiguous.items())
    ]
    listed = [clones[pair] for pair in zip(names["institute"].tolist(), names["name"].tolist(), strict=True)]
    return Resolved(names.assign(clone=pd.array(listed, dtype="str")), warnings)


def _inner_names(
    names: pd.DataFrame, patterns: Mapping[str, Sequence[str]], aliases: Collection[str]
) -> dict[tuple[str, str], str]:
    """The clone's name for each institute and key of a sample's name that a pattern fits."""
    samples = names[(names["source"] == "genotypes") & names["institute"].isin(list(patterns))]
    return {
        (institute, name_key(name)): clone
        for institute, name in sorted(zip(samples["institute"], samples["name"], strict=True))
        if name_key(name) not in aliases and (clone := clone_in(name, patterns[institute]))
    }


def _follow(aliases: Iterable[tuple[Node, Node]]) -> tuple[dict[Node, Node], dict[Node, set[Node]]]:
    """Where each alias leads in the end, and the aliases that lead to several clones. A circle is one clone."""
    targets = defaultdict(set)
    for alias, name in aliases:
        if alias != name:
            targets[alias].add(name)
    step = {alias: min(names) for alias, names in targets.items() if len(names) == 1}
    root: dict[Node, Node] = {}

    def end_of(start: Node) -> Node:
        path: dict[Node, int] = {}
        while start in step and start not in path and start not in root:
            path[start], start = len(path), step[start]
        end = root.get(start) or (min(list(path)[path[start] :]) if start in path else start)
        root.update(dict.fromkeys(path, end))
        return end

    ambiguous = {}
    for alias in sorted(targets.keys() - step.keys()):
        if len(ends := {end_of(name) for name in targets[alias]} - {alias}) > 1:
            ambiguous[alias] = ends
        elif ends:
            step[alias] = min(ends)
    root.clear()
    return {alias: end_of(alias) for alias in step}, ambiguous


def _by_synonyms(links: Collection[tuple[Node, Node]], rank: dict[Node, int]) -> dict[Node, Node]:
    """Joins each name with those of its synonyms that are in use, belong to it alone, and have none of their own."""
    claims, groups = defaultdict(set), defaultdict(list)
    for name, synonym in links:
        if name != synonym and name in rank:
            claims[synonym].add(name)
    principals = {name for names in claims.values() for name in names}
    for synonym, names in sorted(claims.items()):
        if len(names) == 1 and synonym in rank and synonym not in principals:
            groups[min(names)].append(synonym)
    joined: dict[Node, Node] = {}
    for name, others in groups.items():
        genotyped = [found for found in (name, *others) if rank[found] == 0]
        joined |= {found: (genotyped or [name])[0] for found in (name, *others) if rank[found] > 0}
    return joined
