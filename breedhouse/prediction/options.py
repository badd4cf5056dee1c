"""Settings for genomic prediction."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from breedhouse.discovery import module_names
from breedhouse.options import Count, OneOrMore, Options, Share

MERIT_MODEL = "merit"
MODEL_NAMES = tuple(name for name in module_names("breedhouse.models") if name != MERIT_MODEL)
"""The models of `gebv`."""
if TYPE_CHECKING:
    ModelKind = str
    AnyModel = str
else:
    ModelKind = Literal[MODEL_NAMES]
    AnyModel = Literal[(MERIT_MODEL, *MODEL_NAMES)]
EnvironmentPart = Literal["season", "trial", "location", "rep", "block"]


class ModelOptions(Options):
    """The genomic models."""

    section: ClassVar[str] = "model"

    kinds: Annotated[tuple[ModelKind, ...], OneOrMore, Field(min_length=1)] | None = Field(
        default=None, examples=[("gblup",)]
    )
    """The kinds to fit, such as `gblup`, `haplotype` and `two_stage`. Without this, every kind. `merit` is
    always fitted."""
    traits: Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)] | None = Field(
        default=None, examples=[("root_yield", "dry_matter", "hcn")]
    )
    """The traits to model. If unset, every numeric trait whose role is not `descriptor` or `bookkeeping`."""
    environment: Annotated[tuple[EnvironmentPart, ...], OneOrMore] = ("trial", "rep")
    """The columns that together define a level of the random environment term, within institute and season. `trial`
    includes its location. `[]` leaves the term out."""
    min_clones: int = Field(default=30, ge=5)
    """A trait needs this many genotyped clones with values."""
    max_clones: Count = 8000
    """If a trait has more tested, genotyped clones than this, and also more markers than this, the models of `gebv` and
    the association scan are skipped, with a note. Their time grows with the cube of the number of clones. `merit` has
    no limit."""
    refit_below: Share = 0.5
    """Where a panel has less than this share of a model's markers, the model is fitted again on the shared ones."""
    min_shared_markers: Count = 200
    """A panel that shares fewer markers with a model is not scored by it."""
