"""Polyploid calls are read and written in true dosages, and never as another ploidy's."""

import numpy as np
import pytest

from breedhouse.brapi.calls import Calls
from breedhouse.brapi.records import CallSet, Notation, Variant
from breedhouse.errors import InputError
from breedhouse.formats.genotypes.hapmap_writer import write_hapmap
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from tests.formats import writers
from tests.polyploids.twins import random_panel
from tests.sites import write

HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"


def vcf(*lines):
    rows = (f"1 {1000 * (number + 1)} . A G . . . {line}\n" for number, line in enumerate(lines))
    return HEADER + "".join(rows).replace(" ", "\t")


@pytest.fixture
def read(tmp_path):
    return lambda content, ploidy=None: read_genotypes(write(tmp_path, "calls.txt", content), ploidy=ploidy)


SPELLINGS = {
    "letters": (lambda x, k: "G" * x + "A" * (k - x), lambda k: "N" * k, True),
    "separated": (lambda x, k: ":".join("A" * (k - x) + "G" * x), lambda k: "-", True),
    "a_and_b": (lambda x, k: "A" * (k - x) + "B" * x, lambda k: "NC", True),
    "alleles": (lambda x, k: "/".join("0" * (k - x) + "1" * x), lambda k: "/".join("." * k), True),
    "dosages": (lambda x, k: x, lambda k: "NA", False),
    "shares": (lambda x, k: x / k, lambda k: "", False),
    "centred": (lambda x, k: 2 * x / k - 1, lambda k: "NA", False),
}


@pytest.mark.parametrize("ploidy", [3, 4, 6, 12])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tables(read, spelling, ploidy):
    call, gap, shows_ploidy = SPELLINGS[spelling]
    panel, dosages = random_panel(1, ploidy, missing=0.05)
    cells = [[gap(ploidy) if np.isnan(x) else call(int(x), ploidy) for x in row] for row in dosages.T]
    rows = [
        ["marker", *panel.clones],
        *([name, *row] for name, row in zip(panel.markers["marker"], cells, strict=True)),
    ]
    for table in (rows, [("clone", *panel.markers["marker"]), *list(zip(*rows, strict=True))[1:]]):
        found, _ = read(writers.table(table), None if shows_ploidy else ploidy)
        assert found.ploidy == ploidy
        np.testing.assert_array_equal(found.dosages(), dosages)


@pytest.mark.parametrize("ploidy", [3, 4, 6])
@pytest.mark.parametrize("writer", [write_vcf, write_hapmap, lambda *given: write_vcf(*given, dosages=True)])
def test_what_is_written_is_read_back(tmp_path, writer, ploidy):
    panel, dosages = random_panel(2, ploidy, missing=0.05)
    writer(tmp_path / "calls", panel)
    found, doubts = read_genotypes(tmp_path / "calls")
    assert (found.ploidy, doubts) == (ploidy, [])
    np.testing.assert_array_equal(found.dosages(), dosages)


def test_a_vcf_is_read_as_scikit_allel_reads_it(tmp_path):
    import allel

    write_vcf(path := tmp_path / "calls.vcf", random_panel(3, 6)[0])
    theirs = allel.read_vcf(str(path), numbers={"GT": 6})["calldata/GT"].sum(axis=2)
    np.testing.assert_array_equal(read_genotypes(path)[0].dosages(), theirs.T)


