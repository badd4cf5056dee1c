"""The two promises: a site that a release made opens whole, and a program written against it keeps working."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from breedhouse import api
from breedhouse.errors import BreedhouseError
from breedhouse.models.merit.stored_format import read_fit
from breedhouse.prediction.stored_fits import Layout, packed
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.settings import sections
from breedhouse_resources.site import Site
from breedhouse_warehouse.declare import all_tables, all_views, relation
from breedhouse_warehouse.layout import is_for_users
from breedhouse_warehouse.published import open_published
from tests.forks import Forked
from tests.sites import query, refreshed, value

pytestmark = pytest.mark.slow

REFUSED = "landing/coast/trials/2030/late.csv"
COLUMNS = """
    select table_name, column_name, data_type from duckdb_columns() where not internal and schema_name = 'main'
"""
FIRST, SECOND = "783fff4", "2f8e23a"
"""The commits that made the fixtures. The first has warehouse 1 and release 1; the second has warehouse 2, stored
fits 1 and field plan 1."""


def unpacked(commit, folder):
    with tarfile.open(Path(__file__).with_name(f"{commit}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return Site.at(folder)


@pytest.fixture(scope="module", params=[FIRST, SECOND])
def sites(request, tmp_path_factory):
    """`old` has a release, and a file that was refused after it had loaded. `new` is a copy, refreshed."""
    old = unpacked(request.param, tmp_path_factory.mktemp("old"))
    new = Site.at(shutil.copytree(old.root, tmp_path_factory.mktemp("new") / "site", symlinks=True))
    for before_any_refresh in (["sql", "from gebv"], ["status"]):
        code, output = Forked(*before_any_refresh, "--site", new.root).finish()
        assert code == 0, output
    stamp = refresh(new, None)
    assert (len(stamp.refused), stamp.failed, stamp.damaged) == (1, [], [])
    script = [sys.executable, Path(__file__).with_name("surface.py"), "breedhouse_"]
    then, now = (old.root / "surface.json").read_bytes(), subprocess.check_output(script, cwd=new.root)
    return SimpleNamespace(old=old, new=new, then=json.loads(then), now=json.loads(now), commit=request.param)


def in_both(sites, table, order="all", where="true"):
    """The released columns of a table, before and after."""
    before = query(sites.old, f"from {table} where {where} order by {order}")
    names = ", ".join(f'"{name}"' for name in before)
    return before, query(sites.new, f"select {names} from {table} where {where} order by {order}")


def test_every_table_and_column_still_answers_with_the_same_type(sites):
    """The internal ones have moved to other schemas."""
    is_public = {name for name in (*all_tables(), *all_views()) if is_for_users(relation(name))}
    with open_published(sites.old.warehouse) as old, open_published(sites.new.warehouse, as_user=True) as new:
        for table, columns in pd.DataFrame(old.records(COLUMNS)).groupby("table_name"):
            assert table in all_tables() or table in all_views()
            if table not in is_public:
                continue
            types = {row["column_name"]: row["column_type"] for row in new.records(f"describe {table}")}
            assert [types.get(name) for name in columns["column_name"]] == columns["data_type"].tolist(), table
            first_row = f"select 1 from {table} limit 1"
            is_withdrawn = (sites.commit, table) == (FIRST, "genetic_gain")  # Two seasons bear no slope.
            assert new.records(first_row) or not old.records(first_row) or is_withdrawn, table
    assert query(sites.new, "from table_status where state != 'fresh'").empty


def test_no_observation_is_lost_not_even_those_of_a_file_that_is_now_refused(sites):
    before, after = in_both(sites, "observations")
    assert (before["file"] == REFUSED).sum() > 100
    pd.testing.assert_frame_equal(after, before)
    assert "last good version" in value(sites.new, "select message from files where path = ?", REFUSED)


def test_the_release_is_untouched_and_still_read(sites):
    files = [path.relative_to(sites.old.root) for path in (sites.old.root / "releases").rglob("*.*")]
    assert len(files) > 10
    assert all((sites.new.root / file).read_bytes() == (sites.old.root / file).read_bytes() for file in files)
    for table in ("releases", "gebv_history", "index_history", "cross_history"):
        before, after = in_both(sites, table)
        assert len(before)
        pd.testing.assert_frame_equal(after, before)
    assert value(sites.new, "select min(correlation) from release_comparison where model = 'gblup'") > 0.9999


def test_the_gebvs_of_gblup_are_the_same(sites):
    before, after = in_both(sites, "gebv", "trait, training, clone", "model = 'gblup'")
    assert len(before) > 1000
    pd.testing.assert_frame_equal(after.drop(columns="rank"), before.drop(columns="rank"), rtol=1e-3, atol=2e-4)
    assert (after["rank"] - before["rank"]).abs().max() <= 1


def test_every_command_keeps_its_flags(sites):
    for command, flags in sites.then["commands"].items():
        now = sites.now["commands"][command]
        for name, old in flags.items():
            assert set(old["opts"]) <= set(now[name]["opts"]) and set(old["choices"]) <= set(now[name]["choices"])
        assert {name for name in now if now[name]["required"]} <= {name for name in flags if flags[name]["required"]}


def test_every_setting_is_still_taken(sites):
    for section, values in sites.then["settings"].items():
        kind = sections()[section]
        given = values["x"] if kind.example_name else values
        assert set(given) <= set(kind.model_fields)
        alternatives = {
            key for key, field in kind.model_fields.items() if "instead_of" in (field.json_schema_extra or {})
        }
        kind.model_validate(
            {key: value for key, value in given.items() if value is not None and key not in alternatives}
        )


NEW_DEFAULTS = {("crosses", "cm_per_mb"): "None"}
"""Each has its upgrade step in the changelog."""


def test_the_library_takes_the_same_arguments_and_gives_the_same_results(sites):
    for name, old in sites.then["api"].items():
        now = sites.now["api"][name]
        assert now[: len(old)] == [[key, kind, NEW_DEFAULTS.get((name, key), default)] for key, kind, default in old]
        assert all("_empty" not in default for _, _, default in now[len(old) :])
    for name, old in sites.then["results"].items():
        before, after = pd.DataFrame(**old), pd.DataFrame(**sites.now["results"][name])
        assert len(before)
        pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-3, atol=2e-4, obj=name)


def test_a_written_plan_is_read_back(tmp_path):
    site = unpacked(SECOND, tmp_path)
    before = query(site, "from field_plans order by all")
    assert len(before) == 18
    shutil.rmtree(site.private)
    site.warehouse.unlink()
    pd.testing.assert_frame_equal(query(refreshed(site, "field_plans"), "from field_plans order by all"), before)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_release_scores_seedlings_as_it_did(tmp_path):
    site = unpacked(SECOND, tmp_path)
    then = pd.read_parquet(site.root / "scores.parquet").drop(columns="caution")
    now = api.score(site.root / "seedlings.vcf.gz", site.root / "releases/first").values
    assert len(then) == 3 * 24
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, atol=1e-4)
    code, output = Forked("score", site.root / "seedlings.vcf.gz", "--site", site.root).finish()
    assert code == 0, output


def test_what_were_views_keeps_its_rows_before_any_step_runs(tmp_path):
    site = unpacked(SECOND, tmp_path)
    before = query(site, "from crossing_sheet order by all")
    assert len(before)
    after = query(refreshed(site, "landed_files"), "from crossing_sheet order by all")
    assert after[before.columns].equals(before)


def test_fits_of_a_newer_format_are_refused_with_the_remedy():
    with pytest.raises(BreedhouseError, match=r"format 99.*Upgrade"):
        read_fit(packed(object(), Layout(dict, {}), 99))
