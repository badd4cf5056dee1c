"""What a pull lands, and what the warehouse then holds."""

import csv
import gzip
import os
import shutil

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from filelock import FileLock

from breedhouse.brapi.folder import as_csv
from breedhouse.formats.genotypes.vcf import read_vcf
from breedhouse.formats.germplasm import read_germplasm
from breedhouse.formats.trials.reader import read_trials
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.dagster.schedules import pull_job, pull_schedule
from breedhouse_resources.inventory import appearance
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.site import Site
from tests.brapi.breedbase import Breedbase
from tests.brapi.holdings import holdings, small_vcf
from tests.brapi.pulls import GERMPLASM, TOKEN, TRIALS, VCF, failures, files_in, pulled, pulling_site, states
from tests.brapi.server import Reply, Server
from tests.sites import query, refreshed, run_steps, shared, write

pytestmark = pytest.mark.slow

EVERYTHING = {"scales", "study PYT 1", "study PYT 2", "study PYT 3", "genotypes GBS", "germplasm"}


def command(site, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--site", str(site.root)], catch_exceptions=False)


def real_download():
    """Every plot. To save time only one trait in eight, unless BREEDHOUSE_ALL_TRAITS is set."""
    with shared("raw/breedbase-iita/phenotype.csv").open(encoding="utf-8", newline="") as file:
        if os.environ.get("BREEDHOUSE_ALL_TRAITS"):
            return file.read()
        rows = list(csv.reader(file))
    kept = [at for at, header in enumerate(rows[3]) if "|" not in header or at % 8 == 5]
    return as_csv([*rows[:3], *([row[at] for at in kept] for row in rows[3:])]).decode()


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The download, the pedigree, and a site in which both were landed by hand."""
    folder, download = tmp_path_factory.mktemp("by_hand"), real_download()
    pedigree = shared("raw/breedbase-iita/pedigree.txt").read_text(encoding="utf-8")
    write(folder, "landing/iita/trials/phenotype.csv", download)
    write(folder, "landing/iita/germplasm/pedigree.txt", pedigree)
    return download, pedigree, refreshed(Site.at(folder), "observations")


@pytest.mark.parametrize("is_breedbase", [False, True])
def test_the_real_download_gives_the_same_tables_pulled_or_landed(tmp_path, real, is_breedbase):
    download, pedigree, by_hand = real
    with Breedbase(download, pedigree) if is_breedbase else Server(holdings(download, pedigree)) as server:
        site = pulling_site(tmp_path / "pulled", server)
        assert [state for state in states(site).values() if state not in ("empty", "skipped")] == ["written"] * 11
    refreshed(site, "observations")

    for least, sql in (
        (5_000, "select * exclude (file, line, plot_id) from observations order by plot_name, trait"),
        (100, "select plot_name, trait from observations where value = 0 order by all"),
        (2_000, "select string_agg(distinct plot_name) from observations group by season, plot_id order by all"),
        (9, "select distinct trial, plot_width, plot_length from plot_records order by all"),
        (500, "from pedigree where clone in (select clone from observations) order by clone"),
    ):
        expected = query(by_hand, sql)
        assert len(expected) >= least
        pd.testing.assert_frame_equal(query(site, sql), expected, check_exact=True)
    assert query(site, "from trial_files where status != 'loaded'").empty


def test_a_second_pull_wakes_nothing_and_ranges_and_corrections_arrive(tmp_path, server):
    dry_matter, mosaic = server.held["variables"]
    dry_matter["scale"]["validValues"] = {"minimumValue": "0", "maximumValue": "30"}
    mosaic["scale"] |= {"dataType": "Ordinal", "validValues": {"categories": [{"value": n} for n in "12345"]}}
    mosaic["observationVariableName"] = mosaic["observationVariableName"].split("|")[0]
    traits = '[traits.dry_matter]\ncolumns = ["CO_334:0000092"]\nrange = [0, 38]\n'
    site = pulling_site(tmp_path, server, traits + '[traits.cmd]\ncolumns = ["CO_334:0000191"]\n')
    old = '"Date of Download: 2020-01-01_00:00:00"\nstudyYear,studyName,germplasmName,plotNumber,dry_matter\n'
    write(site, "landing/iita/trials/old.csv", old + "2019,PYT 1,000,1,11\n")
    assert states(site) == dict.fromkeys(EVERYTHING, "written")
    refreshed(site, "observations")
    limits = "select trait, min(value), max(value) from observations group by all order by all"
    assert query(site, limits).to_numpy().tolist() == [["cmd", 1, 5], ["dry_matter", 26.5, 37.5]]
    assert set(query(site, "from set_aside")["reason"]) == {
        "outside the range of cmd, 1 to 5",
        "outside the range of dry_matter, 0 to 38",
        f"superseded by {TRIALS}/study-1.csv",
    }

    before = appearance(site)
    for rows in server.held.values():
        rows.reverse()
    assert states(site) == dict.fromkeys(EVERYTHING, "unchanged")
    assert appearance(site) == before
    assert run_steps(site, "observations") == []

    next(row for row in server.held["observations"] if row["value"] == "26.5")["value"] = "20"
    assert [subject for subject, state in states(site).items() if state != "unchanged"] == ["study PYT 1"]
    assert query(refreshed(site, "observations"), limits).iloc[1].tolist() == ["dry_matter", 20, 37.5]
    assert not [name for name, content in files_in(site.root).items() if TOKEN.encode() in content]
    assert "2 variables" in command(site, "check", site.root / TRIALS / "scales.csv").output


def test_repeated_measures_plants_and_several_seasons(site, server):
    units, observations = server.held["observationunits"], server.held["observations"]
    observations.append(observations[0] | {"observationDbId": "again", "value": "30"})
    units[1]["observationUnitPosition"]["observationLevel"]["levelName"] = "plant"
    server.held["studies"][0]["seasons"] = ["s2019", "s2020"]
    observations[4]["season"] = {"seasonDbId": "w", "year": 2021, "seasonName": "wet"}
    assert not failures(site)
    found = read_trials(site.root / TRIALS / "study-1.csv")
    rows = found.rows.groupby("plot")
    assert rows.get_group("1")["first_line"].tolist() == [3, 3]
    assert found.values.loc[found.values["line"] == 4, "value"].tolist() == [30]
    assert rows.get_group("2")["level"].tolist() == ["plant"]
    assert rows.get_group("3")["season"].tolist() == ["2019", "2021-wet"]


@pytest.mark.parametrize("absent", [set(), {"search/germplasm", "search/pedigree", "search/samples"}])
def test_germplasm_has_synonyms_and_all_ancestors_and_no_strangers(site, server, absent):
    server.absent = absent
    server.held["germplasm"][2]["synonyms"] += [{"synonym": name} for name in ("Red, sweet", "003", "i4")]
    server.held["germplasm"][3]["pedigree"] = "000/002"
    server.held["germplasm"][4]["pedigree"] = "TMS 91/02324/000"
    server.held["germplasm"][5]["pedigree"] = "000/002//001"
    assert not failures(site)
    records = read_germplasm(site.root / GERMPLASM)[0]
    parents = records[records["attribute"].str.endswith("parent")][["name", "attribute", "value"]]
    assert sorted(parents.to_numpy().tolist()) == [
        ["001", "female_parent", "TMS 91/02324"],
        ["001", "male_parent", "000"],
        ["003", "female_parent", "000"],
        ["003", "male_parent", "002"],
        ["004", "female_parent", "TMS 91/02324"],
        ["004", "male_parent", "000"],
        ["TMS 91/02324", "female_parent", "TME 1"],
    ]
    assert set(records.loc[records["name"] == "002", "value"]) == {"g2", "I2", "TMS 00/0072", "Red, sweet"}
    assert {"SEEDLING-0", "OTHER"} & set(records["name"]) == {"SEEDLING-0"}


def as_breedbase(request, reply):
    """Letters under the old name, positions from 1, and texts for lists."""
    for row in reply.body["result"]["data"]:
        if request.path == "variants":
            row.update(start=row["start"] + 1, variantNames=row["variantNames"][0], alternate_bases="A")
            row.update(alternateBases=None)
        elif request.path == "calls":
            row["genotype"] = {"values": row.pop("genotypeValue").translate(str.maketrans("01/|", "GA,,"))}


def as_dosages(request, reply):
    for row in reply.body["result"]["data"] if request.path == "calls" else []:
        row["genotypeValue"] = "NA" if "." in row["genotypeValue"] else row["genotypeValue"].count("1")


def with_short_homozygotes(request, reply):
    if request.path == "calls":
        reply.body["result"] |= {"expandHomozygotes": False, "sepUnphased": ":", "unknownString": "x"}
        for row in reply.body["result"]["data"]:
            row["genotypeValue"] = {"0/0": "0", "1/1": "1", "./.": "x", "0/1": "0:1"}.get(row["genotypeValue"], "1|0")


@pytest.mark.parametrize("notation", [None, as_breedbase, as_dosages, with_short_homozygotes])
def test_calls_equal_those_of_the_vcf(site, server, tmp_path, notation):
    server.page_size = 50 if notation else 10
    if notation:
        server.absent = {"allelematrix"}
        server.fault = notation
    assert not failures(site)
    expected, _ = read_vcf(write(tmp_path, "calls.vcf", small_vcf()))
    found, _ = read_vcf(site.root / VCF)
    assert list(found.clones) == list(expected.clones)
    pd.testing.assert_frame_equal(found.markers, expected.markers)
    np.testing.assert_array_equal(found.calls, expected.calls)


def test_call_sets_and_variants_come_from_a_server_that_only_searches_for_them(site, server):
    pulled(site)
    server.absent = {"callsets", "variants"}
    assert states(site)["genotypes GBS"] == "unchanged"


def test_dosages_come_beside_genotypes_and_phase_stays(site, server):
    def with_dosages(request, reply):
        if request.path == "allelematrix":
            dosages = [["0.1", "0.956", *["."] * 10]] * 12
            reply.body["result"]["dataMatrices"].append({"dataMatrixAbbreviation": "DS", "dataMatrix": dosages})

    server.fault = with_dosages
    assert not failures(site)
    second = gzip.decompress((site.root / VCF).read_bytes()).decode().splitlines()[5].split("\t")
    assert second[1:2] + second[8:12] == ["1037", "GT:DS", "1/1:0.10", "1|0:0.96", "./.:."]


@pytest.mark.parametrize(("call", "cause"), [("C/T", "not an allele of this variant"), ("1", "alleles or dosages")])
def test_a_doubtful_call_lands_no_genotypes(site, server, call, cause):
    server.held["calls"][5]["genotypeValue"] = call
    assert cause in failures(site)["genotypes GBS"]
    assert not files_in(site.root / "landing/iita/genotypes")


def test_variant_sets_are_chosen_by_the_settings(tmp_path, server):
    assert set(states(pulling_site(tmp_path, server, "variant_sets = []"))) == EVERYTHING - {"genotypes GBS"}
    assert not server.asked("variantsets")
    assert (
        "has no 'DArT'. It has: GBS" in failures(pulling_site(tmp_path, server, 'variant_sets = "DArT"'))["genotypes"]
    )
    assert states(pulling_site(tmp_path, server, 'variant_sets = "gbs"'))["genotypes GBS"] == "written"


def test_a_study_that_leaves_the_server_or_is_emptied_is_kept(site, server):
    pulled(site)
    before = files_in(site.root / "landing")
    shutil.rmtree(site.private)
    server.absent = {"variantsets"}
    del server.held["studies"][0]
    server.held["observations"] = [row for row in server.held["observations"] if row["studyDbId"] != "2"]
    assert {subject for subject, state in states(site).items() if state == "kept"} == {"study-1.csv", "study PYT 2"}
    assert files_in(site.root / "landing") == before


def test_the_command(site, server):
    first = command(site, "pull")
    assert (first.exit_code, first.output.splitlines()[-2]) == (0, "6 written.")
    server.fault = lambda request, reply: Reply(403) if request.query.get("studyDbId") == "2" else None
    second = command(site, "pull", "--institute", "iita")
    assert (second.exit_code, second.stdout.splitlines()[-1]) == (1, "5 unchanged, 1 failed.")
    assert f"study PYT 2 ({TRIALS}/study-2.csv): observations: the server answered 403" in second.stderr
    assert command(site, "pull", "--institute", "nrcri").exit_code == 2
    with FileLock(site.private / "pull.lock"):
        assert "Another pull is running" in command(site, "pull").stderr


def test_the_schedule_pulls_only_where_a_server_is_set(site, server, monkeypatch):
    monkeypatch.setenv("BREEDHOUSE_SITE", str(site.root))
    schedule = pull_schedule(ScheduleOptions(pull_cron="0 4 * * 0"))
    assert (schedule.cron_schedule, schedule.default_status) == ("0 4 * * 0", dg.DefaultScheduleStatus.RUNNING)
    assert len(schedule.evaluate_tick(dg.build_schedule_context()).run_requests) == 1
    server.fault = lambda request, reply: Reply(403) if request.query.get("studyDbId") == "2" else None
    run = pull_job.execute_in_process(raise_on_error=False)
    assert "study PYT 2" in run.failure_data_for_node("pull_servers").error.message
    assert (site.root / TRIALS / "study-3.csv").exists()

    write(site, "breedhouse.toml", "[institutes.iita]\n")
    server.requests.clear()
    assert not schedule.evaluate_tick(dg.build_schedule_context()).run_requests
    assert "Nothing to pull" in command(site, "pull").output
    assert not server.requests
