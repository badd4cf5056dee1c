"""What to plant where."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import INK, Layer, category, colours, layered
from breedhouse.reports.page import Block, Choice, Listing, Page, Tables, Text, plain_counts

SMALL_FIELD = 400
SHOWN = ["trial", "location", "plot", "rep", "block", "row", "col", "clone", "is_check"]


def build(tables: Tables) -> Iterator[Block]:
    for subject, message in tables.read("notes", "subject", "message", step="plan_fields").to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    designs = tables.read("field_designs").drop(columns=["settings", "program"])
    if designs.empty:
        return
    caption = "An `efficiency` of 1 means that the blocks cost no information. No design can pass the bound."
    yield Listing("field_designs", plain_counts(designs), caption=caption, title="Designs")
    plans = tables.read("field_plans").groupby("design")
    written = designs[["design", "is_written"]].to_numpy()
    yield Choice(
        "Design", {name: list(_design(name, plans.get_group(name), is_written=done)) for name, done in written}
    )


def _design(name: str, plots: pd.DataFrame, *, is_written: bool) -> Iterator[Block]:
    if is_written:
        yield Text(f"This plan is final. Its files for Field Book, Breedbase and the printer are in `designs/{name}`.")
    else:
        advice = f"Before planting, `breedhouse design {name}` writes it out and makes it final."
        yield Text(f"This is a draft, which changes with its entries and settings. {advice}", caution=True)
    yield Choice("trial", {trial: [_field(trial, own)] for trial, own in plots.groupby("trial")})
    # Under the name `trial` it would link to a page that a trial has only once it has plots.
    rows = plots[SHOWN].rename(columns={"trial": "planned_trial"})
    yield Listing(f"field_plan_{name}", rows, title="Every plot of the plan")


def _field(trial: str, plots: pd.DataFrame) -> Chart:
    cells = plots[["plot", "clone", "rep", "block", "row", "col"]].assign(_shade=0.3 + 0.3 * (plots["block"] % 2))
    n_rows = int(plots["row"].max())
    place = {
        "x": category("col", range(1, plots["col"].max() + 1), "Column", labelAngle=0, labelOverlap=True),
        "y": category("row", range(1, n_rows + 1), "Row", labelOverlap=True),
    }
    tint = {
        "color": colours("rep", sorted(plots["rep"]), "Replicate"),
        "fillOpacity": {"field": "_shade", "type": "quantitative", "scale": None},
    }
    dot = {"type": "circle", "color": INK, "opacity": 1, "size": 40 if len(plots) <= SMALL_FIELD else 10}
    layers = [
        Layer(cells, {"type": "rect", "stroke": "white"}, place | tint),
        Layer(cells[plots["is_check"]], dot, place),
    ]
    caption = "Each replicate has a colour, and blocks are light and dark in turn. Dots are checks."
    return layered(f"The field of {trial}", layers, caption, wide=True, height=min(26 * n_rows, 520))


PAGE = Page("designs", "Field plans", 14, ("field_plans", "field_designs", "notes"), build, section="plant")
