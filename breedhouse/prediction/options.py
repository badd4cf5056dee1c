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
    """The traits to model. Without this, every numeric trait."""
    environment: Annotated[tuple[EnvironmentPart, ...], OneOrMore] = ("trial", "rep")
    """What makes a level of the random environment term, within institute and season. `trial` includes its
    location. `[]` leaves the term out."""
    min_clones: int = Field(default=30, ge=5)
    """A trait needs this many genotyped clones with values."""
    max_clones: Count = 8000
    """The models of `gebv` and the association scan are skipped, with a note, for a trait with more tested and
    genotyped clones than this, and also more markers. Their time grows with the cube of the clones. `merit` has no
    limit."""
    refit_below: Share = 0.5
    """Where a panel has less than this share of a model's markers, the model is fitted again on the shared ones."""
    min_shared_markers: Count = 200
    """A panel that shares fewer markers with a model is not scored by it."""
