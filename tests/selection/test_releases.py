import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.frozen.release import (
    Manifest,
    ReleaseNameError,
    check_name,
    free_name,
    read_manifest,
    write_release,
)
from breedhouse.reports.crossing_sheet import Sheet, crossing_workbook
from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.actions.frozen import forget, verify
from breedhouse_orchestration.actions.release import FROZEN, release
from breedhouse_orchestration.dagster import schedules
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.inventory import scan
from breedhouse_resources.site import Site
from tests.sites import GBLUP_ONLY, ROOT, SMALL, cli, page_of, query, run_steps, simulated_site, value, write

pytestmark = pytest.mark.slow

INDEX = "[indices.main]\nweights = { root_yield = 2, hcn = -1 }\n[crosses]\nn = 6\n"
EXCLUSION = '[exclusions.grazed]\nreason = "Goats"\ntrial = "2021-coast-1"\nplot = "7"\n'
OLD_CROSSES = ("index_name", "training", "female", "male", "mean", "coancestry", "is_close_kin", "is_planned")
NEEDED = (*FROZEN, "input_changes", "decision_changes", "files")
MANIFEST = Manifest(name="a", created_at=datetime.now(UTC), version="0", code="0", inputs={}, settings={})


def freeze(site, name):
    return release(site, name, lambda: refresh(site, None, select=NEEDED))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A site that was released as `first` and then got another season, and the GEBVs of before."""
    folder = tmp_path_factory.mktemp("released")
    programme = simulate_programme(seed=2, institutes=["coast"], **SMALL | {"seasons": ("2021", "2022", "2023")})
    site = simulated_site(folder / "site", programme, TRAITS + GBLUP_ONLY + INDEX)
    season = site.root / "landing/coast/trials/2023"
    season.rename(folder / "held")
    freeze(site, "first")
    before = query(site, "select * from gebv order by all")
    assert value(site, "select count(*) from input_changes") == 0
    (folder / "held").rename(season)
    write(site, "breedhouse.toml", TRAITS + GBLUP_ONLY + INDEX.replace("n = 6", "n = 5"))
    run_steps(site, *NEEDED)
    return site, before, programme


@pytest.fixture
def copy(released, tmp_path):
    return Site.at(shutil.copytree(released[0].root, tmp_path / "site", symlinks=True))


def test_history_is_the_gebv_of_then_even_in_a_rebuilt_warehouse(released, copy):
    shutil.rmtree(copy.private)
    copy.warehouse.unlink()
    run_steps(copy, "gebv_history")
    history = query(copy, "select * exclude (release, file) from gebv_history where release = 'first' order by all")
    pd.testing.assert_frame_equal(history, released[1])
    assert value(copy, "select count(*) from cross_history") == 6


def test_it_says_which_inputs_differ_and_what_moved(released):
    site, before, programme = released
    changes = query(site, "select name, change, released, current from input_changes order by kind")
    assert changes.iloc[0, :2].tolist() == ["landing/coast/trials/2023/plots.csv", "added"]
    assert changes.iloc[1:].to_numpy().tolist() == [["crosses.n", "changed", "6", "5"]]
    moved = query(site, "select * from gebv_changes where trait = 'dry_matter'").set_index("clone")
    then = before[before["trait"] == "dry_matter"].set_index("clone")["gebv"]
    np.testing.assert_allclose(moved["change"], moved["gebv"] - then[moved.index])
    new_plots = programme.plots.query("season == '2023'")["clone"].value_counts()
    assert moved.loc[moved["n_new_plots"] > 0, "n_new_plots"].to_dict() == new_plots.to_dict()
    correlations = query(site, "from release_comparison where trait = 'dry_matter'").set_index("model")["correlation"]
    assert correlations["gblup"] == pytest.approx(moved["gebv"].corr(then))
    merit = query(site, "from merit_changes where trait = 'dry_matter'").set_index("clone")
    frozen = (
        pd.read_parquet(site.root / "releases/first/merit.parquet").query("trait == 'dry_matter'").set_index("clone")
    )
    np.testing.assert_allclose(merit["change"], merit["breeding_value"] - frozen["breeding_value"][merit.index])
    assert correlations["merit"] == pytest.approx(merit["breeding_value"].corr(frozen["breeding_value"]))
    assert value(site, "select count(model_change) from index_changes") == 0


def assert_moves_add_up(site):
    parts = "select clone, sum(change) as parts from moves_by_trait group by 1"
    index = query(site, f"from index_changes join ({parts}) using (clone)")
    assert len(index) == 60
    np.testing.assert_allclose(index["parts"], index["change"] - index["change"].mean(), atol=1e-9)
    assert set(query(site, "from moves_by_trial where effect != 0")["season"]) == {"2023"}


def test_the_new_trial_explains_most_of_how_its_clones_moved(released):
    assert_moves_add_up(released[0])
    moves = query(released[0], "from moves_by_trial join merit_changes using (trait, training, clone)")
    assert moves.groupby("trait").apply(lambda own: own["effect"].corr(own["change"])).min() > 0.7


def test_corrected_plots_and_new_weights_are_named_as_the_causes_of_other_decisions(copy):
    assert value(copy, "select count(*) from plot_changes") == 0
    crosses = query(copy, "from decision_comparison where kind = 'crosses'").iloc[0]
    assert (crosses["n_released"], crosses["n_today"]) == (6, 5)
    assert crosses["cause"] == "Settings have changed: crosses.n from 6 to 5. New trials: 2023-coast-1."

    shutil.rmtree(copy.root / "landing/coast/trials/2023")
    write(copy, "breedhouse.toml", TRAITS + GBLUP_ONLY + INDEX.replace("hcn = -1", "hcn = -9"))
    run_steps(copy, "decision_changes")
    now, then = (
        set(query(copy, f"from {table} where rank <= 20")["clone"]) for table in ("selection_index", "index_history")
    )
    parents = query(copy, "from decision_changes where kind = 'parents'")
    assert set(parents["clone"]) == now ^ then != set()
    assert value(copy, "select n_kept from decision_comparison where kind = 'parents'") == len(now & then)
    assert set(query(copy, "from decision_changes")["cause"]) == {
        "Settings have changed: indices.main.weights.hcn from -1 to -9."
    }

    write(copy, "breedhouse.toml", TRAITS + GBLUP_ONLY + INDEX)
    assert run_steps(copy, "advancement") == ["list_traits", "rank_by_index", "value_candidates", "advance_clones"]
    plots = pd.read_csv(path := copy.root / "landing/coast/trials/2022/plots.csv")
    clone = (
        query(copy, "from index_history where rank > 20 order by rank")["clone"]
        .loc[lambda own: own.isin(plots["clone"])]
        .iloc[0]
    )
    plots.loc[plots["clone"] == clone, "root_yield"] += 9
    plots.to_csv(path, index=False)
    run_steps(copy, "decision_changes")
    changed = query(copy, "select clone, trait, change, round(mean - released_mean, 6) from plot_changes")
    assert changed.to_numpy().tolist() == [[clone, "root_yield", "corrected", 9]]
    causes = query(copy, "from decision_changes where kind = 'parents'").set_index("clone")["cause"]
    assert causes.pop(clone) == f"Plots of {clone} were corrected in 2022-coast-1."
    assert set(causes) == {"Plots have changed in 2022-coast-1."}
    assert all(part in page_of(copy, "since_release") for part in ("Best parents of main", "Plots that have changed"))


def test_a_release_from_before_merit_is_compared_with_it_and_the_model_is_named_as_a_cause(copy):
    first = copy.root / "releases/first"
    manifest = read_manifest(first / "release.json")
    old = {name: (first / f"{name}.parquet").read_bytes() for name in ("gebv", "trial_analysis")}
    terms = pd.read_parquet(first / "index_terms.parquet").assign(model="gblup")
    parts = pd.read_parquet(first / "gebv.parquet").merge(terms, on=["trait", "model"])
    values = parts.eval("weight * gebv / sd_genetic").groupby(parts["clone"]).sum()
    index = pd.read_parquet(first / "selection_index.parquet")
    old["index_terms"] = terms.to_parquet()
    old["selection_index"] = index.assign(value=index["clone"].map(values)).to_parquet()
    old["crosses"] = pd.read_parquet(first / "crosses.parquet")[[*OLD_CROSSES]].to_parquet()
    settings = {key: own for key, own in manifest.settings.items() if key != "qc"} | {"selection": {"model": "gblup"}}
    manifest = manifest.model_copy(update={"name": "old", "code": "earlier", "settings": settings})
    shutil.rmtree(first)
    forget(copy, "releases/first", lambda: None)
    write_release(copy.root / "releases", manifest, ((f"{name}.parquet", content) for name, content in old.items()))
    run_steps(copy, "decision_changes")
    assert query(copy, "from plot_changes").empty
    moved = query(copy, "from merit_changes join gebv_history h using (release, trait, training, clone)")
    assert len(moved) == 180
    assert (moved["released_value"] == moved["gebv"]).all()
    assert set(query(copy, "from release_comparison where model = 'merit'")["released_model"]) == {"gblup"}
    causes = query(copy, "from input_changes").set_index("name")
    assert causes.loc["hcn in main (coast)", ["kind", "released", "current"]].tolist() == ["model", "gblup", "merit"]
    assert not causes.index.str.startswith("qc.").any()
    assert set(query(copy, "from index_changes")["model_change"]) == {"gblup to merit"}
    assert "has changed, from gblup to merit" in page_of(copy, "since_release")
    assert_moves_add_up(copy)
    assert value(copy, "select count(*) from cross_history") == 6


def test_a_site_without_genotypes_is_released_with_its_advancement_and_exclusions(copy):
    shutil.rmtree(copy.root / "landing/coast/genotypes")
    write(copy, "breedhouse.toml", TRAITS + EXCLUSION)
    folder = freeze(copy, "field_only")
    assert value(copy, "select count(*) from gebv_history where release = 'field_only'") == 0
    for table in ("merit", "advancement"):
        frozen = f"select * exclude (release, file) from {table}_history where release = 'field_only' order by all"
        assert value(copy, f"select count(*) from {table}") > 0
        pd.testing.assert_frame_equal(query(copy, frozen), query(copy, f"from {table} order by all"))
    assert set(query(copy, "from advancement")["rule"]) == {"coast latest: proposed"}
    assert len(pd.read_parquet(folder / "clone_status.parquet")) == value(copy, "select count(*) from clones")
    assert pd.read_parquet(folder / "excluded.parquet")["reason"].str.contains("Goats").tolist() == [True] * 3
    assert value(copy, "select count(*) from release_inputs where value = 'Goats'") == 1


def test_a_release_is_scored_on_the_later_trial_alone(released):
    site, before, _ = released
    later = query(site, "from trial_means where season = '2023' and trait = 'dry_matter'").set_index("clone")["mean"]
    then = before[before["trait"] == "dry_matter"].set_index("clone")["gebv"]
    merit = query(site, "from merit_history where trait = 'dry_matter'").set_index("clone")["clone_value"]
    rows = query(site, "from release_accuracy where trait = 'dry_matter' and clones = 'all' order by model")
    assert rows[["model", "n_trials", "n_clones"]].to_numpy().tolist() == [
        ["gblup", 1, len(later)],
        ["merit", 1, len(later)],
    ]
    assert rows["predictive_ability"].tolist() == pytest.approx([later.corr(then), later.corr(merit)])


def test_a_renamed_trial_is_not_later_and_scrambled_values_fail_the_check(copy):
    assert value(copy, "select count(*) from notes where step = 'compare_with_releases'") == 0
    for season in ("2021", "2022", "2023"):
        plots = pd.read_csv(path := copy.root / f"landing/coast/trials/{season}/plots.csv")
        plots.assign(trial="renamed", hcn=10 - plots["hcn"]).to_csv(path, index=False)
    run_steps(copy, "decision_changes")
    assert set(query(copy, "from plot_changes")["trait"]) == {"hcn"}
    assert query(copy, "select season from later_trials where trait = 'dry_matter'")["season"].tolist() == ["2023"]
    notes = query(copy, "select subject, message from notes where step = 'compare_with_releases' order by 1")
    assert notes["subject"].tolist() == ["hcn (gblup, coast)", "hcn (merit, coast)"]
    assert notes["message"].str.contains("release first").all()
    page = page_of(copy, "since_release")
    assert all(part in page for part in ("with the release “first”", "gebv_changes", "release_accuracy"))


def test_a_releases_own_report_says_which_release_it_is(released):
    report = (released[0].root / "releases/first/report.html").read_text(encoding="utf-8")
    assert '<p class="notice">This is the report of release first' in report


def test_the_workbook_and_the_wish_list_hold_the_plan(released):
    sheet = CalamineWorkbook.from_path(released[0].root / "releases/first/crossing_sheet.xlsx").get_sheet_by_index(0)
    planned = query(released[0], "select female, male from cross_history order by mean desc, female, male")
    assert [row[1:3] for row in sheet.to_python()[3:]] == planned.to_numpy().tolist()
    wishes = pd.read_csv(released[0].root / "releases/first/plan_1_main_coast_intercross.csv")
    assert wishes[["femaleName", "maleName", "wishMin"]].to_numpy().tolist() == [
        row[1:4] for row in sheet.to_python()[3:]
    ]


def test_names_stay_text_in_the_workbook(tmp_path):
    names = ["=1+1", "{=A1}", "007", "https://example.org"]
    sheets = {("a/b:[c]'" * 9, training): Sheet(pd.DataFrame({"female": names})) for training in ("x" * 40, "x" * 41)}
    book = CalamineWorkbook.from_path(write(tmp_path, "x.xlsx", crossing_workbook(sheets, "r")))
    assert [row[0] for row in book.get_sheet_by_index(1).to_python()[3:]] == names


def test_a_name_in_use_is_refused_and_nothing_changes(released):
    before = contents(released[0].root / "releases")
    done = cli("release", "FIRST", "--site", released[0].root)
    assert (done.returncode, "first exists already" in done.stderr) == (2, True)
    assert contents(released[0].root / "releases") == before


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".hidden", "x.tmp", "x~", "a b", "a\n", "CON", "x" * 61])
def test_names_that_are_no_plain_folder_are_refused(tmp_path, name):
    with pytest.raises(ReleaseNameError):
        check_name(tmp_path, name)


def test_a_second_release_on_one_day_gets_a_number(tmp_path):
    write_release(tmp_path, MANIFEST, [])
    assert (free_name(tmp_path, "a"), free_name(tmp_path, "b")) == ("a-2", "b")


def test_a_release_that_is_killed_at_any_moment_is_whole_or_absent(tmp_path):
    """A child is killed at its first operation on files, another at its second, and so on until one finishes."""
    script = f"""
