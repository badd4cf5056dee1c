"""Settings for traits and for each institute's files."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from breedhouse.genotypes.ploidy import MAX_PLOIDY
from breedhouse.genotypes.sample_names import compiled
from breedhouse.options import Names, Options
from breedhouse.trials.brapi_options import BrapiOptions
from breedhouse.trials.cleaning.formula import names_in

SIGNS = {"higher": 1, "lower": -1}
"""By a trait's direction: what makes the better value the larger one."""
BOUND = r"^([<>≤≥])=? ?(-?[0-9]+(?:[.,][0-9]+)?)(?: ?min)?$"
"""A value of which only a bound is known, such as `>40`."""


def _as_labels(value: Any) -> Any:
    """A season or a plot may be written as a number."""
    return [
        str(each) if type(each) is int else each for each in (value if isinstance(value, list | tuple) else [value])
    ]


Labels = Annotated[tuple[str, ...], BeforeValidator(_as_labels)]


class TrialOptions(Options):
    """Checks on plot data."""

    section: ClassVar[str] = "trials"

    unit_factor: float = Field(default=8, gt=1, le=1e6)
    """A trial whose median differs from the trait's usual one by this factor is reported as having another unit."""


class TraitOptions(Options):
    """One trait, under its name in the warehouse. The table `traits` shows what is already known about it."""

    section: ClassVar[str] = "traits"
    example_name: ClassVar[str] = "NAME"

    direction: Literal["higher", "lower"] | None = Field(default=None, examples=["lower"])
    """Whether `higher` or `lower` is better. The default comes from its ontology id, its header or an index's weight.
    A trait without a direction has values, but no ranks."""
    role: Literal["goal", "descriptor", "bookkeeping"] | None = Field(default=None, examples=["descriptor"])
    """A `goal` is modelled. A `descriptor` and `bookkeeping` are stored, but not modelled or used to judge a trial."""
    unit: str | None = Field(default=None, min_length=1, max_length=20, examples=["t/ha"])
    """The unit that the report shows, where the header gives none. It converts no value."""
    range: tuple[float, float] | None = Field(default=None, examples=[(1, 9)])
    """The minimum and maximum possible value. Values outside are set aside and listed."""
    classes: dict[str, float] | None = Field(default=None, examples=[{"sweet": 4, "intermediate": 5, "bitter": 9}])
    """Each class's upper limit on the predicted value. The last class also takes all higher values."""
    columns: Names = Field(default=(), examples=[("HCN-1", "HCN-2")])
    """Other headers or ontology ids for this trait. If one file has several of them, they are averaged."""
    labels: dict[str, float | Literal["missing"] | Annotated[str, Field(pattern=BOUND)]] = Field(
        default={}, examples=[{"none": 0, "trace": "<0.5", "dead": "missing"}]
    )
    """What a text value stands for: a number, a bound such as `">40"` or `"<0.5"`, or `"missing"` to set it aside."""
    formula: str | None = Field(default=None, examples=["10 * root_weight / (plot_width * plot_length)"])
    """Calculates the trait on plots that have no value, from other traits, `plot_width` and `plot_length`. Every date
    counts as days after planting, including `planting_date` and `harvest_date`."""

    @field_validator("formula")
    @classmethod
    def _is_arithmetic(cls, value: str | None) -> str | None:
        if value is not None:
            names_in(value)
        return value

    @field_validator("range")
    @classmethod
    def _ascends(cls, value: tuple[float, float] | None) -> tuple[float, float] | None:
        if value and value[0] >= value[1]:
            raise ValueError("write the least value first")
        return value

    @field_validator("classes")
    @classmethod
    def _differ(cls, value: dict[str, float] | None) -> dict[str, float] | None:
        if value and len(set(value.values())) < len(value):
            raise ValueError("give each class a limit of its own")
        return value


