"""The cards of the season's page. Each answers one question in a few rows, and links to the whole answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.validation.verdict import GRADES
from breedhouse.reports.attention import Group
from breedhouse.reports.causes import by_cause
from breedhouse.reports.indices import ranked_clones, rankings
from breedhouse.reports.page import Block, Tables, address, ordered_traits
from breedhouse.selection.starting_index import PROPOSED
from breedhouse.wording import counted, first_few

MOST_ROWS = 5
"""With more, the page would not print on one sheet."""
SIGNS = ["caution", "same_as"]
SHORT_GRADES = dict(zip(GRADES, ("good", "fair", "weak"), strict=True))
NO_EARLIER_RELEASE = (
    "No earlier release exists to compare with. Each `breedhouse release` keeps the results of its day."
)
DECISION_KINDS = {"parents": "Best parents of", "crosses": "Crosses of", "advancement": "Advancing under"}


@dataclass(frozen=True)
class Card(Block):
    title: str
    text: str
    link: str | None = None
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns that begin with `_` are not shown. `_link` is where a row's first cell leads, and `_tone` a mark to put
    before it. `_caution` and `_same_as` become signs by the clone's name."""
    more: str = "See all"
    is_wide: bool = False


@dataclass(frozen=True)
class Cards(Block):
    cards: Sequence[Card]


def best_by_index(tables: Tables, name: str, training: str, label: str) -> list[Card]:
    clones = ranked_clones(tables, name, training).dropna(subset=["parent_rank", "variety_rank"], how="all")
    if clones.empty:
        return [Card("Best clones", f"The index “{name}” leaves out every clone.", address("best", index=label))]
    plots = tables.read("clones", "clone", "n_plots").set_index("clone")["n_plots"].astype("Int64")
    clones = clones.assign(plots=clones["clone"].map(plots).fillna(0))
    kinds = {
        "Best parents": ("parent_rank", "value", "reliability", "what they pass on"),
        "Best varieties": ("variety_rank", "clone_value", "plots", "what they yield themselves"),
    }
    cards = []
    for title, (rank, value, evidence, meaning) in kinds.items():
        ordered = clones.dropna(subset=rank).sort_values(rank, kind="stable")
        best = _first_distinct(ordered)
        text = f"By {meaning}, in the index “{name}”."
        if name == PROPOSED and title == "Best parents":
            text += _proposal(tables, training)
        if not best.index.equals(ordered.index[: len(best)]):
            text += " Duplicates (=) are shown once."
        if best["caution"].count():
            text += " A “!” marks a value that deserves less trust."
        rows = best[[rank, "clone", value, evidence]].set_axis(["rank", "clone", "index", evidence], axis=1)
        rows = rows.assign(_caution=best["caution"], _same_as=best["same_as"])
        cards.append(Card(title, text, address("best", index=label, **{"index_ranking.sort": rank}), rows))
    return cards


def _proposal(tables: Tables, training: str) -> str:
    if tables.distinct("index_rules", "index_name", is_proposal=True).empty:
        return ""
    terms = tables.read("index_terms", "trait", "weight", index_name=PROPOSED, training=training).set_index("trait")
    ordered = terms.loc[ordered_traits(tables, terms.index), "weight"].sort_values(
        key=abs, ascending=False, kind="stable"
    )
    weights = ", ".join(f"{trait} {weight:+g}" for trait, weight in ordered.items())
    return f" It is only a proposal, with the weights {weights}. Set your own under `[indices.NAME]`."


def _first_distinct(ordered: pd.DataFrame) -> pd.DataFrame:
    """The first rows, less those whose clone is a likely duplicate of an earlier one."""
    kept: list[int] = []
    duplicates: set[str] = set()
    for at, clone, same_as in ordered[["clone", "same_as"]].itertuples():
        if clone in duplicates:
            continue
        kept.append(at)
        if pd.notna(same_as):
            duplicates.update(same_as.split(", "))
        if len(kept) == MOST_ROWS:
            break
    return ordered.loc[kept]


