"""Settings for advancement."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from breedhouse.options import Names, Options, Share

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AdvancementOptions(Options):
    """One advancement rule. Without any, each institute gets one for each stage of its latest harvested season."""

    section: ClassVar[str] = "advancement"
    example_name: ClassVar[str] = "NAME"

    index: str | None = Field(default=None, examples=["table_cassava"])
    """The index that ranks the candidates, on their clone values. Its limits and `genes` cull them."""
    trait: str | None = Field(default=None, examples=["root_yield"], json_schema_extra={"instead_of": "index"})
    """In place of `index`: the one trait that ranks them, in its `direction`."""
    trials: Names = Field(default=(), examples=[["2023-PYT-*"]])
    """The trials whose entries are the candidates; `*` stands for any text. If unset, the latest harvested season."""
    seasons: Names = Field(default=(), examples=["2023"])
    """If given, only trials of these seasons are used. Set it if the same trial name is used in several seasons."""
    institutes: Names = Field(default=(), examples=["iita"])
    """Where given, only trials of these institutes count."""
    checks: Names = Field(default=(), examples=[["TMEB419"]])
    """The clones to beat. If unset, the trials' own checks."""
    n: int | None = Field(default=None, ge=1, le=100_000, examples=[40])
    """How many clones advance. If unset, a fifth of the distinct genotypes among the candidates."""
    retest_above: Share = 0.25
    """A clone that does not advance is retested if its probability of truly being among the best `n` is above this."""

    @model_validator(mode="after")
    def _rank_by_one(self) -> Self:
        if (self.index is None) == (self.trait is None):
            raise ValueError("give either `index` or `trait`, to rank the candidates by")
        return self


class OverrideOptions(Options):
    """The breeder's own decision on one candidate. It replaces the proposed decision, which is still shown."""

    section: ClassVar[str] = "overrides"
    example_name: ClassVar[str] = "NAME"

    rule: Words = Field(examples=["pyt_to_ayt"])
    """The advancement rule, as `advancement.rule` spells it."""
    clone: Words = Field(examples=["TMS18F1023P0018"])
    """One of its candidates, by any of its names."""
    decision: Literal["advance", "retest", "drop"] = Field(examples=["advance"])
    """`advance`, `retest` or `drop`. No other clone's decision changes."""
    reason: Words = Field(examples=["The only yellow-fleshed entry"])
    """The reason for the decision. The report shows it, and releases keep it."""