class ColumnOptions(Options):
    """The headers of an institute's tables, where the usual names do not match. Several are joined with a hyphen."""

    clone: Names = Field(default=(), examples=["Genotipos-BGM"])
    """The clone."""
    season: Names = ()
    """The season. It overrides the folder's name."""
    year_in: Names = Field(default=(), examples=["trial"])
    """In a sheet without seasons: a column whose cells hold the year among other text, as `PYT23` does."""
    trial: Names = Field(default=(), examples=[("Campo", "Local")])
    """The trial."""
    location: Names = ()
    """The location."""
    rep: Names = ()
    """The replicate. Without one, the block is used."""
    block: Names = ()
    """The block."""
    plot: Names = ()
    """The plot."""
    row: Names = ()
    """The plot's row in the field."""
    col: Names = ()
    """The plot's column in the field."""
    treatment: Names = Field(default=(), examples=["water"])
    """The plot's treatment. Each treatment of a trial is analysed as a trial."""
    time: Names = Field(default=(), examples=["MAP"])
    """When a plot was measured: a date or an age. Each time gives a trait of its own."""
    subsample: Names = Field(default=(), examples=["plant"])
    """The column that numbers several rows of one plot, such as its plants. These rows are averaged."""
    is_check: Names = ()
    """The column that marks the checks."""
    trial_type: Names = ()
    """The trial's type or stage."""
    planting_date: Names = ()
    """The date of planting."""
    harvest_date: Names = ()
    """The date of harvest."""
    female_parent: Names = ()
    """The mother."""
    male_parent: Names = ()
    """The father."""
    pedigree: Names = ()
    """Both parents in one cell, as `A/B//C` or `A x B`."""
    trait: Names = ()
    """In a sheet with a row per value: the trait."""
    value: Names = ()
    """In a sheet with a row per value: the value."""
    alias: Names = Field(default=(), examples=["sample_id"])
    """In `germplasm/`: other names of the clone. If several columns are given, each holds one name."""
    alias_of: Names = Field(default=(), examples=["Name-BAG"])
    """In `germplasm/`: the clone, if its header differs from that in the trials."""


class ExclusionOptions(Options):
    """Plot data to leave out. A value must match every key that is given. In names, `*` stands for any text."""

    section: ClassVar[str] = "exclusions"
    example_name: ClassVar[str] = "NAME"

    reason: str = Field(min_length=1, examples=["Flooded in June"])
    """The reason for the exclusion. It is shown with every value that is left out, and releases keep it."""
    institute: Labels = ()
    """The institutes."""
    season: Labels = ()
    """The seasons."""
    trial: Labels = Field(default=(), examples=["2021-AYT-*"])
    """The trials."""
    location: Labels = ()
    """The locations."""
    rep: Labels = ()
    """The replicates."""
    plot: Labels = ()
    """The plots, by number or name."""
    clone: Labels = ()
    """The clones."""
    trait: Labels = ()
    """The traits, under their names in the warehouse."""
    column: Labels = ()
    """Headers of columns that should not be read at all. It can only be combined with `institute`."""

    @model_validator(mode="after")
    def _names_something(self) -> "ExclusionOptions":
        of_plots = self.season or self.trial or self.location or self.rep or self.plot or self.clone or self.trait
        if self.column and of_plots:
            raise ValueError("`column` goes with `institute` only; for some trials or plots, name the `trait`")
        if not (self.column or of_plots):
            raise ValueError("name a column, trait, trial, plot, clone, rep, location or season to leave out")
        return self


def _known_encoding(name: str) -> str:
    try:
        is_usable = b"a,1\n".decode(name) == "a,1\n"
    except (LookupError, ValueError):
        is_usable = False
    if not is_usable:
        raise ValueError("name a code page such as cp1250, cp1251 or gbk; Unicode needs no setting")
    return name


class InstituteOptions(Options):
    """One institute, under the name of its folder in `landing/`."""

    section: ClassVar[str] = "institutes"
    example_name: ClassVar[str] = "NAME"

    local_names: bool = False
    """True if its clone names are only local: the same name in another institute is a different clone."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "cp1252"
    """How its text files are read where they are not Unicode, such as `cp1250` or `gbk`."""
    ploidy: int | None = Field(default=None, ge=2, le=MAX_PLOIDY, examples=[4])
    """The ploidy of its clones. It is needed only if a genotype file does not show the ploidy, such as a small table of
    dosages. If unset, such a file is read as diploid. If set, a file that shows another ploidy is refused."""
    columns: ColumnOptions = ColumnOptions()
    brapi: BrapiOptions = BrapiOptions()
    sample_pattern: Names = Field(default=(), examples=["*...{clone}"])
    """Patterns that show where the clone's name is within the names of its DNA samples. `*` is any other text. The
    first pattern that fits is used."""

    @field_validator("sample_pattern")
    @classmethod
    def _are_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            compiled(pattern)
        return patterns
