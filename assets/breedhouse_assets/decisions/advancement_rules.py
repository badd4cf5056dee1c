"""The advancement rules of a site whose settings give none."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.advancement.candidates import TRIAL, stages_to_decide
from breedhouse.selection.advancement.criterion import leading_trait
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.selection.index import index_terms, merit_fits, trait_sources
from breedhouse.selection.options import IndexOptions
from breedhouse.selection.starting_index import PROPOSED, starting_index, written_out
from breedhouse.traits.quantities import YIELDS
from breedhouse.trials.seasons import latest_first
from breedhouse.wording import counted
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.clone_status import TRIAL_CHECKS
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS
from breedhouse_warehouse.tables.merit import MERIT, MERIT_VARIANCES
from breedhouse_warehouse.tables.selection import INDEX_TERMS
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@dataclass(frozen=True)
class Rule:
    name: str
    options: AdvancementOptions
    trials: pd.DataFrame
    further_on: frozenset[str] = frozenset()
    """Clones that are also entries of a later stage, and are decided there."""
    terms: pd.DataFrame | None = None
    """Those of an index that is made for this rule alone, and so is not in `index_terms`."""

    @property
    def subject(self) -> str:
        return f"[advancement.{self.name}]"


def default_rules(work: Work, harvests: pd.DataFrame) -> Iterator[Rule]:
    """One for each institute and each stage that waits for a decision. `harvests` has the harvested trials."""
    for institute, own in harvests.groupby("institute"):
        where = {"institute": institute, "season": latest_first(own["season"])[:2]}
        analysed = work.distinct(TRIAL_ANALYSIS, *TRIAL, "trait", "stage", **where)
        trials = analysed.merge(own[TRIAL].drop_duplicates()).drop_duplicates(TRIAL)
        if trials.empty:
            continue
        entries = work.distinct(OBSERVATIONS, *TRIAL, "clone", **where)
        checks = work.distinct(TRIAL_CHECKS, "clone", **where)["clone"]
        entries = entries[~entries["clone"].isin(checks)]
        stages = stages_to_decide(trials, entries)
        further_on = frozenset[str]()
        for stage, every in stages.items():
            chosen = _with_yields(work, f"{institute}, {stage}", every, analysed)
            criteria = _criteria(work, str(institute), set(analysed.merge(chosen)["trait"]))
            if not criteria:
                remedy = "Give one a `direction` under [traits], or define an index."
                work.skip(
                    f"{institute}, {stage}", f"No trait of these trials ranks the clones, so none advances. {remedy}"
                )
            for label, options, terms in criteria:
                name = f"{institute} latest: {label}"
                yield Rule(f"{name}, {stage}" if len(stages) > 1 else name, options, chosen, further_on, terms)
            if criteria:
                further_on = further_on.union(entries.merge(chosen)["clone"])


def _with_yields(work: Work, subject: str, trials: pd.DataFrame, analysed: pd.DataFrame) -> pd.DataFrame:
    """Beside yield trials, one that weighed nothing is a collection or a multiplication. Its clones do not compete."""
    yields = work.read(TRAITS, "trait", quantity=list(YIELDS))
    weighed = trials.merge(analysed.merge(yields)[TRIAL].drop_duplicates())
    if weighed.empty:
        return trials
    if others := sorted(set(trials["trial"]) - set(weighed["trial"])):
        remedy = "To decide on their entries, name them under `trials` in a rule."
        work.skip(subject, f"These trials have no yields, and are in no rule: {counted(others)}. {remedy}")
    return weighed


def _criteria(
    work: Work, institute: str, measured: set[str]
) -> list[tuple[str, AdvancementOptions, pd.DataFrame | None]]:
    """The user's indices for this institute. Else the proposed one, if the trials have its leading trait. Else an index
    that is proposed in the same way from the trials' own traits. Each comes with a label, and any terms of its own."""
    given = work.named_options(IndexOptions, "institutes")
    names = [
        str(name)
        for name, terms in work.read(INDEX_TERMS, "index_name", "trait", "weight", training=institute).groupby(
            "index_name"
        )
        if (institute in (given[name].institutes or [institute]) if name in given else leading_trait(terms) in measured)
    ]
    if names:
        return [(name, AdvancementOptions(index=name), None) for name in names]
    ranked = work.distinct(MERIT, "trait", training=institute, variety_rank=1)["trait"]
    goals = work.read(TRAITS, trait=sorted(measured & set(ranked)))
    variances = work.read(MERIT_VARIANCES, "trait", "training", "term", "variance", training=institute)
    sources = trait_sources(merit_fits(variances), MERIT_MODEL)
    index = starting_index(goals, sources.index)
    if index and len(index.weights) > 1:
        terms = index_terms(index, sources, institute).reset_index()
        return [(PROPOSED, AdvancementOptions(index=written_out(index)), terms)]
    goals = goals.assign(is_other=~goals["quantity"].isin(YIELDS)).sort_values(["is_other", "position"])
    return [(trait, AdvancementOptions(trait=trait), None) for trait in goals["trait"][:1]]
