"""Reads in a site, from landing to the diversity tables and the exports."""

import gzip
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.gbs_accuracy import score
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.gbs import count
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.reads import simulate_barcodes, simulate_collection, simulate_reads
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.millet import lay_plate, write_key, write_lane, write_mapped_tags
from breedhouse_resources.site import Site
from tests.sites import page_of, program, query, refreshed, shared, value, write
from tests.stored_pages import unpacked

pytestmark = pytest.mark.slow

READS = "landing/genebank/reads"


def simulated_lanes(folder, collection, accessions_by_lane, depth=10):
    rng = np.random.default_rng(3)
    barcodes = simulate_barcodes(rng, 1 + max(map(len, accessions_by_lane)))
    plates = [lay_plate(collection, np.array(own), barcodes, n + 1, rng) for n, own in enumerate(accessions_by_lane)]
    write_key(folder, pd.concat(plates))

    def land(lane, dna=1):
        wells = plates[lane - 1].assign(dna=plates[lane - 1]["dna"] * dna)
        return write_lane(folder, lane, simulate_reads(collection, wells, seed=lane, depth=depth))

    return SimpleNamespace(site=Site.at(folder), plates=plates, land=land)


def panel(site):
    calls = query(site, "FROM genotype_calls").pivot(index="clone", columns="marker", values="dosage")
    return Genotypes.from_dosages(calls.to_numpy(float), calls.index, pd.DataFrame({"marker": calls.columns}))