import itertools, os, pathlib, sys
from breedhouse.formats.frozen.release import Manifest, write_release
manifest = Manifest.model_validate_json({MANIFEST.model_dump_json()!r})
for moment in itertools.count():
    if not os.fork():
        events = itertools.count()
        sys.addaudithook(lambda event, _: event != "os.kill" and next(events) == moment and os.kill(os.getpid(), 9))
        write_release(pathlib.Path(sys.argv[1], str(moment), "releases"), manifest, [("x", b"1"), ("y", b"2")])
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -9:
        break
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, check=True)
    outcomes = []
    for folder in tmp_path.iterdir():
        outcomes.append(bool(scan(Site(folder))))
        if not outcomes[-1]:
            write_release(folder / "releases", MANIFEST, [("x", b"1"), ("y", b"2")])
        assert sorted(map(str, contents(folder / "releases"))) == ["a/release.json", "a/x", "a/y"]
        assert set(read_manifest(folder / "releases/a/release.json").files) == {"x", "y"}
    assert outcomes.count(False) >= 5
    assert outcomes.count(True) >= 3


def test_a_changed_release_is_refused_and_its_history_stays(copy):
    (path := copy.root / "releases/first/gebv.parquet").chmod(0o644)
    path.write_bytes(path.read_bytes()[:-9])
    [message] = refresh(copy, None, select=["gebv_history"]).refused
    assert "gebv.parquet has changed since the release was made" in message
    assert value(copy, "select count(*) from gebv_history") == 180


