"""Maps: tables that give markers, or places in the genome, a position in centimorgans or in base pairs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import place_in_name
from breedhouse.formats.io.cells import decimal_mark, numbers, present
from breedhouse.formats.io.headers import header_key, usual_columns
from breedhouse.formats.io.sheets import Sheet, read_sheets
from breedhouse.formats.sequences.fasta import is_fasta
from breedhouse.genotypes.matrix import chromosome_name

MAP_HEADERS = {
    "marker": "marker markername markerid snp snpid snpname locus rs id name",
    "linkage_group": "linkagegroup lg group chrom chr chromosome",
    "cm": "cm positioncm poscm cmposition distancecm geneticposition geneticpositioncm mapposition centimorgans "
    "mapcm geneticmapcm",
}
_GENOME_HEADERS = {
    "chrom": "chrom chr chromosome",
    "pos": "bp positionbp posbp physicalposition physicalpositionbp basepairs pos position",
}
MAP_LAYOUT = "a table with the headers `marker`, `linkage_group` and `cM`, or `chrom`, `bp` and `cM`"
PHYSICAL_LAYOUT = "a table with the headers `marker`, `chrom` and `bp`"
MAX_CM = 10_000
MAX_BYTES = 1 << 28
"""A larger file is taken for something else, unread."""
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".map", ".xlsx", ".xls", ".ods"}
_TAG = r"[ACGTRYSWKMBDHVN/\[\]]{20,}"
_PLINK_HEADER = ("chrom", "marker", "cM", "bp", "A1", "A2")
_REQUIRED = ["marker", "linkage_group", "cm"]


def read_genetic_map(path: Path) -> tuple[pd.DataFrame, int, list[str]] | None:
    """The places, the rows read and any doubts; None if the file is something else.

    A place is a marker, linkage_group and cm, with chrom and pos where the columns or the marker's name give them.
    """
    wholes = _tables_in(path)
    sheets = [sheet for whole in wholes if (sheet := whole.below_header(_is_header) or _without_header(whole))]
    if not sheets or any(_has_tags(sheet) for sheet in sheets):
        return None
    listed = pd.concat([_places(sheet) for sheet in sheets], ignore_index=True)
    placed = listed.dropna(subset=_REQUIRED)
    distinct = placed.drop_duplicates(_REQUIRED)
    twice = distinct.duplicated("marker", keep=False)
    if distinct[~twice].empty:
        raise InputError("no marker has exactly one position", "Give each marker one linkage group and one position")
    doubts = list(wholes[0].doubts)
    if len(placed) < len(listed):
        doubts.append(
            f"Rows left out because they lack a marker, linkage group or position: {len(listed) - len(placed):,}."
        )
    if len(names := distinct.loc[twice, "marker"].unique()):
        doubts.append(f"Markers left out because they have several positions: {len(names):,}, such as {names[0]!r}.")
    if placed["cm"].max() < 5 and (placed["pos"] > 20_000_000).any():
        doubts.append("No position reaches 5 cM. If they are in morgans, multiply them by 100.")
    return distinct[~twice], len(listed), doubts


def read_physical_map(path: Path) -> tuple[pd.DataFrame, int, list[str]] | None:
    """Each marker with its chrom and pos, the rows read and any doubts; None if the file is something else."""
    roles = {"marker": MAP_HEADERS["marker"], **_GENOME_HEADERS}
    tables = (whole.below_header(lambda row: len(usual_columns(row, roles)) == 3) for whole in _tables_in(path))
    if not (sheets := [sheet for sheet in tables if sheet and not _has_tags(sheet)]):
        return None
    listed = pd.concat(
        pd.DataFrame({role: present(sheet.cells[at]) for role, at in usual_columns(sheet.header, roles).items()})
        for sheet in sheets
    ).reset_index(drop=True)
    chrom, pos = _in_genome(listed)
    places = listed.assign(chrom=chrom, pos=pos).dropna().drop_duplicates().drop_duplicates("marker", keep=False)
    if places.empty:
        return None
    n_left_out = listed["marker"].nunique() - len(places)
    doubt = f"Markers left out because they have no position in base pairs, or several: {n_left_out:,}."
    return places, len(listed), [doubt] * bool(n_left_out)


def _tables_in(path: Path) -> list[Sheet]:
    if is_fasta(path) or path.stat().st_size > MAX_BYTES:
        return []
    try:
        return [_split_at_spaces(whole) for whole in read_sheets(path)]
    except InputError:
        if _TABLE_SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:]):
            return []  # Such as the index of a genome.
        raise


def _split_at_spaces(sheet: Sheet) -> Sheet:
    """PLINK and the phasing programs separate a map's columns by spaces."""
    if sheet.cells.shape[1] > 1:
        return sheet
    return replace(sheet, cells=sheet.cells[0].str.split(n=len(_PLINK_HEADER), expand=True).fillna(""))


