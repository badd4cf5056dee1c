"""A site's two secrets. They are kept in a file that only its owner can read, so that they outlive a restart."""

import json
import os
import secrets
from typing import Literal, NamedTuple

from breedhouse.files import atomic_path, read_json
from breedhouse_resources.site import Site

Role = Literal["edit", "read"]
LENGTH = 48


class Secrets(NamedTuple):
    edit: str
    read: str

    def role_of(self, given: str) -> Role | None:
        offered = given.encode(errors="replace")
        if secrets.compare_digest(offered, self.edit.encode()):
            return "edit"
        return "read" if secrets.compare_digest(offered, self.read.encode()) else None


def site_secrets(site: Site) -> Secrets:
    """New ones are made if the file is absent or damaged, or if other users could have read it."""
    path = site.private / "secrets.json"
    stored = read_json(path)
    kept = [stored.get(role) for role in Secrets._fields] if isinstance(stored, dict) else [None]
    if all(isinstance(secret, str) and len(secret) == LENGTH and secret.isalnum() for secret in kept):
        is_open_to_others = os.name == "posix" and path.stat().st_mode & 0o077
        if not is_open_to_others:
            return Secrets(*map(str, kept))
    made = Secrets(secrets.token_hex(LENGTH // 2), secrets.token_hex(LENGTH // 2))
    with atomic_path(path) as staged:
        staged.touch(mode=0o600)
        staged.write_text(json.dumps(made._asdict(), indent=2), encoding="ascii")
    return made
