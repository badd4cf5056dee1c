import gzip
import subprocess

import allel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.genotypes.matrix import hard_calls
from tests.formats import writers
from tests.formats.writers import panel
from tests.sites import program, shared, write

pytestmark = pytest.mark.slow

NAN = np.nan
CALLS = panel([[0, 1, 2], [2, NAN, 0], [1, 0, 0], [0, 2, 1]], ["007", "=1+1", "<script>", "'; drop"])
HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"


@pytest.fixture
def read(tmp_path):
    return lambda content: read_genotypes(write(tmp_path, "calls.txt", content))


def vcf(samples, keys, *calls):
    lines = (f"1\t{100 + i}\t.\tA\tG\t.\t.\t.\t{keys}\t" + line.replace(" ", "\t") for i, line in enumerate(calls))
    return HEADER + samples.replace(" ", "\t") + "\n" + "\n".join(lines) + "\n"


@st.composite
def panels(draw):
    shape = draw(st.tuples(st.integers(1, 9), st.integers(1, 7)))
    dosages = draw(arrays(float, shape, elements=st.sampled_from([0, 1, 2, NAN])))
    pairs = st.sampled_from([a + b for a in "ACGT" for b in "ACGT" if a != b])
    names = st.text("ABE019:_.+-=<", min_size=1, max_size=6)
    clones = draw(st.lists(names, min_size=shape[0], max_size=shape[0], unique=True))
    return panel(dosages, clones, alleles=draw(st.lists(pairs, min_size=shape[1], max_size=shape[1])))


@settings(max_examples=10)
@given(panels())
def test_every_format_gives_the_same_matrix(tmp_path, calls):
    paths = {f.__name__: write(tmp_path, f.__name__, f(calls)) for f in writers.WRITERS}
    paths["gzip"] = write(tmp_path, "packed", gzip.compress(writers.hapmap(calls)))
    for name, path in (paths | {"plink": writers.plink(calls, tmp_path / "calls.bed")}).items():
        found, _ = read_genotypes(path)
        assert found.calls.tolist() == calls.calls.tolist(), name
        assert list(found.clones) == list(calls.clones), name
        columns = ["chrom", "pos"] + ["ref", "alt"] * (not name.startswith("dosage"))
        assert found.markers[columns].to_numpy().tolist() == calls.markers[columns].to_numpy().tolist(), name


@pytest.mark.parametrize("writer", [writers.vcf, writers.hapmap, writers.dosage, writers.dart_two_rows])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n\n").encode("utf-16"),
        lambda text: text.rstrip("\n").encode(),
    ],
)
def test_how_a_file_was_saved_does_not_count(read, writer, saved):
    found, _ = read(saved(writer(CALLS).decode()))
    assert found.calls.tolist() == CALLS.calls.tolist()
    assert list(found.clones) == list(CALLS.clones)


def test_breedbase_vcf(read):
    found, doubts = read(vcf("a|12 b|13 a|12 c", "DS:GT", "NA:NA/NA .:0/. 0.25:0/0 2:1/1", "2:0/0 0:1/1 1:0/1 2:0/0"))
    assert list(found.clones) == ["a", "b", "a", "c"]
    assert found.calls.tolist() == [[255, 255, 25, 200], [0, 200, 100, 0]]
    assert doubts == ["At 1 markers DS contradicts GT, so GT was used."]


def test_vcf_with_dosages_alone_and_unknown_positions(read):
    found, _ = read(HEADER + "a\n0\t0\tS2_77\tA\tG\t.\t.\tDR2=0.9\tDS\t1.5\n3\t0\tsnp\tA\tG\t.\t.\t.\tDS:DP\t0:7\n")
    assert found.calls.ravel().tolist() == [150, 0]
    described = found.markers[["chrom", "pos", "score", "depth"]].astype(object).fillna(-1)
    assert described.to_numpy().tolist() == [["2", 77, 0.9, -1], ["3", -1, -1, 7]]


