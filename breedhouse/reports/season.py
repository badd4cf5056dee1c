"""The cards of the season's page. Each answers one question in a few rows, and links to the whole answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from breedhouse.models.merit.lists import is_informed
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.validation.replay import MIN_REPLAYED, lower_limit, over_seasons
from breedhouse.prediction.validation.verdict import GRADES
from breedhouse.reports.attention import Group
from breedhouse.reports.causes import by_cause
from breedhouse.reports.indices import ranked_clones, rankings
from breedhouse.reports.page import SIGN_COLUMNS, Block, Tables, address, ordered_traits
from breedhouse.selection.advancement.criterion import leading_trait
from breedhouse.selection.starting_index import PROPOSED
from breedhouse.wording import JOINT, first_few

MOST_ROWS = 5
"""With more, the page would not print on one sheet."""
MOST_TRAITS = 4
SHORT_GRADES = dict(zip(GRADES, ("good", "fair", "weak"), strict=True))
NO_EARLIER_RELEASE = (
    "There is no earlier release to compare with. `breedhouse release` saves a copy of the current results."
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
    is_printed: bool = True


@dataclass(frozen=True)
class Cards(Block):
    cards: Sequence[Card]


def best_by_index(tables: Tables, name: str, training: str, label: str, traits: Sequence[str]) -> list[Card]:
    """The varieties, with their values of the index's traits and then of other `traits`; and the parents."""
    clones = ranked_clones(tables, name, training).dropna(subset=["parent_rank", "variety_rank"], how="all")
    if clones.empty:
        text = f"No clone meets the limits of the index “{name}”."
        return [Card("Best clones", text, address("best", index=label), is_wide=True)]
    plots = tables.read("clones", "clone", "n_plots").set_index("clone")["n_plots"].astype("Int64")
    clones = clones.assign(plots=clones["clone"].map(plots).fillna(0))

    def card(title: str, text: str, rank: str, value: str, evidence: str) -> Card:
        ordered = clones.dropna(subset=rank).sort_values(rank, kind="stable")
        best = _first_distinct(ordered)
        if not best.index.equals(ordered.index[: len(best)]):
            text += " Duplicates (=) are shown once."
        if best["caution"].count():
            text += " “!” marks a doubtful value."
        rows = best[[rank, "clone", value, evidence]].set_axis(["rank", "clone", "index", evidence], axis=1)
        rows = rows.assign(_caution=best["caution"], _same_as=best["same_as"])
        return Card(title, text, address("best", index=label, **{"index_ranking.sort": rank}), rows)

    terms = tables.read("index_terms", "trait", "weight", index_name=name, training=training)
    weighted = pd.DataFrame({"trait": ordered_traits(tables, terms["trait"])}).merge(terms[terms["weight"] != 0])
    text = f"The index “{name}” combines {first_few(weighted['trait'], MOST_TRAITS)}. Higher is better."
    if name == PROPOSED and len(tables.distinct("index_rules", "index_name", is_proposal=True)):
        weights = ", ".join(f"{trait} {weight:+g}" for trait, weight in weighted.to_numpy())
        text = f"This index is only a proposal, with the weights {weights}. Set your own under `[indices.NAME]`."
    if training != JOINT and len(tables.distinct("merit", "training")) > 1:
        text = f"From the trials of {training}. {text}"
    varieties = card("Best varieties", text, "variety_rank", "clone_value", "plots")
    shown = list(dict.fromkeys([*weighted["trait"], *traits]))[:MOST_TRAITS]
    predicted = _predicted(tables, shown, varieties.rows["clone"]).add_prefix("predicted ")
    text = "Ranked by what they pass on to their progeny. Reliability runs from 0 (a guess) to 1 (certain)."
    return [
        replace(varieties, rows=varieties.rows.join(predicted, on="clone"), is_wide=True),
        card("Best parents", text, "parent_rank", "value", "reliability"),
    ]


