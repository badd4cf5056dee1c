"""Genotype files that are easy to misread, and the remedy in each refusal."""

import gzip
import re
import shlex
import struct
import subprocess
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.io import text_file
from breedhouse.genotypes.match import match_markers
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.qc import quality_control
from tests.formats import writers
from tests.formats.writers import panel, table
from tests.sites import program, write

pytestmark = pytest.mark.slow

HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c\n"
CALLS = panel([[0, 2], [1, 0], [2, 1]], ["a", "b", "c"], alleles=["AG", "CT"])
ROWS = [[0, 100, 200], [200, 0, 100]]


@pytest.fixture
def read(tmp_path):
    return lambda content, **more: read_genotypes(write(tmp_path, "calls.txt", content), **more)


def vcf(*lines):
    """A line is FILTER, INFO, FORMAT and the calls of a, b and c."""
    rows = [f"1 {1000 * at} . A G . {line}" for at, line in enumerate(lines, 1)]
    header = ["##fileformat=VCFv4.4", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c"]
    return "\n".join([*header, *rows, ""]).replace(" ", "\t")


def hapmap(*lines):
    """A line is the alleles, the strand and the calls."""
    rows = [line.split(" ", 2) for line in lines]
    return HAPMAP + "".join(f"m{i} {r[0]} 1 {i}000 {r[1]} {'NA ' * 6}{r[2]}\n" for i, r in enumerate(rows, 1))


def alleles(genotypes):
    return (genotypes.markers["ref"].fillna("") + genotypes.markers["alt"].fillna("")).tolist()


def left_out(genotypes, **options):
    return quality_control(genotypes, QcOptions(**options))[1]["left_out"].fillna("").tolist()


@pytest.mark.parametrize(
    ("line", "calls", "doubt"),
    [
        (". . GT:DS |1|1:2 /0/1:0.9 |.|.:.", [200, 90, 255], ""),
        (". . GT:DS 1:0.95 0:0.1 .:0.5", [190, 20, 100], "2 calls are haploid"),
        (". . GT:DS 1:2 0/1:1 0:0", [200, 100, 0], "haploid"),
        (". . GT:DP:DS 0/0:9:0.1 0/1:4:0:1 1/1:9:2", [10, 100, 200], "GT was used. The first: line 3, sample 'b'"),
        (". . GT:DS 0/0:0 0/1:0.5 1/1:0.99", [0, 100, 200], "No DS is above 1"),
        (". . GT 0/0 2/2 0/1", [0, 255, 100], "an allele that ALT lacks"),
        (". . GT:FT:DS 0/1:q10;s50:1 0/1:PASS:1 1/1", [255, 100, 200], "keep_filtered"),
    ],
)  # fmt: skip
def test_odd_vcf_calls(read, line, calls, doubt):
    found, doubts = read(vcf(line))
    assert found.calls.tolist() == [calls]
    assert doubt in " ".join(doubts) and bool(doubts) == bool(doubt)


def test_filters_and_scores_leave_markers_out_unless_the_setting_keeps_them(read):
    about = ["q10;PASS .", "PASS;GENOTYPED ER2=0.1", ". MAF=0.3;R2=0.4", ". INFO=0.2"]
    text = vcf(*(f"{line} GT 0/0 0/1 1/1" for line in about), ". . GT:FT 0/0:. 0/1:low 1/1:PASS")
    low = "imputation score below 0.8"
    assert left_out(read(text)[0])[:4] == ["failed the caller's filter", "", low, low]
    kept, doubts = read(text, keep_filtered=True)
    assert (left_out(kept, keep_filtered=True), doubts) == (["", "", low, low, ""], [])


def test_calls_that_passed_replace_those_that_failed_in_another_file(read):
    files = {"1": read(vcf("low . GT 1/1 1/1 1/1"))[0], "2": read(vcf("PASS . GT 0/0 0/1 1/1"))[0]}
    merged = merge_files(files, QcOptions()).genotypes
    assert (merged.calls.tolist(), left_out(merged)) == ([[0, 100, 200]], [""])


def bgzf_block(data):
    packed = zlib.compress(data, wbits=-15)
    header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(data), len(data))


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_LINES", 2_000_000)
    path = write(tmp_path, "long.gz", gzip.compress(b"a,1\n" * 2_100_000, 0))
    with pytest.raises(InputError, match="limit of 2,000,000 lines"):
        next(text_file.TextFile(path, limit=1 << 30).in_utf8())


