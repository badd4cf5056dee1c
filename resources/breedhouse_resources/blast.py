"""Searches a genome with NCBI BLAST+ (Camacho et al. 2009)."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.formats.sequences.fasta import fasta_text, read_genome
from breedhouse.parallel import cores
from breedhouse_resources.programs import run_program

PROGRAMS = ("makeblastdb", "blastn")
INSTALL_HINT = (
    "BLAST+ is needed for synteny, and `blastn` or `makeblastdb` is not on the PATH. Install it "
    "(`apt install ncbi-blast+`, `brew install blast` or `conda install -c bioconda blast`), then refresh."
)
_FIELDS = {
    "qseqid": str,
    "sseqid": str,
    "sstart": int,
    "send": int,
    "pident": float,
    "evalue": float,
    "bitscore": float,
}


def blast_genome(
    programs: Sequence[str], genome: Path, tags: Sequence[str], folder: Path, *, max_evalue: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genome's sequences, and the alignments of each tag by its `position` among `tags`.

    BLAST sees only numbered copies, below `folder` if it can: the user's names reach neither a command nor its parser.
    """
    # Newer versions make a database's path absolute, and then take each space in it for the start of another.
    parent = None if " " in str(folder.resolve()) else folder
    with tempfile.TemporaryDirectory(dir=parent) as plain:
        return _search(programs, genome, tags, Path(plain), max_evalue)


def _search(
    programs: Sequence[str], genome: Path, tags: Sequence[str], folder: Path, max_evalue: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    os.environ["BLAST_USAGE_REPORT"] = "false"  # Otherwise every run is reported to NCBI.
    makeblastdb, blastn = programs
    with (folder / "genome.fa").open("wb") as copy:
        sequences = read_genome(genome, copy.write)
    (folder / "tags.fa").write_bytes(fasta_text((f"t{number}", tag) for number, tag in enumerate(tags)))
    run_program(
        [makeblastdb, "-in", "genome.fa", "-dbtype", "nucl", "-blastdb_version", "4", "-out", "db"], folder=folder
    )
    search = ["-task", "blastn", "-evalue", f"{max_evalue:g}", "-max_hsps", "50", "-num_threads", str(cores())]
    output = ["-outfmt", " ".join(["6", *_FIELDS]), "-out", "hits.tsv"]
    run_program([blastn, "-query", "tags.fa", "-db", "db", *search, *output], folder=folder)
    found = pd.read_csv(folder / "hits.tsv", sep="\t", names=list(_FIELDS), dtype=_FIELDS)
    hits = {
        "position": found["qseqid"].str[1:].astype(int),
        "chrom": sequences["chrom"].array[found["sseqid"].str[1:].astype(int)],
        "start_bp": found[["sstart", "send"]].min(axis=1),
        "end_bp": found[["sstart", "send"]].max(axis=1),
        "strand": np.where(found["sstart"] < found["send"], "plus", "minus"),
        "identity": found["pident"] / 100,
        "evalue": found["evalue"],
        "bit_score": found["bitscore"],
    }
    return sequences, pd.DataFrame(hits)
