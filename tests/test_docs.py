"""Every query, setting, command and line of Python in the manual is run on the demo."""

import importlib.util
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.reads import simulate_barcodes, simulate_collection, simulate_reads
from breedhouse_orchestration.actions.release import release
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.millet import lay_plate, write_key, write_lane
from breedhouse_orchestration.demo.site import landing
from breedhouse_orchestration.manual.__main__ import PAGES
from breedhouse_resources.settings import Settings, load_settings
from breedhouse_resources.site import Site
from breedhouse_warehouse.declare import all_tables, all_views, relation
from breedhouse_warehouse.layout import stored_name
from breedhouse_warehouse.published import open_published
from tests.demo import shim
from tests.manual import DOCS, anchors, blocks, commands_of
from tests.processes import without_network
from tests.sites import ROOT, cli, copy_of, query, refreshed, value, write

pytestmark = pytest.mark.slow

RUN_ELSEWHERE = ("make", "dask")
"""`make demo` makes this module's demo, and `make test` runs it. Dask's servers start in `test_cluster`."""


def each(language):
    return [pytest.param(block, id=f"{name}-{number}") for number, (name, block) in enumerate(blocks(language))]


@pytest.fixture(scope="module")
def demo(demo_site):
    assert commands_of("make") == [["demo"], ["test"]]
    return demo_site


@pytest.fixture(scope="module")
def next_season(demo, tmp_path_factory):
    """The demo after a release and one more season. Only the tables that compare the two are refreshed."""
    site = copy_of(demo, tmp_path_factory.mktemp("later") / "site")
    release(site, "first", lambda: refreshed(site))
    plots = pd.read_csv(max((site.root / "landing/coast/trials").glob("*/plots.csv"))).drop(columns="hcn")
    plots[["dry_matter", "root_yield"]] += np.random.default_rng(0).normal(size=(len(plots), 2))  # No copy of a trial.
    plots["root_yield"] += 10 * (plots["clone"].factorize()[0] % 2)
    plots.loc[0, "root_yield"] = 500
    write(site, "landing/coast/trials/2030/plots.csv", plots.to_csv(index=False))
    site.settings_file.write_text(site.settings_file.read_text().replace("[validation]", "[validation]\nschemes = []"))
    changes = ("index_changes", "gebv_changes", "merit_changes", "merit_history")
    return refreshed(site, "trial_outliers", *changes, "release_accuracy")


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    """What the demo has none of: calls that are left out, and a well without reads."""
    site = Site.at(write(tmp_path_factory.mktemp("flawed"), "breedhouse.toml", "").parent)
    calls = Genotypes.from_dosages(np.array([[0, np.nan], [1, np.nan]]), ["NEW-1", "NEW-2"], ["m1", "m2"])
    write_vcf(landing(site.root, "genebank", "genotypes", "gaps.vcf"), calls)
    collection = simulate_collection(seed=1, n_each=2, n_snps=20, n_fixed=5, n_paralogues=2)
    rng = np.random.default_rng(0)
    wells = lay_plate(collection, np.arange(6), simulate_barcodes(rng, 7), 1, rng)
    write_key(site.root, wells)
    write_lane(site.root, 1, simulate_reads(collection, wells, seed=1, depth=5))
    return refreshed(site, "qc_steps", "gbs_wells")


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == PAGES[page](), "run `make docs`"


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("block", each("toml"))
def test_settings(tmp_path, block):
    assert isinstance(load_settings(write(tmp_path, "breedhouse.toml", block)), Settings)


def test_the_demo_recovers_its_known_truth_and_fills_every_subject(demo):
    truth = dict(line.split(",")[:2] for line in (demo.root / "simulated_truth.csv").read_text().splitlines()[1:])
    seedlings = query(demo, "from gebv where trait = 'hcn' and training = 'joint' and not is_phenotyped")
    for _, rows in seedlings.groupby("model"):
        assert rows["gebv"].corr(rows["clone"].map(truth).astype(float)) > 0.5
    for table in ("cv_summary", "ld_blocks", "fst", "ancestry", "nirs_metrics", "pedigree_checks", "crosses"):
        assert value(demo, f"select count(*) from {table}"), table
    assert "all of this data is simulated" in demo.report.read_text(encoding="utf-8")
    assert "Nothing is new" in cli("refresh", "--site", demo.root).stdout


def test_a_duckdb_1_client_reads_every_table_and_view(demo):
    old = os.environ.get("BREEDHOUSE_OLD_DUCKDB") or pytest.skip("BREEDHOUSE_OLD_DUCKDB names no folder with DuckDB 1")
    script = (
        f"import sys; sys.path.insert(0, {old!r}); import duckdb; assert duckdb.__version__.startswith('1.')\n"
        "c = duckdb.connect('warehouse.duckdb', read_only=True); c.execute('set enable_progress_bar = false')\n"
        "for name in sys.argv[1:]: print(c.execute(f'select count(*), max(hash(t)) from {name} t').fetchone()[0])"
    )
    names = [stored_name(relation(name)) for name in (*all_tables(), *all_views())]
    done = run([sys.executable, "-c", script, *names], demo.root)
    assert done.returncode == 0, done.stderr
    counts = query(demo, "select " + ", ".join(f"(select count(*) from {name})" for name in names)).iloc[0]
    assert list(map(int, done.stdout.split())) == counts.tolist()


@pytest.mark.parametrize("block", each("sql"))
def test_queries(demo, next_season, flawed, block):
    def rows(site):
        with open_published(site.warehouse, as_user=True) as warehouse:
            return warehouse.query(block)[1]

    assert rows(demo) or rows(next_season) or rows(flawed)


@pytest.mark.parametrize("block", [block for block in each("python") if not block.id.startswith("architecture")])
def test_python(demo, block):
    """The example of a model is run by `test_models`."""
    done = run([sys.executable, "-c", block], demo.root)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("block", each("sh"))
def test_commands(demo, tmp_path, block):
    if block.startswith(RUN_ELSEWHERE):
        assert all(line.startswith(RUN_ELSEWHERE) for line in block.splitlines())
        return
    folder = copy_of(demo, tmp_path / "site").root
    with without_network(tmp_path) as environment:
        environment["PATH"] = f"{shim(tmp_path)}{os.pathsep}{environment['PATH']}"
        done = run(["sh", "-e", "-c", block], folder, environment)
    assert done.returncode == 0, done.stdout + done.stderr
    if (restored := tmp_path / "restored").exists():
        files = "select path, sha256, status from files order by path"
        assert query(Site.at(restored), files).equals(query(demo, files))


def test_no_command_hides_in_a_block_that_is_not_run():
    assert not [block for _, block in blocks("text") if re.search(r"(?m)^(breedhouse|make|dask|dagster) ", block)]


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_commands_in_the_text_exist(page):
    text = page.read_text(encoding="utf-8")
    for name, rest in re.findall(r"(?:`|ExecStart=\S*)breedhouse (\w+)([^`\n]*)", text):
        options = {spelling for parameter in main.commands[name].params for spelling in parameter.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options
    for target in re.findall(r"`make (\w+)", text):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for module in re.findall(r"`python -m ([\w.]+)[ `]", text):
        assert importlib.util.find_spec(module)
    for path in re.findall(r"`(?:pytest )?(tests/[\w/.]+)`", text):
        assert (ROOT / path).exists()


def run(command, folder, environment=None):
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
