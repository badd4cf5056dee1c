"""Ancestry by the admixture likelihood."""

from breedhouse_warehouse.declare import Column, Table, flag, integer, real
from breedhouse_warehouse.tables.common import CLONE, PANEL

K = integer("k", "The number of ancestral components.")


def _tables(name: str, scope: str, *within: Column) -> tuple[Table, Table]:
    key = ("panel", *(column.name for column in within), "k")
    proportions = (
        CLONE,
        integer("component", "The component, from 1. It keeps its number as `k` grows, and the newest is last."),
        real("proportion", "The share of the clone's genome that comes from it."),
    )
    fit = (
        integer(
            "n_clones",
            "The number of clones in the fit. If the panel has more, the others are projected onto this fit.",
        ),
        integer("n_markers", "The markers used."),
        real("log_likelihood", "The log-likelihood of the final fit, without the binomial coefficients."),
        flag("converged", "False if the solver reached its limit of steps before it converged."),
        real("cv_error", "Mean deviance of a masked call, averaged over the runs. Lower is better."),
        real("cv_error_sd", "Its standard deviation between runs.", nullable=True),
        real("run_mean", "The mean log-likelihood of all calls under the runs' fits: Evanno's L(K)."),
        real("run_sd", "Its standard deviation between runs.", nullable=True),
        real("delta_k", "Evanno's ΔK. It does not exist for the first and last `k`.", nullable=True),
        flag("is_chosen", "True for the `k` that `ancestry.choose_by` picks."),
    )
    return (
        Table(
            name,
            f"One clone's share of one ancestral component of {scope}, at one K.",
            (*key, "clone", "component"),
            (PANEL, *within, K, *proportions),
        ),
        Table(f"{name}_fits", f"How well one K describes {scope}.", key, (PANEL, *within, K, *fit)),
    )


ANCESTRY, ANCESTRY_FITS = _tables("ancestry", "one panel")
SUBGROUP_ANCESTRY, SUBGROUP_ANCESTRY_FITS = _tables(
    "subgroup_ancestry",
    "one group in the second pass",
    integer("subgroup", "The component in `ancestry`, at the chosen K, that is the largest in these clones."),
)
