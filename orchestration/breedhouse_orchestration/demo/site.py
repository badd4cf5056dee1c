"""Writes a simulated programme as a site."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.programme import N_CHECKS, Programme

MARK = "# A breedhouse demo. All of its data is simulated.\n"
NOTICE = """
[report]
notice = "A demo: all of this data is simulated."
"""
TRAITS = """
[traits.root_yield]
unit = "t/ha"

[traits.hcn]
unit = "score 1–9"
direction = "lower"
range = [1, 9]
classes = { sweet = 4, intermediate = 5, bitter = 9 }
"""
TRUTH = "simulated_truth.csv"


@dataclass(frozen=True)
class DemoPart:
    write: Callable[[Path, Programme], str]
    """Writes files into the site's folder and returns the settings that go with them."""


def write_programme(folder: Path, programme: Programme) -> None:
    """Land a programme's genotypes and plots."""
    for institute, genotypes in programme.genotypes.items():
        write_vcf(landing(folder, institute, "genotypes", "gbs.vcf.gz"), genotypes)
    for (institute, season), plots in programme.plots.groupby(["institute", "season"]):
        sheet = plots.drop(columns=["institute", "season"])
        sheet.to_csv(landing(folder, institute, "trials", season, "plots.csv"), index=False)


def landing(folder: Path, *parts: str) -> Path:
    """A path under `landing/`, with its folders made."""
    path = folder.joinpath("landing", *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def checks_setting(programme: Programme) -> str:
    """The names of the checks, as a list for the settings."""
    return json.dumps(programme.clones["clone"].head(N_CHECKS).tolist())