def best_by_trait(tables: Tables, traits: Sequence[str]) -> list[Card]:
    """For a site without an index."""
    kinds = {
        "Best parents": ("parent_rank", "breeding_value", "breeding_reliability"),
        "Best varieties": ("variety_rank", "predicted", "clone_reliability"),
    }
    cards = []
    for title, (rank, value, reliability) in kinds.items():
        best = tables.read(
            "merit", "trait", "clone", rank, value, reliability, *SIGNS, is_recommended=True, is_active=True
        )
        best = best.dropna(subset=rank).sort_values(rank, kind="stable").drop(columns=rank)
        best = best.rename(columns={sign: f"_{sign}" for sign in SIGNS})
        rows = pd.DataFrame({"trait": traits}).merge(best.drop_duplicates("trait")).head(MOST_ROWS)
        rows["_link"] = [address("best", trait=trait, **{"merit.sort": rank}) for trait in rows["trait"]]
        text = f"The best active clone in each trait, as there is no index.{_of_all(len(rows), len(traits), 'traits')}"
        rows = rows.rename(columns={reliability: "reliability", "breeding_value": "value"})
        cards.append(Card(title, text, address("best"), rows))
    return cards


def trust(tables: Tables, known: pd.DataFrame) -> Card:
    """`known` has each trait's recommended `training`, and the median `reliability` of its clones with plots."""
    where = {"model": MERIT_MODEL, "scheme": "kfold"}
    tested = tables.read("cv_summary", "trait", "training", "predictive_ability", "ci_low", **where)
    by_institute = tables.read("cv_institutes", "trait", "training", "institute", "ci_low", **where)
    shown = known.head(MOST_ROWS).merge(tested, how="left")
    shown["grade"] = [_grade(*pair) for pair in shown[["predictive_ability", "ci_low"]].to_numpy(float)]
    failing = by_institute[by_institute["ci_low"] <= 0].merge(shown.loc[shown["ci_low"] > 0, ["trait", "training"]])
    text = "Reliability is that of a typical clone with plots. Predictive ability is for clones with DNA alone."
    if len(failing):
        cases = first_few(failing["trait"] + " at " + failing["institute"], 3)
        text += f" It is no better than chance for {cases}."
    rows = shown[["trait", "reliability", "predictive_ability", "grade"]]
    rows = rows.assign(_link=[address("trust", trait=trait) for trait in rows["trait"]])
    link = address("trust") if len(tested) else None
    return Card(
        "How far to trust each trait",
        text + _of_all(len(rows), len(known), "traits"),
        link,
        rows if link else rows.drop(columns="_link"),
    )


def _grade(ability: float, ci_low: float) -> str:
    if pd.isna(ability):
        return "untested"
    return "chance" if ci_low <= 0 else next(word for least, word in SHORT_GRADES.items() if ability >= least)


def advancing(tables: Tables, rules: pd.DataFrame) -> Card:
    title = "What advances"
    if rules.empty:
        return Card(title, "No rule has candidates. A section `[advancement.NAME]` in the settings names them.")
    candidates = tables.read(
        "advancement", "rule", "rank", "clone", "decision", "over_checks", "p_beats_checks", *SIGNS
    )
    counts = pd.crosstab(candidates["rule"], candidates["decision"])
    counts = counts.reindex(index=rules["rule"], columns=["advance", "retest", "drop"], fill_value=0)
    if len(rules) > 1:
        rows = counts.head(MOST_ROWS).reset_index()
        rows["_link"] = [address("advancement", rule=rule) for rule in rows["rule"]]
        text = f"The candidates of each rule.{_of_all(len(rows), len(rules), 'rules')}"
        return Card(title, text, address("advancement"), rows)
    advance, retest, drop = counts.iloc[0]
    text = f"Under {counts.index[0]}, {advance:,} advance, {retest:,} are retested and {drop:,} are dropped."
    best = candidates[candidates["decision"] == "advance"].sort_values(["rank", "clone"]).head(MOST_ROWS)
    rows = best[["rank", "clone", "over_checks", "p_beats_checks"]].dropna(axis=1, how="all")
    rows = rows.join(best[SIGNS].add_prefix("_"))
    return Card(title, text, address("advancement"), rows)


