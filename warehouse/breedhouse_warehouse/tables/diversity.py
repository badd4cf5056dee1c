"""Population structure: duplicates, principal components, clusters, kinship, the tree and the core collection."""

from breedhouse_warehouse.declare import Table, array, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MARKER, PANEL, TRAIT

CLUSTER = integer("cluster", "The DAPC cluster, from 1 for the largest.")
MARKER_POSITION = integer("position", "The marker's `position` in `markers`.")
AXIS = integer("axis", "The axis, from 1.")
IS_PROJECTED = flag(
    "is_projected", "True if the clone was projected onto a fit of other clones, because the panel is very large."
)

DUPLICATES = Table(
    "duplicates",
    "One pair of clones of one panel that are probably the same genotype.",
    key=("panel", "clone_a", "clone_b"),
    columns=(
        PANEL,
        text("clone_a", "The clone whose name sorts first."),
        text("clone_b", "The other."),
        real("ibs", "Identity by state: the share of alleles that they have in common."),
        integer("n_markers", "The common markers called in both."),
    ),
)

PRUNED_MARKERS = Table(
    "pruned_markers",
    "One marker that remains after LD pruning. PCA, DAPC and ancestry use these.",
    key=("panel", "position"),
    columns=(PANEL, MARKER_POSITION, MARKER),
)


def _axis_tables(name: str, axis: str, share: str) -> tuple[Table, Table]:
    scores = (PANEL, CLONE, AXIS, real("score", "The clone's place along the axis."))
    return (
        Table(f"{name}_scores", f"One clone on one {axis}.", ("panel", "clone", "axis"), scores),
        Table(f"{name}_axes", f"One {axis} of one panel.", ("panel", "axis"), (PANEL, AXIS, real("share", share))),
    )


PCA_SCORES, PCA_AXES = _axis_tables("pca", "principal component", "Its share of the total variance.")
DAPC_SCORES, DAPC_AXES = _axis_tables("dapc", "discriminant axis", "Its share of the separation between clusters.")

CLUSTERS = Table(
    "clusters",
    "One clone of one panel, and its genetic cluster.",
    key=("panel", "clone"),
    columns=(PANEL, CLONE, CLUSTER, real("membership", "DAPC's probability that it belongs there."), IS_PROJECTED),
)

CLUSTER_MEMBERSHIPS = Table(
    "cluster_memberships",
    "One clone, and one cluster to which DAPC gives it a probability of 0.0001 or more.",
    key=("panel", "clone", "cluster"),
    columns=(PANEL, CLONE, CLUSTER, real("membership", "The probability.")),
)

CLUSTER_BIC = Table(
    "cluster_bic",
    "One number of clusters that was tried on one panel.",
    key=("panel", "k"),
    columns=(
        PANEL,
        integer("k", "The number of clusters."),
        real("bic", "n log(WSS / n) + k log n. Lower is better."),
        flag("is_chosen", "True for the k of `clusters`."),
    ),
)

TOCHER_GROUPS = Table(
    "tocher_groups",
    "One cluster's mean of one trait, and its group of clusters with similar means (Tocher's method).",
    key=("panel", "trait", "cluster"),
    columns=(
        PANEL,
        TRAIT,
        CLUSTER,
        integer("n_clones", "Its clones with plots."),
        real("mean", "The mean of those clones' values, adjusted for the trials that they grew in."),
        real("sd", "Their standard deviation.", nullable=True),
        integer("tocher_group", "The group, from 1 in the order in which they form."),
        real("distance_limit", "The largest mean distance at which a cluster may join a group."),
    ),
)

KINSHIP_ROWS = Table(
    "kinship_rows",
    "One clone's row of a panel's relationship matrix. `kinship` shows the same with one row for each pair.",
    key=("panel", "position"),
    columns=(
        PANEL,
        integer("position", "Its place in the matrix, from 0."),
        CLONE,
        array("kinship", "FLOAT", "G with each clone, in the order of `position`."),
    ),
)

TREES = Table(
    "trees",
    "One panel's neighbour-joining tree on 1 − IBS.",
    key=("panel",),
    columns=(
        PANEL,
        integer("n_clones", "Its leaves: every clone, or a random sample of a large panel."),
        integer("n_markers", "The markers used."),
        text("newick", "The unrooted tree in Newick format."),
    ),
)

TREE_NODES = Table(
    "tree_nodes",
    "One node of one panel's tree.",
    key=("panel", "node"),
    columns=(
        PANEL,
        integer("node", "The node, from 0. Leaves come first, and a parent after its children."),
        integer("parent", "Its parent; NULL for the last node.", nullable=True),
        real("length", "The length of the branch to its parent."),
        text("clone", "The clone, if it is a leaf.", nullable=True),
    ),
)

CORE_COLLECTION = Table(
    "core_collection",
    "One clone of one panel's core collection. The rows up to any rank are the core of that size.",
    key=("panel", "rank"),
    columns=(
        PANEL,
        integer("rank", "The order in which the clones are taken."),
        CLONE,
        integer("new_alleles", "The alleles that it has and no earlier clone does."),
        real("alleles_kept", "The share of the alleles at polymorphic markers that the clones up to this rank have."),
        real("alleles_kept_at_random", "The share that the same number of random clones is expected to have."),
    ),
)