def _without_header(sheet: Sheet) -> Sheet | None:
    """The two layouts that their cells give away: `S1_26576;26576;2.7`, and PLINK's .map or .bim."""
    top = sheet.cells.head(1000)
    if top.shape[1] == 3:
        is_repeated = [str(place_in_name(name)[1]) == pos for name, pos in zip(top[0], top[1], strict=True)]
        return replace(sheet, header=("marker", "bp", "cM")) if is_repeated[0] and np.mean(is_repeated) > 0.5 else None
    if top.shape[1] not in (4, 6) or top[1].str.isdigit().all() or not top[3].str.fullmatch("-?[0-9]+").all():
        return None
    has_distances = (np.abs(numbers(sheet.cells[2])) > 0).any()  # PLINK writes 0 where it has no genetic map.
    if has_distances and (np.abs(numbers(top[2])) <= MAX_CM).all():
        return replace(sheet, header=_PLINK_HEADER[: top.shape[1]])
    return None


def _columns(header: Sequence[str]) -> dict[str, int]:
    # Beside a chromosome, a bare position is more likely in base pairs.
    has_groups = not {"linkagegroup", "lg"}.isdisjoint(map(header_key, header))
    on_map = usual_columns(header, MAP_HEADERS | {"cm": MAP_HEADERS["cm"] + " position pos" * has_groups})
    others = ["" if column == on_map.get("cm") else cell for column, cell in enumerate(header)]
    return on_map | usual_columns(others, _GENOME_HEADERS)


def _is_header(row: Sequence[str]) -> bool:
    columns = _columns(row)
    return "cm" in columns and len(columns) > 1


def _has_tags(sheet: Sheet) -> bool:
    top = sheet.cells.head(1000)
    if tuple(sheet.header) == _PLINK_HEADER:  # A long allele is no tag.
        return False
    return any(cells.str.fullmatch(_TAG, case=False).any() for _, cells in top.items())


def _places(sheet: Sheet) -> pd.DataFrame:
    columns = _columns(sheet.header)
    cells = sheet.cells[sheet.cells[columns["cm"]] != sheet.header[columns["cm"]]]  # Joined files repeat the header.
    given = pd.DataFrame({role: present(cells[column]) for role, column in columns.items()})
    given = given.reindex(columns=[*MAP_HEADERS, *_GENOME_HEADERS]).astype("str")
    cm = numbers(given["cm"].fillna(""), decimal_mark(sheet, [columns["cm"]]))
    for line in given.index[given["cm"].notna() & ~(np.abs(cm) <= MAX_CM)]:
        cause = f"{given['cm'][line]!r} is not a position in centimorgans"
        raise InputError(cause, f"Write a number up to {MAX_CM:,}, or leave it empty", sheet.place(line, columns["cm"]))
    chrom, pos = _in_genome(given)
    places = pd.DataFrame(
        {
            "marker": given["marker"].fillna("S" + chrom + "_" + pos.astype("str")),
            "linkage_group": given["linkage_group"] if "linkage_group" in columns else chrom,
            "cm": cm,
            "chrom": chrom,
            "pos": pos,
        }
    )
    for role in ("linkage_group", "marker"):
        if role not in columns and places[role].isna().all():
            place = ", ".join(filter(None, [sheet.place(), "the header"]))
            raise InputError(f"it has positions in cM but no column `{role}`", f"Make it {MAP_LAYOUT}", place)
    if columns.get("linkage_group") == columns.get("chrom"):
        places["linkage_group"] = places["linkage_group"].mask(given["chrom"] == "0")  # PLINK's unknown chromosome.
    return places


def _in_genome(given: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The chromosome and the position in base pairs, from their columns or else from the marker's name."""
    named = pd.DataFrame(map(place_in_name, given["marker"].fillna("")), given.index, ["chrom", "pos"])
    named = named.astype({"chrom": "str", "pos": "float"})
    chrom = given["chrom"].map(chromosome_name, na_action="ignore").astype("str").fillna(named["chrom"])
    pos = pd.Series(numbers(given["pos"].fillna("")), given.index)
    if (pos % 1 > 0).any() or given["pos"].str.fullmatch(r"[0-9]{1,3}(\.[0-9]{3})+").any():  # Perhaps megabases.
        pos[:] = np.nan
    pos = pos.where(pos.between(1, 1e15)).fillna(named["pos"].where(named["chrom"] == chrom))
    return chrom, pos.astype("Int64")
