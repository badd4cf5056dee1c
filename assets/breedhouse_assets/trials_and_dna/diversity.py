"""Population structure. Only the Tocher groups depend on trials."""

from collections import defaultdict

import numpy as np
import pandas as pd

from breedhouse.diversity.ancestry import estimate_ancestry
from breedhouse.diversity.core import core_collection
from breedhouse.diversity.dapc import dapc
from breedhouse.diversity.frames import long_form, numbered
from breedhouse.diversity.ibs import ibs_distances, likely_duplicates
from breedhouse.diversity.kinship import kinship_matrix
from breedhouse.diversity.options import AncestryOptions, ClusterOptions, CoreOptions, DiversityOptions
from breedhouse.diversity.pca import principal_components
from breedhouse.diversity.pruning import ld_prune
from breedhouse.diversity.tocher import MIN_CLUSTERS, adjusted_clone_means, tocher_groups
from breedhouse.diversity.tree import neighbour_joining
from breedhouse.diversity.usable import MIN_CLONES, sample_of, usable_markers
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import (
    IMPUTED_TABLES,
    PANEL_TABLES,
    imputed_panel,
    observed_panel,
    panel_ploidy,
)
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import diversity as t
from breedhouse_warehouse.tables.ancestry import ANCESTRY, ANCESTRY_FITS, SUBGROUP_ANCESTRY, SUBGROUP_ANCESTRY_FITS
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.validate import matrix_column

STORED_AXES = 10


@table_asset(t.DUPLICATES, reads=PANEL_TABLES, per=PER_PANEL)
def find_duplicates(work: Work) -> Rows:
    """Lists the pairs of clones that are nearly identical by state. Nothing is merged."""
    options = work.options(DiversityOptions, "max_missing", "min_maf", "min_markers")
    panel = usable_markers(observed_panel(work, work.key), options, common=True)
    return {t.DUPLICATES: likely_duplicates(panel, min_ibs=work.options(QcOptions, "duplicate_ibs").duplicate_ibs)}


@table_asset(
    *(t.CLUSTERS, t.CLUSTER_MEMBERSHIPS, t.CLUSTER_BIC, t.PRUNED_MARKERS),
    *(t.PCA_SCORES, t.PCA_AXES, t.DAPC_SCORES, t.DAPC_AXES),
    reads=PANEL_TABLES,
    per=PER_PANEL,
)
def find_clusters(work: Work) -> Rows:
    """Prunes markers for LD, takes principal components, and finds clusters by DAPC."""
    general, options = work.options(DiversityOptions), work.options(ClusterOptions)
    panel = usable_markers(observed_panel(work, work.key), general, common=True, min_clones=MIN_CLONES)
    panel = ld_prune(panel, options)
    pca = principal_components(panel, sample_of(panel.n_clones, general))
    scores, shares = pca.scores(STORED_AXES), pca.shares
    if options.pca_of == "kinship":
        scores, shares = pca.kinship_scores(STORED_AXES)
    found = dapc(pca, options, seed=general.seed, mapper=work.map)
    everyone = np.arange(panel.n_clones)
    clusters = {
        "clone": panel.clones,
        "cluster": found.clusters + 1,
        "membership": found.memberships[everyone, found.clusters],
        "is_projected": ~np.isin(everyone, pca.sample),
    }
    memberships = long_form(panel.clones, found.memberships, "cluster", "membership")
    return {
        t.PRUNED_MARKERS: panel.markers[["position", "marker"]],
        t.PCA_SCORES: long_form(panel.clones, scores, "axis", "score"),
        t.PCA_AXES: numbered(shares, "axis", "share"),
        t.CLUSTER_BIC: found.bic,
        t.CLUSTERS: pd.DataFrame(clusters),
        t.CLUSTER_MEMBERSHIPS: memberships[memberships["membership"] >= 1e-4],
        t.DAPC_SCORES: long_form(panel.clones, found.scores[:, :STORED_AXES], "axis", "score"),
        t.DAPC_AXES: numbered(found.shares, "axis", "share"),
    }


