"""The folder that holds a server's database, secret key and last address."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SECRET_KEY = "secret-key"
_ADDRESS = "address"


def data_folder() -> Path:
    if chosen := os.environ.get("CASEWRIGHT_DATA"):
        return Path(chosen).expanduser().resolve()
    shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(shared, "casewright").resolve()


def prepare_data_folder() -> None:
    """Make the folder and its secret key. Only commands call this: importing writes nothing."""
    folder = data_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if stored_secret_key():
        return
    file = folder / _SECRET_KEY
    with folder_lock():
        # Secrets are sealed under it, so a key that cannot be read is an error, and never replaced.
        if os.path.lexists(file) and file.read_text().strip():
            return
        # Written aside and then moved, so that a crash cannot leave half a key.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)


@contextmanager
def folder_lock() -> Iterator[None]:
    """Processes that start at once take turns to prepare the folder."""
    folder = os.open(data_folder(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def stored_secret_key() -> str:
    return os.environ.get("CASEWRIGHT_SECRET_KEY") or _read(_SECRET_KEY)


def remember_address(url: str) -> None:
    (data_folder() / _ADDRESS).write_text(url)


def server_address() -> str:
    """Where people reach the server, for links that are made outside a request."""
    url = os.environ.get("CASEWRIGHT_PUBLIC_URL") or _read(_ADDRESS) or "http://127.0.0.1:8000"
    return url.rstrip("/")


def _read(name: str) -> str:
    try:
        return (data_folder() / name).read_text().strip()
    except OSError:
        return ""
