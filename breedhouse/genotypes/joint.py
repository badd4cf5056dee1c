"""The joint panel: the markers that every institute typed, for all of their clones."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.match import Match, match_markers, mismatch_warnings, tag_places
from breedhouse.genotypes.matrix import FULL, MARKER_COLUMNS, MIN_COMPARED, Genotypes, flip, row_blocks, take_columns
from breedhouse.genotypes.merge import Merged, names_alleles
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.ploidy import ploidy_name

Matcher = Callable[[str, str], Match]


def join_panels(panels: Mapping[str, Genotypes], options: QcOptions | None = None) -> Merged:
    """Alleles are those of the first institute that names any. A clone of several takes the calls with fewest gaps.

    An institute that would leave the others with too few markers, or that has another ploidy, stays out, with a
    warning.
    """
    ordered = {name: panels[name] for name in sorted(panels, key=lambda name: not names_alleles(panels[name]))}
    panels = {name: panel for name, panel in ordered.items() if panel.n_clones and panel.n_markers}
    if not panels or (len(panels) == 1 < len(ordered)):
        raise NotEnoughDataError("Fewer than two institutes have clones that passed quality control.")
    panels, of_other_ploidy = _of_one_ploidy(panels)

    @cache
    def match(first: str, second: str) -> Match:
        return match_markers(panels[first], panels[second])

    members, warnings = _members(panels, match, (options or QcOptions()).min_joint_markers)
    warnings += of_other_ploidy
    first, base, rows = members[0], panels[members[0]], _shared(panels, match, members)[0]
    every = np.arange(base.n_markers)
    sources = [pd.DataFrame({"row": every, "institute": first, "own_row": every, "is_flipped": False})]
    matches = {institute: match(first, institute) for institute in members[1:]}
    for institute, found in matches.items():
        columns = {"row": found.in_a, "institute": institute, "own_row": found.in_b, "is_flipped": found.flipped}
        sources.append(pd.DataFrame(columns))
        warnings += [(institute, message) for message in mismatch_warnings(found, first) if _is_notable(found)]
    if len(rows) < min(MIN_COMPARED, min(panels[name].n_markers for name in members) / 4):
        cause = f"The institutes share only {len(rows)} markers with alleles that can be reconciled"
        raise NotEnoughDataError(f"{cause}. Check that they use the same genome build, or the same marker names.")
    panels = {name: panels[name] for name in members}
    markers = base.markers.loc[rows, list(MARKER_COLUMNS)].reset_index(drop=True).assign(left_out=None)
    markers["is_tag_place"] = tag_places(base.markers)[rows]
    parts, kept = {}, []
    for source, (institute, panel) in zip(sources, panels.items(), strict=True):
        source = source[source["row"].isin(rows)].assign(position=np.arange(len(rows)))
        own = panel.markers.iloc[source["own_row"]]
        markers.loc[own["left_out"].notna().to_numpy(), "left_out"] = "left out of an institute's own panel"
        parts[institute] = _oriented(panel, source["own_row"].to_numpy(), source["is_flipped"].to_numpy())
        kept.append(source.assign(source_position=own["position"].to_numpy()).drop(columns=["row", "own_row"]))
    samples = pd.concat(
        pd.DataFrame({"clone": part.clones, "institute": institute, "gaps": _gaps(part.calls)})
        for institute, part in parts.items()
    )
    clones = samples.sort_values(["clone", "gaps", "institute"]).drop_duplicates("clone")
    doubtful = sum(len(found.doubtful) for found in matches.values())
    steps = [
        (
            "markers",
            "alleles cannot be reconciled between institutes",
            sum(len(m.irreconcilable) for m in matches.values()),
        ),
        *[("markers", "the counted allele of an institute is in doubt", doubtful)] * (doubtful > 0),
        ("markers", f"in {first} but not shared by every institute", base.n_markers - len(rows)),
    ]
    return Merged(_stacked(parts, clones, markers), steps, warnings, clones["institute"].to_numpy(), pd.concat(kept))


def _of_one_ploidy(panels: Mapping[str, Genotypes]) -> tuple[dict[str, Genotypes], list[tuple[str, str]]]:
    """Those of the ploidy that most institutes have, and then most clones. Warnings for the rest."""

    def size(ploidy: int) -> tuple[int, int]:
        counts = [panel.n_clones for panel in panels.values() if panel.ploidy == ploidy]
        return len(counts), sum(counts)

    ploidy = max(sorted({panel.ploidy for panel in panels.values()}), key=size)
    kept = {name: panel for name, panel in panels.items() if panel.ploidy == ploidy}
    if len(kept) == 1 < len(panels):
        each = ", ".join(f"{name} is {ploidy_name(panel.ploidy)}" for name, panel in panels.items())
        raise NotEnoughDataError(f"A panel has one ploidy, and no two institutes have the same: {each}.")
    cause = f"It stays out of the joint panel, which is {ploidy_name(ploidy)}"
    others = {name: ploidy_name(panel.ploidy) for name, panel in panels.items() if name not in kept}
    return kept, [(name, f"{cause}: its clones are {own}.") for name, own in others.items()]


def _is_notable(match: Match) -> bool:
    return len(match.irreconcilable) + len(match.doubtful) > len(match.in_a) / 10


def _shared(panels: Mapping[str, Genotypes], match: Matcher, members: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The first member's rows that all members have, and those of them that passed quality control everywhere."""
    first, *others = members
    rows, usable = np.arange(panels[first].n_markers), np.flatnonzero(panels[first].markers["left_out"].isna())
    for other in others:
        found, passed = match(first, other), panels[other].markers["left_out"].isna().to_numpy()
        rows, usable = np.intersect1d(rows, found.in_a), np.intersect1d(usable, found.in_a[passed[found.in_b]])
    return rows, usable


