"""Settings for phase and the genetic map."""

from typing import ClassVar, Literal

from pydantic import Field

from breedhouse.options import Options


class PhasingOptions(Options):
    """Phasing and the genetic map. They are used to predict the spread of each cross."""

    section: ClassVar[str] = "phasing"

    method: Literal["embedded", "beagle"] = "embedded"
    """How calls are phased where no file gives their phase: `embedded`, or `beagle` where that is installed."""
    cm_per_mb: float | None = Field(default=None, ge=0.01, le=100, examples=[2.4])
    """The recombination rate in cM per Mb, for chromosomes that no map under `reference/` covers. Without this, a
    typical chromosome is taken to have 130 cM, at 4 cM per Mb at most."""
