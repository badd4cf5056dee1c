"""Which clones go on, and what to measure next."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import BLUE, GREY, INK, ORANGE, Layer, colours, layered, number, points, thinned
from breedhouse.reports.page import SIGN_COLUMNS, Block, Choice, Listing, Page, Tables, Text, Tiles, ordered_traits
from breedhouse.wording import first_few

COLOURS = {"advance": BLUE, "retest": ORANGE, "drop": GREY}
Z_80 = 1.2816
"""Standard errors to either side of an 80 % interval."""
SHOWN = ["rank", "clone", "decision", "value", "over_checks", "p_beats_checks", "p_top", "n_plots", "reason"]
STEPS = ["value_candidates", "draw_errors", "advance_clones"]
RANKS = {"rank": "Int64", "rank_from": "Int64", "rank_to": "Int64"}


def build(tables: Tables) -> Iterator[Block]:
    rules = ordered_rules(tables)
    notes = tables.read("notes", "subject", "message", step=STEPS, level="warning")
    for subject, message in notes.to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    if rules.empty:
        return
    yield Text(
        "The best candidates that meet the limits advance. A candidate is tested again (retest) if it may still be "
        "among the best, or if all its trials failed. Among likely duplicates (=), only one advances. To choose the "
        "trials, the checks, the index and how many advance, add `[advancement.NAME]` to the settings."
    )
    candidates = tables.read("advancement").astype(RANKS).sort_values(["rank", "clone"]).groupby("rule")
    needs = tables.read("to_measure").astype(RANKS).sort_values(["need", "priority"])
    rules = rules.assign(unit=rules["trait"].map(dict(tables.read("traits", "trait", "unit").to_numpy())))
    options = {
        own["rule"]: list(_rule(own, candidates.get_group(own["rule"]), needs)) for own in rules.to_dict("records")
    }
    yield Choice("rule", options)


def ordered_rules(tables: Tables) -> pd.DataFrame:
    """Rules that go by an index, then by a trait of one, then the others; within each, the largest first."""
    rules = tables.read("advancement_rules").sort_values("n_candidates", ascending=False, kind="stable")
    rules = rules[rules["rule"].isin(tables.distinct("advancement", "rule")["rule"])]  # The later step may have failed.
    places = {trait: at for at, trait in enumerate(ordered_traits(tables, rules["trait"].dropna()))}
    return rules.sort_values("trait", key=lambda traits: traits.map(places), na_position="first", kind="stable")


def _rule(rule: dict[str, Any], rows: pd.DataFrame, needs: pd.DataFrame) -> Iterator[Block]:
    counts = rows["decision"].value_counts()
    yield Tiles({"candidates": len(rows)} | {decision: int(counts.get(decision, 0)) for decision in COLOURS})
    criterion = rule["trait"] if pd.notna(rule["trait"]) else f"the index “{rule['index_name']}”"
    if pd.notna(rule["unit"]):
        criterion += f" ({rule['unit']})"
    yield Text(
        f"The candidates are the entries of {first_few(rule['trials'].split(', '), 8)} ({rule['seasons']}). They are "
        f"ranked by {criterion}, and {rule['direction']} is better. Their values come from the training set "
        f"{rule['training']}."
    )
    if pd.isna(rule["checks"]):
        yield Text(
            "No check has a value, so the candidates are only ranked. Name your checks under `checks` in the rule.",
            caution=True,
        )
    else:
        likely = int((rows["p_beats_checks"] >= 0.8).sum())
        checks = first_few(rule["checks"].split(", "), 8)
        yield Text(
            f"For {likely:,} of the {len(rows):,} candidates, the chance to beat the mean of the checks is 80 % or "
            f"more. The checks are {checks}."
        )
        yield _margins(rows, criterion, rule["direction"], rule["unit"] if pd.notna(rule["trait"]) else "index points")
    if len(changed := rows[rows["override"].notna()]):
        changed = changed[["rank", "clone", "decision", "proposed", "override", *SIGN_COLUMNS]]
        yield Listing("overrides", changed, title="The breeder's own decisions")
    shown = rows[[*SHOWN, *SIGN_COLUMNS]].rename(
        columns={"value": "clone_value" if pd.notna(rule["trait"]) else "index"}
    )
    yield Listing("advancement", shown, title=f"Candidates by {criterion}")
    own = needs[needs["rule"] == rule["rule"]]
    lists = {
        "dna": (
            "Good clones that lack DNA",
            "Genotyping them would improve their own values and the genomic predictions.",
        ),
        "plots": (
            "The most uncertain decisions",
            "More plots would help most for these clones. The true rank is between the two likely ranks with a chance "
            "of 80 %.",
        ),
    }
    for need, (title, caption) in lists.items():
        if len(listed := own[own["need"] == need]):
            shown = listed[["priority", "clone", "decision", "rank", "rank_from", "rank_to", "p_top", "n_plots"]]
            shown = shown.join(listed[SIGN_COLUMNS])
            yield Listing(f"to_measure_{need}", shown, caption=caption, title=f"{title}, by {criterion}")


def _margins(rows: pd.DataFrame, criterion: str, direction: str, unit: str | None) -> Chart:
    ordered = rows.dropna(subset="over_checks").sort_values("over_checks", ascending=direction == "lower")
    reach = Z_80 * ordered["se"].fillna(0)
    shown = ordered[["clone", "decision", "over_checks", "p_beats_checks"]].assign(
        _place=range(1, len(ordered) + 1), _low=ordered["over_checks"] - reach, _high=ordered["over_checks"] + reach
    )
    shown, note = thinned(shown, "over_checks")
    x = number("_place", "Candidates, best first", nice=False, axis={"tickMinStep": 1, "grid": False})
    colour = colours("decision", COLOURS, range=list(COLOURS.values()))
    span = {"x": x, "y": number("_low"), "y2": {"field": "_high"}, "color": colour}
    layers = [
        Layer(shown, {"type": "rule", "opacity": 0.4}, span),
        charts.rule("y", 0, color=INK),
        points(
            shown, x, number("over_checks", "difference from checks" + f" ({unit})" * pd.notna(unit)), colour, opacity=1
        ),
    ]
    caption = f"Each dot is a candidate, with its 80 % interval. The line at 0 is the mean of the checks.{note}"
    return layered(f"Candidates against the checks, by {criterion}", layers, caption, wide=True)


TABLES = ("advancement", "advancement_rules", "to_measure", "notes", "index_terms")
PAGE = Page("advancement", "Advancement", 11, TABLES, build, section="advance")
