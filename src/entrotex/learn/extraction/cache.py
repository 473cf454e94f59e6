"""A bounded cache on disk, which several runs can share. Losing it costs only time."""

import hashlib
import io
import json
import os
import sqlite3
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
import platformdirs

SIZE_LIMIT = 4 * 2**30
_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout, ValueError, EOFError)
# NumPy reads an array's header with Python's parser, which is not thread-safe in 3.11.
_parsing = threading.Lock()


def make_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def recall(key: str) -> np.ndarray | None:
    with suppress(*_FAULTS):
        store = _store()
        if store is not None and (stored := store.get(key)) is not None:
            with _parsing:
                return np.load(io.BytesIO(stored), allow_pickle=False)
    return None


def remember(key: str, array: np.ndarray) -> None:
    with suppress(*_FAULTS):
        if (store := _store()) is not None:
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            store.set(key, buffer.getvalue())  # Bytes are stored as they are, never pickled.


def _store() -> diskcache.Cache | None:
    folder = os.environ.get("ENTROTEX_CACHE") or platformdirs.user_cache_dir("entrotex")
    return None if folder == "off" else _open(Path(folder) / "features")


@cache
def _open(folder: Path) -> diskcache.Cache:
    return diskcache.Cache(folder, size_limit=SIZE_LIMIT)
