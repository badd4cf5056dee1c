"""Reads and validates `breedhouse.toml`."""

import difflib
import importlib
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError, create_model

import breedhouse
import breedhouse_resources.options
from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.io.text import decode
from breedhouse.options import Options

OptionsT = TypeVar("OptionsT", bound=Options)
MAX_BYTES = 1 << 20


class SettingsError(BreedhouseError):
    """The settings are not valid."""

    is_wrong_use = True


@cache
def sections() -> dict[str, type[Options]]:
    """Every section, found in the library's `options.py` modules and the platform's."""
    library = Path(breedhouse.__file__).parent
    subjects = sorted(".".join(path.parent.relative_to(library).parts) for path in library.glob("*/**/options.py"))
    modules = [
        *(importlib.import_module(f"breedhouse.{name}.options") for name in subjects),
        breedhouse_resources.options,
    ]
    classes = (value for module in modules for value in vars(module).values() if isinstance(value, type))
    return {kind.section: kind for kind in classes if issubclass(kind, Options) and kind.section}


@cache
def _model() -> type[Options]:
    fields: dict[str, Any] = {
        name: (dict.__class_getitem__((str, kind)), {}) if kind.example_name else (kind, kind())
        for name, kind in sections().items()
    }
    return create_model("Settings", __base__=Options, **fields)


@dataclass(frozen=True)
class Settings:
    _values: Options

    def options(self, kind: type[OptionsT]) -> OptionsT:
        return getattr(self._values, kind.section)

    def named(self, kind: type[OptionsT]) -> dict[str, OptionsT]:
        return getattr(self._values, kind.section)

    def plain(self, section: str, name: str | None = None, fields: Sequence[str] = ()) -> Any:
        """What a section, or some `fields` of it, changes from the defaults."""

        def dump(options: Options) -> dict[str, Any]:
            return options.model_dump(mode="json", include=set(fields) or None, exclude_defaults=True)

        value = getattr(self._values, section)
        if isinstance(value, Options):
            return dump(value)
        dumped = {key: dump(options) for key, options in sorted(value.items())}
        return dumped if name is None else dumped.get(name, {})


def load_settings(path: Path) -> Settings:
    """The settings in a file; the defaults if there is none."""
    try:
        if path.exists() and path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path.name} is larger than 1 MiB, so it cannot be settings. Restore the right file.")
        return parse_settings(decode(path.read_bytes()) if path.exists() else "", path.name)
    except (InputError, OSError) as error:
        raise SettingsError(f"{path.name}: {error}") from error


def parse_settings(content: str, file: str = "breedhouse.toml") -> Settings:
    # Accents take the one form that the warehouse uses.
    content = unicodedata.normalize("NFC", content).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return Settings(_model().model_validate(tomllib.loads(content)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Put text in straight quotes, write decimals with a point, and give each key and [section] once"
        hint += ". It also has no-break spaces, as copied text often does: type them again" * ("\u00a0" in content)
        raise SettingsError(f"{file} is not valid TOML: {error}. {hint}.") from error
    except ValidationError as error:
        raise SettingsError("\n".join(_explain(file, content, e) for e in error.errors())) from error


def _explain(file: str, content: str, error: Mapping[str, Any]) -> str:
    keys = [str(key) for key in error["loc"] if isinstance(key, str) and "[" not in key]
    line = _line_of(content, keys)
    place = f"{file}{f', line {line}' if line else ''}: `{'.'.join(keys)}`"
    if error["type"] == "extra_forbidden":
        known = _keys_at(keys[:-1])
        homes = [name for name, kind in sections().items() if keys[-1] in kind.model_fields]
        if homes and not difflib.get_close_matches(keys[-1].lower(), known, 1, 0.8):
            return f"{place} is not a setting here. Move it to the section [{'] or ['.join(homes)}]."
        [nearest] = difflib.get_close_matches(keys[-1].lower(), known, 1, 0)
        return f"{place} is not a setting. Did you mean `{nearest}`? The settings here are: {', '.join(known)}."
    if error["type"] == "missing":
        return f"{place} is missing. Add it."
    cause = error["msg"].removeprefix("Value error, ").replace("tuple", "list")
    shown = "is not valid" if isinstance(error["input"], dict) else f"cannot be {error['input']!r}"
    return f"{place} {shown}: {cause[0].lower()}{cause[1:]}."


def _keys_at(keys: Sequence[str]) -> list[str]:
    kind: Any = _model()
    for key in keys:
        kind = kind.model_fields[key].annotation if _is_model(kind) else get_args(kind)[-1]
    return list((kind if _is_model(kind) else next(filter(_is_model, get_args(kind)))).model_fields)


def _is_model(kind: Any) -> bool:
    return hasattr(kind, "model_fields") and issubclass(kind, BaseModel)


def _line_of(content: str, keys: Sequence[str]) -> int | None:
    """The line of the last key, found by looking for each key after the one before."""
    code, at = re.sub(r"#.*", "", content), None
    for key in keys:
        if found := re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]").search(code, at or 0):
            at = found.start()
    return None if at is None else code.count("\n", 0, at) + 1
