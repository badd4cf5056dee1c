"""The asset groups. They read from left to right as the season does."""

from functools import cache

from breedhouse_assets.framework.define import READABLE
from breedhouse_orchestration.plan import all_steps, writers_of

FILES = "1_files"
ANALYSES = "3_trials_and_dna"
SUBJECTS = {
    FILES: ("landing",),
    "2_checked_data": ("gbs", "genotypes", "identity", "spectra", "synteny", "trials"),
    "4_breeding_values": ("association", "merit", "prediction"),
    "5_validation": ("validation",),
    "6_decisions": ("advancement", "designs", "releases", "selection"),
    "7_report": ("reports",),
}
"""By their modules in `breedhouse_assets`. Any other is among the analyses, and every reader among the files."""


@cache
def stage_of(name: str) -> str:
    """A step is never in an earlier group than one of its inputs, so no arrow points back."""
    step = all_steps()[name]
    subject = step.function.__module__.split(".")[1]
    own = next((stage for stage, subjects in SUBJECTS.items() if subject in subjects), ANALYSES)
    if READABLE in step.checks:
        own = FILES
    earlier = {writer.name for table in step.upstream for writer in writers_of(table)} - {name}
    return max([own, *map(stage_of, earlier)])
