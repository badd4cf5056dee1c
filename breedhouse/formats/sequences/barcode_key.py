"""Barcode keys: TASSEL's, or just a barcode and a sample to a row."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import usual_columns
from breedhouse.formats.io.sheets import HEADER_LINES, Sheet, read_sheets
from breedhouse.gbs.enzymes import digest_by

HEADERS = {
    "barcode": "barcode barcode1 barcodes barcodesequence",
    "sample": "sample dnasample samplename fullsamplename sampleid clone accession genotype taxa name id",
    "flowcell": "flowcell flowcellid flowcellname",
    "lane": "lane lanenumber",
    "plate": "platename plate plateid libraryplate dnaplate",
    "plate_row": "row platerow",
    "plate_column": "column col platecolumn",
    "well": "well",
    "enzyme": "enzyme enzymes",
    "second_barcode": "barcode2",
}
"""Per role, the headers that it goes by, best first."""
_BARCODE = r"[ACGT]{3,32}"
_WELL = r"^([A-Z]) ?([0-9]+)$"


def read_barcode_key(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """A row per well, and any doubts. A key without lanes has no flowcell or lane; a blank may have no sample."""
    sheets = [found for whole in read_sheets(path) if (found := _with_header(whole))]
    if not sheets:
        remedy = "Give the key the columns `Flowcell`, `Lane`, `Barcode` and `Sample`, or just the last two"
        raise InputError("it is neither FASTQ nor a table with barcodes and samples", remedy, HEADER_LINES)
    key = pd.concat([_wells(sheet) for sheet in sheets], ignore_index=True)
    if key.empty:
        raise InputError("it has a header but no barcodes", "Add a row for each well")
    wells = key.drop_duplicates([name for name in key if name not in ("sheet", "line")])
    twice = wells[wells.duplicated(["flowcell", "lane", "barcode"])].head(3)
    doubt = "Line {0.line} uses the barcode {0.barcode} a second time in one lane, so that lane will be refused."
    return key, [doubt.format(row) for row in twice.itertuples()]


def _is_header(row: Sequence[str]) -> bool:
    return {"barcode", "sample"} <= usual_columns(row, HEADERS).keys()


def _with_header(sheet: Sheet) -> Sheet | None:
    if found := sheet.below_header(_is_header):
        return found
    cells = sheet.cells.loc[:, (sheet.cells != "").any()]
    if cells.shape[1] == 1:  # Lists of barcodes are often separated by spaces.
        cells = cells.iloc[:, 0].str.split(n=1, expand=True).fillna("")
    if cells.shape[1] != 2:
        return None
    bare = replace(sheet, cells=cells.set_axis([0, 1], axis=1))
    if found := bare.below_header(_is_header):
        return found
    is_dna = [bare.cells[column].str.upper().str.fullmatch(_BARCODE).mean() > 0.5 for column in (0, 1)]
    return replace(bare, header=["barcode" if dna else "sample" for dna in is_dna]) if sum(is_dna) == 1 else None


def _wells(sheet: Sheet) -> pd.DataFrame:
    roles = usual_columns(sheet.header, HEADERS)
    cells = pd.DataFrame({role: present(sheet.cells[column]) for role, column in roles.items()})
    cells = cells.reindex(columns=list(HEADERS)).astype("str").dropna(subset=["barcode", "sample"], how="all")
    cells = cells[sheet.cells.loc[cells.index, roles["barcode"]] != sheet.header[roles["barcode"]]]  # Joined keys.

    def refuse(role: str, wrong: pd.Series, cause: str, remedy: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            cell = sheet.cells.at[line, roles[role]]
            raise InputError(
                f"{cell[:40]!r} {cause}" if cell else "it is empty", remedy, sheet.place(line, roles[role])
            )

    barcodes = cells["barcode"].str.upper()
    refuse(
        "barcode", ~barcodes.str.fullmatch(_BARCODE), "is not a barcode", "Write 3 to 32 of the letters A, C, G and T"
    )
    refuse("second_barcode", cells["second_barcode"].notna(), "is a second barcode", "Give each well one barcode")
    if ("flowcell" in roles) != ("lane" in roles):
        raise InputError("it has only one of `Flowcell` and `Lane`", "Give both columns, or neither", sheet.place())
    lanes = _whole(cells["lane"])
    if "lane" in roles:
        refuse("flowcell", cells["flowcell"].isna(), "is not a flowcell", "Name the flowcell in every row")
        refuse("lane", lanes.isna(), "is not a lane number", "Give the lane's number in every row")
    for enzyme in cells["enzyme"].dropna().unique():
        try:
            digest_by(enzyme)
        except ValueError as error:
            refuse("enzyme", cells["enzyme"] == enzyme, f"cannot be used: {error}", "Correct it, or empty the cell")
    well = cells["well"].str.upper().str.extract(_WELL)
    rows, columns = cells["plate_row"].fillna(well[0]).str.upper(), cells["plate_column"].fillna(well[1])
    rows = rows.replace({str(number + 1): chr(ord("A") + number) for number in range(26)})
    refuse(
        "well",
        well[1].notna() & _whole(well[1]).isna() & cells["plate_column"].isna(),
        "is not a well of a plate",
        "Write it like A01",
    )
    refuse("plate_row", rows.notna() & ~rows.str.fullmatch("[A-Z]"), "is not a row of a plate", "Write a letter")
    refuse("plate_column", columns.notna() & _whole(columns).isna(), "is not a column of a plate", "Write a number")
    wells = cells[["flowcell", "sample", "plate", "enzyme"]].assign(barcode=barcodes, lane=lanes, sheet=sheet.name)
    return wells.assign(plate_row=rows, plate_column=_whole(columns)).rename_axis("line").reset_index()


def _whole(cells: pd.Series) -> pd.Series:
    """`3`, `03`, `3.0` and `L003` are 3."""
    return pd.to_numeric(cells.str.extract(r"(?i)^(?:lane ?|l)?0*([0-9]{1,2})(?:[.,]0+)?$")[0]).astype("Int64")