@pytest.mark.parametrize(
    ("text", "calls", "doubt"),
    [
        ("marker,a,b,c\nx,-1,0,1\ny,-0.25,NA,1\n", [[0, 100, 200], [75, 255, 200]], "read as −1, 0 and 1"),
        ("marker,a,b,c\nx,-1,0,2\ny,1,1,-9\n", [[255, 0, 200], [100, 100, 255]], "missing"),
        ('"a" "b" "c"\n"S1_10" 0 1 2\n"S1_20" 2 2 0.5\n', [[0, 100, 200], [200, 200, 50]], ""),
        ("Our calls\n\nsnp,chr,pos,a,b,c\nx,1,10,0,1,2\n", [[0, 100, 200]], ""),
        ("FID IID PAT MAT SEX PHENOTYPE x_A\n0 a 0 0 0 -9 2\n0 b 0 0 0 -9 NA\n0 c 0 0 0 -9 0\n", [[200, 255, 0]], ""),
    ],
)
def test_dosage_tables(read, text, calls, doubt):
    found, doubts = read(text)
    assert (found.calls.tolist(), list(found.clones)) == (calls, ["a", "b", "c"])
    assert doubt in " ".join(doubts)


def test_hapmap_trusts_the_calls_over_a_wrong_label(read):
    found, doubts = read(writers.hapmap(CALLS).replace(b"A/G", b"A/T", 1))
    assert (found.calls.tolist(), found.markers["alt"][0]) == (CALLS.calls.tolist(), "G")
    assert "At 1 markers" in doubts[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (vcf("a b", "GT", "0/0 0/1", "0/0"), "line 4: the line has fewer calls"),
        (vcf("a b", "GT", "0/0 0/1/1/1"), "line 3, sample 'b': the genotype is not diploid.*one ploidy"),
        (vcf("a b", "DS", "0 3"), "not a number from 0 to 2"),
        ("marker,a,b\nx,0,4\n", "line 2, column 'b': '4' is not a dosage"),
        ("marker,a,b\nx,0\ny,0,1\n", "line 2: the line has 2 cells"),
        (",a,b\nx,0,1\ny,0,1\n", "rows are markers or clones"),
        ("0,1,1,0\n1,2,2,0\n", "no header"),
        (writers.dart_two_rows(CALLS).replace(b",1,1,0,1,1\n", b",1,31,0,12,9\n"), "read counts"),
        (b"\n".join(writers.dart_two_rows(CALLS).splitlines()[:-1]), "not followed by its SNP row"),
        (writers.hapmap(CALLS).replace(b"NN", b"XY"), "line 3, column '=1\\+1'"),
        (gzip.compress(writers.vcf(CALLS))[:-20], "cut short"),
        (b"\x6c\x1b\x01\x00", "calls.bim is missing"),
        (b"", "empty"),
    ],
)
def test_refusals_name_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_bed_of_another_export_is_refused(tmp_path):
    path = writers.plink(panel(CALLS.dosages()), tmp_path / "calls.bed")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="3 markers and 4 samples need 6"):
        read_genotypes(path)


@pytest.mark.parametrize("name", ["breedbase-fixtures/cassava_test.vcf", "nrcri/chr18_DCas20_5440.vcf.gz"])
def test_real_vcf_agrees_with_scikit_allel(name):
    ours, _ = read_genotypes(shared("raw", name))
    theirs = allel.read_vcf(str(shared("raw", name)), ["samples", "POS", "GT", "calldata/DP"])
    alleles = theirs["calldata/GT"]
    assert (hard_calls(ours.calls) == np.where((alleles < 0).any(axis=2), -1, (alleles == 1).sum(axis=2))).all()
    assert list(ours.clones) == list(theirs["samples"])
    assert ours.markers["pos"].tolist() == theirs["variants/POS"].tolist()
    assert np.allclose(ours.markers["depth"], theirs["calldata/DP"].clip(0).mean(axis=1))


def test_real_plink_agrees_with_plink(tmp_path):
    bed = shared("raw", "nrcri", "DCas20_5510_WA_REFimputedAndFiltered.bed")
    flags = ["--chr", "18", "--keep-allele-order", "--recode", "A", "--memory", "200", "--out", tmp_path / "out"]
    subprocess.run([program("plink1.9"), "--bfile", bed.with_suffix(""), *flags], check=True, capture_output=True)
    ours, theirs = read_genotypes(bed)[0], read_genotypes(tmp_path / "out.raw")[0]
    assert (ours.calls[ours.markers["chrom"] == "18"] == theirs.calls).all()
    assert list(ours.clones) == list(theirs.clones)
