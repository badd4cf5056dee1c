"""Which plots and which decisions differ from the last release's, and why."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from breedhouse.selection.releases.causes import TRIAL_TRAIT, News, changed_plots, renamed_trials
from breedhouse.selection.releases.decisions import (
    Compared,
    Grounds,
    compare_advancement,
    compare_crosses,
    compare_parents,
)
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import releases as tables
from breedhouse_warehouse.tables.advancement import ADVANCEMENT, ADVANCEMENT_RULES
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_MEANS
from breedhouse_warehouse.tables.selection import CROSSES, INDEX_KEY, INDEX_TERMS, SELECTION_INDEX
from breedhouse_warehouse.views.releases import LAST_RELEASE, LATER_TRIALS, PLOT_MEANS

Key = tuple[str, str, str]
"""A list's kind, name and training set."""
NO_MOVE = 1e-9


@table_asset(tables.PLOT_CHANGES, reads=[PLOT_MEANS, LATER_TRIALS, tables.PLOT_MEAN_HISTORY])
def compare_plots(work: Work) -> Rows:
    """Finds the plots that were corrected, added or removed in the trials that the last release knew."""
    for release in work.read(LAST_RELEASE)["release"]:
        now = work.read(PLOT_MEANS)
        then = work.read(tables.PLOT_MEAN_HISTORY, *now.columns, release=release)
        digests = (*TRIAL_TRAIT, "values_digest")
        renamed = renamed_trials(
            work.read(TRIAL_ANALYSIS, *digests), work.read(tables.TRIAL_HISTORY, *digests, release=release)
        )
        changes = changed_plots(now, then, work.read(LATER_TRIALS, release=release), renamed)
        return {tables.PLOT_CHANGES: changes.assign(release=release)}
    return {}


@table_asset(
    *(tables.DECISION_COMPARISON, tables.DECISION_CHANGES),
    reads=[
        *(SELECTION_INDEX, INDEX_TERMS, CROSSES, ADVANCEMENT, ADVANCEMENT_RULES, TRIAL_MEANS, LATER_TRIALS),
        *(tables.INDEX_HISTORY, tables.CROSS_HISTORY, tables.ADVANCEMENT_HISTORY),
        *(tables.PLOT_CHANGES, tables.INPUT_CHANGES, tables.RELEASE_COMPARISON, tables.MOVES_BY_TRAIT),
    ],
)
def compare_decisions(work: Work) -> Rows:
    """Compares the best parents, the crosses and the advancing clones with the last release's, and names the causes."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for release in work.read(LAST_RELEASE)["release"]:
        for (kind, name, training), compared in _lists(work, release):
            key = {"release": release, "kind": kind, "name": name, "training": training}
            rows[tables.DECISION_COMPARISON].append(pd.DataFrame([key | compared.summary]))
            rows[tables.DECISION_CHANGES].append(compared.changes.assign(**key))
    return rows


def _lists(work: Work, release: str) -> Iterator[tuple[Key, Compared]]:
    new_means = work.read(TRIAL_MEANS, *TRIAL_TRAIT, "clone").merge(work.read(LATER_TRIALS, release=release))
    news = News(work.read(tables.INPUT_CHANGES), work.read(tables.PLOT_CHANGES), new_means)
    values = work.read(tables.RELEASE_COMPARISON, release=release)
    moved = set(values.loc[(values["mean_change"] > NO_MOVE) | (values["n_new_clones"] > 0), "training"])

    def grounds(training: str, index: str | None, *settings: str, traits: str | None = None) -> Grounds:
        of_index = work.distinct(INDEX_TERMS, "trait", index_name=index)["trait"].tolist() if index else []
        own = [*settings, *([f"indices.{index}", "genes"] if index else [])]
        return Grounds(news.within(training), own, traits.split(", ") if traits else of_index, training in moved)

    indices = [
        work.distinct(SELECTION_INDEX, *INDEX_KEY),
        work.distinct(tables.INDEX_HISTORY, *INDEX_KEY, release=release),
    ]
    for name, training in pd.concat(indices).drop_duplicates().to_numpy():
        index = {"index_name": name, "training": training}
        columns = ("clone", "value", "rank", "left_out")
        now = work.read(SELECTION_INDEX, *columns, **index)
        then = work.read(tables.INDEX_HISTORY, *columns, release=release, **index)
        parts = work.read(tables.MOVES_BY_TRAIT, "clone", "from_weight", **index).groupby("clone")["from_weight"].sum()
        yield ("parents", name, training), compare_parents(now, then, parts, grounds(training, name))
        now = work.read(CROSSES, "female", "male", is_planned=True, **index)
        then = work.read(tables.CROSS_HISTORY, "female", "male", release=release, **index)
        if len(now) or len(then):
            yield ("crosses", name, training), compare_crosses(now, then, grounds(training, name, "crosses"))

    rules = work.read(ADVANCEMENT_RULES, "rule", "training", "index_name", "traits").set_index("rule")
    rules = rules.astype(object).where(rules.notna(), None)
    released = work.distinct(tables.ADVANCEMENT_HISTORY, "rule", "institute", release=release)
    for name in sorted({*rules.index, *released["rule"]}):
        columns = ("clone", "decision", "proposed", "override")
        now = work.read(ADVANCEMENT, *columns, rule=name)
        then = work.read(tables.ADVANCEMENT_HISTORY, *columns, release=release, rule=name)
        if name in rules.index:
            training, index_name, traits = rules.loc[name]
        else:
            training, index_name, traits = released.loc[released["rule"] == name, "institute"].iloc[0], None, None
        own = grounds(training, index_name, f"advancement.{name}", "overrides", "gain", traits=traits)
        yield ("advancement", name, training), compare_advancement(now, then, own)
