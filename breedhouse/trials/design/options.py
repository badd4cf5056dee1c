"""Settings for next season's trials."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from breedhouse.options import Names, OneOrMore, Options

Kind = Literal["rcbd", "alpha", "augmented", "prep"]
Season = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def compact(name: str) -> str:
    """A name without spaces or slashes, as Breedbase wants a trial's and as a file's must be."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")


class DesignOptions(Options):
    """One design: a trial at each location. `breedhouse design NAME` makes its plan final."""

    section: ClassVar[str] = "designs"
    example_name: ClassVar[str] = "NAME"

    entries: str = Field(min_length=1, examples=["entries.csv"])
    """An advancement rule, or a table under `germplasm/` that has a `clone` column."""
    decisions: Annotated[tuple[Literal["advance", "retest"], ...], OneOrMore] = Field(("advance",), min_length=1)
    """The candidates of the rule that are entered: `advance`, `retest` or both."""
    checks: Names | None = Field(default=None, examples=[["TMEB419"]])
    """The checks, which are added to the entries. If unset, those of the rule. `[]` asks for none."""
    kind: Kind = Field(default="rcbd", examples=["alpha"])
    """Complete blocks (`rcbd`), `alpha`, `augmented`, or partially replicated (`prep`)."""
    reps: int | None = Field(default=None, ge=1, le=100, examples=[3])
    """The number of replicates; 2 if unset. In `augmented` and `prep` it is the number of blocks, and each block has
    every check."""
    block_size: int | None = Field(default=None, ge=2, examples=[10])
    """The plots in a block of `alpha` or `augmented`, checks included. If unset, blocks may differ by one plot."""
    share_replicated: float = Field(default=0.25, gt=0, le=1)
    """In `prep`, the share of the entries that are planted in every block. Each location replicates different
    entries."""
    locations: Names = Field(default=(), max_length=200, examples=[["Ibadan", "Ubiaja"]])
    """The locations. Each gets a trial with its own randomisation. If none is given, there is one trial."""
    max_plots: int | None = Field(default=None, ge=1, examples=[400])
    """The maximum number of plots over all locations, checks included. If more would be needed, each entry goes to only
    some locations."""
    material: str | None = Field(default=None, min_length=1, examples=["stakes.csv"])
    """A table under `germplasm/` with the columns `clone` and `plots`: the number of plots for which each clone has
    planting material."""
    season: Season | None = Field(default=None, min_length=1, examples=["2025"])
    """The season of planting. It is written in the Field Book file, and gives the year for Breedbase."""
    rows: int | None = Field(default=None, ge=1, le=100_000, examples=[30])
    """The rows of plots that the field has room for."""
    cols: int | None = Field(default=None, ge=1, le=100_000, examples=[10])
    """The number of plots in a row. Without `rows` and `cols`, each block takes whole rows."""
    program: str | None = Field(default=None, examples=["IITA"])
    """The breeding program's name in Breedbase. If unset, it is the entries' institute."""
    seed: int = Field(default=0, ge=0)
    """Another number gives another randomisation."""

    @field_validator("locations")
    @classmethod
    def _tell_apart(cls, locations: tuple[str, ...]) -> tuple[str, ...]:
        names = [compact(location).casefold() for location in locations]
        if not all(0 < len(name) <= 60 for name in names):
            raise ValueError("name each location with 1 to 60 letters or digits")
        if len(set(names)) < len(names):
            raise ValueError(
                "name each location once; names that differ only in letter case or punctuation count as one"
            )
        return locations

    @field_validator("checks")
    @classmethod
    def _name_checks(cls, checks: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if not all(check.strip() for check in checks or ()):
            raise ValueError("remove the empty name")
        return checks

    @model_validator(mode="after")
    def _suit_the_kind(self) -> Self:
        if self.block_size and self.kind not in ("alpha", "augmented"):
            raise ValueError(
                f'the entries decide the size of a block in {self.kind}: remove `block_size`, or use "alpha"'
            )
        return self
