"""Changes the text of `breedhouse.toml`, and keeps its comments and its order."""

from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from breedhouse.errors import InputError


class Edit(NamedTuple):
    keys: tuple[str, ...]
    """The path of one setting, such as `("traits", "hcn", "direction")`."""
    value: Any
    """None removes the setting."""

    def __str__(self) -> str:
        key = ".".join(tomlkit.key(key).as_string() for key in self.keys)
        return f"no {key}" if self.value is None else f"{key} = {tomlkit.item(_on_one_line(self.value)).as_string()}"


def with_setting(text: str, keys: Sequence[str], value: Any) -> str:
    """The text with one setting changed. None removes the key. A mapping is written as an inline table."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise InputError(f"the settings are not valid TOML: {error}", "Correct that line first") from error
    table: Any = document
    for depth, key in enumerate(keys[:-1], 1):
        if key not in table:
            if value is None:
                return text
            is_inline = isinstance(table, InlineTable)
            table[key] = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=depth < len(keys) - 1)
        table = table[key]
        if not isinstance(table, MutableMapping):
            raise InputError(f"`{'.'.join(keys[:depth])}` is a value, not a table", "Remove it from the settings")
    if value is None:
        table.pop(keys[-1], None)
    else:
        table[keys[-1]] = _on_one_line(value)
    return tomlkit.dumps(document)


def with_edits(text: str, edits: Iterable[Edit]) -> str:
    for keys, value in edits:
        text = with_setting(text, keys, value)
    return text


def _on_one_line(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _on_one_line(own) for key, own in value.items()})
        return table
    return [_on_one_line(own) for own in value] if isinstance(value, list | tuple) else value
