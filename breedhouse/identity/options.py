"""Settings for checking who is who."""

from typing import ClassVar

from pydantic import Field

from breedhouse.options import Count, Options


class PedigreeOptions(Options):
    """How recorded parents are checked against DNA."""

    section: ClassVar[str] = "pedigree"

    max_opposing: float = Field(default=1 / 3, gt=0, le=1)
    """A parent is rejected if its rate of opposing homozygotes with the clone is above this share of the rate between
    unrelated clones. It stays untested if wrong calls can explain that."""
    min_calls: Count = 200
    """With fewer markers called in both clone and parent, the parent is untested."""
