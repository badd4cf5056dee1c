"""A season in a notebook gives what a site with the same files does."""

import pandas as pd
import pytest

from breedhouse import api
from breedhouse.simulate.programme import simulate_programme
from tests.sites import SMALL, query, refreshed, simulated_site, write
from tests.test_api import same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

TRAITS = ["dry_matter", "hcn", "root_yield"]
CHECKS = ["SIM-COA-0001", "SIM-COA-0002"]
SETTINGS = f"""
[model]
kinds = ["gblup"]
[validation]
schemes = ["forward"]
[traits.hcn]
direction = "lower"
[indices.main]
weights = {{ root_yield = 2, hcn = -1 }}
at_least = {{ dry_matter = 30 }}
[advancement.by_index]
index = "main"
checks = {CHECKS}
[advancement.by_trait]
trait = "hcn"
checks = {CHECKS}
n = 5
[designs.next]
entries = "by_index"
reps = 3
locations = ["north", "south"]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    programme = simulate_programme(seed=3, **SMALL | {"institutes": ["coast"]})
    site = simulated_site(tmp_path_factory.mktemp("notebook"), programme, SETTINGS)
    return refreshed(site, "replay", "field_plans")


@pytest.fixture(scope="module")
def sheets(site):
    return api.read_trials(*(site.root / "landing/coast/trials").glob("*/*.csv"))


@pytest.fixture(scope="module")
def merit(site, sheets):
    genotypes = api.prepare(api.load_genotypes(site.root / "landing/coast/genotypes/gbs.vcf.gz"))
    return api.merit(genotypes, sheets.plots, TRAITS, directions=sheets.directions)


def test_trials_are_analysed_alike(site, sheets):
    found = api.analyse_trials(sheets.plots, TRAITS)
    columns = ["trait", "season", "trial", "stage", "verdict", "h2", "n_outliers", "n_linking_clones"]
    same(found.trials[columns], query(site, "from trial_analysis order by trait, season, trial"))
    columns = ["trait", "trial", "clone", "mean", "variance"]
    same(found.means[columns].sort_values(columns), query(site, "from trial_means order by trait, trial, clone"))


def test_the_replay_is_the_warehouses(site, merit):
    found = api.replay(merit).sort_values(["trait", "season", "clones", "method"])
    assert set(found["method"]) == {"merit", "gblup", "own_mean"}
    same(found, query(site, "from replay order by trait, season, clones, method"))


def test_the_same_clones_advance_to_the_same_plots(site, sheets, merit):
    candidates = sheets.plots.query("season == season.max()")["clone"].str.lower()
    weights, limits = {"root_yield": 2, "hcn": -1}, {"dry_matter": 30}
    rules = {
        "by_trait": api.advance(merit, candidates, "hcn", checks=CHECKS, n=5),
        "by_index": api.advance(merit, candidates, weights, checks=CHECKS, at_least=limits),
    }
    for rule, found in rules.items():
        columns = ["clone", "decision", "value", "over_checks", "se", "p_beats_checks"]
        same(found[columns], query(site, f"from advancement where rule = '{rule}' order by rank, clone"))
    entries = rules["by_index"].query("decision == 'advance'")["clone"]
    plan = api.design("next", entries, checks=CHECKS, reps=3, locations=["north", "south"])
    same(plan.plots, query(site, "from field_plans order by trial, plot"))


def test_mistakes_are_named(merit, sheets, tmp_path):
    clones = sheets.plots["clone"]
    mistakes = {
        "no value for these checks: .*nobody": lambda: api.advance(merit, clones, "hcn", checks="nobody"),
        "does not rank clones for height": lambda: api.advance(merit, clones, {"height": 1}),
        "`repz`": lambda: api.design("next", clones, repz=2),
        "No season can be replayed": lambda: api.replay(api.merit(None, sheets.plots.drop(columns="season"), "hcn")),
        r"odd\.csv": lambda: api.read_trials(write(tmp_path, "odd.csv", "a,b\n"), season="2020"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(api.BreedhouseError, match=message):
            mistake()


def test_a_sheet_is_checked_as_a_site_checks_it(tmp_path):
    heights = [120.5, -9, *range(130, 140)]
    lines = [f"{'abcdefABCDEF'[at]};{at // 6 + 1};{height};red".replace(".", ",") for at, height in enumerate(heights)]
    text = "\n".join(["Genotype;Rep;Plant height (cm);colour", *lines])
    sheets = api.read_trials(write(tmp_path, "sheet.csv", text), season="2020")
    height = sheets.traits.set_index("unit").at["cm", "trait"]
    same(sheets.plots[[height, "colour"]], pd.DataFrame({height: [120.5, None, *heights[2:]], "colour": "red"}))
    assert sheets.plots["clone"].nunique() == 6
    assert sheets.set_aside["value"].tolist() == [-9]
