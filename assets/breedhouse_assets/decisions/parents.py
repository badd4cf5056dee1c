"""The haplotypes of the candidates for crossing."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.impute import mean_calls
from breedhouse.genotypes.match import Match, match_markers
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.ploidy import ploidy_name, require_diploid
from breedhouse.progeny.cohort import is_phased_whole
from breedhouse.progeny.known_phase import oriented_phase
from breedhouse.progeny.options import PhasingOptions
from breedhouse.progeny.packing import pack_phase, unpack_phase
from breedhouse.progeny.parents import Parents
from breedhouse.progeny.phasing import FROM_FILE, FROM_PARENT
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import imputed_panel, institute_panels, panel_ploidy
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import TRAINING_SETS, Partitions
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.trials_and_dna.phase import PHASING_TABLES, map_positions_of, phased_clones
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.genotypes import IMPUTED_CALLS, JOINT_MARKERS, PANEL_CLONES, PANELS
from breedhouse_warehouse.tables.progeny import CLONE_PHASE
from breedhouse_warehouse.tables.selection import INDEX_TERMS
from breedhouse_warehouse.validate import matrix_column

PARENT_TABLES = (*PHASING_TABLES, CLONE_PHASE, JOINT_MARKERS)
"""What `phased_parents` reads."""
PER_PANEL_IF_INDEXED = Partitions(
    TRAINING_SETS,
    ("panel",),
    (PANELS, INDEX_TERMS),
    lambda work: [(panel,) for panel in institute_panels(work) if len(work.distinct(INDEX_TERMS, "training"))],
)


@table_asset(CLONE_PHASE, reads=PHASING_TABLES, per=PER_PANEL_IF_INDEXED)
def phase_panel(work: Work) -> Rows:
    """Phases all of an institute's diploid clones once, so that another index or season needs no phasing."""
    n_clones = len(work.read(PANEL_CLONES, "clone", left_out=None, **work.part))
    n_markers = len(work.read(IMPUTED_CALLS, "position", **work.part))
    if not is_phased_whole(n_clones, n_markers) or panel_ploidy(work, work.key) != 2:
        return {}
    panel = imputed_panel(work, work.key, common=False)
    _, phase, known = phased_clones(work, work.key, panel, panel.index, map_positions_of(work, work.key, panel))
    source = (np.abs(known) == FROM_FILE).astype(np.int8) - (np.abs(known) == FROM_PARENT)
    arrays = {name: matrix_column(pack_phase(own.T)) for name, own in {"phase": phase, "source": source}.items()}
    return {CLONE_PHASE: pd.DataFrame({"clone": panel.clones, **arrays})}


def phased_parents(work: Work, name: str, panel: Genotypes, clones: Sequence[str]) -> tuple[Parents, pd.DataFrame]:
    """Some clones at the markers of the imputed `panel` of that `name`, and rows of `parent_phase`.

    Each is phased in its own institute's panel, which has its relatives and all of its markers. Where a clone lacks a
    marker, it has the panel's mean and does not segregate. Polyploids are not phased.
    """
    wanted = pd.Index(clones)
    calls = np.repeat(mean_calls(panel)[:, None], len(wanted), axis=1)
    phase = np.zeros(calls.shape, np.int8)
    known = np.zeros(calls.shape, np.int8)
    lacks = np.ones(calls.shape, bool)
    homes = np.full(len(wanted), None)
    for institute, home, match, served in _home_panels(work, name, panel, wanted):
        cells = np.ix_(match.in_a, wanted.get_indexer(served))
        calls[cells] = match.oriented(home.take(clones=home.index.get_indexer(served)))
        lacks[cells] = False
        homes[cells[1].ravel()] = institute
        if panel.ploidy == 2:
            own_phase, own_known = _phase_at_home(work, institute, home, served)
            phase[cells] = oriented_phase(own_phase, match)
            known[cells] = own_known[match.in_b]
    has_dna, positions = pd.notna(homes), map_positions_of(work, name, panel)
    parents = Parents(wanted.to_numpy(object), positions, calls, phase, has_dna, panel.ploidy, lacks & has_dna)
    if panel.ploidy != 2:
        _note_polyploid_crosses(work, name, panel.ploidy)
        return parents, pd.DataFrame()
    rows = {
        "clone": wanted,
        "panel": homes,
        "n_heterozygous": np.count_nonzero(phase, axis=0),
        "n_from_file": (known == FROM_FILE).sum(axis=0),
        "n_from_parents": (known == FROM_PARENT).sum(axis=0),
        "method": work.options(PhasingOptions, "method").method,
    }
    return parents, pd.DataFrame(rows)[parents.has_dna]


