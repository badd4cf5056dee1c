"""What to plant where."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

import pandas as pd

from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import INK, Layer, category, colours, labels, layered
from breedhouse.reports.page import Block, Choice, Links, Listing, Offer, Page, Tables, Text

COLS_SHOWN = 10
ROWS_SHOWN = 50
"""A larger field is shown in parts, so that the names can be read."""
LONGEST_LINE = 10
SMALLEST_TYPE = 9
AXIS_AND_LEGEND = 120
"""Both in pixels. On a screen that is too narrow for them, the map scrolls."""
_JOINT = re.compile(r"(?<=[-_ ])|(?<=[0-9])(?=[A-Za-z])")
SHOWN = ["trial", "plot", "clone", "is_check", "rep", "block", "row", "col", "location"]
HOW_TO_START = (
    "There is no field plan yet. To get one, add `[designs.NAME]` to the settings. Under it, set `entries` to an "
    "advancement rule or to a list of clones in `germplasm/`. Set `locations` to where you plant, and `max_plots` to "
    "the number of plots that you have."
)


def build(tables: Tables) -> Iterator[Block]:
    notes = tables.read("notes", "subject", "message", step=["read_designs", "plan_fields"])
    for subject, message in notes.to_numpy():
        yield Text(f"{subject}: {message}", caution=True)
    designs = tables.read("field_designs").drop(columns=["settings", "program", "material_from"])
    if designs.empty:
        yield Text(HOW_TO_START)
        if rules := tables.distinct("advancement", "rule")["rule"].tolist():
            yield Text(f"The advancement rules are: `{'`; `'.join(rules)}`.")
        return
    caption = "Plots, blocks, rows and columns are those of the largest trial. An efficiency of 1 is perfect."
    yield Listing("field_designs", designs, caption=caption, title="Designs")
    plans = tables.read("field_plans").groupby("design")
    files = tables.read("landed_files", "folder", "file", kind="designs")
    options = {}
    for name, is_written in designs[["design", "is_written"]].to_numpy():
        own = files.loc[files["folder"] == name, "file"].tolist()
        options[name] = list(_design(name, plans.get_group(name), own, is_written=is_written))
    yield Choice("Design", options)


def _design(name: str, plots: pd.DataFrame, files: Sequence[str], *, is_written: bool) -> Iterator[Block]:
    if is_written:
        yield Text(f"This plan is final. Its files for Field Book, Breedbase and the printer are in `designs/{name}`.")
        for_users = [file for file in files if file.endswith((".csv", ".xlsx", ".html"))]
        yield Links({file.rsplit("/", 1)[1]: f"../{quote(file)}" for file in for_users})
    else:
        advice = f"Before planting, run `breedhouse design {name}`. It makes the plan final, and writes its files."
        yield Text(f"This is a draft. It changes when the entries or the settings change. {advice}", caution=True)
        yield Offer("design", {"name": name})
    yield Choice("trial", {trial: [_map(trial, own)] for trial, own in plots.groupby("trial")})
    yield from _sparse_allocation(name, plots)
    # Under the name `trial` it would link to a page that a trial has only once it has plots.
    rows = plots[SHOWN].rename(columns={"trial": "planned_trial"})
    yield Listing(f"field_plan_{name}", rows, title="Every plot of the plan")


def _sparse_allocation(name: str, plots: pd.DataFrame) -> Iterator[Block]:
    if plots.groupby("clone")["trial"].nunique().min() == plots["trial"].nunique():
        return
    clones = plots.groupby(["is_check", "clone"], as_index=False).agg(
        plots=("plot", "size"), locations=("location", lambda own: ", ".join(sorted(set(own))))
    )
    caption = "The plots or the planting material are limited, so some entries are not grown at every location."
    rows = clones[["clone", "plots", "locations", "is_check"]]
    yield Listing(f"locations_{name}", rows, caption=caption, title="Where each clone grows")


def _map(trial: str, plots: pd.DataFrame) -> Block:
    parts = {}
    for _, part in plots.groupby([(plots["row"] - 1) // ROWS_SHOWN, (plots["col"] - 1) // COLS_SHOWN]):
        rows, cols = (f"{part[axis].min()}–{part[axis].max()}" for axis in ("row", "col"))
        parts[f"rows {rows}, columns {cols}"] = [_field(trial, part, sorted(plots["rep"]))]
    return Choice("Part of the field", parts) if len(parts) > 1 else next(iter(parts.values()))[0]


def _field(trial: str, plots: pd.DataFrame, replicates: Sequence[int]) -> Chart:
    cells = plots[["plot", "clone", "rep", "block", "row", "col"]].assign(
        _shade=0.15 + 0.2 * (plots["block"] % 2), _name=plots["accession"].map(_in_two_lines)
    )
    rows, cols = (range(plots[axis].min(), plots[axis].max() + 1) for axis in ("row", "col"))
    place = {"x": category("col", cols, "Column", labelAngle=0, orient="top"), "y": category("row", rows, "Row")}
    tint = {
        "color": colours("rep", replicates, "Replicate"),
        "fillOpacity": {"field": "_shade", "type": "quantitative", "scale": None},
    }
    letters = max(len(line) for name in cells["_name"] for line in name.split("\n"))
    width_in_letters = 0.68 * letters * len(cols)
    size = {"expr": f"min(11, width / {width_in_letters:.1f})"}
    text = {"color": INK, "fontSize": size, "lineBreak": "\n", "baseline": "middle", "dy": -5}
    layers = [
        Layer(cells, {"type": "rect", "stroke": "white"}, place | tint),
        Layer(cells[plots["is_check"]], {"type": "rect", "stroke": INK, "filled": False}, place),
        labels(cells, place["x"], place["y"], "_name", **text),
    ]
    caption = "Each replicate has a colour. Light and dark show its blocks. Checks have a frame."
    least_width = int(SMALLEST_TYPE * width_in_letters) + AXIS_AND_LEGEND
    return layered(f"The field of {trial}", layers, caption, wide=True, height=32 * len(rows), least_width=least_width)


def _in_two_lines(name: str) -> str:
    """A long name is broken and never cut, since its end is what tells it from its sisters."""
    if len(name) <= LONGEST_LINE:
        return name
    breaks = [found.end() for found in re.finditer(r"[-_ /]", name) if 1 / 3 <= found.end() / len(name) <= 2 / 3]
    middle = min(breaks, key=lambda at: abs(2 * at - len(name)), default=len(name) // 2)
    joints = [found.start() for found in _JOINT.finditer(name) if abs(found.start() - middle) <= 3]
    at = min(joints, key=lambda joint: abs(joint - middle), default=middle)
    return f"{name[:at]}\n{name[at:]}"


TABLES = ("field_plans", "field_designs", "advancement", "landed_files", "notes")
PAGE = Page("designs", "Field plans", 14, TABLES, build, section="plant")
