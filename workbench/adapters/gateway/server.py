"""The gateway's socket. Each agent's process has its own, under a path that no other can guess."""

import secrets
import socket
import threading
from contextlib import suppress
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from workbench.adapters.gateway import wire
from workbench.adapters.gateway.traffic import MAX_REQUEST_BYTES, Traffic
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun, Halt

_PASSED_ON = ("anthropic-version", "anthropic-beta", "openai-beta")
_NO_KEY = "casewright"  # a client will not start without one, and the real one stays with us
_OUTSIDE_A_TURN = (
    "The agent asked its model outside a turn. If its module runs it on import, put that under "
    '`if __name__ == "__main__":`.'
)


class Gateway(ThreadingTCPServer):
    """`traffic` is that of the conversation which the process has now."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.traffic: Traffic | None = None
        self.prefix = f"/{secrets.token_hex(16)}"
        threading.Thread(target=self._accept, name="gateway", daemon=True).start()

    @property
    def variables(self) -> dict[str, str]:
        """What points the usual clients here."""
        base = f"http://127.0.0.1:{self.server_address[1]}{self.prefix}"
        return {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{base}/v1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"), base),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), _NO_KEY),
        }

    def close(self) -> None:
        self.traffic = None
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # which ends the wait in accept
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An agent that is ended hangs up in mid-request, which is nobody's fault."""

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self.process_request(*self.get_request())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Gateway

    def do_POST(self) -> None:
        path, prefix = self.path.partition("?")[0], f"{self.server.prefix}/"
        if not path.startswith(prefix):
            self.send_error(404)
            return
        # Clients differ on whether an address has the /v1.
        operation, request = path.removeprefix(prefix).removeprefix("v1/"), None
        try:
            request = from_json(self._body())
        except (BadValue, ValueError):
            self.close_connection = True  # some of it may be unread
        headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
        try:
            if (traffic := self.server.traffic) is None:
                raise CannotRun(_OUTSIDE_A_TURN)
            answer = traffic.answer(operation, request, headers)
        except Halt as fault:
            error = {"type": "invalid_request_error", "message": str(fault)}
            self._send(400, "application/json", to_json({"type": "error", "error": error}))
        else:
            self._send(200, *wire.written(operation, request or {}, answer))

    do_GET = do_PUT = do_DELETE = do_POST

    def _body(self) -> bytes:
        """Raises ValueError."""
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)), MAX_REQUEST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
        parse_headers(self.rfile)  # the trailer
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(size)
        return self.rfile.read(size)

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-should-retry", "false")  # the connection has already tried again
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