def test_hapmap_gaps_and_strands(read):
    found, _ = read(hapmap("A/G + -- AG XX", "C/T + - Y T-", "A/- + AA A- --", "A/C - AA AC CC"))
    assert found.calls.tolist() == [[255, 100, 255], [255, 100, 255], [0, 100, 200], [0, 100, 200]]
    assert alleles(found) == ["AG", "CT", "A-", "TG"]


def test_the_minus_strand_merges_with_a_vcf(read):
    plus = panel([[0], [1], [2]], alleles=["CG"])
    minus, _ = read(hapmap("G/C - GG GC CC"))
    assert match_markers(plus, minus).oriented(minus).tolist() == plus.calls.tolist()


def test_a_few_markers_on_another_strand_cast_doubt_on_the_ambiguous_ones():
    ours = panel([[0, 0, 0], [1, 1, 1]], ["a", "b"], alleles=["AG", "AC", "AT"])
    theirs = panel([[0, 0, 0], [1, 1, 1]], ["c", "d"], alleles=["TC", "TG", "TA"])
    assert not len(match_markers(ours, theirs).in_a)


@pytest.mark.parametrize(
    "text",
    [
        "KASP report\nProject,12\n\nDNA \\ Assay,x,y,z\na,A:A,T:T,?\nb,G:A,C:C,Bad\nNTC_1,NTC,,\nc,G:G,C:T,Unused\n",
        "PLATE_ID,WELL,SUBJECT_ID,x,y\n1,A01,a,A:A,T:T\n1,A02,b,A:G,C:C\n1,A03,c,G:G,T:C\n",
        "Sample_name;Designation;x;y\ns1;a;AA;TT\ns2;b;AG;CC\ns3;c;GG;CT\n",
        "rs#\talleles\tchrom\tpos\ta\tb\tc\nx\tA/G\t1\t5\tA\tR\tG\ny\tC/T\t1\t9\tT\tC\tY\n",
        "*,*,*,p,p,p\nMarkerName,AvgCountRef,CallRate,a,b,c\nx,9,1,A:A,A:G,G:G\ny,9,1,T:T,C:C,C:T\n",
    ],
)
def test_grids_of_letters(read, text):
    found, _ = read(text)
    assert (list(found.clones), found.calls[:2].tolist(), alleles(found)[:2]) == (["a", "b", "c"], ROWS, ["AG", "CT"])
    assert (found.calls[2:] == 255).all()


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans(), st.sampled_from(["", ":", "/"]))
def test_letters_alone_show_which_way_a_grid_lies(tmp_path, seed, is_turned, between):
    rng = np.random.default_rng(seed)
    pairs = ["AG", "CT", "AC", "GT"] * 3
    dosages = rng.integers(0, 3, (12, 12))
    dosages[:, 0] = 1
    rows = [["", *(f"k{i}" for i in range(12))]]
    for i, (pair, own) in enumerate(zip(pairs, dosages, strict=True)):
        rows.append([f"q{i}", *(between.join([pair[int(d > 0)], pair[int(d > 1)]]) for d in own)])
    found, _ = read_genotypes(write(tmp_path, "grid", table(zip(*rows, strict=True) if is_turned else rows)))
    assert (found.calls.tolist(), alleles(found)) == ((dosages * 100).tolist(), pairs)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("<Numeric>\n<Marker>\tx\ty\na\t0\t1\nb\t0.5\t0\nc\t1.0\t0.5\n", ["", ""]),
        ("\tS8123_50\tS977_8\na\t0\t2\nb\t1\t0\nc\t2\t1\n", ["", ""]),
        ('"","marker","MAF","a","b","c"\n"1","x",0.5,0,1,2\n"2","y",0.5,2,0,1\n', ["", ""]),
        ("clone,plate,x,y\na,1,0/0,1/1\nb,1,0/1,0/0\nc,2,1|1,1|0\n", ["", ""]),
        ("FID IID PAT MAT SEX PHENOTYPE x_G x_HET y_T(/C) y_HET\n0 a 0 0 0 1 0 0 2 0\n0 b 0 0 0 1 1 1 0 0\n"
         "0 c 0 0 0 1 2 0 1 1\n", ["G", "CT"]),
        ("CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\ta\tb\tc\n1\tx\t0\t5\tG\tA\t0\t1\t2\n1\ty\t0\t9\tT\tC\t2\t0\t1\n",
         ["AG", "CT"]),
        ("*,*,*,p,p,p\nMarkerID,AvgCountRef,AvgCountSnp,a,b,c\nx,9,9,2,1,0\ny,9,9,0,2,1\n", ["", ""]),
        ("MarkerName,AlleleSequenceRef,AlleleSequenceAlt,CallRate,a,b,c\nx,CAT,CGT,1,0,2,1\ny,ACA,ATA,1,1,0,2\n",
         ["AG", "CT"]),
        ("*,*,*,p,p,p\nAlleleID,MarkerName,AlleleSequence,a,b,c\nx|Ref,x,CAT,1,1,0\nx|Alt,x,CGT,0,1,1\n"
         "y|Ref,y,ACA,0,1,1\ny|Alt,y,ATA,1,0,1\n", ["AG", "CT"]),
    ],
)  # fmt: skip
def test_tables_of_numbers(read, text, named):
    found, _ = read(text)
    assert (list(found.clones), found.calls.tolist(), alleles(found)) == (["a", "b", "c"], ROWS, named)
    assert left_out(found) == ["", ""]


