"""Each rule's candidates against each product profile, for the advancement meeting."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from breedhouse.reports.page import SIGN_COLUMNS, Block, Choice, Listing, Page, Tables, Text, Tiles
from breedhouse.reports.quantities import quantity
from breedhouse.selection.profiles.scores import VERDICTS, overall_verdicts


def build(tables: Tables) -> Iterator[Block]:
    for subject, message in tables.read("notes", "subject", "message", step="score_profiles").to_numpy():
        yield Text(f"{subject} {message}", caution=True)
    scores = tables.read("profile_scores")
    if scores.empty:
        return
    yield Text(
        "Each clone is compared with each requirement of a product profile. It meets a requirement if its chance is "
        "80 % or more, and fails if its chance is 20 % or less. Between those, it is unsure. Without plots of the "
        "trait, it is unknown. The verdict is the worst result among the essential requirements."
    )
    candidates = tables.read("advancement", "rule", "rank", "clone", "decision", *SIGN_COLUMNS)
    groups = dict(list(candidates.astype({"rank": "Int64"}).sort_values(["rank", "clone"]).groupby("rule")))
    groups = groups or {"active clones": tables.read("clone_status", "clone", *SIGN_COLUMNS, is_active=True)}
    yield Choice(
        "profile",
        {
            str(profile): [Choice("rule", {rule: list(_scorecard(own, rows)) for rule, rows in groups.items()})]
            for profile, own in scores.groupby("profile")
        },
    )


def _scorecard(scores: pd.DataFrame, candidates: pd.DataFrame) -> Iterator[Block]:
    scores = scores[scores["clone"].isin(candidates["clone"])]
    verdicts = candidates["clone"].map(overall_verdicts(scores)).fillna("unknown")
    rows = candidates.filter(["rank", "clone", "decision"]).assign(verdict=verdicts)
    checks = []
    for trait, line in scores.sort_values("is_essential", ascending=False, kind="stable").groupby("trait", sort=False):
        first = line.iloc[0]
        cells = pd.Series([_cell(row) for row in line.itertuples()], line["clone"])
        header = f"{trait} {first['requirement']}{'' if first['is_essential'] else ' (desirable)'}"
        rows[header] = rows["clone"].map(cells).fillna("unknown")
        if first["requirement"].endswith("%") and pd.notna(first["best_check"]):
            checks.append(f" {trait} is in % of the best check, {first['best_check']}.")
    yield Tiles({verdict: int((verdicts == verdict).sum()) for verdict in VERDICTS})
    caption = f"Each cell has the predicted value, and in brackets the chance to meet the requirement.{''.join(checks)}"
    yield Listing("scorecard", rows.join(candidates[SIGN_COLUMNS]), caption=caption, title="Scorecard")


def _cell(row: Any) -> str:
    if row.verdict == "unknown":
        return row.verdict
    value = f"{row.percent_of_check:.0f} %" if row.requirement.endswith("%") else quantity(row.predicted)
    return f"{row.verdict} {value}" + ("" if pd.isna(row.p_meets) else f" ({row.p_meets:.2f})")


TABLES = ("profile_scores", "advancement", "clone_status", "notes")
PAGE = Page("scorecards", "Scorecards", 12, TABLES, build, section="advance")
