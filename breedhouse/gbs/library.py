"""Quality control of a sequencing library, per lane, plate and well."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.gbs.lanes import WELL_COLUMNS
from breedhouse.gbs.options import GbsOptions
from breedhouse.identity.names import name_key
from breedhouse.wording import first_few

_TALLIES = ["reads", "good_reads", "reads_with_n", "short_reads"]


@dataclass(frozen=True)
class Library:
    lanes: pd.DataFrame
    plates: pd.DataFrame
    wells: pd.DataFrame


def copies_among(files: pd.DataFrame) -> pd.Series:
    """For each file that repeats an earlier one of its lane, such as a gzip beside its plain text, that file."""
    first = files.groupby(["lane", "reads", "checksum"])["file"].transform("first")
    return first.set_axis(files["file"])[(first != files["file"]).to_numpy()]


def judge_library(files: pd.DataFrame, barcodes: pd.DataFrame, options: GbsOptions) -> Library:
    """`files` has each file's lane and reads, and `barcodes` its tally per well. A lane's files are added up."""
    rows = barcodes.merge(files[["file", "lane"]])
    described = dict.fromkeys(WELL_COLUMNS[1:], "first") | dict.fromkeys(_TALLIES, "sum")
    wells = rows.groupby(["lane", "barcode"], as_index=False).agg(described)
    blanks = {name.casefold() for name in options.blank_names}
    is_blank = np.array([pd.isna(name) or _is_named(name, blanks) for name in wells["sample"]], bool)
    average = wells["good_reads"].mask(is_blank).groupby(wells["lane"]).transform("mean")
    wells["share_of_average"] = share = wells["good_reads"] / average.where(average > 0)
    wells["status"] = np.select(
        [is_blank & (share > options.max_blank_share), is_blank, ~(share >= options.min_sample_share)],
        ["blank_with_reads", "blank", "failed"],
        "passed",
    )
    counted = wells.assign(n_samples=~is_blank, n_failed=wells["status"] == "failed")
    sums = ["n_samples", "n_failed", *_TALLIES]
    lanes = counted.groupby("lane")[sums].sum().rename(columns={"reads": "barcoded_reads"})
    lanes["reads"] = files.groupby("lane")["reads"].sum()
    lanes["good_share"] = lanes["good_reads"] / lanes["reads"]
    counted["share_of_average"] = share.mask(is_blank)
    by_plate = counted.groupby(["lane", "plate"])
    plates = by_plate[sums[:4]].sum().assign(share_of_average=by_plate["share_of_average"].mean())
    return Library(lanes.reset_index(), plates.reset_index(), wells)


def findings(library: Library) -> Iterator[tuple[str, str, str]]:
    """The check that fails, the subject and the message."""
    for well in library.wells[library.wells["status"] == "blank_with_reads"].itertuples():
        place = f" on {well.plate}" if pd.notna(well.plate) else ""
        found = f"The blank{place} with barcode {well.barcode} has {well.good_reads:,} good reads"
        advice = "Look for contamination, or a plate that was rotated."
        yield "blanks_are_empty", well.lane, f"{found}, {well.share_of_average:.0%} of an average sample's. {advice}"
    for lane, failed in library.wells[library.wells["status"] == "failed"].groupby("lane"):
        message = f"Wells with too few reads are set aside ({len(failed)}): {first_few(failed['sample'], 10)}."
        yield "samples_have_reads", str(lane), message


def sample_columns(barcodes: pd.DataFrame, wells: pd.DataFrame) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The samples that passed, and per file the sample of each of its wells, or -1. A sample's wells are pooled."""
    passed = wells.loc[wells["status"] == "passed", ["lane", "barcode", "sample"]]
    passed = passed.assign(key=[name_key(name) for name in passed["sample"]])
    names = passed.groupby("key")["sample"].min()
    rows = barcodes.merge(passed.assign(column=names.index.get_indexer(passed["key"])), "left", ["lane", "barcode"])
    columns = {str(file): own["column"].fillna(-1).to_numpy(np.int64) for file, own in rows.groupby("file")}
    return names.to_numpy(object), columns


def _is_named(sample: str, names: set[str]) -> bool:
    return not names.isdisjoint([sample.casefold(), *re.findall(r"^[^\W\d_]+", sample.casefold())])
