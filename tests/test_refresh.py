"""What runs when, and what happens to bad input."""

import os
import re
import shutil
from dataclasses import replace

import dagster as dg
import numpy as np
import pytest

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse_assets.framework.define import STEPS
from breedhouse_orchestration.dagster.instance import site_instance
from breedhouse_orchestration.dagster.jobs import refresh_here
from breedhouse_orchestration.demo.site import TRAITS, landing
from breedhouse_orchestration.plan import all_steps
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.engine.stamp import current_stamp
from breedhouse_resources.site import Site
from breedhouse_warehouse.database import Database
from tests.sites import (
    GBLUP_ONLY,
    ONE_PLAIN_FIT,
    QUICK,
    TWO_TRAITS,
    add_a_season,
    assert_same_tables,
    copy_of,
    query,
    refreshed,
    run_steps,
    simulated_site,
    value,
    write,
)

pytestmark = pytest.mark.slow

PLOTS = "landing/coast/trials/2021/plots.csv"
SPINE = ("gebv", "files", "clone_matches", "merit", "selection_index", "crossing_sheet", "advancement", "field_plans")
DECISIONS = (
    TWO_TRAITS
    + QUICK
    + """
[indices.table]
weights = { root_yield = 2, hcn = -1 }
at_most = { hcn = 8 }
[crosses]
n = 4
candidates = 10
[advancement.next]
index = "table"
n = 8
[designs.ayt]
entries = "next"
reps = 2
locations = ["east"]
"""
)


@pytest.fixture
def built(gebv_site, tmp_path):
    return copy_of(gebv_site, tmp_path / "site")


def of_step(ran, *steps):
    return {line for line in ran if line.split()[0] in steps}


def test_only_what_a_change_affects_runs_again(built):
    site = built
    assert run_steps(site, "gebv") == []
    os.utime(site.root / PLOTS)
    write(site, "landing/coast/trials/2021/~$plots.xlsx", "lock")
    write(site, "landing/coast/.hidden/plots.csv", "hidden")
    assert run_steps(site, "gebv") == []

    add_a_season(site)
    ran = run_steps(site, "gebv")
    assert of_step(ran, "check_plots", "fit_models") == {
        "check_plots coast 2023",
        "fit_models coast",
        "fit_models joint",
    }
    assert not of_step(ran, "read_genotype_files", "build_panel", "impute_panel")
    assert not [line for line in ran if "highland" in line]

    write(site, "breedhouse.toml", TRAITS.replace("lower", "higher") + GBLUP_ONLY + "[sensor]\nsettle_seconds = 9\n")
    assert {line.split()[0] for line in run_steps(site, "gebv")} == {"list_traits", "score_clones"}


def test_new_seedlings_get_gebvs_and_leave_trials_and_the_other_institutes_panel_alone(built, programme):
    site, tables = built, ("gebv", "trial_analysis", "duplicates")
    run_steps(site, *tables)
    known = programme.genotypes["coast"].take(clones=np.arange(50, 60))
    write_vcf(landing(site.root, "coast", "genotypes", "new.vcf"), replace(known, clones="NEW-" + known.clones))
    ran = run_steps(site, *tables)
    assert not of_step(ran, "read_trial_files", "check_plots", "analyse_field_trials")
    assert [line for line in ran if "highland" in line] == ["score_clones highland"]  # Without fitting again.
    twins = """
        select count(*), corr(new.gebv, old.gebv) from gebv new join gebv old using (trait, model, training)
        where new.clone = 'NEW-' || old.clone
    """
    count, agreement = query(site, twins).iloc[0]
    assert count == 10 * value(site, "select count(*) from models")
    assert agreement > 0.99


def _edits(programme):
    """Changes to a site, by name. Each leaves only good files."""
    coast, plots = programme.genotypes["coast"], programme.plots.drop(columns="institute")
    guests = replace(coast, clones=np.where(np.arange(coast.n_clones) < 5, coast.clones, "X" + coast.clones))

    def genotypes(institute, name, calls):
        return lambda site: write_vcf(landing(site.root, institute, "genotypes", name), calls)

    def remove(name):
        return lambda site: shutil.rmtree(site.root / name, ignore_errors=True)

    return {
        "new season": lambda site: write(
            site, "landing/coast/trials/a.csv", plots[::2].assign(season="2030/31").to_csv(index=False)
        ),
        "changed file": lambda site: write(
            site, PLOTS, plots[::3].assign(season="2021", hcn=plots["hcn"] + 1).to_csv(index=False)
        ),
        "partner's trials": lambda site: write(site, "landing/p, q|r/trials/b.csv", plots.to_csv(index=False)),
        "new institute": genotypes("third", "c.vcf", guests.take(markers=np.arange(300))),
        "new batch": genotypes("coast", "d.vcf", guests.take(clones=np.arange(40, 50))),
        "fewer clones": genotypes("coast", "gbs.vcf.gz", coast.take(clones=np.arange(45))),
        "season removed": remove("landing/coast/trials/2022"),
        "genotypes removed": remove("landing/coast/genotypes"),
        "institute removed": remove("landing/highland"),
        "setting": lambda site: write(site, "breedhouse.toml", DECISIONS + "[qc]\nmin_maf = 0.2\n"),
    }