def _predicted(tables: Tables, traits: Sequence[str], clones: Iterable[str]) -> pd.DataFrame:
    """Clones × traits, on each trait's recommended training set. A value that no data support is left out."""
    columns = ("clone", "trait", "predicted", "variety_rank", "caution")
    rows = tables.read("merit", *columns, is_recommended=True, trait=list(traits))
    rows = rows[is_informed(rows, "variety_rank") & rows["clone"].isin(list(clones))]
    wide = rows.pivot(index="clone", columns="trait", values="predicted")
    return wide[[trait for trait in traits if trait in wide]]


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
        "Best varieties": ("variety_rank", "predicted", "clone_reliability"),
        "Best parents": ("parent_rank", "breeding_value", "breeding_reliability"),
    }
    cards: list[Card] = []
    for title, (rank, value, reliability) in kinds.items():
        best = tables.read(
            "merit", "trait", "clone", rank, value, reliability, *SIGN_COLUMNS, is_recommended=True, is_active=True
        )
        best = best.dropna(subset=rank).sort_values(rank, kind="stable").drop(columns=rank)
        best = best.rename(columns={sign: f"_{sign}" for sign in SIGN_COLUMNS})
        rows = pd.DataFrame({"trait": traits}).merge(best.drop_duplicates("trait")).head(MOST_ROWS)
        rows["_link"] = [address("best", trait=trait, **{"merit.sort": rank}) for trait in rows["trait"]]
        text = f"The best active clone in each trait, as there is no index.{_of_all(len(rows), len(traits), 'traits')}"
        rows = rows.rename(columns={reliability: "reliability", "breeding_value": "value"})
        cards.append(Card(title, text, address("best"), rows, is_wide=not cards))
    return cards


def trust(tables: Tables, known: pd.DataFrame) -> Card:
    """`known` has each trait's recommended `training`, and the median `reliability` of its clones with plots."""
    where = {"model": MERIT_MODEL, "scheme": "kfold"}
    tested = tables.read("cv_summary", "trait", "training", "predictive_ability", "ci_low", **where)
    by_institute = tables.read("cv_institutes", "trait", "training", "institute", "ci_low", **where)
    shown = known.head(MOST_ROWS).merge(_by_replay(tables, tested), how="left")
    shown["grade"] = [_grade(*pair) for pair in shown[["predictive_ability", "ci_low"]].to_numpy(float)]
    failing = by_institute[by_institute["ci_low"] <= 0].merge(shown.loc[shown["ci_low"] > 0, ["trait", "training"]])
    text = "Reliability is for clones with plots. Predictive ability and grade are for new clones. 1 is perfect."
    if len(failing):
        cases = first_few(failing["trait"] + " at " + failing["institute"], 3)
        text += f" No better than chance: {cases}."
    rows = shown[["trait", "reliability", "predictive_ability", "grade"]].dropna(axis="columns", how="all")
    rows = rows.assign(_link=[address("trust", trait=trait) for trait in rows["trait"]])
    link = address("trust") if len(tested) else None
    return Card(
        "How far to trust each trait",
        text + _of_all(len(rows), len(known), "traits"),
        link,
        rows if link else rows.drop(columns="_link"),
    )


def _by_replay(tables: Tables, tested: pd.DataFrame) -> pd.DataFrame:
    """Random folds overrate a model, so the replay's figure replaces theirs where it rests on enough new clones."""
    rows = tables.read("replay", method=MERIT_MODEL, clones="new")
    if rows.empty:
        return tested
    found = rows.groupby(["trait", "training"]).apply(over_seasons)
    found = found[found["n_clones"] >= MIN_REPLAYED]
    found = found.assign(predictive_ability=found["ability"], ci_low=lower_limit(found))
    return pd.concat([found.reset_index()[tested.columns], tested]).drop_duplicates(["trait", "training"])


