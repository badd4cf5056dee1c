"""Digests that tell whether something has changed."""

import hashlib
import json
from typing import Any


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]