SEQUENCES = [
    ("new season", "new batch", "changed file", "setting"),
    ("partner's trials", "new institute", "genotypes removed"),
    ("fewer clones", "season removed", "institute removed"),
]


@pytest.fixture(scope="module")
def decided(tmp_path_factory, programme):
    return refreshed(simulated_site(tmp_path_factory.mktemp("decided"), programme, TRAITS + DECISIONS), *SPINE)


@pytest.mark.parametrize("sequence", SEQUENCES, ids=lambda sequence: sequence[0])
def test_a_sequence_of_changes_ends_where_a_rebuild_does(decided, tmp_path, programme, sequence):
    site, edits = copy_of(decided, tmp_path / "stepwise"), _edits(programme)
    assert {name for names in SEQUENCES for name in names} == set(edits)
    for name in sequence:
        edits[name](site)
        run_steps(site, *SPINE)
    fresh = tmp_path / "rebuilt"
    shutil.copytree(site.root / "landing", fresh / "landing")
    shutil.copy(site.settings_file, fresh)
    assert_same_tables(site, refreshed(Site.at(fresh), *SPINE))
    assert all(value(site, f"select count(*) from {table}") for table in SPINE if table != "clone_matches")


def test_a_bad_file_is_refused_whole_and_keeps_its_last_good_rows(site):
    good = (site.root / PLOTS).read_text()
    before = query(refreshed(site, "observations"), "from observations order by all")
    write(site, PLOTS, good + 'late,x,1,1,1,1,"open quote,1,2,3\n')
    write(site, "landing/coast/genotypes/notes.vcf", "##fileformat=VCFv4.2\nhello\n")
    write(site, "landing/stray.csv", "a")
    with site_instance(site) as instance:
        stamp = refresh_here(site, instance, select=["observations"])
        check = dg.AssetCheckKey(dg.AssetKey("trial_files"), "files_are_readable")
        assert not instance.get_latest_asset_check_evaluation_record(check).evaluation.passed
    assert len(stamp.refused) == 2
    files = query(site, "from files").set_index("path")
    assert files["status"].value_counts().to_dict() == {"loaded": 5, "refused": 2, "ignored": 1}
    assert files.at[PLOTS, "message"].startswith(f"{PLOTS}: line {good.count(chr(10)) + 1}")
    assert "last good version" in files.at[PLOTS, "message"]
    assert query(site, "from observations order by all").equals(before)
    (site.root / PLOTS).unlink()
    assert value(refreshed(site, "observations"), "select count(*) from observations where file = ?", PLOTS) == 0


def test_traits_that_cannot_be_fitted_are_listed_and_stop_nothing(site, programme):
    clones = programme.genotypes["coast"].clones
    rows = [
        f"{c},5,{i if i < 9 else ''},{'raw' if i == 7 else i % 9},red,{99 if i == 3 else 5}"
        for i, c in enumerate(clones)
    ]
    write(site, "landing/coast/trials/2025/odd.csv", "\n".join(["clone,flat,rare,mixed,colour,hcn", *rows, ",1,,,,"]))
    notes = query(refreshed(site, "gebv"), "from notes where step = 'fit_models' and part like '%coast%'")
    reasons = notes.set_index("subject")["message"]
    roles = query(site, "from traits").set_index("trait")["role"]
    assert roles[["flat", "colour"]].tolist() == ["bookkeeping", "descriptor"]
    assert "Only 9 genotyped clones" in reasons["rare"]
    assert re.search("among the numbers of mixed .'raw' .* line 9", value(site, "select max(message) from files"))
    assert value(site, "select count(*) from models where trait <> 'mixed'") == 9
    assert value(site, "select n_observations from models where trait = 'mixed'") == len(clones) - 1
    aside = query(site, "select line, trait, is_whole_row from set_aside order by line")
    assert aside.to_numpy().tolist() == [[5, "hcn", False], [9, "mixed", False], [62, "flat", True]]
    assert value(site, "select bool_and(rows_read = rows_stored + rows_set_aside) from row_counts")


