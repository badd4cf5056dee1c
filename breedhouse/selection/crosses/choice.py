"""Which of an index's mating plans to use."""

from typing import Any

import pandas as pd

from breedhouse.wording import JOINT

JOINT_MARGIN = 0.1
"""Another plan is preferred to that of `joint` only if its parents' reliability is higher by this much."""


def choose_plan(plans: pd.DataFrame) -> pd.DataFrame:
    """The rows of `plan_choice`, from one index's rows of `mating_plans`."""
    known = plans.assign(reliability=plans["reliability"].fillna(0))
    known["preference"] = known["reliability"].round(9) + JOINT_MARGIN * (known["training"] == JOINT)
    best = known.sort_values(["preference", "training"], ascending=[False, True]).iloc[0]
    advice = [_advice(plan, best, len(plans)) + _on_cautions(plan) for plan in known.itertuples()]
    rows = plans[["index_name", "training", "reliability"]]
    return rows.assign(is_recommended=plans["training"] == best["training"], advice=advice)


def _advice(plan: Any, best: Any, n_plans: int) -> str:
    if n_plans == 1:
        return "The only plan of this index."
    if plan.training == best.training == JOINT:
        return "Use this plan: it uses the data of all institutes, and no other has clearly more reliable parents."
    if best.training == JOINT:
        return "Prefer the plan trained on joint, which uses the data of all institutes."
    if plan.training == JOINT:
        return (
            f"Prefer the plan trained on {best.training}: its parents have a trusted reliability of "
            f"{best.reliability:.2f}. The parents of this plan have {plan.reliability:.2f}."
        )
    own = f"Use this plan to breed for the fields of {plan.training}."
    if plan.training == best.training:
        return f"{own} Of the {n_plans} plans of this index, it has the most reliable parents ({plan.reliability:.2f})."
    return (
        f"{own} Its parents have a trusted reliability of {plan.reliability:.2f}. "
        f"Those of the plan trained on {best.training} have {best.reliability:.2f}."
    )


def _on_cautions(plan: Any) -> str:
    return f" {plan.n_cautioned} of the {plan.n_parents} parents here have a caution." if plan.n_cautioned else ""
