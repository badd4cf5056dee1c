"""The parts of BrAPI's objects that are used. Servers send nulls, and numbers for text, wherever they like."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from breedhouse.brapi.errors import ServerError
from breedhouse.options import OneOrMore


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        return {name: value for name, value in sent.items() if value not in (None, "", [], [None])}

    @classmethod
    def of(cls, sent: Any, place: str) -> Self:
        try:
            return cls.model_validate(sent)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "a row"
            cause = f"the reply is not as BrAPI 2 describes it (`{field}`: {first['msg']})"
            raise ServerError(place, cause, "Tell the server's administrator") from None


def _object_or_empty(sent: Any) -> Any:
    return sent if isinstance(sent, dict) else {}


Texts = Annotated[list[str], OneOrMore]
Loose = BeforeValidator(_object_or_empty)
"""For objects that Breedbase may send as lists, and that can be done without."""


class Pagination(Record):
    total_count: int = 0
    next_page_token: str = ""


class Program(Record):
    id: str = Field(alias="programDbId")
    program_name: str = ""


class Season(Record):
    id: str = Field("", alias="seasonDbId")
    season_name: str = ""
    year: str = ""


class Design(Record):
    description: str = ""


class StudyDetails(Record):
    """BrAPI has no field for a plot's size."""

    plot_width: str = ""
    plot_length: str = ""


class Study(Record):
    id: str = Field(alias="studyDbId")
    study_name: str = ""
    study_type: str = ""
    location_name: str = ""
    seasons: Texts = []
    start_date: str = ""
    end_date: str = ""
    experimental_design: Annotated[Design, Loose] = Design()
    additional_info: Annotated[StudyDetails, Loose] = StudyDetails()


class Level(Record):
    level_name: str = ""
    level_code: str = ""


class Position(Record):
    entry_type: str = ""
    observation_level: Level = Level()
    observation_level_relationships: list[Level] = []
    position_coordinate_x: str = ""
    position_coordinate_x_type: str = "GRID_COL"
    position_coordinate_y: str = ""
    position_coordinate_y_type: str = "GRID_ROW"


class Treatment(Record):
    factor: str = ""
    modality: str = ""


class Observation(Record):
    id: str = Field("", alias="observationDbId")
    observation_unit_db_id: str
    observation_variable_db_id: str = ""
    observation_variable_name: str = ""
    observation_time_stamp: str = ""
    study_db_id: str = ""
    season: Annotated[Season, Loose] = Season.model_validate({})
    value: str = ""


class UnitDetails(Record):
    family_name: str = ""


class Unit(Record):
    id: str = Field(alias="observationUnitDbId")
    observation_unit_name: str = ""
    study_db_id: str = ""
    germplasm_db_id: str = ""
    germplasm_name: str = ""
    cross_name: str = ""
    location_name: str = ""
    observation_unit_position: Position = Position()
    treatments: list[Treatment] = []
    additional_info: Annotated[UnitDetails, Loose] = UnitDetails()


class ObservedUnit(Unit):
    observations: list[Observation] = []


class ObservationTable(Record):
    header_row: list[str] = []
    data: list[list[Any]] = []


class Category(Record):
    value: str = ""


class ValidValues(Record):
    minimum_value: str = ""
    maximum_value: str = ""
    min: str = ""
    max: str = ""
    categories: list[Category | str] = []


class Scale(Record):
    data_type: str = ""
    units: str = ""
    valid_values: Annotated[ValidValues, Loose] = ValidValues()


class Variable(Record):
    id: str = Field(alias="observationVariableDbId")
    observation_variable_name: str = ""
    scale: Annotated[Scale, Loose] = Scale()


class Synonym(Record):
    synonym: str = ""


class Germplasm(Record):
    id: str = Field(alias="germplasmDbId")
    germplasm_name: str
    synonyms: list[Synonym | str] = []
    pedigree: str = ""
    accession_number: str = ""
    country_of_origin_code: str = ""
    institute_name: str = ""
    species: str = ""
    breeding_method_db_id: str = ""

    @property
    def cross_type(self) -> str:
        """Breedbase gives the type of the clone's cross as its breeding method."""
        return "" if self.breeding_method_db_id == "unknown" else self.breeding_method_db_id

    @property
    def other_names(self) -> set[str]:
        return {synonym if isinstance(synonym, str) else synonym.synonym for synonym in self.synonyms} - {""}


class Parent(Record):
    germplasm_db_id: str = ""
    germplasm_name: str = ""
    parent_type: str = ""


class PedigreeNode(Record):
    id: str = Field(alias="germplasmDbId")
    parents: list[Parent] = []


class VariantSet(Record):
    id: str = Field(alias="variantSetDbId")
    variant_set_name: str = ""
    call_set_count: int = 0


class CallSetDetails(Record):
    germplasm_db_id: str = ""


class CallSet(Record):
    id: str = Field(alias="callSetDbId")
    call_set_name: str = ""
    sample_db_id: str = ""
    additional_info: Annotated[CallSetDetails, Loose] = CallSetDetails()
    updated: str = ""


class Sample(Record):
    id: str = Field(alias="sampleDbId")
    germplasm_db_id: str = ""


class Variant(Record):
    id: str = Field(alias="variantDbId")
    variant_names: list[str] | str = []
    reference_name: str = ""
    start: int | None = None
    reference_bases: str = ""
    alternate_bases: Texts = []
    old_alternate_bases: Texts = Field([], alias="alternate_bases")
    filters_failed: Texts = []
    updated: str = ""


class Notation(Record):
    """How a reply writes its genotypes."""

    expand_homozygotes: bool | None = None
    sep_phased: str = "|"
    sep_unphased: str = "/"
    unknown_string: str = "."


class CallField(Record):
    field_abbreviation: str = ""
    field_value: str = ""


class OldGenotype(Record):
    values: list[str] | str = []


class Call(Record):
    call_set_db_id: str
    variant_db_id: str
    genotype_value: str = ""
    genotype: OldGenotype = OldGenotype()
    genotype_metadata: list[CallField] = []


class DataMatrix(Record):
    data_matrix_abbreviation: str = ""
    data_matrix: list[list[str | None]] = []


class AlleleMatrix(Notation):
    call_set_db_ids: list[str] = []
    variant_db_ids: list[str] = []
    data_matrices: list[DataMatrix] = []