def _members(panels: Mapping[str, Genotypes], match: Matcher, enough: int) -> tuple[list[str], list[tuple[str, str]]]:
    """The two that share most markers, then each that leaves `enough` of them, or half. Warnings for the rest."""
    if len(panels) <= 2:
        return list(panels), []

    def counts(chosen: Collection[str]) -> tuple[int, int]:
        rows, usable = _shared(panels, match, [name for name in panels if name in chosen])
        return len(usable), len(rows)

    members, warnings = set(max(combinations(panels, 2), key=counts)), []
    for name in sorted(sorted(panels.keys() - members), key=lambda name: counts({*members, name}), reverse=True):
        before, after = counts(members), counts({*members, name})
        if all(left >= min(enough, had / 2) for had, left in zip(before, after, strict=True)):
            members.add(name)
        else:
            cause = f"It stays out of the joint panel, which would keep {after[0]:,} of {before[0]:,} usable markers"
            warnings.append((name, f"{cause}. To let it in, lower `min_joint_markers` under [qc]."))
    return [name for name in panels if name in members], warnings


def pool(
    panels: Mapping[str, Genotypes], sources: pd.DataFrame, clones: pd.DataFrame, markers: pd.DataFrame
) -> Genotypes:
    """The joint `markers` and `clones` from the institutes' imputed panels, so that a clone has one set of dosages."""
    rows = {}
    for institute, panel in panels.items():
        own = sources[sources["institute"] == institute].set_index("position").loc[markers["position"]]
        rows[institute] = pd.Index(panel.markers["position"]).get_indexer(own["source_position"]), own["is_flipped"]
    everywhere = np.all([found >= 0 for found, _ in rows.values()], axis=0)
    parts = {
        institute: _oriented(panels[institute], found[everywhere], flipped.to_numpy()[everywhere])
        for institute, (found, flipped) in rows.items()
    }
    return _stacked(parts, clones, markers[everywhere].reset_index(drop=True))


def _oriented(panel: Genotypes, rows: np.ndarray, flipped: np.ndarray) -> Genotypes:
    taken = panel.take(markers=rows)
    calls = taken.calls.copy() if flipped.any() and taken.calls is panel.calls else taken.calls
    flip(calls, flipped, panel.ploidy)
    return replace(taken, calls=calls)


def _gaps(calls: np.ndarray) -> np.ndarray:
    return np.sum([(calls[rows] > FULL).sum(axis=0) for rows in row_blocks(calls)], axis=0)


def _stacked(parts: Mapping[str, Genotypes], clones: pd.DataFrame, markers: pd.DataFrame) -> Genotypes:
    starts = dict(zip(parts, np.cumsum([0, *(part.n_clones for part in parts.values())]), strict=False))
    columns = np.empty(len(clones), np.int64)
    for institute, part in parts.items():
        own = (clones["institute"] == institute).to_numpy()
        columns[own] = starts[institute] + part.index.get_indexer(clones["clone"][own])
    calls = np.empty((len(markers), len(clones)), np.uint8)
    for rows in row_blocks(calls):
        calls[rows] = take_columns(np.hstack([part.calls[rows] for part in parts.values()]), columns)
    [ploidy] = {part.ploidy for part in parts.values()}
    return Genotypes(clones["clone"].to_numpy(object), markers, calls, ploidy)
