"""Groups of clones: institutes, clusters and passport columns."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.diversity.comparison import Comparison, maf_spectra
from breedhouse.diversity.counts import Counts
from breedhouse.diversity.decay import Pairs, best_map, draw_pairs, ld_decay
from breedhouse.diversity.differences import group_tests
from breedhouse.diversity.groups import WHOLE_PANEL, Grouping, group_clones, passport_labels, passport_of
from breedhouse.diversity.options import DecayOptions, DiversityOptions, GroupOptions
from breedhouse.diversity.origins import locate
from breedhouse.diversity.summaries import clone_diversity, marker_diversity
from breedhouse.diversity.usable import usable_markers
from breedhouse.wording import JOINT, counted
from breedhouse_assets.checked_data.panels import PANEL_TABLES, observed_panel
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table, all_tables
from breedhouse_warehouse.tables import groups as t
from breedhouse_warehouse.tables.diversity import CLUSTERS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import PASSPORT
from breedhouse_warehouse.tables.maps import GENETIC_MAP

MAP_SOURCES = [table for table in all_tables().values() if table.columns == GENETIC_MAP.columns]
Results = Iterator[tuple[Table, pd.DataFrame]]


@table_asset(
    *(t.FST, t.FST_MARKERS, t.GROUPINGS, t.GROUP_MEMBERS, t.GROUP_DIVERSITY, t.GROUP_TESTS, t.MAF_SPECTRUM),
    *(t.MARKER_DIVERSITY, t.CLONE_DIVERSITY, t.LD_DECAY, t.LD_DECAY_CURVES, t.ORIGINS),
    reads=[*PANEL_TABLES, CLUSTERS, PASSPORT, *MAP_SOURCES],
    per=PER_PANEL,
)
def compare_groups(work: Work) -> Rows:
    """Measures diversity and LD decay in a panel and in each of its groups, and F_ST between the groups."""
    general = work.options(DiversityOptions, "max_missing", "min_maf", "min_markers", "seed")
    panel = usable_markers(observed_panel(work, work.key), general, common=False)
    comparison = Comparison(panel, general, work.options(GroupOptions))
    clones = clone_diversity(panel, comparison.whole)
    passport = passport_of(work.read(PASSPORT), panel.clones, None if work.key == JOINT else work.key)
    pairs = list(_marker_pairs(work, comparison, general))
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    whole = Grouping(WHOLE_PANEL[0], {WHOLE_PANEL[1]: comparison.everyone})
    for grouping in (whole, *_groupings(work, panel.clones, passport)):
        counts = comparison.counts(grouping)
        frames = [*_decay(work, comparison, grouping, counts, pairs, general.min_maf)]
        if counts:
            frames += [(t.GROUP_DIVERSITY, comparison.diversity(grouping, counts, clones))]
            frames += [(t.MAF_SPECTRUM, maf_spectra(counts))]
        if grouping is not whole:
            frames += _differences(work, comparison, grouping, counts, clones)
        for table, frame in frames:
            rows[table].append(frame.assign(grouped_by=grouping.name))
    markers = marker_diversity(panel, comparison.whole)
    origins = _origins(work, passport, panel.clones)
    return {**rows, t.MARKER_DIVERSITY: markers, t.CLONE_DIVERSITY: clones, t.ORIGINS: origins}


def _groupings(work: Work, clones: np.ndarray, passport: pd.DataFrame) -> Iterator[Grouping]:
    options = work.options(GroupOptions)
    labels = {}
    if work.key == JOINT:
        homes = work.read(PANEL_CLONES, "clone", "institute", panel=JOINT, left_out=None)
        labels["institute"] = homes.set_index("clone")["institute"]
    labels["cluster"] = work.read(CLUSTERS, "clone", "cluster", panel=work.key).set_index("clone")["cluster"]
    for name, own in (*labels.items(), *passport_labels(passport, options)):
        grouping = group_clones(name, own, clones, options)
        if grouping.skipped and (grouping.n_values > 1 or (options.columns is not None and name not in labels)):
            work.skip(f"{work.key}, {name}", grouping.skipped)
        elif small := grouping.too_small:
            work.skip(f"{work.key}, {name}", f"Groups of fewer than {options.min_clones} clones: {counted(small)}.")
        yield grouping


def _differences(
    work: Work, comparison: Comparison, grouping: Grouping, counts: dict[str, Counts], clones: pd.DataFrame
) -> Results:
    summary = grouping.summary()
    if counts:
        found = comparison.differentiation(counts)
        reason = "Too few markers vary and have calls in two groups."
        summary |= {**found.overall, "skipped": None if found.overall else reason}
        if found.n_pairs_skipped:
            work.skip(f"{work.key}, {grouping.name}", f"Pairs without F_ST: {found.n_pairs_skipped}. {reason}")
        yield from ((t.FST, found.pairs), (t.FST_MARKERS, found.markers))
        yield from ((t.GROUP_TESTS, tests) for tests in group_tests(grouping, counts, clones))
    for name, members in grouping.members.items():
        yield t.GROUP_MEMBERS, clones.loc[members, ["clone"]].assign(group_name=name)
    yield t.GROUPINGS, pd.DataFrame([summary])


def _marker_pairs(work: Work, comparison: Comparison, general: DiversityOptions) -> Iterator[Pairs]:
    """Pairs of common markers by base pairs, and by centimorgans where the site has a map."""
    options = work.options(DecayOptions)
    if comparison.genotypes.n_clones < options.min_clones:
        work.skip(f"{work.key}, LD decay", f"It needs {options.min_clones} clones.")
        return
    common = comparison.genotypes.markers[comparison.whole.is_common(general.min_maf)]
    with work.skipping(f"{work.key}, LD decay in bp"):
        places = common[["chrom", "pos"]].dropna().set_axis(["group", "position"], axis=1)
        yield draw_pairs(places, "bp", options.max_bp, general.seed)
    maps = [work.read(table) for table in MAP_SOURCES]
    maps = [rows[rows["institute"].isna() | (rows["institute"] == work.key) | (work.key == JOINT)] for rows in maps]
    if files := [one for rows in maps for _, one in rows.groupby("file")]:
        with work.skipping(f"{work.key}, LD decay in cM"):
            yield draw_pairs(best_map(files, common["marker"]), "cM", options.max_cm, general.seed)


def _decay(
    work: Work, comparison: Comparison, grouping: Grouping, counts: dict[str, Counts], pairs: list[Pairs], maf: float
) -> Results:
    least = work.options(DecayOptions).min_clones
    for name, members in grouping.members.items():
        for own in pairs if members.sum() >= least else ():
            with work.skipping(f"{work.key}, {grouping.name} {name}, LD decay in {own.unit}"):
                bins, curve = ld_decay(comparison.planes, own, members, counts[name].is_common(maf))
                yield t.LD_DECAY, bins.assign(group_name=name, unit=own.unit)
                yield t.LD_DECAY_CURVES, pd.DataFrame([curve]).assign(group_name=name, unit=own.unit)


def _origins(work: Work, passport: pd.DataFrame, clones: np.ndarray) -> pd.DataFrame:
    is_genotyped = passport.index.isin(clones)
    if absent := list(passport.index[~is_genotyped]):
        work.skip(f"{work.key}, passport", f"Names without genotypes in this panel: {counted(absent)}.")
    origins, unread = locate(passport[is_genotyped])
    if unread:
        work.skip(f"{work.key}, origins", f"Places that are not understood: {counted(sorted(set(unread)))}.")
    return origins
