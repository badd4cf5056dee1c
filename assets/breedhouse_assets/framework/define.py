"""Declares a function that returns tables as a step. Each of its tables is an asset in Dagster."""

from collections.abc import Callable, Collection, Mapping, Sequence

from breedhouse_assets.framework.partitions import WHOLE, Partitions
from breedhouse_assets.framework.step import Rows, Step
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table, View, tables_behind

STEPS: dict[str, Step] = {}
"""Every step defined so far, by its name."""
READABLE = "files_are_readable"
INTACT = "frozen_folders_are_intact"


def table_asset(
    *writes: Table,
    reads: Sequence[Table | View] = (),
    per: Partitions = WHOLE,
    checks: Mapping[str, str] | None = None,
    unused: Callable[[Settings], Collection[Table]] = lambda settings: (),
    waits_for_failures: bool = True,
    name: str | None = None,
    source: Callable[..., object] | None = None,
) -> Callable[[Callable[[Work], Rows]], Step]:
    """By default the step's name is the function's.

    `checks` maps a name to what it asserts; `work.warn` fails one. `unused` names the tables among `reads` that some
    settings make needless, so that the plan need not wait for them. With `waits_for_failures`, the asset is held up
    while something that it reads has failed. `source` is the function that does the work, where that is not imported.
    """

    def define(function: Callable[[Work], Rows]) -> Step:
        step = Step(
            name=name or function.__name__,
            function=function,
            source=source or function,
            writes=writes,
            reads=tuple(table for relation in reads for table in tables_behind(relation)),
            per=per,
            checks=checks or {},
            unused=unused,
            waits_for_failures=waits_for_failures,
        )
        STEPS[step.name] = step
        return step

    return define