@table_asset(
    *(ANCESTRY, ANCESTRY_FITS, SUBGROUP_ANCESTRY, SUBGROUP_ANCESTRY_FITS),
    reads=[*PANEL_TABLES, t.PRUNED_MARKERS],
    per=PER_PANEL,
)
def fit_ancestry(work: Work) -> Rows:
    """Fits the admixture model for every K, and then again within each group if the settings ask for it."""
    require_diploid(panel_ploidy(work, work.key), "The admixture model")
    general, options = work.options(DiversityOptions), work.options(AncestryOptions)
    panel = usable_markers(observed_panel(work, work.key), general, common=True, min_clones=MIN_CLONES)
    pruned = work.read(t.PRUNED_MARKERS, "position", panel=work.key)["position"]
    if len(pruned) < general.min_markers:
        raise NotEnoughDataError(f"{len(pruned)} markers remain after LD pruning; this needs {general.min_markers}.")
    panel = panel.take(markers=panel.markers["position"].isin(pruned).to_numpy())
    first = estimate_ancestry(panel, options, general, mapper=work.map)
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for subgroup, members in first.groups(panel) if options.second_pass else ():
        with work.skipping(f"{work.key}, subgroup {subgroup}"):
            members = usable_markers(members, general, common=True, min_clones=MIN_CLONES)
            second = estimate_ancestry(members, options, general, mapper=work.map)
            rows[SUBGROUP_ANCESTRY].append(second.proportions().assign(subgroup=subgroup))
            rows[SUBGROUP_ANCESTRY_FITS].append(second.summary.assign(subgroup=subgroup))
    return {ANCESTRY: first.proportions(), ANCESTRY_FITS: first.summary, **rows}


@table_asset(
    *(t.TREES, t.TREE_NODES, t.KINSHIP_ROWS, t.CORE_COLLECTION),
    reads=[*PANEL_TABLES, *IMPUTED_TABLES, t.DUPLICATES],
    per=PER_PANEL,
)
def relate_clones(work: Work) -> Rows:
    """Builds the neighbour-joining tree and the relationship matrix, and picks the core collection."""
    options, panel = work.options(DiversityOptions), observed_panel(work, work.key)
    panel = usable_markers(panel, options, common=False, min_clones=3)
    sample = sample_of(panel.n_clones, options)
    clones, rows = panel.clones[sample], {}
    with work.skipping(f"{work.key}, core collection"):
        duplicates = work.read(t.DUPLICATES, "clone_a", "clone_b", panel=work.key)
        rows[t.CORE_COLLECTION] = core_collection(panel, work.options(CoreOptions).size, duplicates)
    with work.skipping(f"{work.key}, tree"):
        panel = usable_markers(panel.take(clones=sample), options, common=True)
        tree = neighbour_joining(ibs_distances(panel))
        nodes = pd.DataFrame({"parent": tree.parents, "length": tree.lengths}).rename_axis("node").reset_index()
        rows[t.TREE_NODES] = nodes.assign(parent=nodes["parent"].where(tree.parents >= 0), clone=pd.Series(clones))
        summary = {"n_clones": len(clones), "n_markers": panel.n_markers, "newick": tree.newick(clones)}
        rows[t.TREES] = pd.DataFrame([summary])
    with work.skipping(f"{work.key}, kinship"):
        imputed = imputed_panel(work, work.key, common=True)
        kinship = kinship_matrix(imputed, imputed.index.get_indexer(clones), min_markers=options.min_markers)
        stored = matrix_column(kinship.astype(np.float32, order="C"))
        rows[t.KINSHIP_ROWS] = pd.DataFrame({"position": np.arange(len(clones)), "clone": clones, "kinship": stored})
    return rows


@table_asset(t.TOCHER_GROUPS, reads=[t.CLUSTERS, TRIAL_MEANS])
def group_clusters(work: Work) -> Rows:
    """Groups each panel's clusters by their mean of each trait, by Tocher's method."""
    means = work.read(TRIAL_MEANS, *TRIAL, "clone", "trait", "mean")
    rows = []
    for panel, clusters in work.read(t.CLUSTERS, "panel", "clone", "cluster").groupby("panel"):
        own = means if panel == JOINT else means[means["institute"] == panel]
        groups = tocher_groups(clusters, adjusted_clone_means(own))
        if left := sorted(set(own["trait"]) - set(groups["trait"])):
            work.skip(panel, f"Fewer than {MIN_CLUSTERS} clusters have plots of {', '.join(left)}.")
        rows.append(groups.assign(panel=panel))
    return {t.TOCHER_GROUPS: rows}