def _note_polyploid_crosses(work: Work, name: str, ploidy: int) -> None:
    with work.skipping(f"{name}, spread of crosses"):
        require_diploid(ploidy, "The spread of a family, which needs its parents' phase,")
    if ploidy % 2:
        cause = f"The candidates are {ploidy_name(ploidy)}, so their gametes are unbalanced and many may set no seed"
        work.skip(f"{name}, crosses", f"{cause}. The means assume that each parent gives half of its chromosomes.")


def _home_panels(
    work: Work, name: str, panel: Genotypes, wanted: pd.Index
) -> Iterator[tuple[str, Genotypes, Match, pd.Index]]:
    """Each institute whose calls are used, its panel, how that matches the training set's, and the clones it serves.

    A clone outside the training set's panel is taken from the institute that shares most markers with it.
    """
    members = work.read(PANEL_CLONES, "panel", "clone", "institute", left_out=None)
    members = members[members["clone"].isin(wanted)]
    inside = members[members["panel"] == name]
    outside = members[(members["panel"] != JOINT) & ~members["clone"].isin(inside["clone"])]
    offers = pd.concat([inside, outside])
    homes = {}
    for institute in sorted(offers["institute"].unique()):
        n_markers = len(work.read(IMPUTED_CALLS, "position", panel=institute))
        is_too_large = institute == name and not is_phased_whole(panel.n_clones, n_markers)  # To be loaded twice.
        home = panel if is_too_large else imputed_panel(work, institute, common=False)
        if home.n_markers:
            homes[institute] = home, _matched(work, name, panel, institute, home)
    shared = offers["institute"].map({institute: len(match.in_a) for institute, (_, match) in homes.items()})
    offers = offers.assign(shared=shared)[shared > 0].sort_values("shared", kind="stable")
    for institute, own in offers.drop_duplicates("clone", keep="last").groupby("institute"):
        yield institute, *homes[institute], pd.Index(own["clone"])


def _matched(work: Work, name: str, panel: Genotypes, institute: str, home: Genotypes) -> Match:
    """Where `panel` was made from the institute's own, it is known already how their markers match."""
    if institute == name:
        pairs = home.markers[["position"]].assign(source_position=home.markers["position"], is_flipped=False)
    elif name == JOINT:
        pairs = work.read(JOINT_MARKERS, "position", "source_position", "is_flipped", institute=institute)
    else:
        pairs = pd.DataFrame()
    if pairs.empty:
        return match_markers(panel, home)
    in_a = pd.Index(panel.markers["position"]).get_indexer(pairs["position"])
    in_b = pd.Index(home.markers["position"]).get_indexer(pairs["source_position"])
    both = (in_a >= 0) & (in_b >= 0)
    return Match(in_a[both], in_b[both], pairs["is_flipped"].to_numpy(bool)[both], in_a[:0], in_a[:0])


def _phase_at_home(work: Work, institute: str, home: Genotypes, clones: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """At all of the `home` panel's markers: the phase, and where it was known from."""
    where = {"panel": institute, "clone": sorted(clones)}
    rows = pd.Index(work.read(CLONE_PHASE, "clone", **where)["clone"]).get_indexer(clones)
    if (rows < 0).any():  # The panel is too large to be phased whole.
        _, phase, known = phased_clones(work, institute, home, clones, map_positions_of(work, institute, home))
        return phase, np.abs(known)
    phase, source = (
        unpack_phase(work.matrix(CLONE_PHASE, name, **where)[rows], np.arange(home.n_markers)).T
        for name in ("phase", "source")
    )
    return phase, np.array([0, FROM_FILE, FROM_PARENT], np.int8)[source]
