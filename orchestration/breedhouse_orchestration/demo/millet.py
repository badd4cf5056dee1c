"""The millet-like example: raw reads of an orphan crop, a linkage map's tags, and two related genomes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from isal import igzip

from breedhouse.formats.sequences.fasta import fasta_text
from breedhouse.simulate.reads import Collection, simulate_barcodes, simulate_collection, simulate_reads
from breedhouse.simulate.relatives import Segment, simulate_relative
from breedhouse_orchestration.demo.site import NOTICE, landing

MARK = "# The millet-like breedhouse demo. All of its data is simulated.\n"
INSTITUTE, FLOWCELL = "genebank", "SIMFC01"
SETTINGS = '\n[gbs]\nenzyme = "PstI-MspI"\n'
COUNTRIES = ("Senegal", "Kenya", "Yemen", "India")
END = 125
RELATIVES: dict[str, dict[str, list[Segment]]] = {
    # One inversion, on LG1, and one exchange of arms, between LG2 and LG3.
    "near_relative": {
        "chr1": [("LG1", 0, 35), ("LG1", 85, 35), ("LG1", 85, END)],
        "chr2": [("LG2", 0, 60), ("LG3", 60, END)],
        "chr3": [("LG3", 0, 60), ("LG2", 60, END)],
        **{f"chr{n}": [(f"LG{n}", 0, END)] for n in range(4, 8)},
    },
    "far_relative": {
        "chr1": [("LG4", END, 0), ("LG1", 0, 50)],
        "chr2": [("LG2", 0, END)],
        "chr3": [("LG1", 50, END), ("LG6", 0, 70)],
        "chr4": [("LG5", 0, 45), ("LG3", 0, END), ("LG5", 45, END)],
        "chr5": [("LG7", 0, 60), ("LG7", END, 60), ("LG6", END, 70)],
    },
}


def write_millet(folder: Path) -> None:
    """Two lanes of a plate each. A few samples fail, and the second plate's blank is contaminated."""
    rng = np.random.default_rng(2015)
    collection = simulate_collection(
        seed=2015, populations=COUNTRIES, n_each=47, n_snps=800, n_fixed=100, n_paralogues=25
    )
    order, barcodes = rng.permutation(len(collection.accessions)), simulate_barcodes(rng, 96)
    # Each plate has one blank, and one accession of the other plate as a control.
    plates = [lay_plate(collection, order[start:][:95], barcodes, lane, rng) for lane, start in ((1, 0), (2, 93))]
    plates[0].loc[rng.choice(plates[0].index[plates[0]["dna"] > 0], 3, replace=False), "dna"] = 0.02
    plates[1].loc[plates[1]["dna"] == 0, "dna"] = 0.25
    for lane, wells in enumerate(plates, 1):
        write_lane(folder, lane, simulate_reads(collection, wells, seed=lane, depth=8))
    write_key(folder, pd.concat(plates))
    passport = collection.accessions.set_axis(["accession", "country"], axis=1)
    passport.to_csv(landing(folder, INSTITUTE, "germplasm", "passport.csv"), index=False)
    tags = write_mapped_tags(folder, collection.loci[collection.loci["kind"] == "snp"].sample(frac=0.6, random_state=1))
    for (name, chromosomes), divergence in zip(RELATIVES.items(), (0.04, 0.1), strict=True):
        genome = simulate_relative(tags, chromosomes, divergence=divergence, lost=3 * divergence)
        (folder / "reference" / f"{name}.fasta").write_bytes(fasta_text(genome.items()))
    (folder / "breedhouse.toml").write_text(MARK + SETTINGS + NOTICE, encoding="utf-8")


def lay_plate(
    collection: Collection, accessions: np.ndarray, barcodes: list[str], lane: int, rng: np.random.Generator
) -> pd.DataFrame:
    """The accessions in rows of twelve, with a blank in a random well."""
    blank = rng.integers(len(accessions) + 1)
    accessions, at = np.insert(accessions, blank, 0), np.arange(len(accessions) + 1)
    wells = {"Flowcell": FLOWCELL, "Lane": lane, "barcode": barcodes[: len(at)]}
    wells |= {"Sample": np.where(at == blank, "BLANK", collection.accessions["name"].to_numpy()[accessions])}
    wells |= {"PlateName": [f"plate{lane}{'abcdefgh'[i // 96] * (len(at) > 96)}" for i in at]}
    wells |= {"Row": ["ABCDEFGH"[i // 12 % 8] for i in at], "Column": at % 12 + 1}
    return pd.DataFrame(wells | {"accession": accessions, "dna": (at != blank).astype(float)})


def write_key(folder: Path, wells: pd.DataFrame) -> None:
    key = wells.drop(columns=["accession", "dna"]).rename(columns={"barcode": "Barcode"})
    key.to_csv(landing(folder, INSTITUTE, "reads", "key.txt"), sep="\t", index=False)


def write_lane(folder: Path, lane: int, pieces: Iterable[bytes]) -> Path:
    path = landing(folder, INSTITUTE, "reads", f"{FLOWCELL}_{lane}_fastq.gz")
    with igzip.IGzipFile(path, "wb", mtime=0) as out:
        out.writelines(pieces)
    return path


def write_mapped_tags(folder: Path, loci: pd.DataFrame) -> pd.DataFrame:
    tags = loci.sort_index().rename(columns={"first_tag": "sequence"})[["linkage_group", "cm", "sequence"]]
    tags.insert(0, "tag", [f"M{number + 1:04}" for number in range(len(tags))])
    (folder / "reference").mkdir(parents=True, exist_ok=True)
    tags.to_csv(folder / "reference" / "mapped_tags.csv", index=False)
    return tags
