"""The crosses to make, and why."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import BLUE, GREY, ORANGE, RED, colours, layered, lines, number, points, rule
from breedhouse.reports.crossing_sheet import INDEX, PAIR, Sheet, crossing_sheets, crossing_workbook
from breedhouse.reports.indices import INDEX_TABLES, rankings
from breedhouse.reports.page import (
    Block,
    Choice,
    Download,
    Heading,
    Links,
    Listing,
    Offer,
    Page,
    Tables,
    Text,
    Tiles,
    address,
    ordered_traits,
)
from breedhouse.reports.phase import PHASE_TABLES, phase_blocks
from breedhouse.wording import slug

STEPS = ["rank_by_index", "plan_crosses"]


def build(tables: Tables) -> Iterator[Block]:
    traits = [*tables.distinct("merit", "trait")["trait"], *tables.distinct("models", "trait")["trait"]]
    notes = tables.read("notes", "level", "subject", "message", step=STEPS).drop_duplicates()
    for subject, message in notes.loc[notes["level"] == "warning", ["subject", "message"]].to_numpy():
        yield Text(f"{subject}: {message}", caution=True)
    indices = rankings(tables)
    if len(indices):
        sheets = crossing_sheets(tables.read("crossing_sheet"), tables.read("cross_traits"))
        options = {
            label: list(_index(tables, name, training, label, sheets.get((name, training))))
            for name, training, label in indices[[*INDEX, "label"]].to_numpy()
        }
        yield Offer("release", {})
        yield Choice("index", options)
    elif traits and notes.empty:
        yield Text(
            "No index is defined. To get a ranking and a list of crosses, add a section such as `[indices.main]` to "
            f"breedhouse.toml, with a line such as `weights = {{ {traits[0]} = 1 }}`, and refresh."
        )
    for subject, message in notes.loc[notes["level"] != "warning", ["subject", "message"]].to_numpy():
        yield Text(f"{subject}: {message}")


def _index(tables: Tables, name: str, training: str, label: str, sheet: Sheet | None) -> Iterator[Block]:
    where = {"index_name": name, "training": training}
    links = Links({"The clones by this index": address("best", index=label)})
    if sheet:
        yield from _plan(tables, where, sheet, links)
    else:
        yield Text("This index has no plan of crosses.")
        yield links
    yield Heading("The index")
    terms = tables.read("index_terms", **where).drop(columns=INDEX)
    yield Listing("index_terms", terms, title="Weights and limits")
    yield from _response(tables, where)
    yield from phase_blocks(tables, training)


def _plan(tables: Tables, where: dict[str, str], sheet: Sheet, links: Links) -> Iterator[Block]:
    plan = tables.read("mating_plans", **where).iloc[0]
    n_ranked = int(tables.read("selection_index", "rank", **where)["rank"].count())
    counts = {"clones ranked": n_ranked, "crosses": int(plan["n_crosses"]), "parents": int(plan["n_parents"])}
    yield Tiles(counts | {"mean index": f"{plan['mean']:.2f}", "coancestry": f"{plan['coancestry']:.3f}"})
    yield Text(sheet.advice, caution=bool(plan["n_cautioned"] > 0))
    workbook = crossing_workbook({(where["index_name"], where["training"]): sheet}, release=None)
    yield Download("Crossing sheet for the field", f"crossing_sheet_{slug(' '.join(where.values()))}.xlsx", workbook)
    yield links
    caption = "The mean index is that of the progeny. A reliability leaves out traits that failed their validation."
    if "sd" in sheet.crosses:
        caption += " The SD says how much the progeny will differ in the index, as far as markers can predict it."
    reasons = sheet.crosses.filter(["why", "same_as"])
    traits = [name.removeprefix("expected ") for name in sheet.crosses if name.startswith("expected ")]
    expected = sheet.crosses[[f"expected {trait}" for trait in ordered_traits(tables, traits)]]
    figures = sheet.crosses.drop(columns=[*reasons, *expected])
    yield Listing("crossing_sheet", figures, (), caption, "Planned crosses")
    if traits:
        rows = sheet.crosses[["cross", *PAIR]].join(expected)
        yield Listing("cross_traits", rows, title="The expected mean of the progeny in each trait")
    yield Listing("cross_reasons", sheet.crosses[["cross", *PAIR]].join(reasons), title="Why each cross")
    aim = f"The plan's average {_aim(plan)} is {plan['objective']:.3f}."
    proof = f"is better by more than {plan['gap']:.2g}" if plan["gap"] else "is better"
    caption = (
        "Higher is more gain, and further left keeps more diversity. The dashed line is the limit on coancestry; to "
        f"move it, set `coancestry_share` under `[crosses]`. {aim} No plan within the limits {proof}."
    )
    yield _frontier(plan, tables.read("plan_frontier", **where), caption)


def _response(tables: Tables, where: dict[str, str]) -> Iterator[Block]:
    best = tables.read("index_response", "trait", "weight", "response", "response_in_sds", **where)
    if best.empty:
        return
    planned = tables.read("plan_response", "trait", "response", "predicted", **where)
    rows = best.rename(columns={"response": "best_tenth", "response_in_sds": "best_tenth_in_sds"})
    if len(planned):
        named = planned.rename(columns={"response": "planned_progeny", "predicted": "progeny_predicted"})
        rows = rows.merge(named, how="left")
    caption = (
        "Each change is a difference in breeding value from the mean of all candidates, in the trait's unit. A trait "
        "with weight 0 is not in the index, but it can change together with the others."
    )
    yield Listing("response", rows, caption=caption, title="Expected change in each trait")


def _aim(plan: pd.Series) -> str:
    return "index" if plan["criterion"] == "mean" else plan["criterion"].replace("_", " ")


def _frontier(plan: pd.Series, frontier: pd.DataFrame, caption: str) -> Chart:
    prefixes = {"the plan": "", "only the best parents": "best_", "most diverse plan": "most_diverse_"}
    marked = pd.DataFrame(
        [(name, plan[f"{prefix}coancestry"], plan[f"{prefix}objective"]) for name, prefix in prefixes.items()],
        columns=["plan", "coancestry", "objective"],
    )
    x = number("coancestry", "coancestry", zero=False)
    y = number("objective", _aim(plan), zero=False)
    layers = [
        lines(frontier[["coancestry", "objective"]], x, y, GREY, point={"color": GREY, "size": 16}),
        rule("x", plan["coancestry_limit"], strokeDash=[3, 3]),
        points(marked, x, y, colours("plan", prefixes, range=[BLUE, RED, ORANGE]), size=130),
    ]
    return layered("Gain against diversity", layers, caption, wide=True)


TABLES = (
    *("crossing_sheet", "mating_plans", "plan_frontier", "plan_response", "cross_traits"),
    *("selection_index", "index_response", *INDEX_TABLES, "merit", "models", "notes"),
)
PAGE = Page("selection", "Crosses", 10, (*TABLES, *PHASE_TABLES), build, section="cross")