def crosses(tables: Tables, name: str, training: str, label: str) -> Card:
    title = "Crosses to make"
    plan = tables.read("crossing_sheet", "number", "female", "male", "mean", *SIGNS, index_name=name, training=training)
    plan = plan.rename(columns={sign: f"_{sign}" for sign in SIGNS})
    if plan.empty:
        return Card(title, f"The index “{name}” has no plan.", address("selection", index=label), more="See why")
    n_parents = len({*plan["female"], *plan["male"]})
    text = f"{len(plan):,} crosses of {n_parents:,} parents, for the index “{name}”."
    rows = plan.sort_values("number").head(MOST_ROWS).rename(columns={"number": "cross", "mean": "mean_index"})
    return Card(title, text, address("selection", index=label), rows, more="Crossing sheet")


def decision_lists(tables: Tables) -> pd.DataFrame:
    """The rows of `decision_comparison` with a label, `list`. The recommended training sets' come first."""
    rows = tables.read("decision_comparison")
    first = rankings(tables).query("is_first")[["index_name", "training"]].to_numpy().tolist()
    rows["is_first"] = [
        kind == "advancement" or key in first for kind, *key in rows[["kind", "name", "training"]].to_numpy()
    ]
    rows["list"] = [f"{DECISION_KINDS[kind]} {name}" for kind, name in rows[["kind", "name"]].to_numpy()]
    rows = rows.assign(released=rows["n_released"], kept=rows["n_kept"], new=rows["n_today"] - rows["n_kept"])
    return rows.sort_values(["is_first", "kind"], ascending=False, kind="stable")


def changes(tables: Tables) -> Card:
    title = "Since the last release"
    releases = tables.read("releases", "release", "created_at").sort_values(["created_at", "release"])
    if releases.empty:
        return Card(title, NO_EARLIER_RELEASE)
    last, created = releases.iloc[-1]
    kinds = tables.read("input_changes", "kind")["kind"]
    link = address("since_release")
    if kinds.empty:
        return Card(title, f"No file or setting has changed since the release “{last}” of {created[:10]}.", link)
    n_files = int((kinds == "file").sum())
    text = f"Changed since “{last}” of {created[:10]}: files {n_files:,}, other inputs {len(kinds) - n_files:,}."
    rows = decision_lists(tables).query("is_first").sort_values("new", ascending=False, kind="stable")
    return Card(title, text, link, rows[["list", "released", "kept", "new"]].head(MOST_ROWS))


def attention(groups: Sequence[Group]) -> Card:
    title = "Needs attention"
    causes = by_cause(groups)
    link = address("attention") if groups else None
    if causes.empty:
        return Card(title, "Nothing. No file was refused, and no check gave a warning.", link, is_wide=True)
    rows = causes.drop(columns="remedy").head(MOST_ROWS)
    text = f"The costliest first.{_of_all(len(rows), len(causes), 'causes')}"
    return Card(title, text, link, rows, is_wide=True)


def goals(tables: Tables, traits: Sequence[str]) -> Card:
    """For a site without an index of its own: what was taken for its goals, and the best variety in each."""
    best = tables.read("merit", "trait", "clone", "predicted", "n_plots", is_recommended=True, variety_rank=1)
    known = tables.read("traits", "trait", "direction").dropna().rename(columns={"direction": "better"})
    ranked = pd.DataFrame({"trait": traits}).merge(known).merge(best.drop_duplicates("trait"))
    rows = ranked.head(MOST_ROWS)[["trait", "better", "clone", "predicted", "n_plots"]].rename(
        columns={"n_plots": "plots"}
    )
    rows["_link"] = [address("best", trait=trait) for trait in rows["trait"]]
    text = f"The best variety in each.{_of_all(len(rows), len(ranked), 'goals')}"
    return Card("The main goals", text, address("traits"), rows, more="All traits", is_wide=True)


def directions(tables: Tables, traits: Sequence[str]) -> list[Card]:
    """Asks for the direction of those of the traits that have none."""
    unknown = set(tables.distinct("traits", "trait", role="unknown")["trait"])
    if not (asked := [trait for trait in traits if trait in unknown]):
        return []
    text = (
        f"These traits have values, but no ranks: {counted(asked, 3)}. Is higher or lower better? Under "
        f'`[traits.{asked[0]}]` in the settings, write `direction = "higher"` or `direction = "lower"`.'
    )
    return [Card("Which end is better?", text, address("traits"), more="All traits", is_wide=True)]


def _of_all(n_shown: int, n_all: int, what: str) -> str:
    return f" These are {n_shown} of {n_all:,} {what}." if n_shown < n_all else ""
