"""The REST API, as the commands see it."""

import base64
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec
import urllib3

from workbench.adapters.network import proxy_for, tls
from workbench.cli.remote.credentials import Credentials
from workbench.cli.remote.errors import RemoteError
from workbench.core.language.codec import to_json
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import Problem, ProblemsError

T = TypeVar("T")

_TIMEOUT = urllib3.Timeout(connect=10, read=600)
_PROXY_ADVICE = "Check the proxy's variable, or list the server in NO_PROXY."


class _Project(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    created_at: str


class _Binary(msgspec.Struct, frozen=True):
    base64: bytes


class _Draft(msgspec.Struct, frozen=True):
    revision: int
    files: dict[str, str | _Binary]
    unaccepted: tuple[str, ...] = ()

    def contents(self) -> dict[str, bytes]:
        return {p: c.encode() if isinstance(c, str) else c.base64 for p, c in self.files.items()}


class RemoteDraft(msgspec.Struct, frozen=True):
    # Tells a project from an earlier one of the same name at the same address.
    identity: str
    name: str  # which may not be the one that it was asked for by
    revision: int
    files: dict[str, bytes]
    unaccepted: tuple[str, ...] = ()


def open_pool(url: str, **options: Any) -> urllib3.PoolManager:
    """Connections to that server, through the environment's proxy and with its authorities."""
    try:
        parts = urlsplit(url)
        is_secure = parts.scheme == "https"
        port = parts.port or (443 if is_secure else 80)
        proxy = proxy_for(parts.scheme, parts.hostname or "", port)
        # No retries, and so no redirects: a key must not follow one to another host.
        options |= {"retries": False, "ssl_context": tls() if is_secure else None}
    except (CannotRun, ValueError) as failure:
        raise RemoteError(f"Cannot reach {url}. {failure}") from None
    if proxy:
        return urllib3.ProxyManager(f"http://{proxy}", proxy_headers=proxy.headers, **options)
    return urllib3.PoolManager(**options)


def unreachable(url: str, error: urllib3.exceptions.HTTPError) -> str:
    advice = "Is the server running?"
    if isinstance(error, urllib3.exceptions.ProxyError):
        advice = _PROXY_ADVICE
    elif isinstance(error, urllib3.exceptions.SSLError):
        advice = "SSL_CERT_FILE can name your own certificate authority."
    return f"Cannot reach {url}: {error.__cause__ or error}. {advice}"


class Client:
    def __init__(self, credentials: Credentials) -> None:
        if not (credentials.key.isascii() and credentials.key.isprintable()):
            raise RemoteError("That is not an API key. One starts with cw_ and has no spaces.")
        self.url = credentials.url
        headers = {"X-API-KEY": credentials.key, "Content-Type": "application/json"}
        self._pool = open_pool(self.url, headers=headers, timeout=_TIMEOUT)

    def fetch(self, method: str, path: str, body: object = None) -> bytes:
        data = None if body is None else to_json(body)
        try:
            response = self._pool.request(method, f"{self.url}/api/v1/{path}", body=data)
        except urllib3.exceptions.HTTPError as error:
            raise RemoteError(unreachable(self.url, error)) from None
        if response.status >= 300:
            raise self._refusal(response)
        return response.data

    def call(self, method: str, path: str, shape: type[T], body: object = None) -> T:
        try:
            return _decode(self.fetch(method, path, body), shape)
        except msgspec.DecodeError:
            raise RemoteError(f"{self.url} does not answer as a Casewright server does.") from None

    def every(self, path: str) -> list[dict[str, Any]]:
        """All the pages of a list."""
        found: list[dict[str, Any]] = []
        while True:
            page = self.call("GET", f"{path}?limit=1000&offset={len(found)}", dict[str, Any])
            found += page["results"]
            if not page["next"]:
                return found

    def draft(self, name: str) -> RemoteDraft | None:
        try:
            project = self.call("GET", project_path(name), _Project)
        except RemoteError as error:
            if error.status == 404 and error.answer:
                return None
            raise
        draft = self.call("GET", f"{project_path(name)}/files", _Draft)
        return RemoteDraft(
            project.created_at, project.name, draft.revision, draft.contents(), draft.unaccepted
        )

    def files(self, name: str, revision: int) -> dict[str, bytes]:
        path = f"{project_path(name)}/files?revision={revision}"
        return self.call("GET", path, _Draft).contents()

    def create(self, name: str, files: Mapping[str, bytes]) -> RemoteDraft:
        project = self.call("POST", "projects", _Project, {"name": name, "files": _wire(files)})
        return RemoteDraft(project.created_at, project.name, 1, dict(files))

    def replace(self, name: str, draft: RemoteDraft, files: Mapping[str, bytes]) -> RemoteDraft:
        body = {"revision": draft.revision, "files": _wire(files)}
        saved = self.call("PUT", f"{project_path(name)}/files", dict[str, Any], body)
        return RemoteDraft(draft.identity, draft.name, saved["revision"], dict(files))

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> RemoteError:
        try:
            answer = _decode(response.data, dict[str, Any])
            message = str(answer["message"])
        except (msgspec.DecodeError, KeyError):
            moved = response.get_redirect_location()
            advice = f"It redirects to {moved}." if moved else "Is that Casewright's address?"
            advice = _PROXY_ADVICE if response.status == 407 else advice
            return RemoteError(f"{self.url} answered {response.status}. {advice}", response.status)
        if answer.get("code") == "problems":
            raise ProblemsError(msgspec.convert(answer["problems"], list[Problem]))
        if response.status == 401:
            message = f"You are not signed in to {self.url}. {message} Run `casewright login`."
        return RemoteError(message, response.status, answer)


def project_path(name: str) -> str:
    return f"projects/{quote(name, safe='')}"


def _decode(data: bytes, shape: type[T]) -> T:
    # Not the core's reader: a run wraps values that are already as deep as its limit allows.
    return msgspec.json.Decoder(shape, float_hook=Decimal).decode(data)


def _wire(files: Mapping[str, bytes]) -> dict[str, object]:
    def content(data: bytes) -> object:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(data).decode()}

    return {path: content(data) for path, data in files.items()}
