import gzip

import numpy as np
import pandas as pd
import pytest

from breedhouse.errors import InputError
from breedhouse.formats.io.streams import chunks
from breedhouse.formats.sequences import fasta
from breedhouse.formats.sequences.fasta import fasta_text, read_genome
from breedhouse.formats.sequences.mapped_tags import read_mapped_tags
from breedhouse.gbs.synteny import find_blocks, rank_hits
from breedhouse.simulate.reads import random_bases
from breedhouse.simulate.relatives import simulate_relative
from breedhouse_resources.site import Site
from tests.sites import page_of, program, query, refreshed, value, write
from tests.stored_pages import unpacked

TAG = "TGCAGACTTAGTCATGATCATTAGC"
ODD_NAME = "gi|12|$(x);<b>"
REARRANGED = {
    "chr1": [("A", 0, 30), ("A", 70, 30), ("A", 70, 100)],
    "chr2": [("B", 0, 50), ("C", 50, 100)],
    ODD_NAME: [("C", 0, 50), ("B", 50, 100)],
}


@pytest.fixture
def related(tmp_path):
    rng = np.random.default_rng(1)
    tags = pd.DataFrame({"linkage_group": np.repeat(list("ABC"), 100), "cm": np.tile(np.arange(100.0), 3)})
    tags["sequence"] = [random_bases(rng, 64) for _ in range(len(tags))]
    folder = tmp_path / "a site"
    write(folder, "breedhouse.toml", "")
    write(folder, "reference/tags.csv", tags.to_csv(index=False))
    genome = fasta_text(simulate_relative(tags, REARRANGED).items())
    write(folder, "reference/-a cousin.fa.gz", gzip.compress(genome))
    return Site.at(folder)


def test_an_inversion_and_a_translocation_come_back(related):
    program("blastn")
    write(related, "reference/unrelated.fa", ">x\n" + random_bases(np.random.default_rng(9), 5000))
    write(related, "reference/genome.nsq", bytes(range(256)))
    refreshed(related, "synteny_blocks")
    blocks = query(related, "FROM synteny_blocks WHERE genome = '-a cousin' ORDER BY block")
    expected = sorted((g, min(a, b), max(a, b), c, a < b) for c, own in REARRANGED.items() for g, a, b in own)
    for block, (group, start, end, chrom, is_same) in zip(blocks.itertuples(), expected, strict=True):
        assert (block.linkage_group, block.chrom, block.orientation == "same") == (group, chrom, is_same)
        assert (block.start_cm, block.end_cm) == pytest.approx((start, end - 1), abs=3)
    assert set(query(related, "FROM synteny_hits WHERE linkage_group = 'A' AND n_hits = 1")["strand"]) == {
        "plus",
        "minus",
    }
    assert 5 <= value(related, "SELECT count(*) FROM synteny_hits WHERE n_hits = 2 AND rank = 1") <= 25
    assert value(related, "SELECT count(*) FROM synteny WHERE unique_tags > 30") == 5
    assert list(query(related, "FROM files ORDER BY path")["status"]) == ["loaded", "ignored", "loaded", "loaded"]
    assert "Linkage group against chromosome" in unpacked(page_of(related, "synteny"))


def test_without_blast_synteny_is_skipped_until_it_is_installed(related, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(related.root))
        refreshed(related, "synteny_blocks")
    assert "apt install ncbi-blast+" in value(related, "SELECT message FROM notes WHERE level = 'skipped'")
    assert value(related, "SELECT count(*) FROM mapped_tags") == 300
    program("blastn")
    assert value(refreshed(related, "synteny_blocks"), "SELECT count(*) FROM synteny_blocks") == 7
    for path in (related.root / "reference").iterdir():
        path.unlink()
    assert value(refreshed(related, "synteny_blocks"), "SELECT count(*) FROM synteny_blocks") == 0


def test_blocks_survive_a_coarse_and_noisy_map():
    rng, order = np.random.default_rng(0), np.arange(120)
    cm = (order + rng.normal(0, 1, 120)) // 4
    bp = np.where(order < 60, order, 179 - order) * 1000
    blocks = find_blocks(
        pd.DataFrame({"linkage_group": "A", "cm": cm, "chrom": "1", "start_bp": bp, "end_bp": bp, "n_hits": 1})
    )
    assert list(blocks["orientation"]) == ["same", "reversed"]
    assert list(blocks["n_tags"]) == pytest.approx([60, 60], abs=3)


def test_overlapping_alignments_are_one_hit():
    rows = [(0, "1", 100, 140, 50), (0, "1", 130, 170, 60), (1, "1", 100, 160, 40), (1, "2", 100, 160, 90)]
    hits = rank_hits(pd.DataFrame(rows, columns=["position", "chrom", "start_bp", "end_bp", "bit_score"]))
    assert hits[["bit_score", "n_hits", "rank"]].to_numpy().tolist() == [[60, 1, 1], [90, 2, 1], [40, 2, 2]]


@pytest.mark.parametrize("size", [5, 6, 7, 1000])
def test_a_genome_is_copied_with_plain_names(tmp_path, monkeypatch, size):
    monkeypatch.setattr(fasta, "chunks", lambda path, limit: chunks(path, limit=limit, size=size))
    copied = []
    sequences = read_genome(write(tmp_path, "g.fa", "\ufeff>one a>b\r\nACgt\r\nNN\r\n\r\n>two\nAC-T"), copied.append)
    assert sequences.to_numpy().tolist() == [["one", 6], ["two", 4]]
    assert b"".join(copied).replace(b"\n", b"") == b">s0ACGTNN>s1ACNT"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">p\nMEEPQ", "sequence 'p': 'E' is not a base"),
        (">a\nAC\n>a\nGT", "named 'a'"),
        (">a\n", "no bases"),
        ("", "`>`"),
    ],
)
def test_a_faulty_genome_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_genome(write(tmp_path, "g.fa", text))


def test_mapped_tags_as_people_write_them(tmp_path):
    text = f"Table S2\nMarker;LG;Position (cM);Tag sequence\n007;1;2,5;{TAG.lower()}[G/A]T\nb;1;;{TAG}\n"
    tags, doubts = read_mapped_tags(write(tmp_path, "map.csv", text))
    assert tags.to_numpy().tolist() == [["007", TAG + "RT", "1", 2.5]]
    assert len(doubts) == 1
    assert read_mapped_tags(write(tmp_path, "map.csv", "tag,lg,cm\nTP1,1,2\n")) is None
    with pytest.raises(InputError, match=r"line 2, column 'pos'.*not a position in centimorgans"):
        read_mapped_tags(write(tmp_path, "map.csv", f"sequence,chrom,pos\n{TAG},1,2500000\n"))