def _grade(ability: float, ci_low: float) -> str:
    if pd.isna(ability):
        return "untested"
    return "chance" if ci_low <= 0 else next(word for least, word in SHORT_GRADES.items() if ability >= least)


def advancing(tables: Tables, rules: pd.DataFrame) -> Card:
    title = "What advances"
    if rules.empty:
        return Card(title, "No trial has candidates yet. To choose some, add `[advancement.NAME]` to the settings.")
    columns = ("rule", "rank", "clone", "decision", "over_checks", "p_beats_checks", *SIGN_COLUMNS)
    candidates = tables.read("advancement", *columns)
    counts = pd.crosstab(candidates["rule"], candidates["decision"])
    counts = counts.reindex(index=rules["rule"], columns=["advance", "retest", "drop"], fill_value=0)
    criteria = rules["trait"].fillna("the index “" + rules["index_name"].astype("str") + "”")
    if len(rules) > 1:
        rows = counts.head(MOST_ROWS).reset_index()
        rows["_link"] = [address("advancement", rule=rule) for rule in rows["rule"]]
        text = "The number of clones with each decision."
        if criteria.nunique() == 1:
            text += f" They are ranked by {criteria.iloc[0]}."
        return Card(title, text + _of_all(len(rows), len(rules), "rules"), address("advancement"), rows)
    rule, (advance, retest, drop) = rules.iloc[0], counts.iloc[0]
    text = (
        f"{len(candidates):,} clones from {rule['seasons']} were ranked by {criteria.iloc[0]}: {advance:,} advance, "
        f"{retest:,} are tested again and {drop:,} are dropped."
    )
    best = candidates[candidates["decision"] == "advance"].sort_values(["rank", "clone"]).head(MOST_ROWS)
    trait, margins = (rule["trait"], best["over_checks"]) if pd.notna(rule["trait"]) else _margins(tables, rule, best)
    rows = best[["rank", "clone"]].assign(
        **{f"{trait} over checks": margins}, chance_to_beat_checks=best["p_beats_checks"]
    )
    return Card(
        title, text, address("advancement"), rows.dropna(axis=1, how="all").join(best[SIGN_COLUMNS].add_prefix("_"))
    )


def _margins(tables: Tables, rule: pd.Series, best: pd.DataFrame) -> tuple[str, pd.Series]:
    """An index has no unit, so this gives its leading trait, and each clone's difference from the checks in that."""
    where = {"index_name": rule["index_name"], "training": rule["training"]}
    terms = tables.read("index_terms", "trait", "weight", "model_training", **where)
    if terms.empty:  # The index has gone, and the rule has not yet been applied again.
        return "index", best["over_checks"]
    trait = leading_trait(terms)
    training = terms.set_index("trait").at[trait, "model_training"]
    values = tables.read("merit", "clone", "clone_value", trait=trait, training=training).set_index("clone")
    checks = f", {rule['checks']}, " if pd.notna(rule["checks"]) else ""
    level = values.loc[[f", {clone}, " in checks for clone in values.index], "clone_value"].mean()
    return trait, best["clone"].map(values["clone_value"]) - level


def planting(tables: Tables) -> Card:
    """The plans of trials that have no data yet."""
    title, link = "What to plant", address("designs")
    plots = planned_plots(tables)
    if plots.empty:
        return Card(title, "No field plan is waiting to be planted.", link, more="Make one")
    rows = plots.groupby(["design", "trial"], as_index=False).agg(
        location=("location", "first"), clones=("clone", "nunique"), plots=("clone", "size")
    )
    is_final = tables.read("field_designs", "design", "is_written").set_index("design")["is_written"]
    rows["status"] = rows["design"].map(is_final).map({True: "final", False: "draft"})
    rows["_link"] = [
        address("designs", design=design, trial=trial) for design, trial in rows[["design", "trial"]].to_numpy()
    ]
    n_locations = max(rows["location"].nunique(), 1)
    text = f"{len(plots):,} plots at {n_locations:,} location{'s' * (n_locations > 1)}. The clones include the checks."
    shown = rows.drop(columns=["design", "location"]).rename(columns={"trial": "planned_trial"}).head(MOST_ROWS)
    return Card(title, text + _of_all(len(shown), len(rows), "trials"), link, shown, more="Field plans")


