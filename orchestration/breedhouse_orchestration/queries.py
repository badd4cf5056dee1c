"""What several commands ask of a published warehouse, which an earlier version may have made."""

from collections.abc import Mapping

from breedhouse_warehouse.published import Published


def changed_files(warehouse: Published | None, now: Mapping[str, str | None]) -> dict[str, str]:
    """Each file that is `new`, `changed` or `removed` since it was published. `now` has the present files' hashes."""
    then = dict(warehouse.query("SELECT file, sha256 FROM landed_files")[1]) if warehouse else {}
    changes = {file: "changed" if file in then else "new" for file in now if then.get(file, "") != now[file]}
    return changes | {file: "removed" for file in then if file not in now}


def has_table(warehouse: Published, name: str) -> bool:
    """Until its first refresh, an old warehouse lacks the newer tables."""
    return bool(warehouse.query("SELECT 1 FROM information_schema.tables WHERE table_name = ?", name)[1])
