"""How far the present refresh has come, for another process to show. It means nothing while the site's lock is free."""

import json
from contextlib import suppress
from typing import Any

from breedhouse.files import read_json
from breedhouse_resources.site import Site


def write_progress(site: Site, done: int, total: int, doing: str) -> None:
    """Not atomic, since it is written at every step: a reader that meets half a file sees no progress for a moment."""
    with suppress(OSError):
        (site.private / "progress.json").write_text(json.dumps({"done": done, "total": total, "doing": doing}))


def read_progress(site: Site) -> dict[str, Any]:
    return read_json(site.private / "progress.json")
