import json
import math
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from breedhouse_orchestration.cli import main
from breedhouse_orchestration.terminal.findings import Finding, on_one_screen
from tests.sites import ROOT, query, refreshed, write

pytestmark = pytest.mark.slow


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
    status, whole = (run("status", "--site", site.root, *flags).output for flags in ([], ["--all"]))
    assert status.startswith("Files have changed. Run `breedhouse refresh`.\n\nRefused")
    for expected in (
        "\n  landing/coast/trials/2021/bad.csv",
        "942 observations",
        "new: landing/coast",
        "not up to date",
    ):
        assert expected in status
        assert expected in whole
    assert "gebv" in whole
    assert "gebv" not in status


@given(
    st.lists(st.lists(st.integers(1, 900), max_size=60), min_size=5, max_size=5),
    st.integers(0, 10),
    st.integers(80, 200),
    st.integers(24, 60),
)
def test_status_fits_the_screen_and_names_every_finding(lengths, n_others, width, height):
    urgent = [Finding(f"Urgent {n}", ["x" * size for size in own], True) for n, own in enumerate(lengths) if own]
    others = [Finding(f"Trials-without-replicates-{n}", ["y"] * 1200) for n in range(n_others)]
    sections = on_one_screen([*urgent, *others], ["verdict", "", "totals"], os.terminal_size((width, height)))
    lines = [line for title, own in sections if own for line in ("", title, *(f"  {text}" for text in own))]
    assert 3 + sum(max(1, math.ceil(len(line) / width)) for line in lines) < height
    for finding, (title, shown) in zip(urgent, sections, strict=False):
        assert shown
        assert shown == finding.lines or title == f"{finding.title} ({len(finding.lines)}; see `--all`)"
    assert " ".join(sections[-1][1]).count(" 1,200") == n_others


def test_json_is_valid_and_loses_no_column(site):
    refreshed(site, "landed_files")
    columns = (
        "'nan'::double as a, ['inf'::double, 1.5] as a, {'x': ['-inf'::float]} as a_1, 1.5::decimal(3, 1) as a, "
        "map([date '2020-01-02'], [(1, 'nan'::double)]) as m, ['nan'::double]::double[1] as t, true as b"
    )
    printed = run("sql", "--site", site.root, "--format", "json", f"select {columns}").output
    assert json.loads(printed, parse_constant=pytest.fail) == [
        {
            **{"a": None, "a_2": [None, 1.5], "a_1": {"x": [None]}, "a_3": 1.5},
            **{"m": {"2020-01-02": [1, None]}, "t": [None], "b": True},
        }
    ]


def test_clone_knows_aliases_and_suggests_names(site):
    write(site, "landing/coast/germplasm/names.csv", "clone,alias,female_parent\nSIM-COA-0040,Água's,SIM-COA-0001\n")
    refreshed(site, "pedigree_checks", "clones")
    card = run("clone", "--site", site.root, " ÁGUA'S")
    assert card.output.startswith("SIM-COA-0040\n")
    for expected in ("Also called: Água's", "Parents: SIM-COA-0001 (female", "no value in `merit`", "\nTrials\n"):
        assert expected in card.output
    assert "Progeny: SIM-COA-0040" in run("clone", "--site", site.root, "sim-coa-0001").output
    for typed in ("sim coa 0040", "aguas", "SIM-CAO-0040"):
        unknown = run("clone", "--site", site.root, typed)
        assert (unknown.exit_code, "Did you mean SIM-COA-0040" in unknown.output) == (1, True)
    assert "`clone_names` lists" in run("clone", "--site", site.root, "%").output


def test_clone_prints_the_values_of_merit(demo_site):
    lines = [line.split() for line in run("clone", "--site", demo_site.root, "SIM-COA-0031").output.splitlines()]
    rows = query(demo_site, "from merit where clone = 'SIM-COA-0031' and is_recommended")
    assert len(rows) >= 3
    for row in rows.itertuples():
        [shown] = [line for line in lines if line[:2] == [row.trait, row.training]]
        assert float(shown[2]) == pytest.approx(row.breeding_value, rel=1e-3)
        assert int(shown[4]) == row.parent_rank
    assert {"Indices", "Advancement", "Trials"} <= {line[0] for line in lines if line}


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
