"""Prints the workbook on standard input as lines of JSON. `workbook.py` runs this as a program, and says why."""

import io
import json
import re
import sys
import zipfile
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum


def main(max_cells: int, max_memory: int, max_seconds: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (max_seconds, max_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (max_memory, max_memory))
    try:
        content = sys.stdin.buffer.read()
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        formulas = _uncalculated(content)
        for about in book.sheets_metadata:
            print(json.dumps({"sheet": about.name}), flush=True)
            if about.visible != SheetVisibleEnum.Visible:
                print(json.dumps({"hidden": True}))
                continue
            if cells := formulas.get(about.name, []):
                print(json.dumps({"uncalculated": len(cells), "first": cells[0]}))
            sheet = book.get_sheet_by_name(about.name)
            if sheet.height * sheet.width > max_cells:
                raise MemoryError
            _print_rows(sheet, cells)
    except CalamineError as error:
        if "limit exceeded" in str(error):  # Newer versions have a limit of their own.
            sys.exit("memory allocation refused")
        print(json.dumps({"error": str(error)}))
    except MemoryError:
        sys.exit("memory allocation refused")


def _uncalculated(content: bytes) -> dict[str, list[str]]:
    """Per sheet of an XLSX file, the cells such as `D2` whose formula has no result. Calamine does not tell.

    Programs that write formulas leave the result out, or write 0 for each and ask Excel to calculate on opening.
    """
    found = {}
    with suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError), zipfile.ZipFile(io.BytesIO(content)) as book:
        listing = ElementTree.fromstring(book.read("xl/workbook.xml"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        parts = {link.attrib["Id"]: link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links}
        is_stale = any(calc.get("fullCalcOnLoad") in ("1", "true") for calc in listing.iterfind("{*}calcPr"))
        for sheet in listing.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            results = _formula_results(book.read(f"xl/{parts[link]}"))
            are_placeholders = is_stale and set(results.values()) <= {"0", None}
            found[sheet.attrib["name"]] = [cell for cell, own in results.items() if own is None or are_placeholders]
    return found


def _formula_results(sheet: bytes) -> dict[str, str | None]:
    results = {}
    if re.search(rb"[<:]f[ >]", sheet):
        for _, row in ElementTree.iterparse(io.BytesIO(sheet)):
            if row.tag.endswith("}row"):
                for cell in row.iterfind("{*}c[@r][{*}f]"):
                    result = cell.findtext("{*}v")
                    results[cell.attrib["r"]] = result if cell.get("t") == "str" else result or None
                row.clear()
    return results


def _columns_by_row(cells: list[str]) -> dict[int, list[int]]:
    """Both from 0."""
    found = defaultdict(list)
    for cell in cells:
        letters = cell.rstrip("0123456789")
        column = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
        found[int(cell[len(letters) :]) - 1].append(column - 1)
    return found


def _print_rows(sheet: CalamineSheet, uncalculated: list[str]) -> None:
    """A cell that is merged downwards stands in each of its rows."""
    if not sheet.start:
        return
    merged = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right:
            merged[top].append((left, bottom))
    blanks = _columns_by_row(uncalculated)
    running: list[tuple[int, int, str]] = []
    for number, values in enumerate(sheet.to_python(), sheet.start[0]):
        if values.count("") == len(values):
            continue
        row = [""] * sheet.start[1] + [_shown(value) for value in values]
        for column in blanks.get(number, ()):
            if column < len(row):
                row[column] = ""
        running = [cell for cell in running if cell[1] >= number]
        running += [(column, bottom, row[column]) for column, bottom in merged.get(number, ()) if column < len(row)]
        for column, _, text in running:
            row[column] = text
        while row and not row[-1]:
            row.pop()
        print(json.dumps([number + 1, row]))


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat(" ").removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
