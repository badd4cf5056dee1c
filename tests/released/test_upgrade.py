"""The two promises: a site that a release made opens whole, and a program written against it keeps working."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from breedhouse_resources.settings import sections
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published
from tests.sites import ROOT, cli, program, query, value, write

RELEASED = "783fff42fc9790223d64d76fbd2fb8f88b2a63fb"
"""Warehouse format 1 and release format 1."""
REFUSED = "landing/coast/trials/2030/late.csv"
QUICK = '\n[validation]\nschemes = ["kfold"]\nfolds = 2\n'
RELEASE = """
from orchestration.refresh import refresh
from orchestration.release import release
from resources.site import Site

site = Site.at("../old")
release(site, "first", lambda: refresh(site, None))
"""
"""As the command does, but without a Dagster run for each step. The refresh after it has those."""
COLUMNS = "select table_name, column_name, data_type from duckdb_columns() where not internal"


def output_of(command, folder, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


def surface(site, prefix, **environment):
    code, printed, errors = output_of(
        [sys.executable, Path(__file__).with_name("surface.py"), prefix], site.root, **environment
    )
    assert code == 0, errors
    return json.loads(printed)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """`old` is the released demo, with a release and a file refused after it had loaded. `new` is a copy, refreshed."""
    archive = subprocess.run([program("git"), "archive", RELEASED], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this copy of the repository lacks the released commit")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "code", filter="data")

    def released(*arguments, exits=0):
        command = [sys.executable, "-m", "orchestration.cli", *arguments, "--site", folder / "old"]
        code, printed, errors = output_of(command, folder / "code")
        assert code == exits, printed + errors

    script = "import pathlib; from orchestration.demo.site import write_demo; write_demo(pathlib.Path('../old'))"
    subprocess.run([sys.executable, "-c", script], cwd=folder / "code", check=True)
    old = Site.at(folder / "old")
    late = min((old.root / "landing/coast/trials").glob("*/plots.csv")).read_text().splitlines()[:60]
    write(old, REFUSED, "\n".join(late))
    write(old, "breedhouse.toml", old.settings_file.read_text() + QUICK)
    quickly_compiled = os.environ | {"NUMBA_OPT": "1"}
    subprocess.run([sys.executable, "-c", RELEASE], cwd=folder / "code", env=quickly_compiled, check=True)
    write(old, REFUSED, "\n".join([*late, '"an open quote']))
    released("refresh", exits=1)
    new = Site.at(shutil.copytree(old.root, folder / "new", symlinks=True))
    for before_any_refresh in (["sql", "from gebv"], ["status"]):
        assert cli(*before_any_refresh, "--site", new.root).returncode == 0
    upgrade = cli("refresh", "--site", new.root)
    assert (upgrade.returncode, "Failed" in upgrade.stderr) == (1, False), upgrade.stderr
    then = surface(old, "", PYTHONPATH=str(folder / "code"))
    return SimpleNamespace(old=old, new=new, then=then, now=surface(new, "breedhouse_"))


def in_both(sites, table, order="all", where="true"):
    """The released columns of a table, before and after."""
    before = query(sites.old, f"from {table} where {where} order by {order}")
    names = ", ".join(f'"{name}"' for name in before)
    return before, query(sites.new, f"select {names} from {table} where {where} order by {order}")


def test_every_table_and_column_still_answers_with_the_same_type(sites):
    with open_published(sites.old.warehouse) as old, open_published(sites.new.warehouse) as new:
        for table, columns in pd.DataFrame(old.records(COLUMNS)).groupby("table_name"):
            types = {row["column_name"]: row["column_type"] for row in new.records(f"describe {table}")}
            assert [types.get(name) for name in columns["column_name"]] == columns["data_type"].tolist(), table
            first_row = f"select 1 from {table} limit 1"
            assert new.records(first_row) or not old.records(first_row), table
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
        kind.model_validate({key: value for key, value in given.items() if value is not None})


def test_the_library_takes_the_same_arguments_and_gives_the_same_results(sites):
    for name, old in sites.then["api"].items():
        now = sites.now["api"][name]
        assert now[: len(old)] == old
        assert all("_empty" not in default for _, _, default in now[len(old) :])
    for name, old in sites.then["results"].items():
        before, after = pd.DataFrame(**old), pd.DataFrame(**sites.now["results"][name])
        assert len(before)
        pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-3, atol=2e-4, obj=name)
