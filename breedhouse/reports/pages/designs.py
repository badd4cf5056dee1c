"""What to plant where."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.figures import colour, picture
from breedhouse.reports.page import Block, Choice, Listing, Page, Picture, Tables, Text, plain_counts

MAX_PICTURED = 4
"""Trials of one design."""
SMALL_FIELD = 400
SHOWN = ["trial", "plot", "rep", "block", "row", "col", "clone", "is_check"]


def build(tables: Tables) -> Iterator[Block]:
    for subject, message in tables.read("notes", "subject", "message", step="plan_fields").to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    designs = tables.read("field_designs").drop(columns=["settings", "program"])
    if designs.empty:
        return
    caption = "An `efficiency` of 1 means that the blocks cost no information. No design can pass the bound."
    yield Listing("field_designs", plain_counts(designs), caption=caption)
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
    yield _fields(plots[plots["trial"].isin(plots["trial"].unique()[:MAX_PICTURED])])
    yield Listing(f"field_plan_{name}", plots[SHOWN], ["trial"])


def _fields(plots: pd.DataFrame) -> Picture:
    n_rows, n_cols = plots["row"].max(), plots["col"].max()
    n_trials = plots["trial"].nunique()

    def draw(grid: Any) -> None:
        from matplotlib.colors import to_rgb

        for axes, (trial, own) in zip(grid.flat, plots.groupby("trial"), strict=True):
            tints = np.array([to_rgb(colour(rep - 1)) for rep in own["rep"]])
            strength = np.where(own["block"] % 2, 0.25, 0.5)[:, None]
            image = np.ones((n_rows, n_cols, 3))
            image[own["row"] - 1, own["col"] - 1] = 1 - strength * (1 - tints)
            axes.imshow(image, extent=(0.5, n_cols + 0.5, n_rows + 0.5, 0.5), aspect="auto", interpolation="nearest")
            checks = own[own["is_check"]]
            axes.scatter(checks["col"], checks["row"], s=14 if len(own) <= SMALL_FIELD else 3, color="black")
            axes.set(title=trial, xlabel="Column", ylabel="Row")
            axes.locator_params(integer=True)

    caption = "Each replicate has a colour, and blocks are light and dark in turn. Dots are checks."
    return picture(draw, caption, size=(min(10.8, 4.0 * n_trials), 3.6), ncols=n_trials, squeeze=False)


PAGE = Page("designs", "Field plans", 14, ("field_designs", "field_plans", "notes"), build, section="plant")