def breedhouse(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(scope="module")
def collection():
    return simulate_collection(seed=5, n_each=20, n_snps=400, n_fixed=50, n_paralogues=20)


@pytest.fixture(scope="module")
def millet(tmp_path_factory, collection):
    lanes = simulated_lanes(tmp_path_factory.mktemp("millet"), collection, [range(0, 60, 2), range(1, 60, 2)])
    lanes.land(1), lanes.land(2)
    passport = collection.accessions.rename(columns={"name": "accession"})
    write(lanes.site, "landing/genebank/germplasm/passport.csv", passport.to_csv(index=False))
    write_mapped_tags(lanes.site.root, collection.loci[collection.loci["kind"] == "snp"][::2])
    return refreshed(lanes.site, "fst", "pca_scores", "gbs_lanes")


@pytest.fixture
def small(tmp_path):
    collection = simulate_collection(n_each=8, n_snps=40, n_fixed=5, n_paralogues=0)
    return simulated_lanes(tmp_path, collection, [range(12), range(12, 24)])


def test_snps_and_genotypes_come_back_at_tenfold_depth(millet, collection):
    result = score(collection, panel(millet))
    assert result.found >= 0.95
    assert result.true >= 0.95
    assert result.concordance >= 0.97
    assert result.paralogues == 0
    families = collection.loci.loc[collection.loci["kind"] == "family", "first_tag"]
    fates = query(millet, "SELECT sequence, fate FROM gbs_tags").set_index("sequence")["fate"]
    assert set(fates[families]) == {"network"}


def test_populations_come_back_in_fst_and_pca(millet, collection):
    population = collection.accessions.set_index("name")["population"]
    found = query(millet, "SELECT group_a, group_b, fst FROM fst WHERE grouped_by = 'population'")
    assert len(found) == 3
    for a, b, fst in found.itertuples(index=False):
        p, q = (collection.dosages[population == name, :400].mean(axis=0) / 2 for name in (a, b))
        hudson = ((p - q) ** 2 - (p * (1 - p) + q * (1 - q)) / 39).sum() / (p * (1 - q) + q * (1 - p)).sum()
        assert fst == pytest.approx(hudson, abs=0.015)
    scores = query(millet, "FROM pca_scores WHERE axis <= 2").pivot(index="clone", columns="axis", values="score")
    centres = scores.groupby(population).mean()
    nearest = np.linalg.norm(scores.to_numpy()[:, None] - centres.to_numpy(), axis=2).argmin(axis=1)
    assert list(centres.index[nearest]) == list(population[scores.index])


def test_map_positions_feed_ld_decay(millet, collection):
    placed = query(millet, "SELECT ref_tag, alt_tag, linkage_group, cm FROM gbs_map JOIN gbs_pairs USING (marker)")
    truth = collection.loci.assign(ref_tag=collection.loci[["first_tag", "second_tag"]].min(axis=1))
    assert len(placed) == len(placed.merge(truth)) >= 190
    r2 = query(
        millet, "SELECT r2 FROM ld_decay WHERE lower(unit) = 'cm' AND grouped_by = 'population' ORDER BY distance"
    )
    assert r2["r2"].head(3).mean() > 2 * r2["r2"].tail(3).mean()


@pytest.mark.parametrize("name", ["calls.vcf", "calls.vcf.gz", "calls.hmp.txt"])
def test_an_export_reads_back_the_same(millet, tmp_path, name):
    assert breedhouse("export", "--site", millet.root, tmp_path / name).exit_code == 0
    back, stored = read_genotypes(tmp_path / name)[0], panel(millet)
    assert (list(back.clones), list(back.markers["marker"])) == (list(stored.clones), list(stored.markers["marker"]))
    assert (back.calls == stored.calls).all()


def test_bcftools_reads_the_exported_depths(millet, tmp_path):
    breedhouse("export", "--site", millet.root, tmp_path / "calls.vcf.gz")
    command = [program("bcftools"), "query", "-f", "[%ID %SAMPLE %AD %DP\n]", tmp_path / "calls.vcf.gz"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    line = "concat_ws(' ', marker, sample, ref_reads || ',' || alt_reads, ref_reads + alt_reads)"
    assert set(done.stdout.splitlines()) == set(query(millet, f"SELECT {line} AS line FROM gbs_calls")["line"])
    assert not done.stderr


def test_tags_export_as_fasta(millet, tmp_path):
    breedhouse("export", "--site", millet.root, tmp_path / "tags.fasta")
    lines = (tmp_path / "tags.fasta").read_text().splitlines()
    pairs = query(millet, "FROM gbs_pairs JOIN markers USING (marker) ORDER BY marker")
    assert lines[1::2] == list(pairs[["ref_tag", "alt_tag"]].to_numpy().ravel())
    assert lines[0] == ">{0.marker}_ref {0.ref}/{0.alt} at base {0.base}".format(next(pairs.itertuples()))


def test_export_explains_wrong_use(millet, tmp_path):
    for arguments, message in (
        ([tmp_path / "calls.xls"], "format is not clear"),
        ([tmp_path / "absent" / "calls.vcf"], "no folder"),
        ([tmp_path / "calls.vcf", "--panel", "other"], "--panel: genebank"),
        ([millet.root / READS / "calls.vcf"], "Choose another folder"),
    ):
        result = breedhouse("export", "--site", millet.root, *arguments)
        assert (result.exit_code, message in result.output) == (2, True)
    assert not list(tmp_path.iterdir())


def test_a_new_lane_rereads_nothing_renames_nothing_and_equals_a_rebuild(small, monkeypatch, tmp_path_factory):
    write_key(small.site.root, small.plates[0])
    small.land(1)
    before = query(refreshed(small.site, "gbs_markers"), "FROM gbs_calls")
    pairs = query(small.site, "FROM gbs_pairs WHERE left_out IS NULL")
    counted, real = [], count.count_tags
    monkeypatch.setattr(count, "count_tags", lambda *a, **k: counted.append(1) or real(*a, **k))
    write_key(small.site.root, pd.concat(small.plates))
    small.land(2)
    after = query(refreshed(small.site, "gbs_markers"), "FROM gbs_calls ORDER BY ALL")
    assert len(counted) == 1
    assert before["marker"].nunique() >= 30
    lost = pairs.loc[~pairs["marker"].isin(after["marker"]), ["ref_tag", "alt_tag"]]
    errors = query(small.site, "SELECT sequence FROM gbs_tags WHERE fate = 'error'")["sequence"]
    assert lost.isin(set(errors)).any(axis=1).all()  # Only an allele that is now below the error tolerance goes.
    assert 0.95 * len(before) < len(before.merge(after)) == before["marker"].isin(after["marker"]).sum()

    fresh = tmp_path_factory.mktemp("fresh")
    shutil.copytree(small.site.root / "landing", fresh / "landing")
    write(fresh, "breedhouse.toml", "[gbs]\nmemory_mib = 1\n")
    monkeypatch.setattr("breedhouse.gbs.calls.BYTES_PER_PAIR", 100_000)  # Ten pairs to a block.
    assert after.equals(query(refreshed(Site.at(fresh), "gbs_markers"), "FROM gbs_calls ORDER BY ALL"))


def test_bad_lanes_are_refused_with_the_cause_and_earlier_lanes_stay(small):
    first = small.land(1)
    before = query(refreshed(small.site, "gbs_markers"), "FROM gbs_calls ORDER BY ALL")
    second = small.land(2)
    whole = second.read_bytes()
    second.write_bytes(whole[: len(whole) // 2])
    twice = small.plates[1].assign(Lane=3, barcode=small.plates[1]["barcode"].shift().bfill())
    write_key(small.site.root, pd.concat([*small.plates, twice, small.plates[1].assign(Lane=5)]))
    write(small.site, f"{READS}/SIMFC01_3_fastq.gz", whole)
    write(small.site, f"{READS}/SIMFC01_4_fastq.gz", whole)
    write(small.site, f"{READS}/SIMFC01_5_fastq.gz", gzip.decompress(whole).replace(b"TGCAG", b"AATTC"))
    write(small.site, f"{READS}/SIMFC01_1_R2.fastq.gz", whole)
    write(small.site, f"{READS}/SIMFC01_1_fastq.gz.md5", "0123\n")
    write(small.site, f"{READS}/SIMFC01_1_fastq.txt", gzip.decompress(first.read_bytes()))
    refreshed(small.site, "gbs_markers")
    refused = query(small.site, "SELECT message FROM files WHERE status = 'refused' ORDER BY path")["message"]
    for message, cause in zip(refused, ["cut short", "used twice", "missing from the key", "EcoRI"], strict=True):
        assert cause in message
    assert value(small.site, "SELECT count(*) FROM notes WHERE check_name = 'lanes_land_once'") == 1
    assert before.equals(query(small.site, "FROM gbs_calls ORDER BY ALL"))

    write(small.site, "breedhouse.toml", '[gbs]\nenzyme = "ApeKI"\n')
    assert before.equals(query(refreshed(small.site, "gbs_markers"), "FROM gbs_calls ORDER BY ALL"))
    assert "last good version" in value(small.site, "SELECT message FROM files WHERE path LIKE '%_1_fastq.gz'")


def test_failed_samples_and_blanks_stay_out_of_the_panel(small):
    wells = small.plates[0]
    failed = wells[wells["dna"] > 0].iloc[0]
    wells.loc[wells["dna"] == 0, "dna"], wells.loc[failed.name, "dna"] = 0.5, 0.02
    small.land(1)
    refreshed(small.site, "markers", "gbs_map")
    notes = query(small.site, "SELECT check_name, message FROM notes WHERE step = 'check_library'")
    assert list(notes["check_name"].sort_values()) == ["blanks_are_empty", "samples_have_reads"]
    assert set(panel(small.site).clones) == set(wells["Sample"]) - {"BLANK", failed["Sample"]}
    in_panel = "SELECT clone, marker, dosage FROM genotype_calls"
    assert query(small.site, f"SELECT sample, marker, dosage FROM gbs_calls EXCEPT {in_panel}").empty
    assert "Blanks that hold reads: 1 of 1" in unpacked(page_of(small.site, "reads"))


def test_the_real_reads_load_and_are_too_few_for_snps(tmp_path):
    write(tmp_path, f"{READS}/gbs_R1.fastq.gz", shared("gbs-reads", "gbs_R1.fastq.gz").read_bytes())
    site = refreshed(Site.at(tmp_path), "gbs_map")
    assert "no barcode key" in value(site, "SELECT message FROM files")
    assert not page_of(site, "reads")
    write(site, f"{READS}/gbs_se.barcodes", shared("gbs-reads", "gbs_se.barcodes").read_bytes())
    assert '"reads":1000,' in unpacked(page_of(refreshed(site, "gbs_map"), "reads"))
    assert set(query(site, "FROM files")["status"]) == {"loaded"}
    assert value(site, "SELECT reads FROM gbs_lanes") == 1000
    assert value(site, "SELECT level FROM notes WHERE step = 'call_snps'") == "skipped"
