"""Which server to talk to, and with what key."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from workbench.adapters.writing import write_whole
from workbench.cli.remote.errors import RemoteError


class Credentials(msgspec.Struct, frozen=True):
    url: str
    key: str


class _Remembered(msgspec.Struct, frozen=True):
    url: str = ""
    # By address, so that a key is only ever sent to the server that it came from.
    keys: dict[str, str] = {}


def current() -> Credentials:
    remembered = _read()
    url = os.environ.get("CASEWRIGHT_URL") or remembered.url
    url = url and server_url(url)
    key = os.environ.get("CASEWRIGHT_API_KEY") or remembered.keys.get(url)
    if not (url and key):
        raise RemoteError(
            f"You are not signed in{f' to {url}' if url else ''}. Run `casewright login URL`, "
            "or set CASEWRIGHT_URL and CASEWRIGHT_API_KEY."
        )
    return Credentials(url, key.strip())


def remember(credentials: Credentials) -> None:
    keys = {**_read().keys, credentials.url: credentials.key}
    write_whole(_file(), msgspec.json.encode(_Remembered(credentials.url, keys)), mode=0o600)


def server_url(text: str) -> str:
    url = text.strip().rstrip("/").removesuffix("/api/v1")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise RemoteError(f"{text} is not a server's address. One looks like http://127.0.0.1:8000.")


def _file() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "casewright" / "credentials.json"


def _read() -> _Remembered:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=_Remembered)
    except (OSError, msgspec.DecodeError):
        return _Remembered()
