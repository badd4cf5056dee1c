"""Settings for phase and the genetic map."""

from typing import ClassVar, Literal

from pydantic import Field

from breedhouse.options import Options


class PhasingOptions(Options):
    """Phasing and the genetic map. They are used to predict the spread of each cross."""

    section: ClassVar[str] = "phasing"

    method: Literal["embedded", "beagle"] = "embedded"
    """How calls are phased where no file gives their phase: `embedded`, or `beagle` where that is installed."""
    cm_per_mb: float = Field(default=4, ge=0.01, le=100)
    """The recombination rate in cM per Mb, for chromosomes that no map under `reference/` covers. The default is for
    cassava: set it for any other crop."""
