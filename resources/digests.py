"""Digests that tell whether something has changed."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


@cache
def code_version() -> str:
    """A digest of breedhouse's own source, so that an upgrade recomputes results whatever its version number."""
    top, digest = Path(__file__).parent.parent, hashlib.sha256()
    for package in ("assets", "resources", "warehouse", "breedhouse"):
        for path in sorted((top / package).rglob("*")):
            if path.suffix in (".py", ".html", ".css", ".js"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:32]