@pytest.mark.parametrize(
    ("content", "ploidy", "expected"),
    [
        (vcf("GT ./. ./. ./.", "GT 1|0|1|1 0/0/./1 0/0/0/1"), None, [np.nan] * 3 + [3, np.nan, 1]),
        (vcf("GT:DS 0/0/1/1:2.3 1/1/1/1:3.9 .:."), None, [2.3, 3.9, np.nan]),
        (vcf("DS 0 1.5 4"), 4, [0, 1.5, 4]),
        (vcf("GT:DS 0/0/0/0:4 1/1/1/1:0 0/0/0/1:3"), None, [0, 4, 1]),
        (vcf("GT:DS 0/0/0/1:3 0/0/0/1:3 0/1/1/1:1"), None, [1, 1, 3]),
        (vcf("GT:DS 0/0/0/0:0 0/0/0/1:0.5 0/0/0/0:0", "GT:DS 1/1/1/1:2 0/0/1/1:1 .:."), None, [0, 1, 0, 4, 2, np.nan]),
        (vcf("GT 0/1/1 0/0/1 0/0/0", "GT 1 0 ."), None, [2, 1, 0, 3, 0, np.nan]),
        ("marker,a,b,c\nx,AANN,AGGG,----\ny,CCCT,CCCC,\n", None, [np.nan, 3, np.nan, 1, 0, np.nan]),
    ],
)
def test_odd_calls(read, content, ploidy, expected):
    np.testing.assert_array_equal(read(content, ploidy)[0].dosages().T.ravel(), expected)


def test_a_marker_with_three_bases_is_no_snp(read):
    found, _ = read("marker,a,b,c\nx,AACG,AAAC,AAAA\ny,CCCT,CCCC,TTTT\n")
    assert found.markers["alt"].tolist() == ["C,G", "T"]


@pytest.mark.parametrize(
    ("content", "ploidy", "message"),
    [
        ("marker,a,b,c\nx,0,1,2\ny,2,3,4\n", None, r"line 3, column 'b': '3' .* set `ploidy` under \[institutes"),
        ("marker,a,b,c\nx,0,1,5\ny,2,3,4\n", 4, "line 2, column 'c': '5' is not a dosage from 0 to 4"),
        (vcf("DS 0 1 3"), None, r"line 3, sample 'c': .* set `ploidy` under \[institutes"),
        (vcf("GT 0/0/0/1 0/1 0/0/1/1"), None, "line 3, sample 'b': the genotype is not tetraploid.* one ploidy"),
        (vcf("GT 0/0/1 0/1/1 0/0/0", "GT 0/1 0/0 1/1"), None, "line 4, sample 'a': the genotype is not triploid"),
        ("marker,a,b,c\nx,AAAG,AG,AAGG\ny,CCCT,CC,TTTT\n", None, "line 2, column 'b': 'AG' is not a tetraploid call"),
        ("marker,a,b,c\nx,0/0/1,0/1,1/1/1\ny,0/0/0,0/0,0/1/1\n", None, "line 2, column 'b'.* one ploidy"),
        (vcf("GT 0/0 0/1 1/1"), 4, "its calls are diploid, but `ploidy` is 4"),
        (vcf("GT 0/0/0/1 0/0/1/1 1/1/1/1"), 2, "its calls are tetraploid, but `ploidy` is 2"),
        ("marker,a,b,c\nx,AA,AG,GG\ny,CC,CT,TT\n", 4, "its calls are diploid, but `ploidy` is 4"),
    ],
)
def test_another_ploidy_is_refused(read, content, ploidy, message):
    with pytest.raises(InputError, match=message):
        read(content, ploidy)


def test_diploid_numbers_under_a_polyploid_setting_are_doubted(read):
    [doubt] = read("marker,a,b,c\nx,0,1,2\ny,2,1,0\n", 4)[1]
    assert "tetraploid, but no dosage is above 2" in doubt


@pytest.mark.parametrize(
    ("cells", "is_expanded", "ploidy"),
    [(["A/A/A/G", "G", "."], False, None), (["0/0/0/1", "1|1|1|1", "."], True, None), (["1", "4", "NA"], None, 4)],
)
def test_calls_from_a_server(read, cells, is_expanded, ploidy):
    variant = Variant.of({"variantDbId": "v", "referenceBases": "A", "alternateBases": ["G"]}, "variants")
    calls = Calls([variant], [CallSet.of({"callSetDbId": name}, "callsets") for name in "abc"], "calls")
    calls.add("v", list("abc"), [(cell, "") for cell in cells], Notation.of({"expandHomozygotes": is_expanded}, ""))
    found, _ = read(vcf(*(line.decode() for line in calls.lines())), ploidy)
    assert found.ploidy == 4
    np.testing.assert_array_equal(found.dosages().ravel(), [1, 4, np.nan])