def test_a_half_scale_is_known_without_its_header(read):
    dosages = np.random.default_rng(0).integers(0, 3, (8, 9))
    found, doubts = read(table([["marker", *"abcdefghi"], *([f"x{i}", *own / 2] for i, own in enumerate(dosages))]))
    assert (found.calls == dosages * 100).all() and "doubled" in doubts[0]
    assert "No dosage is above 1" in read("marker,a,b\nx,0.5,1\n")[1][0]


def test_a_counted_allele_orients_a_table(read):
    raw = "FID IID PAT MAT SEX PHENOTYPE S1_1000_A S1_2000_T\n0 d 0 0 0 1 2 2\n"
    merged = merge_files({"1": read(raw)[0], "2": CALLS}, QcOptions()).genotypes
    assert merged.calls[:, 3].tolist() == [0, 200]


def test_a_dart_report_s_own_frequencies_show_that_it_was_recoded(read):
    found, doubts = read("AlleleID,SNP,FreqHomRef,FreqHets,RepAvg,a,b,c,d\n1|F|0,4:A>G,0.75,0.25,1,0,0,1,0\n")
    assert (found.calls.tolist(), "doses of the other allele" in doubts[0]) == ([[0, 0, 100, 0]], True)


def test_a_tag_s_place_orders_its_snps_and_matches_nothing(read):
    header = "AlleleID,SNP,Chrom_v7,ChromPosTag_v7,Strand_v7,RepAvg,d\n"
    tags, _ = read(
        header + "5|F|0-9:T>C-9:T>C,9:T>C,chr1,991,Minus,1,1\n5|F|0-30:C>T-30:C>T,30:C>T,chr1,991,Plus,1,0\n"
    )
    assert (tags.markers["pos"].tolist(), alleles(tags)) == ([1000, 1021], ["AG", "CT"])
    merged = merge_files({"1": tags, "2": CALLS}, QcOptions()).genotypes
    assert merged.n_markers == 4
    assert match_markers(merged, CALLS).in_b.tolist() == [0, 1]
    assert merge_files({"1": tags, "2": tags}, QcOptions()).genotypes.markers["is_tag_place"].tolist() == [True, True]


GOOD = writers.vcf(CALLS)
TABLE = "marker,a,b,c\nx,0,1,2\ny,2,0,1\n"
IN_GT = vcf(". . GT 0 1 2", ". . GT 2 0 1")
PAIRED = writers.dart_two_rows(CALLS).splitlines(keepends=True)


