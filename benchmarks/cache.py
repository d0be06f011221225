"""The peers' and the rivals' results never change, and take long, so they are kept."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

import platformdirs


def cached(folder: str, causes: list[Any], compute: Callable[[], Any]) -> Any:
    """The result, as JSON. `causes` holds all that it depends on: source, versions and data."""
    key = hashlib.sha256(repr(causes).encode()).hexdigest()[:16]
    path = platformdirs.user_cache_path("manylayer") / folder / f"{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(compute()))
        draft.replace(path)
    return json.loads(path.read_text())
