import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from breedhouse_orchestration.cli import main
from tests.sites import ROOT, refreshed, write


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_init_makes_a_site_and_never_overwrites_one(tmp_path):
    assert run("init", tmp_path / "new").exit_code == 0
    assert "Nothing is loaded yet" in run("status", "--site", tmp_path / "new").output
    write(tmp_path / "new", "breedhouse.toml", "# mine")
    assert run("init", tmp_path / "new").exit_code == 2
    assert run("demo", tmp_path / "new").exit_code == 2
    assert (tmp_path / "new" / "breedhouse.toml").read_text() == "# mine"


def test_wrong_use_exits_with_2(site, tmp_path):
    unknown, nowhere = run("refresh", "--site", site.root, "--select", "gebvs"), run("refresh", "--site", tmp_path)
    assert (unknown.exit_code, nowhere.exit_code) == (2, 2)
    assert "Did you mean `gebv`" in unknown.output
    assert "breedhouse init" in nowhere.output
    write(site, "breedhouse.toml", "[qc]\nmin_mav = 0.1")
    assert run("refresh", "--site", site.root).exit_code == 2


def test_a_refused_file_exits_with_1_and_shows_in_status(site):
    write(site, "landing/coast/trials/2021/bad.csv", "a,b\n1,2\n")
    refresh = run("refresh", "--site", site.root, "--select", "observations")
    assert refresh.exit_code == 1
    assert "bad.csv" in refresh.stderr
    write(site, "landing/coast/trials/2024/later.csv", "clone,hcn\nA,1\n")
    status = run("status", "--site", site.root).output
    for expected in ("Refused\n  landing/coast/trials/2021/bad.csv", "942 observations", "gebv", "new: landing/coast"):
        assert expected in status


def test_sql_prints_three_formats_and_keeps_text_as_text(site):
    refreshed(site, "landed_files")
    arguments = ["sql", "--site", site.root, "select '=1+1' as clone, -1.5 as gebv, null as class"]
    assert run(*arguments).output.splitlines()[2].split() == ["=1+1", "-1.5"]
    assert run(*arguments, "--format", "csv").output == "clone,gebv,class\n'=1+1,-1.5,\n"
    assert json.loads(run(*arguments, "--format", "json").output) == [{"clone": "=1+1", "gebv": -1.5, "class": None}]


def test_sql_changes_nothing(site, tmp_path):
    assert "breedhouse refresh" in run("sql", "--site", site.root, "select 1").output
    refreshed(site, "landed_files")
    for statement in ("drop table gebv", f"copy gebv to '{tmp_path}/out.csv'", "select nothing"):
        assert run("sql", "--site", site.root, statement).exit_code == 1
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("arguments", [["sql", "select now(), 1"], ["status"]])
def test_light_commands_import_neither_dagster_nor_pandas(site, arguments):
    refreshed(site, "landed_files")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "breedhouse_orchestration.cli",
        *arguments,
        "--site",
        site.root,
    ]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert not {"dagster", "pandas"} & {line.split("|")[-1].strip() for line in imports.splitlines()}
