"""Five years of following the default decisions, against selecting on trial means, in simulated programmes.

python -m benchmarks.decisions [PROGRAMMES]
"""

from dataclasses import dataclass, field, replace

import click
import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.models.merit.public import merit
from breedhouse.selection.advancement.criterion import criterion_values
from breedhouse.selection.advancement.decisions import decide
from breedhouse.selection.index import by_trait, coefficients, merit_fits, trait_sources
from breedhouse.simulate.recurrent import TRAITS, Selector, simulate_history
from breedhouse.trials.analysis.stage_one import TRIAL, analyse_trials

N_YEARS = 5
WEIGHTS = {"root_yield": 2.0, "dry_matter": 1.0, "hcn": -1.0}
"""Those of the index that breedhouse proposes. Trial means get the same, so that both aim at one goal."""
DECISIONS = ["advance", "retest", "drop"]
DATA = {"a pedigree": 0, "a pedigree and DNA": 1}
"""The share of the clones that are genotyped."""


@dataclass(frozen=True)
class DefaultDecisions:
    """The library's steps behind the default rules and the proposed index, without a site around them."""

    verdicts: list[pd.DataFrame] = field(default_factory=list)

    def __call__(self, plots: pd.DataFrame, pedigree: pd.DataFrame, dna: Genotypes) -> tuple[pd.Series, pd.Series]:
        latest = plots[plots["season"] == plots["season"].max()]
        for trait in WEIGHTS:
            analysis = analyse_trials(latest.assign(value=latest[trait]))
            self.verdicts.append(analysis.means.merge(analysis.trials[[*TRIAL, "verdict"]]).assign(trait=trait))
        fit = merit(dna if dna.n_clones else None, plots, list(WEIGHTS), pedigree=pedigree, duplicates=NO_DUPLICATES)
        terms = trait_sources(merit_fits(fit.variances.assign(training="")), "merit").assign(weight=pd.Series(WEIGHTS))
        factors = coefficients(terms)
        terms = terms.assign(coefficient=factors, model="merit", at_least=np.nan, at_most=np.nan)
        clones = pd.Index(latest.loc[latest["check"] == 0, "clone"].unique())
        values = fit.values[fit.values["trait"].isin(terms.index)]
        rows = criterion_values(terms.reset_index(names="trait"), values, clones, pd.concat(self.verdicts))
        # The simulator takes as many of each stage as the next has room for, in this order.
        decided = decide(rows.assign(is_check=False, genotype=clones), None, n=len(clones))
        decided["order"] = decided["decision"].map(DECISIONS.index)
        best_first = decided.sort_values(["order", "value"], ascending=[True, False])["clone"]
        as_parent = by_trait(values, "breeding_value")[factors.index] @ factors
        return pd.Series(-np.arange(len(best_first)), best_first), as_parent


def gains(seed: int, typed: float, select: Selector | None) -> dict[str, float]:
    """Over the first cohort, in SDs of the founders' true index."""
    traits = {name: replace(trait, weight=WEIGHTS[name]) for name, trait in TRAITS.items()}
    sizes = {"n_years": N_YEARS + 1, "cohort_size": 100, "n_markers": 300, "share_typed": typed}
    history = simulate_history(seed, institutes=["coast"], share_with_pedigree=1, traits=traits, select=select, **sizes)
    factors = pd.Series({name: trait.weight / trait.sd_genetic for name, trait in traits.items()})
    as_parent, as_variety = history.breeding_values @ factors, history.clone_values @ factors
    founders, first, *_, last = (own.index for _, own in history.clones.groupby("cohort"))
    plots = history.plots[history.plots["season"] == history.plots["season"].max()]
    finalists = plots.loc[plots["trial"].str.contains("UYT") & (plots["check"] == 0), "clone"].unique()
    sd = as_parent[founders].std()
    return {
        "the newest cohort's breeding values": (as_parent[last].mean() - as_parent[first].mean()) / sd,
        "the clone values in the last UYT": (as_variety[finalists].mean() - as_variety[first].mean()) / sd,
    }


@click.command()
@click.argument("programmes", default=30)
def main(programmes: int) -> None:
    rows = []
    for seed in range(programmes):
        for data, typed in DATA.items():
            means, default = gains(seed, typed, None), gains(seed, typed, DefaultDecisions())
            for gain in means:
                rows.append({"data": data, "gain": gain, "means": means[gain], "default": default[gain]})
                click.echo(f"{seed},{data},{gain},{means[gain]:.4f},{default[gain]:.4f}", err=True)
    both = pd.DataFrame(rows).eval("ahead = default - means").groupby(["data", "gain"])
    summary = both.mean().assign(se=both["ahead"].sem())
    click.echo(summary.round(2).to_string())


if __name__ == "__main__":
    main()
