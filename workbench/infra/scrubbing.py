"""Gets what was deleted out of SQLite's files.

`secure_delete` overwrites a row where it is. But the write-ahead log holds pages as they once were,
and a row that was moved between pages may have left its bytes behind, until the file is rebuilt.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from django.db import connections

# Rebuilding holds up every writer, so a larger file waits for `manage compact`.
MOST_REBUILT_BYTES = 32 * 2**20
_TRIES = 10
# Writers wait for as long as a try does, and they need a gap to get in.
_TRY_SECONDS = 0.1


def scrub(most_rebuilt_bytes: float = MOST_REBUILT_BYTES) -> bool:
    """Call it after the commit. False if the database was too busy, as during a backup."""
    database: Any = connections["default"]
    if database.vendor != "sqlite" or database.is_in_memory_db():
        return True
    file = Path(database.settings_dict["NAME"])
    to_rebuild = file.stat().st_size <= most_rebuilt_bytes
    with closing(sqlite3.connect(file, timeout=_TRY_SECONDS)) as own:
        for _ in range(_TRIES):
            try:
                if to_rebuild:
                    own.execute("VACUUM")
                    to_rebuild = False
                is_busy, _, _ = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            except sqlite3.OperationalError:  # it is locked, or the disk is full
                is_busy = True
            if not is_busy:
                return True
            time.sleep(_TRY_SECONDS)
    return False