@pytest.mark.parametrize(
    ("removed", "filled"),
    [
        (["*"], set()),
        (["*/genotypes"], {"observations"}),
        (["coast", "*/trials"], {"markers"}),
        (["coast"], {"observations", "markers", "gebv"}),
    ],
)
def test_a_site_with_only_some_data_refreshes_whole(site, removed, filled):
    for pattern in removed:
        for folder in (site.root / "landing").glob(pattern):
            shutil.rmtree(folder)
    write(site, "breedhouse.toml", TRAITS + TWO_TRAITS + QUICK)
    run_steps(site)
    assert {t for t in ("observations", "markers", "gebv") if value(site, f"select count(*) from {t}")} == filled
    assert query(site, "from table_status where state != 'fresh'").empty
    assert query(site, "from panels where panel = 'joint'").empty
    assert current_stamp(site)


def test_a_failed_step_keeps_its_rows_holds_up_its_readers_and_is_retried(built, monkeypatch):
    site = built
    before = query(site, "from gebv where training = 'coast' order by all")
    step = STEPS["check_plots"]
    broken = replace(step, function=lambda work: 1 / 0 if work.part["institute"] == "coast" else step.function(work))
    write(site, "breedhouse.toml", TRAITS.replace("[1, 9]", "[2, 8]") + GBLUP_ONLY)
    with monkeypatch.context() as patch:
        patch.setitem(STEPS, "check_plots", broken)
        stamp = refresh(site, None, select=["gebv"])
    assert [message.split(":")[0] for message in stamp.failed] == [
        "check_plots [coast 2021]",
        "check_plots [coast 2022]",
    ]
    states = query(site, "from table_status").set_index("table_name")["state"]
    assert states[["observations", "gebv", "markers"]].tolist() == ["failed", "stale", "fresh"]
    assert query(site, "from gebv where training = 'coast' order by all").equals(before)
    assert "fit_models coast" in run_steps(site, "gebv")
    assert value(site, "select state from table_status where table_name = 'gebv'") == "fresh"


def test_merit_is_published_first_with_the_rest_marked_stale(site):
    class EnoughError(Exception):
        pass

    def stop_once_published(entry):
        if site.warehouse.exists():
            raise EnoughError

    write(site, "breedhouse.toml", TRAITS + ONE_PLAIN_FIT)
    with pytest.raises(EnoughError):
        refresh(site, None, progress=stop_once_published)
    states = query(site, "from table_status").set_index("table_name")["state"]
    assert value(site, "select count(*) from merit") == 3 * 120
    assert states[["merit", "report_pages", "crosses"]].tolist() == ["fresh", "stale", "stale"]
    assert "not up to date" in site.report.read_text()


def test_a_file_that_changes_while_it_is_read_is_read_again(site, monkeypatch):
    import breedhouse_assets.checked_data.trials

    read = breedhouse_assets.checked_data.trials.read_trials

    def read_and_append(path, **options):
        result = read(path, **options)
        if path == site.root / PLOTS:
            with path.open("a") as growing:
                growing.write("late,x,1,999,1,1,NEW,4,30,30\n")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(breedhouse_assets.checked_data.trials, "read_trials", read_and_append)
        run_steps(site, "observations")
    assert "changed while it was being read" in value(site, "select message from files where path = ?", PLOTS)
    assert value(site, "select state from table_status where table_name = 'observations'") == "stale"
    assert value(refreshed(site, "observations"), "select count(*) from observations where clone = 'NEW'") == 3


def test_a_refresh_that_is_stopped_has_published_merit_and_leaves_no_stamp(site):
    write(site, "breedhouse.toml", TRAITS + ONE_PLAIN_FIT)
    ran = []
    refresh(site, None, progress=ran.append, should_stop=lambda: True)
    assert ran[-1].step == "rank_merit"
    states = query(site, "from table_status").set_index("table_name")["state"]
    assert states[["merit", "fst"]].tolist() == ["fresh", "stale"]
    assert current_stamp(site) is None


def test_a_refresh_of_some_tables_vouches_only_for_those(site):
    refreshed(site, "trial_files", "landed_files")
    asked = (["trial_files"], ["trial_files", "gebv"], [])
    assert [bool(current_stamp(site, select)) for select in asked] == [True, False, False]
    write(site, PLOTS, "clone,hcn\nA,3\n")
    assert current_stamp(site, ["trial_files"]) is None


def test_rows_are_digested_again_only_once_a_step_has_changed_their_table(gebv_site, tmp_path, monkeypatch):
    asked, digest = [], Database.digest
    monkeypatch.setattr(
        Database, "digest", lambda own, source, *a, **k: asked.append(source.name) or digest(own, source, *a, **k)
    )
    with open_session(copy_of(gebv_site, tmp_path / "site")) as session:
        assert session.ledger.is_fresh("fit_models", {"training": "coast"})
        assert not asked
        all_steps()["check_plots"].drop(session, {"institute": "highland", "season": "2021"})
        assert session.ledger.is_fresh("fit_models", {"training": "coast"})
        assert not session.ledger.is_fresh("fit_models", {"training": "highland"})
        assert set(asked) == {"observations"}