def test_every_file_of_a_release_is_verified_the_manifest_too(tmp_path):
    write(tmp_path, "breedhouse.toml", "")
    files = [(name, b"content") for name in ("a.xlsx", "b.html", "c.csv", "d.toml")]
    folder = write_release(tmp_path / "releases", MANIFEST, files)
    assert [checked.faults for checked in verify(Site.at(tmp_path))] == [[]]
    for path in folder.iterdir():
        path.chmod(0o644)
    (folder / "a.xlsx").unlink()
    (folder / "b.html").write_bytes(b"")
    (folder / "c.csv").write_bytes(b"Content")
    assert verify(Site.at(tmp_path))[0].faults == ["a.xlsx is missing.", "b.html is empty.", "c.csv has changed."]
    write(folder, "release.json", (folder / "release.json").read_text().replace('"version": "0"', '"version": "1"'))
    assert verify(Site.at(tmp_path))[0].faults == ["release.json: it has changed since the release was made."]
    (folder / "release.json").unlink()
    assert verify(Site.at(tmp_path))[0].faults == ["release.json is missing."]


def test_a_lost_release_keeps_its_history_and_its_name_until_it_is_given_up(copy):
    def history():
        return refresh(copy, None, select=["gebv_history"]).damaged, value(copy, "select count(*) from gebv_history")

    held = (copy.root / "releases").rename(copy.root / "held")
    [message], n_rows = history()
    assert (message.startswith("releases/first: The folder is missing."), n_rows) == (True, 180)
    with pytest.raises(ReleaseNameError, match="its folder is missing"):
        freeze(copy, "first")
    held.rename(copy.root / "releases")
    assert history() == ([], 180)
    shutil.rmtree(copy.root / "releases")
    forget(copy, "releases/first", lambda: None)
    assert history() == ([], 0)


@pytest.mark.parametrize(
    ("content", "said"), [(json.dumps({"format": 2}), "Upgrade"), ("[", "damaged"), ("{}", "damaged")]
)
def test_a_manifest_that_cannot_be_understood_says_why(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        read_manifest(write(tmp_path, "release.json", content))


def test_a_site_without_results_releases_nothing(tmp_path):
    write(tmp_path, "breedhouse.toml", "")
    with pytest.raises(BreedhouseError, match="no breeding values"):
        freeze(Site.at(tmp_path), "empty")
    assert not (tmp_path / "releases").exists()


def test_the_seasonal_job_refreshes_and_then_releases(copy, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(copy.root))
    monkeypatch.setattr(schedules, "refresh", lambda site, context: refresh(site, None, select=NEEDED))
    write(copy, "breedhouse.toml", TRAITS + GBLUP_ONLY + INDEX.replace("n = 6", "n = 4"))
    assert schedules.season_job.execute_in_process(instance=dg.DagsterInstance.ephemeral()).success
    last = value(copy, "from last_release")
    assert value(copy, "select count(*) from cross_history where release = ?", last) == 4
    assert value(copy, "select count(*) from release_accuracy where release = 'first'") > 0
