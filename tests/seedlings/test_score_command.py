"""`breedhouse score` gives what landing the file would, from a warehouse or a release."""

import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from breedhouse import api
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.matrix import flip
from breedhouse.seedlings.lists import INDEX_COLUMNS, MERIT_COLUMNS
from breedhouse.simulate.programme import simulate_programme
from breedhouse.simulate.seedlings import simulate_seedlings
from breedhouse_orchestration.actions.release import release
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.site import TRAITS, landing
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.site import Site
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.selection import SELECTION_INDEX
from tests.sites import GBLUP_ONLY, QUICK, ROOT, SMALL, query, refreshed, simulated_site, write

pytestmark = pytest.mark.slow

INDEX = "[indices.table]\nweights = { root_yield = 2, hcn = -1 }\nat_most = { hcn = 5 }\n"
TABLES = ("merit", "selection_index")


def run(site, file, *options):
    arguments = ["score", str(file), "--site", str(site.root), *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def scored(site, file, *options):
    done = run(site, file, "--format", "csv", *options)
    assert done.exit_code == 0, done.output
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.fixture(scope="module")
def coast():
    return simulate_programme(seed=2, institutes=["coast"], **SMALL | {"n_clones": 90, "n_phenotyped": 80})


@pytest.fixture(scope="module")
def seedlings(coast):
    """With gaps, with other alleles first at some markers, with a twin, and with a name that looks like a formula."""
    own = simulate_seedlings(coast.genotypes["coast"], n_families=4, family_size=6)
    own.calls[:, 1] = own.calls[:, 2]
    own.clones[0] = "=1+1"
    is_swapped = np.arange(own.n_markers) % 4 == 0
    flip(own.calls, is_swapped)
    markers = own.markers.copy()
    markers.loc[is_swapped, ["ref", "alt"]] = markers.loc[is_swapped, ["alt", "ref"]].to_numpy()
    return replace(own, markers=markers).take(markers=np.arange(own.n_markers) % 10 > 0)


@pytest.fixture(scope="module")
def plate(seedlings, tmp_path_factory):
    write_vcf(path := tmp_path_factory.mktemp("plate") / "plate.vcf.gz", seedlings)
    return path


@pytest.fixture(scope="module")
def site(coast, tmp_path_factory):
    """With the release `first`."""
    made = simulated_site(tmp_path_factory.mktemp("score") / "site", coast, TRAITS + GBLUP_ONLY + QUICK + INDEX)
    with pytest.MonkeyPatch.context() as patch:  # Without the slow tables that scoring does not use.
        patch.setattr("breedhouse_orchestration.actions.release._require_results", lambda session: None)
        release(refreshed(made, *TABLES), "first", lambda: None)
    return made


@pytest.fixture(scope="module")
def later(site, plate, tmp_path_factory):
    """After the plate has landed as another institute's."""
    copy = Site.at(shutil.copytree(site.root, tmp_path_factory.mktemp("later") / "site", symlinks=True))
    shutil.copy(plate, landing(copy.root, "nursery", "genotypes", plate.name))
    return refreshed(copy, *TABLES)


def test_it_has_the_columns_of_the_tables():
    assert tuple(column.name for column in MERIT.columns) == MERIT_COLUMNS
    assert tuple(column.name for column in SELECTION_INDEX.columns) == INDEX_COLUMNS


def test_it_equals_landing_them(site, later, plate):
    ours = scored(site, plate)
    assert "'=1+1" in set(ours["clone"])
    ours["clone"] = ours["clone"].str.removeprefix("'")
    landed = query(later, "from merit where institute = 'nursery' and training = 'coast' order by trait, clone")
    assert ours[["trait", "clone"]].to_numpy().tolist() == landed[["trait", "clone"]].to_numpy().tolist()
    # Landing them scales the kernels anew, so the variances are estimated once more.
    sds = landed.groupby("trait")["clone_value"].transform("std")
    for column in ("breeding_value", "clone_value", "predicted"):
        assert ((ours[column] - landed[column]).abs() < 0.05 * sds).all(), column
    for column in ("breeding_reliability", "clone_reliability"):
        np.testing.assert_allclose(ours[column], landed[column], atol=0.02)
    cautions = landed["caution"].str.replace("nursery", "another institute")
    assert ours["caution"].fillna("").tolist() == cautions.fillna("").tolist()
    for column in ("class", "same_as", "fails_validation", "has_dna", "n_plots", "is_recommended"):
        assert ours[column].fillna("").tolist() == landed[column].fillna("").tolist(), column
    assert set(ours.loc[ours["clone"] == "SEED-01-02", "same_as"]) == {"SEED-01-03"}

    index = query(later, "from selection_index where institute = 'nursery' and training = 'coast' order by clone")
    hcn = ours[ours["trait"] == "hcn"]
    np.testing.assert_allclose(hcn["index_table"], index["value"], atol=0.05 * index["value"].std())
    np.testing.assert_allclose(hcn["index_table_reliability"], index["reliability"], atol=0.02)
    assert hcn["index_table_left_out"].fillna("").tolist() == index["left_out"].fillna("").tolist()
    assert 0 < hcn["index_table_rank"].count() < len(hcn)


def test_a_rank_is_the_place_in_the_stored_list(site, plate):
    merit = query(site, "from merit")
    index = query(site, "from selection_index where rank is not null")
    for row in scored(site, plate).itertuples():
        stored = merit[merit["trait"] == row.trait]
        sign = -1 if row.trait == "hcn" else 1
        assert row.parent_rank == 1 + (sign * stored["breeding_value"] > sign * row.breeding_value).sum()
        assert row.variety_rank == 1 + (sign * stored["clone_value"] > sign * row.clone_value).sum()
        assert pd.isna(row.index_table_rank) or row.index_table_rank == 1 + (index["value"] > row.index_table).sum()


def test_a_release_scores_as_on_its_day(site, later, plate):
    today = scored(site, plate)
    pd.testing.assert_frame_equal(scored(later, plate, "--release", "FIRST"), today)
    scores = api.score(plate, later.root / "releases" / "first")
    np.testing.assert_allclose(scores.values["clone_value"], today["clone_value"])
    assert scores.markers["n_swapped"].item() > 50
    assert len(scores.indices) == 24


def test_it_reports_the_match_and_prints_the_best_first(site, plate):
    done = run(site, plate, "--institute", "coast")
    [(n_markers,)] = query(site, "select count(*) from imputed_calls where is_common").to_numpy()
    assert f" of {n_markers} markers matched, " in done.stderr
    assert "could not be tested" not in done.stderr
    header, _, *lines = done.stdout.splitlines()
    assert header.split()[:6] == ["clone", "table", "rank", "reliability", "hcn", "root_yield"]
    ranked = [float(line.split()[1]) for line in lines if "above" not in line]
    assert (len(lines), ranked) == (24, sorted(ranked, reverse=True))
    assert len(json.loads(run(site, plate, "--format", "json").stdout, parse_constant=pytest.fail)) == 72


def test_a_single_seedling_and_a_table_that_names_no_alleles(site, seedlings, plate, tmp_path):
    whole = scored(site, plate)
    write_vcf(tmp_path / "one.vcf", seedlings.take(clones=np.array([5])))
    one = scored(site, tmp_path / "one.vcf").merge(whole, on=["trait", "clone"])
    assert len(one) == 3
    assert ((one["breeding_value_x"] - one["breeding_value_y"]).abs() < one["breeding_pev_y"] ** 0.5).all()
    table = pd.DataFrame(seedlings.dosages(), pd.Index(seedlings.clones, name="clone"), seedlings.markers["marker"])
    unnamed = run(site, write(tmp_path, "dosages.csv", table.to_csv()))
    assert "the counted allele is in doubt" in unnamed.stderr


def test_mistakes_are_named(site, seedlings, plate, tmp_path):
    write_vcf(few := tmp_path / "few.vcf", seedlings.take(markers=np.arange(100)))
    odd = write(tmp_path, "odd.vcf", "##fileformat=VCFv4.2\nhello\n")
    for file, options, code, expected in (
        (few, [], 1, "markers match, and 200 are needed"),
        (odd, [], 1, "odd.vcf"),
        (tmp_path / "absent.vcf", [], 2, "does not exist"),
        (plate, ["--release", "../landing"], 2, "The site has: first."),
        (plate, ["--institute", "cost"], 2, "The site has: coast."),
        (plate, ["--training", "joint"], 1, "Name one of: coast."),
    ):
        done = run(site, file, *options)
        assert (done.exit_code, done.stdout, expected in done.stderr) == (code, "", True), done.stderr


def test_a_changed_or_old_release_is_refused(site, plate, tmp_path):
    folder = shutil.copytree(site.root / "releases/first", tmp_path / "first", copy_function=shutil.copyfile)
    (folder / "merit_fits.parquet").write_bytes(b"other")
    with pytest.raises(api.BreedhouseError, match=r"merit_fits\.parquet has changed"):
        api.score(plate, folder)
    manifest = json.loads((folder / "release.json").read_text())
    del manifest["files"]["merit_fits.parquet"], manifest["sha256"]
    (folder / "release.json").write_text(json.dumps(manifest))
    with pytest.raises(api.BreedhouseError, match="did not freeze its fits"):
        api.score(plate, folder)


def test_stale_lists_are_named_and_a_fit_needs_no_genotypes_but_its_own(site, plate, tmp_path):
    copy = Site.at(shutil.copytree(site.root, tmp_path / "site", symlinks=True))
    assert "Not up to date" not in run(copy, plate).stderr
    write(copy, "breedhouse.toml", copy.settings_file.read_text().replace("root_yield = 2", "root_yield = 3"))
    assert "Not up to date: index_terms, selection_index." in run(refreshed(copy, "merit"), plate).stderr
    write(copy, "breedhouse.toml", copy.settings_file.read_text() + '[imputation]\nmethod = "mean"\n')
    before = run(copy, plate).stdout
    done = run(refreshed(copy, "imputed_calls"), plate)
    assert (done.exit_code, done.stdout) == (0, before)


def test_it_needs_no_lock_no_dagster_and_writes_nothing(site, plate):
    def listing():
        return {path: path.stat().st_mtime_ns for path in site.root.rglob("*")}

    command = [sys.executable, "-X", "importtime", "-m", "breedhouse_orchestration.cli", "score", plate]
    with site_lock(site):
        before = listing()
        done = subprocess.run([*command, "--site", site.root], cwd=ROOT, capture_output=True, text=True, check=True)
        assert listing() == before
    assert "dagster" not in {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_the_demo_is_scored_by_the_recommended_training_set_unless_others_are_named(demo_site):
    plate = demo_site.root / "seedlings.vcf.gz"
    rows = scored(demo_site, plate)
    recommended = query(demo_site, "select distinct trait, training from merit where is_recommended")
    assert len(rows.merge(recommended)) == rows["is_recommended"].sum() == 24 * len(recommended)
    landed = demo_site.root / "landing/coast/genotypes/gbs.vcf.gz"
    own = scored(demo_site, landed, "--training", "coast", "--training", "joint", "--institute", "coast")
    both = own.merge(query(demo_site, "from merit where n_plots = 0"), on=["trait", "training", "clone"])
    assert set(both["training"]) == {"coast", "joint"}
    np.testing.assert_allclose(both["breeding_value_x"], both["breeding_value_y"], atol=1e-3)
    np.testing.assert_allclose(both["breeding_reliability_x"], both["breeding_reliability_y"], atol=0.02)
