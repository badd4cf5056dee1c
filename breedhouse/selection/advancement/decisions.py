"""Advance, retest or drop."""

from typing import Any

import numpy as np
import pandas as pd

from breedhouse.models.merit.errors import JointErrors
from breedhouse.selection.advancement.chances import against_checks, rank_chances

USUAL_SHARE = 0.2
"""Of the candidates' genotypes, this share advances unless a number is given."""
CHANCES = ["over_checks", "se", "p_beats_checks", "rank", "p_top", "rank_from", "rank_to"]


def decide(
    clones: pd.DataFrame, errors: JointErrors | None, *, n: int, sign: int = 1, retest_above: float = 0.25
) -> pd.DataFrame:
    """The candidates' rows of `advancement`. `clones` is from `criterion_values`, with `is_check` and `genotype`.

    The best `n` within the limits advance. Of the rest, one is retested if it may well belong among those, or lacks a
    value that it is judged on, or has only failed trials. One genotype takes one place. `errors` are those of the
    clones that have a value, or None if they are unknown. `sign` is −1 where lower values are better.
    """
    is_judged = (clones[["fails", "lacks", "unproven"]] == "").all(axis=1) & clones["value"].notna()
    clones = clones.assign(stands_for=_representatives(clones, is_judged, sign))
    valued = clones[clones["value"].notna()]
    merit = sign * valued["value"].to_numpy()
    is_check = valued["is_check"].to_numpy()
    is_ranked = ~is_check & (is_judged[valued.index] & (valued["stands_for"] == valued.index)).to_numpy()
    ranked = valued.index[is_ranked]
    chances = pd.DataFrame(np.nan, valued.index, CHANCES)
    # Equal values tie exactly, and then go by name.
    order = pd.Series((merit[is_ranked] / (np.abs(merit).max() or 1)).round(9), ranked)
    chances["rank"] = order.sort_index().rank(method="first", ascending=False)
    if is_check.any():
        chances["over_checks"] = valued["value"] - valued["value"][is_check].mean()
    if errors is not None and is_check.any():
        chances[["se", "p_beats_checks"]] = against_checks(merit, errors, is_check).to_numpy()
    if errors is not None and len(ranked):
        drawn = rank_chances(merit[is_ranked], errors.draws[is_ranked], n)
        chances.loc[ranked, drawn.columns] = drawn.to_numpy()
    rows = clones[~clones["is_check"]].join(chances)
    rows["is_like_check"] = rows["stands_for"].map(clones["is_check"])
    has_checks = bool(is_check.any())
    verdicts = [_verdict(row, n, len(ranked), retest_above) for row in rows.itertuples()]
    reasons = [
        " ".join(filter(None, [reason, _on_checks(row, has_checks=has_checks), _caution(row)]))
        for (_, reason), row in zip(verdicts, rows.itertuples(), strict=True)
    ]
    rows = rows.assign(decision=[decision for decision, _ in verdicts], reason=reasons)
    return rows[["value", "has_dna", "caution", *CHANCES, "decision", "reason"]].rename_axis("clone").reset_index()


def _representatives(clones: pd.DataFrame, is_judged: pd.Series, sign: int) -> pd.Series:
    """By clone, the name under which its genotype is decided: a check's, or else the best that can be ranked."""
    value = (sign * clones["value"] / (clones["value"].abs().max() or 1)).round(9)
    order = clones.assign(is_judged=is_judged, is_kept=clones["fails"] == "", value=value).sort_index()
    order = order.sort_values(["is_check", "is_judged", "is_kept", "value"], ascending=False, kind="stable")
    return order.index.to_series().groupby(order["genotype"]).transform("first")


def _verdict(row: Any, n: int, n_ranked: int, retest_above: float) -> tuple[str, str]:
    if row.fails:
        return "drop", f"Culled: {row.fails}."
    if row.stands_for != row.Index:
        other = (
            f"the check {row.stands_for}" if row.is_like_check else f"{row.stands_for}, and is decided under that name"
        )
        return "drop", f"It is likely the same genotype as {other}."
    if row.unproven:
        return "retest", row.unproven
    if row.lacks:
        return "retest", f"It has no value for {row.lacks} yet."
    place = f"Rank {row.rank:,.0f} of {n_ranked:,}"
    if row.rank <= n:
        return "advance", f"{place}, among the best {n:,}."
    if np.isnan(row.p_top):
        return "drop", f"{place}, outside the best {n:,}."
    chance = f"{place}; its chance of belonging among the best {n:,} is {_percent(row.p_top)}."
    return "retest" if row.p_top > retest_above else "drop", chance


def _caution(row: Any) -> str:
    return f"Caution for {row.caution}" if isinstance(row.caution, str) else ""


def _on_checks(row: Any, *, has_checks: bool) -> str:
    if not has_checks:
        return "There is no check to compare it with."
    return (
        "" if np.isnan(row.p_beats_checks) else f"Its chance of beating the checks is {_percent(row.p_beats_checks)}."
    )


def _percent(probability: float) -> str:
    if probability < 0.01:
        return "under 1 %"
    return "over 99 %" if probability > 0.99 else f"{100 * probability:.0f} %"
