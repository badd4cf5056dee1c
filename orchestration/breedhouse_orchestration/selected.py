"""The tables that `--select` names."""

import difflib
from collections.abc import Sequence

from breedhouse.errors import BreedhouseError
from breedhouse_warehouse.declare import Table, all_tables, all_views, relation, tables_behind


class UnknownTableError(BreedhouseError):
    """`--select` names no table."""

    is_wrong_use = True


def selected_tables(names: Sequence[str]) -> list[Table]:
    known = [*all_tables(), *all_views()]
    for name in names:
        if name not in known:
            [nearest] = difflib.get_close_matches(name.lower(), known, 1, 0)
            raise UnknownTableError(f"There is no table `{name}`. Did you mean `{nearest}`?")
    if {"crosses", "mating_plans"} & set(names):  # The crossing sheet needs the choice between the plans too.
        names = [*names, "plan_choice"]
    return [table for name in names or known for table in tables_behind(relation(name))]