@pytest.mark.parametrize(
    ("refused", "remedy", "mended"),
    [
        (bgzf_block(GOOD), "cut short.*Copy the file again", bgzf_block(GOOD) + bgzf_block(b"")),
        (GOOD[:-3], "middle of a call.*copy or export it again", GOOD),
        (GOOD + GOOD.replace(b"\tc\n", b"\td\n"), "line 6: .*Add the files separately", GOOD),
        (IN_GT, "line 3, sample 'c': .*write DS for GT", IN_GT.replace("GT", "DS")),
        (vcf(". . DS:GT 0:0/0 1:0:0/1 2:1/1"), "sample 'b': .*more parts.*Export", GOOD),
        (vcf(". . GT:DS 0/0:0 0/1:2 1/1:4"), "only one of them", vcf(". . GT 0/0 0/1 1/1", ". . GT 1/1 0/0 0/1")),
        (TABLE.removeprefix("marker"), "`marker` or `clone`, in its first cell", TABLE),
        (TABLE.removeprefix("marker,"), "in a new cell at the start of the header", TABLE),
        (",x,y\na,0,2\nb,1,0\nc,2,1\n", "what the rows are", "clone,x,y\na,0,2\nb,1,0\nc,2,1\n"),
        ("marker,gene,a,b,c\nx,ps1,0,1,2\ny,ps2,2,0,1\n", "column 'gene'.*delete a column", TABLE),
        (TABLE + "z,9,0,0\n", "Write NA for a missing call", TABLE + "z,NA,0,0\n"),
        ("x,y\nAA,CC\nAA,CT\n", "not names.*Export it with its names", "clone,x,y\na,AA,TT\nb,AG,CC\nc,GG,CT\n"),
        (TABLE + ",1,1,1\n", "line 4: .*or delete it", TABLE),
        ("snp,a,b,c\nx,AA,AG,GG\ny,TT,CC,CT\nz,lost,AA,AA\n", "line 4, column 'a'.*Empty the cell",
         "snp,a,b,c\nx,AA,AG,GG\ny,TT,CC,CT\nz,,AA,AA\n"),
        ("rs\ta\tb\tc\nx\t9|0\t3|4\t0|8\n", "read counts.*HapMap.hmp.txt", writers.hapmap(CALLS)),
        (b"".join([*PAIRED[:2], *PAIRED[:1:-1]]), "unsorted", b"".join(PAIRED)),
    ],
)  # fmt: skip
def test_following_the_remedy_gives_the_right_calls(read, refused, remedy, mended):
    with pytest.raises(InputError, match=remedy):
        read(refused)
    found, _ = read(mended)
    assert (list(found.clones), found.calls[:2].tolist()) == (["a", "b", "c"], ROWS)


def test_the_command_for_plink_text_gives_the_right_calls(tmp_path):
    write(tmp_path, "my calls.map", "30 x 0 1000\nscaffold9 y 0 2000\n")
    ped = write(tmp_path, "my calls.ped", "0 a 0 0 0 -9 A A T T\n0 b 0 0 0 -9 A G C C\n0 c 0 0 0 -9 G G C T\n")
    with pytest.raises(InputError, match="PLINK text") as refusal:
        read_genotypes(ped)
    _, *flags = shlex.split(re.search("`(.*)`", refusal.value.remedy)[1])
    subprocess.run([program("plink1.9"), *flags, "--memory", "200"], cwd=tmp_path, check=True, capture_output=True)
    found, _ = read_genotypes(ped.with_suffix(".bed"))
    unplaced = panel(CALLS.dosages(), alleles=["AG", "CT"])
    unplaced.markers[["marker", "pos"]] = [["x", None], ["y", None]]
    assert match_markers(unplaced, found).oriented(found).tolist() == ROWS
    assert found.markers["chrom"].tolist() == ["30", "scaffold9"]


@pytest.mark.parametrize(
    "text",
    [
        "SubjectID,snp1,snp2,Remarks\na,A:G,C:C,checked\nb,G:G,C:T,\n",
        "snp1,snp2,SubjectID\nA:G,C:C,a\nG:G,C:T,b\n",
        "marker,a,b,notes\nsnp1,1,\uff12,\nsnp2,0,1,repeated\n",
    ],
)
def test_a_last_column_of_notes_or_names_holds_no_calls(read, text):
    found, _ = read(text)
    assert (list(found.clones), found.calls.tolist()) == (["a", "b"], [[100, 200], [0, 100]])


def test_calls_are_not_taken_for_names_beside_a_control_well(read):
    with pytest.raises(InputError, match="has calls and not names"):
        read("snp1,snp2\nA:G,C:C\nA:G,C:T\nG:G,T:T\nNTC,NTC\n")


def test_a_dosage_with_two_signs_in_its_exponent_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2, column 'b': '1e-\+5' is not a dosage"):
        read_genotypes(write(tmp_path, "calls.csv", "marker,a,b\nS1_10,0,1e-+5\n"))
