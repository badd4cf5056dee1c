"""Today's decisions against a release's: the best parents, the planned crosses and the clones that advance."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.selection.releases.causes import News
from breedhouse.selection.releases.history import TOP

SUBJECT = ["clone", "other_parent"]


@dataclass(frozen=True)
class Grounds:
    """What one list rests on."""

    news: News
    settings: Collection[str]
    """Its own tables in the settings, such as `indices.main`."""
    traits: Collection[str]
    have_values_moved: bool

    def cause(self) -> str:
        own = list(self.news.of_settings(self.settings))
        return " ".join([*own, *(self.news.of_values() if self.have_values_moved or not own else ())])


@dataclass(frozen=True)
class Compared:
    summary: dict[str, object]
    """The row of `decision_comparison`."""
    changes: pd.DataFrame
    """The rows of `decision_changes`."""


def compare_parents(now: pd.DataFrame, then: pd.DataFrame, from_weight: pd.Series, grounds: Grounds) -> Compared:
    """Both have `clone`, `value`, `rank` and `left_out`. `from_weight` is by clone, as in `moves_by_trait`.

    If the index's own settings have changed, they are the whole cause for each clone that the released weights would
    put back on its released side of the line, with today's values.
    """

    def decisions(ranking: pd.DataFrame) -> pd.DataFrame:
        ranks = [f"rank {rank:.0f}" for rank in ranking["rank"].astype(float)]
        decision = ("left out: " + ranking["left_out"].astype("str")).fillna(pd.Series(ranks, ranking.index, "str"))
        is_chosen = ranking["rank"].astype(float) <= TOP
        return ranking[["clone"]].assign(other_parent="", decision=decision, is_chosen=is_chosen)

    both = _joined(decisions(now), decisions(then))
    ranked = now.dropna(subset="rank").set_index("clone")["value"]
    as_before = (ranked - from_weight.reindex(ranked.index).fillna(0)).round(9).rank(ascending=False, method="min")
    would_stay = both["clone"].map(as_before <= TOP) == both["was_chosen"]
    settings = " ".join(grounds.news.of_settings(grounds.settings))
    causes = pd.Series(settings or None, both.index, object).where(would_stay)
    return _compared(both.assign(cause=causes), both["is_chosen"] != both["was_chosen"], grounds)


def compare_crosses(now: pd.DataFrame, then: pd.DataFrame, grounds: Grounds) -> Compared:
    """Both have the `female` and `male` of the planned crosses. A cross in the other direction is the same cross."""

    def decisions(crosses: pd.DataFrame) -> pd.DataFrame:
        pairs = np.sort(crosses[["female", "male"]].to_numpy(object), axis=1)
        return pd.DataFrame(pairs, columns=SUBJECT).drop_duplicates().assign(decision="planned", is_chosen=True)

    both = _joined(decisions(now), decisions(then)).fillna({"released": "not planned", "current": "not planned"})
    return _compared(both.assign(cause=None), both["is_chosen"] != both["was_chosen"], grounds)


def compare_advancement(now: pd.DataFrame, then: pd.DataFrame, grounds: Grounds) -> Compared:
    """Both have `clone`, `decision`, `proposed` and `override`."""

    def decisions(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[["clone", "decision"]].assign(other_parent="", is_chosen=rows["decision"] == "advance")

    def overrides(rows: pd.DataFrame) -> pd.Series:
        overridden = rows[rows["decision"] != rows["proposed"]].set_index("clone")["override"]
        return both["clone"].map(overridden).astype("str")

    both = _joined(decisions(now), decisions(then))
    causes = ("The breeder overrides the proposal: " + overrides(now)).fillna(
        "The release had an override: " + overrides(then)
    )
    has_changed = both["released"].fillna("drop") != both["current"].fillna("drop")
    both = both.fillna({"released": "not a candidate", "current": "not a candidate"})
    return _compared(both.assign(cause=causes), has_changed, grounds)


def _joined(now: pd.DataFrame, then: pd.DataFrame) -> pd.DataFrame:
    then = then.rename(columns={"decision": "released", "is_chosen": "was_chosen"})
    both = now.rename(columns={"decision": "current"}).merge(then, on=SUBJECT, how="outer")
    return both.assign(is_chosen=both["is_chosen"].eq(True), was_chosen=both["was_chosen"].eq(True))


def _compared(both: pd.DataFrame, has_changed: pd.Series, grounds: Grounds) -> Compared:
    """A change without a `cause` gets the news of its own clones and its list's settings, or else all of the news."""
    changes = both[has_changed]
    own = grounds.news.of_clones(grounds.traits)
    settings = list(grounds.news.of_settings(grounds.settings))
    general = grounds.cause() or None

    def cause(clone: str, other: str, known: object) -> object:
        news = [own[name] for name in dict.fromkeys([clone, other]) if name in own]
        return known if pd.notna(known) else " ".join([*news, *settings]) if news else general

    causes = [cause(*row) for row in changes[[*SUBJECT, "cause"]].to_numpy()]
    summary = {
        "n_released": both["was_chosen"].sum(),
        "n_today": both["is_chosen"].sum(),
        "n_kept": (both["was_chosen"] & both["is_chosen"]).sum(),
        "cause": general if len(changes) else None,
    }
    return Compared(summary, changes[[*SUBJECT, "released", "current"]].assign(cause=causes))
