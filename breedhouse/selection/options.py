"""Settings for selection indices, mating plans and releases."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from breedhouse.genotypes.ploidy import MAX_PLOIDY
from breedhouse.options import Names, Options, Share
from breedhouse.prediction.options import MERIT_MODEL, AnyModel

MAX_CANDIDATES = 1000
Criterion = Literal["mean", "usefulness", "clone_usefulness"]
Pairs = tuple[tuple[str, str], ...]


class SelectionOptions(Options):
    """The model that selection uses."""

    section: ClassVar[str] = "selection"

    model: AnyModel = MERIT_MODEL
    """The model whose breeding values the indices use: `merit`, or a model of `gebv`. If a model of `gebv` ranks no
    clones for a trait, another model is used, and `index_terms` says which."""
    min_release_correlation: Share = 0.8
    """A check warns when a model's GEBVs correlate less than this with the last release's."""


class IndexOptions(Options):
    """One selection index. Each gets a ranking and a mating plan in every training set that has its traits."""

    section: ClassVar[str] = "indices"
    example_name: ClassVar[str] = "NAME"

    weights: dict[str, float] = Field(default={}, examples=[{"root_yield": 2, "dry_matter": 1, "hcn": -1.5}])
    """Each trait's weight on its breeding value in genetic SDs. A trait that should fall needs a negative weight."""
    desired_gains: dict[str, float] = Field(
        default={}, examples=[{"root_yield": 3, "dry_matter": 0}], json_schema_extra={"instead_of": "weights"}
    )
    """Instead of `weights`: the changes that you want, each in its trait's unit. Only their proportions matter. 0 keeps
    a trait unchanged."""
    at_most: dict[str, float] = Field(default={}, examples=[{"hcn": 4}])
    """A clone whose `predicted` value is above one of these limits is left out."""
    at_least: dict[str, float] = Field(default={}, examples=[{"dry_matter": 30}])
    """A clone whose `predicted` value is below one of these limits is left out."""
    genes: dict[str, Annotated[int, Field(ge=1, le=MAX_PLOIDY)]] = Field(default={}, examples=[{"cmd2": 1}])
    """For each gene named under `[genes]`, the minimum number of favourable copies. A clone with fewer, or without a
    call, is left out."""
    min_reliability: Share = 0
    """A clone whose index has a lower reliability than this is left out. A trait that fails validation for such clones
    counts as having a reliability of 0."""
    in_field: Names = Field(default=(), examples=["in_field.csv"])
    """One or more files under `germplasm/` that list the clones now in the field. Only those can be parents."""
    active_only: bool = True
    """False also ranks the clones that have not been in a trial in the last two harvested seasons."""
    institutes: Names = Field(default=(), examples=["embrapa"])
    """Where given, the clones of other institutes are left out."""

    @field_validator("weights", "desired_gains")
    @classmethod
    def _keep_sizes_sane(cls, value: dict[str, float]) -> dict[str, float]:
        if any(weight and not 1e-12 <= abs(weight) <= 1e12 for weight in value.values()):
            raise ValueError("keep the size of each number between 1e-12 and 1e12")
        return value

    @model_validator(mode="after")
    def _weigh_something(self) -> Self:
        if self.weights and self.desired_gains:
            raise ValueError("give `weights` or `desired_gains`, not both")
        if not any((self.weights | self.desired_gains).values()):
            raise ValueError("give at least one trait a number other than 0, in `weights` or in `desired_gains`")
        return self

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        for trait in self.at_least.keys() & self.at_most.keys():
            if self.at_least[trait] > self.at_most[trait]:
                raise ValueError(f"`at_least` for {trait} is above its `at_most`, so no clone could pass")
        return self


class CrossOptions(Options):
    """The mating plan of each index."""

    section: ClassVar[str] = "crosses"

    n: int = Field(default=20, ge=1, le=500)
    """The number of crosses."""
    criterion: Criterion = "mean"
    """What the plan maximises: the progeny's `mean` index, the `usefulness` of their best 5 % as parents, or their
    `clone_usefulness` as varieties."""
    candidates: int = Field(default=200, ge=2, le=MAX_CANDIDATES)
    """Parents come from this many of the best clones."""
    max_uses: int = Field(default=4, ge=1, le=500)
    """A parent is in at most this many crosses."""
    close_kin: float = 0.4
    """Two clones whose relationship, by markers or by pedigree, is at least this are not crossed. Full sibs have
    about 0.5."""
    coancestry_share: Share = 0.5
    """The limit on the parents' group coancestry, on a scale from 0 (the most diverse plan) to 1 (crossing only the
    best clones)."""
    max_coancestry: float | None = Field(default=None, ge=0, examples=[0.05])
    """The limit on group coancestry as an absolute value. It replaces `coancestry_share`."""
    required: Pairs = Field(default=(), examples=[()])
    """Crosses that every plan must have, each as `["female", "male"]`. They are planned even if the parents are close
    relatives, or are left out of the index."""
    forbidden: Pairs = Field(default=(), examples=[()])
    """Crosses that no plan may have, in either direction, each as `["one", "other"]`."""
    avoid_releases: Names = Field(default=(), examples=[("2024A",)])
    """The crosses that these releases planned are not planned again. `"*"` stands for all releases."""
    seeds: int = Field(default=100, ge=1, le=1_000_000)
    """The seeds to aim for in an average cross. Families with a wider spread get more."""
    max_gap: Share = 0.01
    """How far the plan may be from the best possible one. It is a share of the difference between the most diverse
    plan and crossing only the best clones. With 0, the search takes some seconds more."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        required = {frozenset(pair) for pair in self.required}
        if len(required) > self.n:
            raise ValueError(f"`required` has {len(required)} crosses, so `n` must be at least {len(required)}")
        for female, male in self.required:
            if female == male:
                raise ValueError(f"`required` crosses {female} with itself, and selfs are not planned")
            if (female, male) in self.forbidden or (male, female) in self.forbidden:
                raise ValueError(f"{female} × {male} is both `required` and `forbidden`; remove one")
        return self
