"""Which clones go on, and what to measure next."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Picture, Tables, Text, Tiles
from breedhouse.wording import first_few

COLOURS = {"advance": colour(0), "retest": colour(1), "drop": GREY}
MAX_PICTURED = 8
SHOWN = ["rank", "clone", "decision", "value", "over_checks", "p_beats_checks", "p_top", "n_plots", "reason"]
RANKS = {"rank": "Int64", "rank_from": "Int64", "rank_to": "Int64"}


def build(tables: Tables) -> Iterator[Block]:
    rules = tables.read("advancement_rules").sort_values("n_candidates", ascending=False, kind="stable")
    notes = tables.read("notes", "subject", "message", step="advance_clones", level="warning")
    for subject, message in notes.to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    if rules.empty:
        return
    yield Text(
        "The best candidates within the limits advance. One of the rest is retested if it may well belong among them. "
        "A section `[advancement.NAME]` in the settings chooses the trials, the checks, the index and how many advance."
    )
    candidates = tables.read("advancement").astype(RANKS).sort_values(["rank", "clone"]).groupby("rule")
    needs = tables.read("to_measure").astype(RANKS).sort_values(["need", "priority"])
    options = {
        rule["rule"]: list(_rule(rule, candidates.get_group(rule["rule"]), needs, is_pictured=at < MAX_PICTURED))
        for at, rule in enumerate(rules.to_dict("records"))
    }
    yield Choice("Rule", options)


def _rule(rule: dict[str, Any], rows: pd.DataFrame, needs: pd.DataFrame, *, is_pictured: bool) -> Iterator[Block]:
    counts = rows["decision"].value_counts()
    yield Tiles({"candidates": len(rows)} | {decision: int(counts.get(decision, 0)) for decision in COLOURS})
    criterion = rule["trait"] if pd.notna(rule["trait"]) else f"the index {rule['index_name']}"
    yield Text(
        f"The entries of {first_few(rule['trials'].split(', '), 8)} are ranked by {criterion}, where "
        f"{rule['direction']} is better, on the clone values of the training set {rule['training']}."
    )
    if pd.isna(rule["checks"]):
        yield Text("No check has a value, so the candidates are only ranked. Name some under `checks`.", caution=True)
    else:
        likely = int((rows["p_beats_checks"] >= 0.8).sum())
        yield Text(f"The checks are {rule['checks']}. Candidates that beat their mean with a chance of 80 %: {likely}.")
        if is_pictured:
            yield _margins(rows, criterion, rule["direction"])
    caption = "`p_top` is the probability of truly being among those that advance."
    yield Listing("advancement", rows[SHOWN].dropna(axis=1, how="all"), caption=caption)
    own = needs[needs["rule"] == rule["rule"]]
    lists = {
        "dna": ("Good clones that lack DNA", "Their DNA would sharpen their own values, and train the markers."),
        "plots": (
            "The least sure decisions",
            "More plots do most here. The true rank is within the range 4 times in 5.",
        ),
    }
    for need, (title, caption) in lists.items():
        if len(listed := own[own["need"] == need]):
            yield Heading(title)
            shown = listed[["priority", "clone", "decision", "rank", "rank_from", "rank_to", "p_top", "n_plots"]]
            yield Listing(f"to_measure_{need}", shown, caption=caption)


def _margins(rows: pd.DataFrame, criterion: str, direction: str) -> Picture:
    ordered = rows.dropna(subset="over_checks").sort_values("over_checks", ascending=direction == "lower")
    ordered = ordered.assign(place=range(1, len(ordered) + 1), reach=1.2816 * ordered["se"].fillna(0))

    def draw(axes: Any) -> None:
        for decision, own in ordered.groupby("decision"):
            low, high = own["over_checks"] - own["reach"], own["over_checks"] + own["reach"]
            axes.vlines(own["place"], low, high, color=COLOURS[decision], linewidth=0.7, alpha=0.6)
            axes.scatter(own["place"], own["over_checks"], s=9, color=COLOURS[decision], label=decision, zorder=3)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xlabel="Candidates, best first", ylabel="Difference from the checks", title=criterion)
        axes.legend()

    return picture(draw, "Each candidate against the checks' mean, with its 80 % interval.", size=(10.8, 3.2))


PAGE = Page(
    "advancement",
    "Advancement",
    11,
    ("advancement", "advancement_rules", "to_measure", "notes"),
    build,
    section="advance",
)
