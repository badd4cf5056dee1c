"""The asset groups. They read from left to right as the season does."""

from functools import cache

from breedhouse_assets.framework.define import READABLE
from breedhouse_orchestration.plan import all_steps, writers_of

STAGES = ("files", "checked_data", "trials_and_dna", "breeding_values", "validation", "decisions", "report")
"""Each is a package of `breedhouse_assets`. Every reader of files is in the first group, wherever it is defined."""


@cache
def stage_of(name: str) -> str:
    """A step is never in an earlier group than one of its inputs, so no arrow points back."""
    step = all_steps()[name]
    package = STAGES[0] if READABLE in step.checks else step.function.__module__.split(".")[1]
    own = f"{STAGES.index(package) + 1}_{package}"
    earlier = {writer.name for table in step.upstream for writer in writers_of(table)} - {name}
    return max([own, *map(stage_of, earlier)])
