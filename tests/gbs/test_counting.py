import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.errors import InputError
from breedhouse.formats.sequences.barcode_key import read_barcode_key
from breedhouse.formats.sequences.fastq import is_fastq, read_fastq
from breedhouse.gbs.count import count_tags, survey_reads
from breedhouse.gbs.enzymes import digest_by
from breedhouse.gbs.options import GbsOptions
from breedhouse.gbs.tags import pack, unpack
from breedhouse.simulate.reads import random_bases
from breedhouse_warehouse.spill import DuckSpill
from tests.gbs.twins import APEKI, PSTI_MSPI, as_counter, fastq, naive_counts, pieces
from tests.sites import shared, write

TAG = "TGCAG" + "ACTTAGTCAT" * 5 + "GATTACAGA"
READ = "AACT" + TAG + "TTTTTTTTTT"
SOUND = fastq([READ] * 50)
parts = st.sampled_from(["ACGTTGCATCA", "TTATAAGTACAT", "A", "C", "G", "T", "N", "CCG", "CTGCA", "GCAG", "AGATCG"])


@pytest.mark.parametrize(("enzyme", "endings"), [("PstI-MspI", PSTI_MSPI[1]), ("PstI", PSTI_MSPI[1][:1])])
def test_real_reads_demultiplex_as_the_naive_twin_does(enzyme, endings):
    path = shared("gbs-reads", "gbs_R1.fastq.gz")
    barcodes = list(read_barcode_key(shared("gbs-reads", "gbs_se.barcodes"))[0]["barcode"])
    reads = gzip.decompress(path.read_bytes()).decode().splitlines()[1::4]
    counted = count_tags(read_fastq(path, size=5000), barcodes, GbsOptions(enzyme=enzyme))
    assert counted.n_reads == 1000
    assert list(counted.wells["reads"]) == [sum(read.startswith(b) for read in reads) for b in barcodes]
    assert counted.wells["good_reads"].sum() > 800
    assert as_counter(counted) == naive_counts(reads, [b.removesuffix("TGCAG") for b in barcodes], (["TGCAG"], endings))


@pytest.mark.parametrize(("name", "enzyme"), [("PstI-MspI", PSTI_MSPI), ("ApeKI", APEKI)])
@given(data=st.data(), length=st.sampled_from([20, 31, 32, 33, 64]))
def test_any_reads_demultiplex_as_the_naive_twin_does(name, enzyme, data, length):
    barcodes = ["ACT", "ACTTGCAGAC", "ACTCAGCT", "GGTACA"]
    starts = st.sampled_from([b + remnant for b in [*barcodes, "TTT"] for remnant in enzyme[0]])
    bodies = st.lists(parts, min_size=5, max_size=20).map("".join)
    reads = [(a + b).ljust(90, "T") for a, b in data.draw(st.lists(st.tuples(starts, bodies), min_size=20))]
    counted = count_tags(pieces(reads), barcodes, GbsOptions(enzyme=name, tag_length=length, min_good_share=0))
    assert as_counter(counted) == naive_counts(reads, barcodes, enzyme, length)


def test_a_short_fragment_gives_one_tag_whatever_follows_it():
    fragment = TAG[:40] + "CCG"
    reads = ["AACT" + fragment + after for after in ("AGATCGGAAGAGC" + "T" * 30, "G" + "AT" * 20, "AGA", "")]
    counted = count_tags(pieces([*reads, READ[:50], READ[:30] + "N" + READ[31:]]), ["AACT"])
    assert as_counter(counted) == {(0, fragment): 4}
    assert counted.wells.iloc[0].to_dict() == {"reads": 6, "good_reads": 4, "reads_with_n": 1, "short_reads": 1}


def test_spilling_changes_no_count(tmp_path):
    rng = np.random.default_rng(0)
    tags = ["TGCAG" + random_bases(rng, 80).replace("CG", "CA") for _ in range(30_000)]
    barcodes = ["AACT", "GGTAC"]
    reads = [barcodes[well] + tags[tag] for well, tag in rng.integers([2, len(tags)], size=(70_000, 2))]
    path = write(tmp_path, "lane.fq", fastq(reads))
    spilled = count_tags(read_fastq(path, size=1 << 20), barcodes, GbsOptions(memory_mib=1), spill=DuckSpill(tmp_path))
    assert spilled.n_spills >= 2
    assert as_counter(spilled) == as_counter(count_tags(read_fastq(path), barcodes)) == naive_counts(reads, barcodes)
    assert list(tmp_path.iterdir()) == [path]


@given(st.lists(st.text("ACGT", min_size=1, max_size=64)))
def test_tags_come_back_unpacked(sequences):
    assert unpack(pack(sequences)) == sequences


@pytest.mark.parametrize("size", [7, 150, 1 << 20])
@pytest.mark.parametrize(
    "content",
    [
        SOUND.replace(b"\n", b"\r\n"),
        SOUND.replace(b"\n", b"\r\n").rstrip(),
        SOUND.rstrip(),
        SOUND + b"\n" * 9,
        b"\xef\xbb\xbf" + SOUND.lower(),
        SOUND.replace(b"+\n", b"+again\n"),
        SOUND + b"@trimmed away\n\n+\n\n",
        gzip.compress(SOUND[:999]) + gzip.compress(SOUND[999:]),
    ],
    ids=["crlf", "crlf_unended", "unended", "empty_lines", "bom_lower", "plus", "empty_read", "two_members"],
)
def test_fastq_as_it_is_really_saved(tmp_path, content, size):
    path = write(tmp_path, "lane.txt", content)
    assert is_fastq(path)
    assert as_counter(count_tags(read_fastq(path, size=size), ["AACT"])) == Counter({(0, TAG): 50})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(SOUND)[:-20], "gzip data is cut short"),
        (SOUND[:-10], "line 200: a record's qualities"),
        (SOUND + b"@r\nACGT", "line 203: a record's third line"),
        (SOUND + b"@r\nACGT\n+\n", "line 204: a record's qualities"),
        (SOUND + SOUND[1:], "line 201: a record does not start"),
        (b">r\nACGT\n", "does not start with `@`"),
        (b"", "it is empty"),
    ],
    ids=range(7),
)
def test_damaged_fastq_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        survey_reads(read_fastq(write(tmp_path, "lane.fq", content), size=1000))


@pytest.mark.parametrize(
    ("read", "barcode", "enzyme", "message"),
    [
        (READ, "AACT", "ApeKI", "CAGC or CTGC .ApeKI.*look like those of PstI"),
        (READ, "AACTTGCAG", "ApeKI", "look like those of PstI"),
        (READ, "GGGG", "PstI", "that the key is this lane's"),
        (READ[:50], "AACT", "PstI", "100% end within 64 bases"),
        (READ[:60] + "N" * 20, "AACT", "PstI", "100% have an N"),
    ],
    ids=range(5),
)
def test_almost_no_good_reads_is_refused_with_the_cause(read, barcode, enzyme, message):
    with pytest.raises(InputError, match=message):
        count_tags(pieces([read] * 20), [barcode], GbsOptions(enzyme=enzyme))


def test_enzymes_go_by_name_or_by_site():
    assert digest_by("psti – MspI") == digest_by("CTGCA^G-C^CGG")
    assert digest_by("EcoRI-MseI").remnants == ("AATTC",)
    for wrong in ("PtsI", "CTGCAG", "A^AAAC", "PstI-MspI-MseI", "NN^NN", ""):
        with pytest.raises(ValueError, match="enzyme"):
            GbsOptions(enzyme=wrong)
