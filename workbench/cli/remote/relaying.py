"""MCP from stdio to the server and back. Messages pass as bytes, so no number is rounded."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import urllib3
from mcp import types
from mcp.shared import inbound

from workbench.cli.remote.client import Client, open_pool, unreachable
from workbench.cli.remote.credentials import Credentials

_AT_ONCE = 16
_TIMEOUT = urllib3.Timeout(connect=10, read=660)


class _Message(msgspec.Struct, frozen=True):
    id: int | str | None = None
    method: str = ""
    params: dict[str, Any] | None = None


def relay(credentials: Credentials) -> None:
    # A client shows why a server did not start, but seldom why its first message failed.
    Client(credentials).fetch("GET", "me")
    line_to_server = _Relay(credentials)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for line in sys.stdin.buffer:
            if line.strip():
                threads.submit(line_to_server.forward, line)


class _Relay:
    def __init__(self, credentials: Credentials) -> None:
        self._url = f"{credentials.url}/mcp"
        self._headers = {
            "X-API-KEY": credentials.key,
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        self._pool = open_pool(self._url, timeout=_TIMEOUT, maxsize=_AT_ONCE)
        self._writing = threading.Lock()
        self._agreed_version = ""

    def forward(self, line: bytes) -> None:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return self._fail(None, types.PARSE_ERROR, f"That is not an MCP message: {error}.")
        try:
            headers = self._headers | self._routing(message)
            body = self._pool.request("POST", self._url, body=line, headers=headers).data
        except urllib3.exceptions.HTTPError as error:
            body = msgspec.json.encode({"message": unreachable(self._url, error)})
        if message.id is not None and message.method:
            self._answer(message, body)
        return None

    def _routing(self, message: _Message) -> dict[str, str]:
        """What HTTP repeats in headers, and stdio does not."""
        params = message.params or {}
        meta = params.get("_meta")
        asked = meta.get(types.PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        values = {
            inbound.MCP_PROTOCOL_VERSION_HEADER: asked or self._agreed_version,
            inbound.MCP_METHOD_HEADER: message.method,
            inbound.MCP_NAME_HEADER: params.get(
                inbound.NAME_BEARING_METHODS.get(message.method, "")
            ),
        }
        return {name: inbound.encode_header_value(str(v)) for name, v in values.items() if v}

    def _answer(self, request: _Message, body: bytes) -> None:
        try:
            reply = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        except msgspec.DecodeError:
            reply = {}
        if "jsonrpc" not in reply:
            other = f"{self._url} does not answer as a Casewright server does."
            why = msgspec.json.decode(reply["message"]) if "message" in reply else other
            self._fail(request.id, types.INTERNAL_ERROR, str(why))
            return
        if request.method == "initialize" and "result" in reply:
            self._agreed_version = msgspec.json.decode(reply["result"])["protocolVersion"]
        # An error about the request as a whole has no id, and the client would wait for ever.
        self._write({**reply, "id": request.id})

    def _fail(self, request_id: int | str | None, code: int, message: str) -> None:
        error = {"code": code, "message": message}
        self._write({"jsonrpc": "2.0", "id": request_id, "error": error})

    def _write(self, reply: dict[str, Any]) -> None:
        with self._writing:
            sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
            sys.stdout.buffer.flush()
