"""Tells a full disk from other faults, since it has a remedy that a person can be told."""

import errno
import sqlite3
import tempfile

from workbench.infra.data_folder import data_folder

STATUS = 507
CODE = "disk-full"
MESSAGE = (
    "The server's disk is full, so that could not be stored. What was saved before is safe. "
    "Ask its admin to make room, then try again."
)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_DISK_FULL = "53100"
_PROBE_BYTES = 64 * 1024


def is_the_cause(error: BaseException | None) -> bool:
    """Looks at what led to the error too: a rollback that fails hides the write that did."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        seen.append(error)
        error = error.__cause__ or error.__context__
    return any(map(_says_so, seen))


def _says_so(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NO_ROOM
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # SQLite gives no reason when it meets a quota, or has no room for the files beside its own.
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        return _has_no_room()
    return code == sqlite3.SQLITE_FULL or getattr(error, "sqlstate", "") == _POSTGRESQL_DISK_FULL


def _has_no_room() -> bool:
    try:
        with tempfile.TemporaryFile(dir=data_folder()) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return error.errno in _NO_ROOM
    return False
