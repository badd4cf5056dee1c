"""Settings for known genes."""

from typing import ClassVar, Literal

from pydantic import Field, field_validator

from breedhouse.options import Options

COUNTED, OTHER = "counted", "other"


class GeneOptions(Options):
    """One known gene: a marker, and its favourable allele."""

    section: ClassVar[str] = "genes"
    example_name: ClassVar[str] = "NAME"

    marker: str = Field(min_length=1, examples=["S12_7926132"])
    """The marker's name. A name such as `S12_7926132` also finds the marker at that chromosome and position."""
    allele: Literal["A", "C", "G", "T", "counted", "other"] = Field(examples=["T"])
    """The favourable base. For a table of dosages that names no bases: `counted` or `other`."""

    @field_validator("allele", mode="before")
    @classmethod
    def _in_any_letter_case(cls, allele: object) -> object:
        if not isinstance(allele, str):
            return allele
        return allele.upper() if len(allele) == 1 else allele.lower()
