"""Settings for the association scan."""

from typing import ClassVar

from pydantic import Field

from breedhouse.options import Options


class AssociationOptions(Options):
    """The association scan."""

    section: ClassVar[str] = "association"

    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The accepted chance of any false association in one scan. It is divided by the number of markers."""
