"""Along the genome: where institutes differ, and what has changed between early and late cohorts."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from breedhouse.diversity.admixture import thinned
from breedhouse.diversity.counts import Counts, count_group
from breedhouse.diversity.genome_windows.contrasts import (
    COHORTS,
    Contrast,
    Group,
    between_cohorts,
    between_institutes,
    haplotype_sample,
    whole_panel,
)
from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.diversity.genome_windows.haplotypes import haplotypes_of
from breedhouse.diversity.genome_windows.options import WindowOptions
from breedhouse.diversity.genome_windows.scan import Phased, contrast_windows, haplotype_means
from breedhouse.diversity.options import DiversityOptions
from breedhouse.diversity.usable import usable_markers
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import marker_planes
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.parallel import attempts
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import PANEL_TABLES, imputed_panel, observed_panel
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.trials_and_dna.phase import PHASING_TABLES, map_positions_of, phased_clones
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.genome_windows import GENOME_COMPARISONS, GENOME_WINDOWS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.views import gain

NOT_PHASED = Phased(pd.DataFrame(), pd.DataFrame(), {})


@table_asset(
    GENOME_WINDOWS, GENOME_COMPARISONS, reads=[*PANEL_TABLES, *PHASING_TABLES, DUPLICATES, gain.COHORTS], per=PER_PANEL
)
def scan_windows(work: Work) -> Rows:
    """Measures diversity, Tajima's D, F_ST, iHS and XP-EHH in windows, and ranks the windows as sweeps."""
    options = work.options(WindowOptions)
    contrasts = list(_contrasts(work, options))
    if not contrasts:
        return {}
    groups = list(dict.fromkeys(group for contrast in contrasts for group in contrast.groups))
    markers, counts = _counted(work, groups)
    grid = Grid.over(markers, options.window_bp)
    phased = NOT_PHASED
    means = {}
    if options.haplotypes:
        with work.skipping(f"{work.key}, iHS and XP-EHH"):
            phased = _phased(work, groups, options)
            means = haplotype_means(grid, phased, contrasts, work.map)
    windows = []
    summaries = []
    scan = partial(contrast_windows, grid, markers, counts, means, options.min_markers)
    for contrast, rows in attempts(work.map, scan, contrasts):
        if isinstance(rows, NotEnoughDataError):
            work.skip(f"{work.key}, {contrast.name}", str(rows))
            continue
        if len(contrast.groups) == 2 and "sweep_rank" not in rows:
            cause = f"Too few windows have {options.min_markers} markers to rank them"
            work.skip(f"{work.key}, {contrast.name}", f"{cause}. Change `window_bp` under [genome_windows].")
        windows.append(rows.assign(comparison=contrast.name))
        summaries.append(_summary(contrast, phased) | {"n_markers": rows["n_markers"].sum(), "window_bp": grid.width})
    return {GENOME_WINDOWS: windows, GENOME_COMPARISONS: pd.DataFrame(summaries)}


def _contrasts(work: Work, options: WindowOptions) -> Iterator[Contrast]:
    """The joint panel's cohorts are not compared: they would differ mostly by institute."""
    members = work.read(PANEL_CLONES, "clone", "institute", panel=work.key, left_out=None)
    if work.key == JOINT:
        institutes = [Group(name, name, tuple(own["clone"])) for name, own in members.groupby("institute")]
        for first, second in combinations(institutes, 2):
            with work.skipping(f"{work.key}, {first.name} vs {second.name}"):
                yield between_institutes(first, second, options)
        return
    yield whole_panel(work.key, list(members["clone"]), options)
    cohorts = members[["clone"]].merge(work.read(gain.COHORTS, "clone", "cohort")).set_index("clone")["cohort"]
    with work.skipping(f"{work.key}, {COHORTS}"):
        yield between_cohorts(work.key, cohorts, options)


def _counted(work: Work, groups: Sequence[Group]) -> tuple[pd.DataFrame, dict[Group, Counts]]:
    """The markers, and each group's counts of the calls as observed. Rare alleles are kept."""
    general = work.options(DiversityOptions, "max_missing", "min_markers")
    panel = usable_markers(observed_panel(work, work.key), general, common=False)
    planes = marker_planes(panel.calls, panel.ploidy)
    counts = {group: count_group(planes, panel.index.isin(group.clones)) for group in groups}
    return panel.markers[["marker", "chrom", "pos"]], counts


def _phased(work: Work, groups: Sequence[Group], options: WindowOptions) -> Phased:
    """A sample of each group. An institute's samples are phased together, and its files and pedigree have their say."""
    general = work.options(DiversityOptions, "min_markers", "seed")
    panel = imputed_panel(work, work.key, common=True)
    require_diploid(panel.ploidy, "Phasing")
    duplicates = work.read(DUPLICATES, "clone_a", "clone_b", panel=work.key)
    samples = {}
    for group in groups:
        sample = haplotype_sample(group, duplicates, options.haplotype_clones, general.seed)
        if len(sample) >= options.min_clones:
            samples[group] = sample
        else:
            reason = f"Without duplicates it has {len(sample)} clones; this needs {options.min_clones}."
            work.skip(f"{work.key}, {group.name}, iHS and XP-EHH", reason)
    rows = np.flatnonzero(panel.markers[["chrom", "pos"]].notna().all(axis=1))
    if len(rows) < general.min_markers:
        raise NotEnoughDataError(f"{len(rows)} common markers have a position; this needs {general.min_markers}.")
    panel = thinned(panel.take(markers=rows), options.haplotype_markers)
    positions = map_positions_of(work, work.key, panel)
    haplotypes = {}
    for institute in dict.fromkeys(group.institute for group in samples):
        own = {group: sample for group, sample in samples.items() if group.institute == institute}
        clones = pd.Index(sorted({clone for sample in own.values() for clone in sample}))
        genotypes, phase, _ = phased_clones(work, institute, panel, clones, positions, with_relatives=False)
        for group, sample in own.items():
            columns = genotypes.index.get_indexer(pd.Index(sample))
            haplotypes[group] = haplotypes_of(genotypes.calls[:, columns], phase[:, columns])
    return Phased(panel.markers, positions, haplotypes)


def _summary(contrast: Contrast, phased: Phased) -> dict[str, object]:
    row: dict[str, object] = {"comparison": contrast.name, "n_phased_markers": len(phased.markers)}
    for side, group in zip("ab", contrast.groups, strict=False):
        row[f"group_{side}"] = group.name
        row[f"n_clones_{side}"] = len(group.clones)
        row[f"n_phased_{side}"] = phased.haplotypes[group].shape[1] // 2 if group in phased.haplotypes else 0
    return row
