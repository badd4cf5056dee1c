"""The base of every section of `breedhouse.toml`. Each subject declares its own in its `options.py`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

LARGEST = {int: 10**10, float: 10**15}
"""No count, length or factor is larger. A setting may have a lower limit of its own."""
_OF_ANY_SIZE = ("seed", "range", "classes", "at_most", "at_least")
"""Nothing is calculated from these, and a huge limit is a fair way to say that there is none."""


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
OneOrMore = BeforeValidator(_as_list)
Names = Annotated[tuple[str, ...], OneOrMore]


class Options(BaseModel):
    """Validated, frozen options. The docstring under a field is its text in the manual and in `breedhouse init`."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    section: ClassVar[str] = ""
    """The TOML table that holds these options."""
    example_name: ClassVar[str] = ""
    """Set where the section holds one table per name, as in `[traits.hcn]`."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _numbers_are_meant(cls, written: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        value = validate(written)
        for as_written, number in _numbers(written, value):
            if isinstance(as_written, bool):
                raise ValueError("write a number, not true or false")
            if abs(number) > LARGEST[type(number)] and info.field_name not in _OF_ANY_SIZE:
                raise ValueError(f"write a number no larger than {LARGEST[type(number)]:,}")
        return value


def _numbers(written: Any, value: Any) -> Iterator[tuple[Any, float]]:
    """Each number in a validated value, after what was written for it."""
    if type(value) in LARGEST:
        yield written, value
    elif isinstance(value, Mapping) and isinstance(written, Mapping):
        for pair in zip(written.values(), value.values(), strict=False):
            yield from _numbers(*pair)
    elif isinstance(value, tuple | list):
        for pair in zip(written if isinstance(written, tuple | list) else [written], value, strict=False):
            yield from _numbers(*pair)
