"""A site as large as IITA's Cassavabase, for the report alone: its result tables are simulated, and not computed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine.session import Session, open_session
from breedhouse_resources.site import Site
from breedhouse_warehouse.declare import all_tables

N_CLONES = 23_000
N_GENOTYPED = 8_000
N_CHECKS = 5
SEASONS = [str(year) for year in range(2004, 2024)]
TRIALS_PER_SEASON = 125
N_ENTRIES = 100
"""In each trial, with two plots each: 500,000 plots in all."""
MAIN_TRAITS = ["root_yield", "dry_matter", "hcn"]
TRAITS = [*MAIN_TRAITS, *(f"trait_{number}" for number in range(4, 41))]
CLONES = np.array([f"TMS{number % 20:02}F{number // 20:04}P{number % 97:04}" for number in range(N_CLONES)], object)
SETTINGS = """
[traits.hcn]
direction = "lower"
[indices.main]
weights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }
at_most = { hcn = 32 }
min_reliability = 0.2
"""
SITE = {"institute": "iita", "training": "iita", "panel": "iita", "release": "first"}
Rows = Iterator[tuple[str, pd.DataFrame]]


def large_site(folder: Path) -> Site:
    """Every plot has the three main traits and one of the other 37. Every clone has a value for all 40.

    A release was made before the last season. The index and the comparison with the release are really computed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "breedhouse.toml").write_text(SETTINGS)
    site = Site.at(folder)
    rng = np.random.default_rng(0)
    with open_session(site) as session:
        for rows in (_clones(rng), _merit(rng), *(_season(rng, season) for season in SEASONS)):
            for table, frame in rows:
                _insert(session, table, frame)
        all_steps()["rank_by_index"].run(session, {})
        for table, history in (("selection_index", "index_history"), ("index_terms", "index_term_history")):
            columns = [column.name for column in all_tables()[table].columns]
            _insert(session, history, session.database.read(all_tables()[table], columns, {}, distinct=False))
        all_steps()["compare_with_releases"].run(session, {})
    return site


def _insert(session: Session, name: str, rows: pd.DataFrame) -> None:
    """Columns that the table lacks are dropped, and those that it needs are filled with something."""
    table = all_tables()[name]
    blanks = {"VARCHAR": "", "BOOLEAN": False, "DOUBLE": 0.0}
    needed = [column for column in table.columns if not column.nullable and column.name not in rows]
    fills = {c.name: SITE.get(c.name, c.values[0] if c.values else blanks.get(c.type, 0)) for c in needed}
    with session.database.transaction():
        session.database.insert(table, rows.filter([column.name for column in table.columns]).assign(**fills))


def _clones(rng: np.random.Generator) -> Rows:
    clones = pd.DataFrame({"clone": CLONES, "is_genotyped": np.arange(N_CLONES) < N_GENOTYPED, "n_plots": 22})
    yield "clones", clones
    yield "clone_names", clones.assign(name=CLONES)
    yield "clone_names", clones[:N_GENOTYPED].assign(name=[f"sample {n}" for n in range(N_GENOTYPED)])
    yield "check_clones", clones[:N_CHECKS]
    yield "clone_status", clones.assign(is_active=True, is_in_trials=True)
    mothers, fathers = rng.choice(CLONES[:1000], (2, N_CLONES - 1000))
    yield "pedigree", clones[1000:].assign(female_parent=mothers, male_parent=fathers)
    for axis in (1, 2):
        yield "pca_scores", clones[:N_GENOTYPED].assign(axis=axis, score=rng.normal(0, 10, N_GENOTYPED))
    yield "pca_axes", pd.DataFrame({"axis": [1, 2], "share": [0.06, 0.04]})
    yield "releases", pd.DataFrame({"created_at": ["2023-01-01T00:00:00"]})


