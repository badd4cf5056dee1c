"""The efficiency and speed of alpha designs, and whether advancement's probabilities come true."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from benchmarks.harness import Row, show
from breedhouse.simulate.programme import N_CHECKS, simulate_programme
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import field_plan
from breedhouse_orchestration.demo.site import TRAITS, write_programme
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published

CRITERIA = {
    "root_yield": 'trait = "root_yield"',
    "dry_matter": 'trait = "dry_matter"',
    "hcn": 'trait = "hcn"',
    "index": 'index = "main"',
}
INDEX = "[indices.main]\nweights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }\n"
N_RULES = 20
"""For each criterion. One set of checks errs alike for all candidates, so each rule draws other checks."""


def alpha_design(n_entries: int, reps: int, block_size: int) -> Row:
    options = DesignOptions(entries="entries", kind="alpha", reps=reps, block_size=block_size)
    started = time.perf_counter()
    plan = field_plan("alpha", [f"clone {number}" for number in range(n_entries)], [], options)
    seconds = time.perf_counter() - started
    work = f"alpha, {n_entries:,} entries × {reps} in blocks of {block_size}"
    measured = f"{plan.efficiency:.4f} of at most {plan.efficiency_bound:.4f}, {seconds:.2f} s"
    if n_entries != 100:
        return work, measured, "", None
    return work, measured, "within 1 %, 5 s", plan.efficiency > 0.99 * plan.efficiency_bound and seconds < 5


def outcomes(seed: int, folder: Path) -> pd.DataFrame:
    """Each candidate's `p_beats_checks` from a whole refresh, and whether it does. Odd seeds have no DNA."""
    sizes = {"n_clones": 150, "n_phenotyped": 150, "n_markers": 600, "n_locations": 1}
    programme = simulate_programme(seed=seed, institutes=["coast"], seasons=("2022", "2023"), **sizes)
    write_programme(folder, programme)
    if seed % 2:
        (folder / "landing/coast/genotypes/gbs.vcf.gz").unlink()
    tested = programme.plots.loc[programme.plots["season"] == "2023", "clone"].drop_duplicates()
    checks = {
        f"{criterion} {number}": tested.sample(N_CHECKS, random_state=number).tolist()
        for criterion in CRITERIA
        for number in range(N_RULES)
    }
    rules = [f'[advancement."{rule}"]\n{CRITERIA[rule.split()[0]]}\nchecks = {own}\n' for rule, own in checks.items()]
    (folder / "breedhouse.toml").write_text("".join([TRAITS, INDEX, *rules]), encoding="utf-8")
    refresh(site := Site.at(folder), None, select=["advancement"])
    with open_published(site.warehouse) as warehouse:
        rows = pd.DataFrame(warehouse.records("select rule, clone, p_beats_checks from advancement"))
        weights = dict(warehouse.query("select trait, weight / sd_genetic from index_terms")[1])
    truth = programme.truth.assign(index=programme.truth @ pd.Series(weights), hcn=-programme.truth["hcn"])
    judged = []
    for rule, own in rows.groupby("rule"):
        true = truth[rule.split()[0]]
        judged.append(own.assign(beats=own["clone"].map(true) > true[checks[rule]].mean(), has_dna=seed % 2 == 0))
    return pd.concat(judged)


def calibration(rows: pd.DataFrame, what: str, level: float) -> Row:
    near = rows[(rows["p_beats_checks"] - level).abs() <= 0.05]
    share = near["beats"].mean()
    measured = f"{share:.1%} of {len(near):,} beat the checks"
    return f"given {level} ± 0.05, {what}", measured, f"{level:.0%} ± 5", abs(share - level) <= 0.05


@click.command()
@click.option("--sites", default=6, show_default=True, help="The simulated programmes.")
def main(sites: int) -> None:
    results = [alpha_design(100, 3, 10), alpha_design(400, 3, 10), alpha_design(1000, 2, 20)]
    with TemporaryDirectory() as folder:
        rows = pd.concat([outcomes(seed, Path(folder, str(seed))) for seed in range(sites)])
    results += [calibration(rows, "all", level) for level in (0.2, 0.5, 0.8, 0.95)]
    results.append(calibration(rows[rows["has_dna"]], "with DNA", 0.8))
    results.append(calibration(rows[~rows["has_dna"]], "without DNA", 0.8))
    results.append(calibration(rows[rows["rule"].str.startswith("index")], "on an index", 0.8))
    show(results)


if __name__ == "__main__":
    main()
