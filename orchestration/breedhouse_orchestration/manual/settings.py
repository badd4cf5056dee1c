"""The settings page and a new site's settings, from the declarations."""

import inspect
import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from breedhouse.options import Options
from breedhouse_orchestration.manual.dictionary import GENERATED, table_row
from breedhouse_resources.settings import sections


def settings_template() -> str:
    """Every setting, commented out, after a worked example."""
    lines = [files("breedhouse_orchestration.manual").joinpath("example_settings.toml").read_text(encoding="utf-8")]
    for header, kind in _tables():
        lines += [f"## {_summary(kind)}", f"# [{header}]"]
        for name, field in _plain_fields(kind):
            lines.append(f"## {_described(field)}")
            # Of two keys that exclude each other, one stays a comment when the section is switched on.
            mark = (
                "##" if isinstance(field.json_schema_extra, dict) and "instead_of" in field.json_schema_extra else "#"
            )
            lines.append(f"{mark} {name} = {_toml(field.examples[0] if field.examples else _default(field))}")
        lines.append("")
    return "\n".join(lines)


def settings_page() -> str:
    lines = [GENERATED, "# Settings", ""]
    lines += [
        "`breedhouse.toml` may be empty: every setting has a default. If a key is misspelt, the error suggests the"
    ]
    lines += ["right one. After a change, only the tables that use the setting are computed again."]
    for header, kind in _tables():
        lines += ["", f"## `[{header}]`", "", _summary(kind), "", "| Key | Default | Meaning |", "|---|---|---|"]
        for name, field in _plain_fields(kind):
            default = (
                "required" if field.is_required() else f"`{_toml(d)}`" if (d := _default(field)) is not None else ""
            )
            example = f" Example: `{_toml(field.examples[0])}`" if field.examples else ""
            lines.append(table_row(f"`{name}`", default, _described(field) + example))
    return "\n".join(lines) + "\n"


def _tables() -> Iterator[tuple[str, type[Options]]]:
    for section, kind in sections().items():
        header = f"{section}.{kind.example_name}" if kind.example_name else section
        yield header, kind
        for name, field in kind.model_fields.items():
            if isinstance(default := _default(field), Options):
                yield f"{header}.{name}", type(default)


def _plain_fields(kind: type[Options]) -> list[tuple[str, FieldInfo]]:
    return [(name, field) for name, field in kind.model_fields.items() if not isinstance(_default(field), Options)]


def _default(field: FieldInfo) -> Any:
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _summary(kind: type[Options]) -> str:
    return " ".join(str(inspect.getdoc(kind)).split())


def _described(field: FieldInfo) -> str:
    return " ".join(str(field.description).split())


def _toml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        pairs = (f"{key if key.isidentifier() else json.dumps(key)} = {_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