def _merit(rng: np.random.Generator) -> Rows:
    yield "merit_variances", pd.DataFrame({"trait": TRAITS, "model": "merit", "term": "additive", "variance": 4.0})
    for trait in TRAITS:
        rows = pd.DataFrame({"trait": trait, "clone": CLONES, "breeding_value": rng.normal(0, 1.5, N_CLONES)})
        rows = rows.assign(is_recommended=True, is_active=True, institute="iita", n_plots=rng.integers(0, 40, N_CLONES))
        rows["breeding_reliability"] = rng.uniform(0.1, 0.9, N_CLONES)
        rows["clone_reliability"] = np.sqrt(rows["breeding_reliability"])
        for table in ("merit_history", "merit"):
            rows["breeding_value"] += rng.normal(0, 0.3, N_CLONES)
            rows["clone_value"] = rows["breeding_value"] + rng.normal(0, 0.5, N_CLONES)
            rows["predicted"] = 30 + rows["clone_value"]
            for kind, rank in (("breeding", "parent_rank"), ("clone", "variety_rank")):
                rows[f"{kind}_pev"] = 4 * (1 - rows[f"{kind}_reliability"])
                rows[rank] = rows[f"{kind}_value"].rank(ascending=trait == "hcn").astype(int)
            yield table, rows


def _season(rng: np.random.Generator, season: str) -> Rows:
    """Its entries are the checks, and clones of its own and the two neighbouring cohorts."""
    cohort = (N_CLONES - N_CHECKS) // len(SEASONS)
    tested = np.roll(CLONES[N_CHECKS:], -SEASONS.index(season) * cohort)[: 3 * cohort]
    entries = [[*CLONES[:N_CHECKS], *rng.choice(tested, N_ENTRIES - N_CHECKS, False)] for _ in range(TRIALS_PER_SEASON)]
    trial, plot = np.divmod(np.arange(TRIALS_PER_SEASON * 2 * N_ENTRIES), 2 * N_ENTRIES)
    plots = pd.DataFrame({"trial": trial, "plot": plot + 1, "rep": plot // N_ENTRIES + 1, "row": plot // 20 + 1})
    plots = plots.assign(col=plot % 20 + 1).astype(str).assign(season=season, location="Ibadan", file=f"{season}.csv")
    plots["trial"] = f"{season}-PYT-" + plots["trial"]
    plots["clone"] = np.concatenate([rng.permutation(own) for own in entries for _ in range(2)])
    plots["line"] = plots["plot_id"] = np.arange(len(plots)) + 2
    is_check = plots["clone"].isin(CLONES[:N_CHECKS])
    yield "trial_checks", plots.loc[is_check, ["season", "trial", "location", "clone"]].drop_duplicates()
    others = np.array(TRAITS[len(MAIN_TRAITS) :], object)
    traits = [*MAIN_TRAITS, others[trial % len(others)]]
    values = pd.concat([plots.assign(trait=trait) for trait in traits], ignore_index=True)
    values["scaled_residual"] = rng.normal(size=len(values))
    values["field_effect"] = rng.normal(size=len(values))
    values["value"] = (30 + values["field_effect"] + 3 * values["scaled_residual"]).round(1)
    values["is_outlier"] = values["scaled_residual"].abs() > 3.5
    yield "observations", values
    yield "trial_plots", values
    key = ["season", "trial", "location", "trait"]
    means = values.groupby([*key, "clone"], as_index=False).agg(mean=("value", "mean"), n_plots=("value", "size"))
    variances = rng.uniform(4, 5, len(means))
    yield (
        "trial_means",
        means.assign(mean=means["mean"] + rng.normal(size=len(means)), variance=variances, weight=1 / variances),
    )
    analyses = values.groupby(key, as_index=False).agg(mean=("value", "mean"), n_outliers=("is_outlier", "sum"))
    analyses["h2"] = rng.uniform(0.2, 0.9, len(analyses))
    analyses["verdict"] = np.where(analyses["h2"] < 0.3, "weak", "sound")
    analyses = analyses.assign(
        n_plots=2 * N_ENTRIES, n_clones=N_ENTRIES, var_residual=9.0, is_spatial=False, values_digest=season
    )
    yield "trial_analysis", analyses
    if season != SEASONS[-1]:
        yield "trial_history", analyses
