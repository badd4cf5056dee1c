"""The order in which steps run."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from breedhouse.discovery import import_everything_in
from breedhouse_assets.framework.define import STEPS
from breedhouse_assets.framework.step import Step
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.landing import REPORT_PAGES


@cache
def all_steps() -> dict[str, Step]:
    import_everything_in("breedhouse_assets")  # To import them is to define their steps.
    return STEPS


def writers_of(table: Table) -> list[Step]:
    return [all_steps()[name] for name in _writers().get(table.name, ())]


@cache
def _writers() -> dict[str, list[str]]:
    writers = defaultdict(list)
    for step in all_steps().values():
        for table in step.writes:
            writers[table.name].append(step.name)
    return writers


def generations(tables: Iterable[Table], settings: Settings) -> list[list[Step]]:
    """The steps that some tables need, in groups that need only earlier groups."""
    needed: set[str] = set()
    waiting = [step for table in tables for step in writers_of(table)]
    while waiting:
        if (step := waiting.pop()).name not in needed:
            needed.add(step.name)
            waiting += [writer for t in step.upstream if t not in step.unused(settings) for writer in writers_of(t)]

    @cache
    def depth(name: str) -> int:
        return 1 + max(map(depth, steps_before(name, needed)), default=0)

    depths = sorted(set(map(depth, needed)))
    return [[STEPS[name] for name in sorted(needed) if depth(name) == own] for own in depths]


def steps_before(name: str, planned: set[str]) -> set[str]:
    """An unused input counts too if it is built anyway: in one run, its failure would stop the reader."""
    step = STEPS[name]
    if REPORT_PAGES in step.writes:  # The report shows every step's notes, so it comes last.
        return planned.difference(_writers()[REPORT_PAGES.name])
    return {writer.name for table in step.upstream for writer in writers_of(table)} & planned - {name}
