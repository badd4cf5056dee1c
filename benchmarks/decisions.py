"""Five years of following the default decisions, against selecting on trial means, in simulated programmes.

python -m benchmarks.decisions [PROGRAMMES]
"""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.recurrent import TRAITS, Selector, simulate_history
from breedhouse_orchestration.demo.site import landing
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published

N_YEARS = 5
WEIGHTS = {"root_yield": 2.0, "dry_matter": 1.0, "hcn": -1.0}
"""Those of the index that breedhouse proposes. Trial means get the same, so that both aim at one goal."""
SETTINGS = '[validation]\nschemes = []\n[model]\nkinds = ["gblup"]\n'
"""Only to save time: no decision here depends on validation or on the papers' models."""
DECISIONS = ["advance", "retest", "drop"]


@dataclass(frozen=True)
class Breedhouse:
    """Each year it lands the plots and the pedigree, refreshes, and reads the default rules and the proposed index."""

    folder: Path

    def __call__(self, plots: pd.DataFrame, pedigree: pd.DataFrame, dna: Genotypes) -> tuple[pd.Series, pd.Series]:
        for season, own in plots.groupby("season"):
            sheet = own.drop(columns=["institute", "season"])
            sheet.to_csv(landing(self.folder, "coast", "trials", str(season), "plots.csv"), index=False)
        pedigree.to_csv(landing(self.folder, "coast", "germplasm", "pedigree.csv"), index=False)
        (self.folder / "breedhouse.toml").write_text(SETTINGS, encoding="utf-8")
        stamp = refresh(site := Site.at(self.folder), None, select=["advancement"])
        assert not stamp.failed, stamp.failed
        with open_published(site.warehouse) as warehouse:
            assert dict(warehouse.query("select trait, weight from index_terms")[1]) == WEIGHTS
            decided = pd.DataFrame(warehouse.records("select clone, decision, value from advancement"))
            parents = pd.Series(dict(warehouse.query("select clone, -rank from selection_index")[1]), dtype=float)
        decided["order"] = decided["decision"].map(DECISIONS.index)
        best_first = decided.sort_values(["order", "value"], ascending=[True, False])["clone"]
        return pd.Series(-np.arange(len(best_first)), best_first), parents


def gains(seed: int, select: Selector | None) -> dict[str, float]:
    """Over the first cohort, in SDs of the founders' true index."""
    traits = {name: replace(trait, weight=WEIGHTS[name]) for name, trait in TRAITS.items()}
    sizes = {"n_years": N_YEARS + 1, "cohort_size": 100, "n_markers": 300}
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
@click.argument("programmes", default=16)
def main(programmes: int) -> None:
    by_means, by_default = [], []
    for seed in range(programmes):
        with TemporaryDirectory() as folder:
            by_default.append(gains(seed, Breedhouse(Path(folder))))
        by_means.append(gains(seed, None))
        click.echo(f"{seed}: {[*by_means[-1].values()]} and {[*by_default[-1].values()]}", err=True)
    means, default = pd.DataFrame(by_means), pd.DataFrame(by_default)
    ahead = default - means
    rows = {"trial means": means.mean(), "default decisions": default.mean(), "difference": ahead.mean()}
    click.echo(pd.DataFrame(rows | {"its SE": ahead.sem(), "programmes won": (ahead > 0).sum()}).round(2).to_string())


if __name__ == "__main__":
    main()
