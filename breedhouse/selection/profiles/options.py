"""Settings for product profiles."""

import re
from typing import ClassVar, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from breedhouse.options import Names, Options

_TARGET = re.compile(r"\s*(>=?|≥|<=?|≤)\s*(-?[0-9]{1,12}(?:\.[0-9]+)?)\s*(%?)\s*")


class Target(NamedTuple):
    sign: int
    """1 for at least, and −1 for at most."""
    number: float
    is_percent: bool

    @classmethod
    def read(cls, text: str) -> Self:
        if not (found := _TARGET.fullmatch(text)):
            raise ValueError(f'`{text[:40]}` is no target. Write one such as ">= 35", "<= 2.5" or ">= 105 %"')
        return cls(1 if found[1][0] in ">≥" else -1, float(found[2]), bool(found[3]))

    def __str__(self) -> str:
        return f"{'>=' if self.sign > 0 else '<='} {self.number:g}{' %' * self.is_percent}"


class ProfileOptions(Options):
    """One product profile: the essential and the desirable targets for a new variety."""

    section: ClassVar[str] = "profiles"
    example_name: ClassVar[str] = "NAME"

    checks: Names = Field(default=(), examples=[["TMEB419"]])
    """The varieties to replace. A target in percent refers to the best of them for that trait."""
    essential: dict[str, str] = Field(default={}, examples=[{"root_yield": ">= 105 %", "mosaic_severity": "<= 2"}])
    """By trait, the target that a variety must meet. `%` always means percent of the check, never the trait's unit."""
    desirable: dict[str, str] = Field(default={}, examples=[{"dry_matter": ">= 35"}])
    """By trait, the target that is desirable but not essential."""

    @property
    def targets(self) -> dict[str, Target]:
        return {trait: Target.read(text) for trait, text in (self.essential | self.desirable).items()}

    @field_validator("essential", "desirable")
    @classmethod
    def _read_targets(cls, targets: dict[str, str]) -> dict[str, str]:
        for text in targets.values():
            Target.read(text)
        return targets

    @model_validator(mode="after")
    def _be_complete(self) -> Self:
        if not self.targets:
            raise ValueError("give at least one trait a target, under `essential` or `desirable`")
        if both := sorted(self.essential.keys() & self.desirable.keys()):
            raise ValueError(f"{both[0]} is both `essential` and `desirable`; remove one")
        if not self.checks and any(target.is_percent for target in self.targets.values()):
            raise ValueError("a percentage is of a check, so name `checks`; or remove the % if it is the trait's unit")
        return self
