"""The crossing sheet: the planned crosses, as a table for the report and as a workbook for the field."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

INDEX = ["index_name", "training"]
PAIR = ["female", "male"]
TO_FILL_IN = {"date": 8, "flowers pollinated": 11, "fruits": 6, "seeds": 6, "notes": 12}
SHOWN = {
    "number": "cross",
    "female": "female",
    "male": "male",
    "seeds": "seeds_to_aim_for",
    "is_reversible": "either_way",
    "mean": "mean_index",
    "sd": "sd",
    "coancestry": "coancestry",
    "female_rank": "female_rank",
    "male_rank": "male_rank",
    "female_reliability": "female_reliability",
    "male_reliability": "male_reliability",
}
NOTES = {"carriers": "carriers", "reason": "why", "caution": "caution", "same_as": "same_as"}
FOR_THE_FIELD = {"cross": 6, "female": 25, "male": 25, "seeds_to_aim_for": 9, "either_way": 7, "beware": 9}
"""The columns that are printed before those to fill in, and their widths in characters. Together they fit A4."""
WIDEST = 44
NAME_PER_LINE = 20
LINE_HEIGHT = 15
"""In points. A row has two lines or more, which leaves room for handwriting."""
A4 = 9
"""Excel's number for that paper."""


@dataclass(frozen=True)
class Sheet:
    crosses: pd.DataFrame
    advice: str = ""
    """Which of the index's plans to use."""


def crossing_sheets(crosses: pd.DataFrame, traits: pd.DataFrame) -> dict[tuple[str, str], Sheet]:
    """Per index and training set, the recommended first: the view `crossing_sheet` with `cross_traits.predicted`."""
    sheets = {}
    ordered = crosses.sort_values(
        ["index_name", "is_recommended", "training", "number"], ascending=[True, False, True, True]
    )
    for (name, training), plan in ordered.groupby(INDEX, sort=False):
        expected = traits[traits["training"] == training].pivot(index=PAIR, columns="trait", values="predicted")
        shown = plan[list(SHOWN)].astype({"female_rank": "Int64", "male_rank": "Int64", "seeds": "Int64"})
        shown["is_reversible"] = shown["is_reversible"].map({True: "yes", False: "no"})
        if len(expected):
            shown = shown.join(expected.add_prefix("expected "), on=PAIR)
        rows = shown.join(plan[list(NOTES)]).rename(columns=SHOWN | NOTES).dropna(axis="columns", how="all")
        sheets[name, training] = Sheet(rows, plan["advice"].iloc[0])
    return sheets


def crossing_workbook(sheets: Mapping[tuple[str, str], Sheet], release: str | None) -> bytes:
    """A worksheet per plan, with empty columns for the field. Names are always written as text.

    Only what the field needs is printed. The figures and reasons stand to the right of it.
    """
    import xlsxwriter

    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        if release is None:  # Without today's date, the same plan gives the same bytes.
            book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        origin = "a draft, not yet released" if release is None else f"release {release}"
        plain = {"border": 1, "text_wrap": True, "valign": "top", "align": "left"}
        head = book.add_format(plain | {"bold": True, "bg_color": "#E6EAE8"})
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        cell = book.add_format(plain)
        decimal = book.add_format(plain | {"num_format": "0.00"})
        for number, ((index, training), whole) in enumerate(sheets.items(), 1):
            plan = _with_signs(whole)
            sheet = book.add_worksheet(re.sub(r"[^\w .-]", "_", f"{number} {index[:16]} {training}")[:31])
            title = f"Index {index}, trained on {training}; {origin}."
            printed = {name: width for name, width in FOR_THE_FIELD.items() if name in plan.crosses} | TO_FILL_IN
            sheet.write_string(0, 0, title, book.add_format({"bold": True}))
            sheet.merge_range(1, 0, 1, len(printed) - 1, "", wrapped)
            sheet.write_string(1, 0, plan.advice, wrapped)
            sheet.set_row(1, LINE_HEIGHT * (1 + len(plan.advice) // sum(printed.values())))
            sheet.set_row(2, 2 * LINE_HEIGHT)
            for column, name in enumerate(dict.fromkeys([*printed, *plan.crosses.columns])):
                values = plan.crosses[name].tolist() if name in plan.crosses else [None] * len(plan.crosses)
                sheet.write_string(2, column, name.replace("_", " "), head)
                for row, value in enumerate(values, 3):
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    style = decimal if isinstance(value, float) else cell
                    write(row, column, None if pd.isna(value) else value, style)
                width = max([10, *(len(value) + 3 for value in values if isinstance(value, str))])
                sheet.set_column(column, column, printed.get(name, min(width, WIDEST)))
            for row, pair in enumerate(plan.crosses.filter(PAIR).to_numpy(), 3):
                n_lines = max([2, *(1 + len(name) // NAME_PER_LINE for name in pair)])
                sheet.set_row(row, LINE_HEIGHT * n_lines)
            sheet.print_area(0, 0, len(plan.crosses) + 2, len(printed) - 1)
            sheet.set_paper(A4)
            sheet.set_margins(left=0.4, right=0.4, top=0.5, bottom=0.6)
            sheet.set_footer("&CPage &P of &N")
            sheet.freeze_panes(3, 3)
            sheet.repeat_rows(2)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    return content.getvalue()


def _with_signs(plan: Sheet) -> Sheet:
    """Cautions and duplicates are too long to print, so a word in the printed part points to them."""
    words = {"caution": "caution", "same_as": "duplicate"}
    signs = plan.crosses.filter(words).notna().rename(columns=words)
    if signs.empty:
        return plan
    beware = [", ".join(signs.columns[own]) or None for own in signs.to_numpy()]
    return Sheet(plan.crosses.assign(beware=beware), plan.advice)
