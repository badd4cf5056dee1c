"""Which rows of the keys belong to which FASTQ file."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.gbs.enzymes import digest_by

WELL_COLUMNS = ["barcode", "sample", "plate", "plate_row", "plate_column"]


@dataclass(frozen=True)
class Lane:
    name: str
    wells: pd.DataFrame
    """`WELL_COLUMNS`, in the order of the barcodes."""
    enzyme: str | None
    """Where the key names one."""


def is_second_read(file: str) -> bool:
    return bool(re.search(r"(?i)[_.][RI]2(_[0-9]+)?\.f|_I1(_[0-9]+)?\.f", PurePosixPath(file).name))


def find_lane(file: str, keys: pd.DataFrame, fastq_files: Collection[str]) -> Lane:
    """`keys` has the rows of all of an institute's keys, each with its `file`; `fastq_files` are all its lanes."""
    with_lanes = keys[keys["flowcell"].notna()]
    flowcells = with_lanes["flowcell"].unique()
    if named := _named_lane(file, flowcells):
        flowcell, lane = named
        rows = with_lanes[with_lanes["flowcell"].str.upper() == flowcell.upper()]
        if lane not in set(rows["lane"]):
            listed = ", ".join(map(str, sorted(set(rows["lane"]))))
            cause = f"lane {lane} of flowcell {flowcell} is missing from the key, which has lane {listed}"
            raise InputError(cause, "Add the lane's rows to a key in this folder")
        return _lane(f"{flowcell.upper()}_{lane}", rows[rows["lane"] == lane])
    plain = keys[keys["flowcell"].isna()]
    unnamed = [other for other in fastq_files if not _named_lane(other, flowcells)]
    if key := _plain_key(file, plain["file"].unique(), unnamed):
        return _lane(file.split("/", 3)[-1], plain[plain["file"] == key])
    if len(plain):
        remedy = "Give each FASTQ file a key of the same name (a.fastq.gz, a.csv), or add `Flowcell` and `Lane`"
        raise InputError("its lane is missing from the keys, and a key without lanes serves one file only", remedy)
    if len(with_lanes):
        cause = f"its lane is missing from the key: its name has none of the flowcells {', '.join(flowcells[:5])}"
        example = f"{flowcells[0]}_{with_lanes['lane'].iloc[0]}.fastq.gz"
        raise InputError(f"{cause} with a lane", f"Add its rows to the key, and name it like {example}")
    raise InputError(
        "there is no barcode key that can be read", "Add a key with barcodes and samples to the same folder"
    )


def _named_lane(file: str, flowcells: Collection[str]) -> tuple[str, int] | None:
    """From `FC_3.fastq.gz`, `FC_s_3_sequence.txt`, `x_FC_lane3.fq` or `FC_S1_L003_R1_001.fastq.gz`."""
    for flowcell in sorted(flowcells, key=len, reverse=True):
        lane = r"(?:s[_.-]|s[0-9]+_)?(?:l|lane[ _.-]?)?0*([0-9]{1,2})(?![a-z0-9])"
        if found := re.search(rf"(?i)(?<![a-z0-9]){re.escape(flowcell)}[ _.-]{lane}", PurePosixPath(file).name):
            return flowcell, int(found[1])
    return None


def _plain_key(file: str, keys: Collection[str], fastq_files: Collection[str]) -> str | None:
    """The key of the same name; else the only key in the folder, if this is the only FASTQ file there."""

    def stem(path: str) -> str:
        return re.sub(r"(?i)([_.](fastq|fq|txt|gz|csv|tsv|xlsx?|ods|barcodes?|key))+$", "", path)

    folder = PurePosixPath(file).parent
    near = [key for key in keys if PurePosixPath(key).parent == folder]
    is_alone = sum(PurePosixPath(other).parent == folder for other in fastq_files) == 1
    fitting = [key for key in near if stem(key) == stem(file)] or (near if is_alone else [])
    return fitting[0] if len(fitting) == 1 else None


def _lane(name: str, rows: pd.DataFrame) -> Lane:
    wells = rows.drop_duplicates(WELL_COLUMNS).sort_values("barcode", kind="stable")
    if len(twice := wells[wells.duplicated("barcode", keep=False)].head(2)):
        uses = " and ".join(
            f"for {row.sample if pd.notna(row.sample) else 'a blank'} ({PurePosixPath(row.file).name}, line {row.line})"
            for row in twice.itertuples()
        )
        cause = f"the barcode {twice['barcode'].iloc[0]} is used twice in its lane, {uses}"
        raise InputError(cause, "Correct the key: their reads cannot be told apart")
    enzymes = rows["enzyme"].dropna().unique()
    if len({digest_by(enzyme) for enzyme in enzymes}) > 1:
        raise InputError(f"the key gives its lane the enzymes {' and '.join(enzymes)}", "Give a lane one enzyme")
    return Lane(name, wells[WELL_COLUMNS].reset_index(drop=True), min(enzymes, default=None))
