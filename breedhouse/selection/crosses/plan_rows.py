"""A mating plan as rows of tables."""

import numpy as np
import pandas as pd

from breedhouse.selection.crosses.block import Block
from breedhouse.selection.crosses.criteria import SPREADS, is_planned
from breedhouse.selection.crosses.mating import MatingPlan
from breedhouse.selection.crosses.reasons import seeds_per_cross, why_planned
from breedhouse.selection.options import Criterion, CrossOptions


def planned_crosses(
    crosses: pd.DataFrame,
    block: Block,
    plan: MatingPlan,
    merits: pd.DataFrame,
    criterion: Criterion,
    options: CrossOptions,
) -> pd.DataFrame:
    """All candidate `crosses`, with the seeds and the reason for those that are planned."""
    planned = is_planned(plan.chosen.pairs, len(block.clones))
    crosses = crosses.assign(is_planned=planned)
    sd = crosses.loc[planned, SPREADS.get(criterion, "sd")].to_numpy()
    notes = {
        "seeds": seeds_per_cross(sd, options.seeds),
        "reason": why_planned(crosses, block, plan, merits, SPREADS.get(criterion)),
    }
    return crosses.join(pd.DataFrame(notes, crosses.index[planned]))


def plan_summary(plan: MatingPlan, candidates: pd.DataFrame, criterion: Criterion) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Its row of `mating_plans`, and its frontier."""
    points = [
        {
            "mean": candidates["value"].to_numpy()[one.pairs].mean(),
            "objective": one.worth,
            "coancestry": one.coancestry,
            "n_parents": len(np.unique(one.pairs)),
        }
        for one in (plan.chosen, plan.best, plan.most_diverse, *plan.frontier)
    ]
    chosen, best, most_diverse, *frontier = points
    uses = candidates.iloc[plan.chosen.pairs.ravel()]
    summary = chosen | {
        "n_candidates": len(candidates),
        "n_crosses": len(plan.chosen.pairs),
        "coancestry_limit": plan.limit,
        "criterion": criterion,
        "gap": plan.gap,
        "reliability": uses["trusted_reliability"].mean(),
        "n_cautioned": uses["caution"].dropna().index.nunique(),
    }
    for name, other in {"best": best, "most_diverse": most_diverse}.items():
        summary |= {f"{name}_{column}": other[column] for column in ("mean", "objective", "coancestry")}
    return pd.DataFrame([summary]), pd.DataFrame(frontier)
