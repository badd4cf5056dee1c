"""Writes what derives from the declarations: the data dictionary, the settings page and a new site's settings."""

import inspect
import json
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from breedhouse.discovery import modules_of
from breedhouse.options import Options
from breedhouse_resources.settings import sections
from breedhouse_warehouse.declare import Table, View

GENERATED = "<!-- Written by `make docs` from the declarations in the code. Edit those. -->"


def settings_template() -> str:
    """Every setting, commented out, after a worked example."""
    lines = [files("breedhouse_orchestration").joinpath("example_settings.toml").read_text(encoding="utf-8")]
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
    lines += ["`breedhouse.toml` may be empty: every setting has a default. A misspelt key is an error that names the"]
    lines += ["nearest right one. A changed setting recomputes only the tables that read it."]
    for header, kind in _tables():
        lines += ["", f"## `[{header}]`", "", _summary(kind), "", "| Key | Default | Meaning |", "|---|---|---|"]
        for name, field in _plain_fields(kind):
            default = (
                "required" if field.is_required() else f"`{_toml(d)}`" if (d := _default(field)) is not None else ""
            )
            example = f" Example: `{_toml(field.examples[0])}`" if field.examples else ""
            lines.append(_row(f"`{name}`", default, _described(field) + example))
    return "\n".join(lines) + "\n"


def dictionary_page() -> str:
    lines = [GENERATED, "# Data dictionary", ""]
    lines += ["Every table and view of `warehouse.duckdb`. The same text is stored there as comments. A type that ends"]
    lines += ["in `?` may be NULL."]
    seen: set[str] = set()
    for module in [*modules_of("breedhouse_warehouse.tables"), *modules_of("breedhouse_warehouse.views")]:
        is_views = ".views." in module.__name__
        found = [v for v in vars(module).values() if isinstance(v, View if is_views else Table) and v.name not in seen]
        if found:
            lines += ["", f"## {'Views: ' * is_views}{str(module.__doc__).splitlines()[0].rstrip('.')}"]
        for source in found:
            seen.add(source.name)
            key = (
                f" Key: {', '.join(f'`{k}`' for k in source.key)}." if isinstance(source, Table) and source.key else ""
            )
            lines += [
                "",
                f"### `{source.name}`",
                "",
                source.row + key,
                "",
                "| Column | Type | Meaning |",
                "|---|---|---|",
            ]
            for c in source.stored_columns if isinstance(source, Table) else source.columns:
                values = f" One of {', '.join(f'`{v}`' for v in c.values)}." if c.values else ""
                lines.append(_row(f"`{c.name}`", c.type + "?" * c.nullable, c.comment + values))
    return "\n".join(lines) + "\n"


PAGES = {"settings.md": settings_page, "data-dictionary.md": dictionary_page}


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


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _toml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        pairs = (f"{key if key.isidentifier() else json.dumps(key)} = {_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


if __name__ == "__main__":
    for page, write in PAGES.items():
        (Path(sys.argv[1]) / page).write_text(write(), encoding="utf-8")