def planned_plots(tables: Tables) -> pd.DataFrame:
    plots = tables.read("field_plans", "design", "trial", "location", "clone")
    return plots[~plots["trial"].isin(tables.distinct("trial_summary", "trial")["trial"])]


def crosses(tables: Tables, name: str, training: str, label: str) -> Card:
    title = "Crosses to make"
    plan = tables.read(
        "crossing_sheet", "number", "female", "male", "mean", *SIGN_COLUMNS, index_name=name, training=training
    )
    plan = plan.rename(columns={sign: f"_{sign}" for sign in SIGN_COLUMNS})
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
    counts = {"file": n_files, "other input": len(kinds) - n_files}
    changed = " and ".join(f"{count:,} {what}{'s' * (count > 1)}" for what, count in counts.items() if count)
    text = f"{changed} changed since the release “{last}” of {created[:10]}."
    rows = decision_lists(tables).query("is_first").sort_values("new", ascending=False, kind="stable")
    return Card(title, text, link, rows[["list", "released", "kept", "new"]].head(MOST_ROWS))


def attention(groups: Sequence[Group]) -> Card:
    title = "Needs attention"
    causes = by_cause(groups)
    link = address("attention") if groups else None
    if causes.empty:
        return Card(title, "Nothing. No file was refused, and no check gave a warning.", link, is_wide=True)
    rows = causes.drop(columns="remedy").head(MOST_ROWS)
    text = f"The most important first.{_of_all(len(rows), len(causes), 'causes')}"
    return Card(title, text, link, rows, is_wide=True)


def goals(tables: Tables, traits: Sequence[str]) -> Card:
    """For a site without an index of its own: what was taken for its goals, and the best variety in each."""
    columns = ("trait", "clone", "predicted", "n_plots", "variety_rank")
    best = tables.read("merit", *columns, is_recommended=True, is_active=True).dropna(subset="variety_rank")
    best = best.sort_values("variety_rank", kind="stable").drop(columns="variety_rank")
    known = tables.read("traits", "trait", "direction").dropna().rename(columns={"direction": "better"})
    ranked = pd.DataFrame({"trait": traits}).merge(known).merge(best.drop_duplicates("trait"))
    rows = ranked.head(MOST_ROWS)[["trait", "clone", "predicted", "better", "n_plots"]].rename(
        columns={"n_plots": "plots"}
    )
    rows["_link"] = [address("best", trait=trait) for trait in rows["trait"]]
    text = (
        f"The best variety for each goal, among the clones that are still "
        f"grown.{_of_all(len(rows), len(ranked), 'goals')}"
    )
    return Card("The main goals", text, address("traits"), rows, more="All traits", is_wide=True, is_printed=False)


def directions(tables: Tables, traits: Sequence[str]) -> list[Card]:
    """Asks for the direction of those of the traits that have none."""
    unknown = set(tables.distinct("traits", "trait", role="unknown")["trait"])
    if not (asked := [trait for trait in traits if trait in unknown]):
        return []
    text = (
        f"These traits cannot be ranked until you say whether higher or lower is better: {first_few(asked, 3)}. Under "
        f'`[traits.{asked[0]}]` in the settings, write `direction = "higher"` or `direction = "lower"`.'
    )
    return [Card("Which end is better?", text, address("traits"), more="All traits", is_wide=True, is_printed=False)]


def _of_all(n_shown: int, n_all: int, what: str) -> str:
    return f" These are {n_shown} of {n_all:,} {what}." if n_shown < n_all else ""
