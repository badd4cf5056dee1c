"""Reads all that bears on which clones can be crossed: duplicates, flowering, the settings, releases and kinship."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.identity.names import name_key
from breedhouse.relationships.across_panels import relationship_among
from breedhouse.selection.crosses.block import (
    Block,
    Pair,
    choose_candidates,
    crossing_block,
    genotype_names,
    possible_parents,
)
from breedhouse.selection.crosses.flowering import ATTRIBUTES, can_pollinate, read_flowering
from breedhouse.selection.crosses.kinship import candidate_relationships, pooled_links
from breedhouse.selection.index import require_known
from breedhouse.selection.options import CrossOptions
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel, institute_panels, stated_ploidy
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS, PEDIGREE_CHECKS, UNMATCHED_NAMES
from breedhouse_warehouse.tables.merit import MERIT_EFFECTS
from breedhouse_warehouse.tables.releases import CROSS_HISTORY, RELEASES

BLOCK_TABLES = (
    *IMPUTED_TABLES,
    DUPLICATES,
    CLONE_NAMES,
    GERMPLASM_RECORDS,
    PEDIGREE_CHECKS,
    CROSS_HISTORY,
    RELEASES,
    MERIT_EFFECTS,
    UNMATCHED_NAMES,
)


class BlockReader:
    """For one training set. Raises `SelectionError` if the settings name a clone or release that the site lacks."""

    def __init__(self, work: Work, options: CrossOptions) -> None:
        self._work = work
        self._genotypes = genotype_names(work.distinct(DUPLICATES, "clone_a", "clone_b"))
        self._typed = work.read(PANEL_CLONES, "panel", "clone", left_out=None)
        self._links = work.read(PEDIGREE_CHECKS, "clone", "role", "parent", status=["confirmed", "untested"])
        self._flowering, self.warnings = read_flowering(self._flowering_records())
        self._forbidden = self._as_clones(options.forbidden)
        self._released = self._released_crosses(options.avoid_releases)
        self.required = self._as_clones(options.required)

    @cached_property
    def panel_name(self) -> str | None:
        """The panel on whose markers the candidates are compared: the training set's own, or else `merit`'s."""
        sizes = self._typed["panel"].value_counts().sort_index()
        used = self._work.distinct(MERIT_EFFECTS, "panel", **self._work.part)["panel"]
        own = [name for name in (self._work.key, *used, JOINT) if name in sizes.index]
        return next(iter(own), sizes.idxmax() if len(sizes) else None)

    @cached_property
    def panel(self) -> Genotypes | None:
        panel = imputed_panel(self._work, self.panel_name, common=True) if self.panel_name else None
        return panel if panel and panel.n_markers else None

    @cached_property
    def ploidy(self) -> int:
        if self.panel:
            return self.panel.ploidy
        work = self._work
        grown = work.distinct(CLONE_NAMES, "institute", source="trials")["institute"]
        return stated_ploidy(work, grown if work.key == JOINT else [work.key])

    def block(self, ranking: pd.DataFrame, count: int) -> Block:
        """Of the best `count` genotypes that flower, and the required parents that have an index."""
        samples = self._work.read(UNMATCHED_NAMES, "clone", "suggestion", lacks="plots").dropna()
        ranked = possible_parents(ranking, samples.groupby("clone")["suggestion"].first())
        valued = set(ranking.index[ranking["value"].notna()])
        required = [pair for pair in self.required if valued.issuperset(pair)]
        barren = set(self._flowering.index[self._flowering["flowers"].eq(False)])
        flowering = (clone for clone in ranked if clone not in barren)
        wanted = [parent for pair in required for parent in pair]
        clones = choose_candidates(flowering, count, genotypes=self._genotypes, required=wanted)
        links = pooled_links(self._links, self._genotypes, clones)
        pedigree, g, hidden = candidate_relationships(
            clones, links, set(self._typed["clone"]), self._genomic, self.ploidy
        )
        return crossing_block(
            pd.Index(clones, dtype="str"),
            g,
            pedigree,
            can_pollinate(self._flowering, pd.Index(clones)),
            genotypes=self._genotypes,
            required=required,
            forbidden=self._forbidden,
            released=self._released,
            ploidy=self.ploidy,
            hidden=hidden,
        )

    def _genomic(self, clones: list[str]) -> pd.DataFrame:
        """Without any whose panel shares no marker with this one."""
        if not clones or self.panel is None:
            return pd.DataFrame()
        elsewhere = [] if pd.Index(clones).isin(self.panel.clones).all() else institute_panels(self._work)
        others = (imputed_panel(self._work, other, common=False) for other in elsewhere if other != self.panel_name)
        g = pd.DataFrame(relationship_among(clones, self.panel, others), clones, clones)
        is_compared = np.diag(g) > 0
        return g.loc[is_compared, is_compared]

    def _flowering_records(self) -> pd.DataFrame:
        """The training institute's own come last, so that they win: a clone may flower at one station only."""
        columns = ("institute", "file", "line", "name", "attribute", "value")
        records = self._work.read(GERMPLASM_RECORDS, *columns, attribute=list(ATTRIBUTES))
        if records.empty:
            return records.assign(clone="")
        named = records.merge(self._work.read(CLONE_NAMES, "institute", "name", "clone", source="germplasm"))
        return named.sort_values("institute", key=lambda institutes: institutes == self._work.key, kind="stable")

    def _as_clones(self, pairs: Iterable[Pair]) -> list[Pair]:
        """Any spelling or alias will do."""
        if not pairs:
            return []
        names = self._work.distinct(CLONE_NAMES, "name", "clone")
        clones = {name_key(name): clone for name, clone in names.to_numpy()}
        clones |= {name_key(clone): clone for clone in names["clone"]}
        require_known(
            "clone", [name for pair in pairs for name in pair if name_key(name) not in clones], set(names["clone"])
        )
        return [(clones[name_key(female)], clones[name_key(male)]) for female, male in pairs]

    def _released_crosses(self, releases: Sequence[str]) -> list[Pair]:
        """Under today's names, as clones may have been merged since."""
        if not releases:
            return []
        known = self._work.read(RELEASES, "release")["release"].tolist()
        require_known("release", [name for name in releases if name != "*"], known)
        chosen = [name for name in known if name in releases or "*" in releases]
        planned = self._work.distinct(CROSS_HISTORY, "release", "female", "male")
        names = self._work.distinct(CLONE_NAMES, "name", "clone")
        today = dict(names[~names["name"].isin(names["clone"])].to_numpy())
        pairs = planned.loc[planned["release"].isin(chosen), ["female", "male"]].to_numpy()
        return [(today.get(female, female), today.get(male, male)) for female, male in pairs]
