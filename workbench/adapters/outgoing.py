"""Outgoing HTTP: checked addresses, no redirects, and limits on time and size.

It stands on http.client, since the connection must go to the very address that was checked, and
be cut at a deadline however slowly the other side drips.
"""

import contextlib
import http.client
import random
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from workbench.adapters.network import Proxy, authority, proxy_for, tls
from workbench.adapters.policy import Policy
from workbench.core.model.effects import CannotRun

MAX_REPLY_BYTES = 10 * 1024 * 1024
_BUSY = (429, 503, 529)
_LONGEST_PAUSE = 8

Resolver = Callable[..., list[Any]]
_Origin = tuple[str, str, int]


class Patience(NamedTuple):
    """How long a harmless request is tried again. No pause goes past its timeout."""

    first_pause: float
    retries: int
    outwaits: bool = False  # a server that says it is busy, however many tries that takes
    extra_wait: float = 0  # a wait of up to this, if the server asks for it, stops the clock


# An action's test may be about the very failure, and a server that is down stays down.
BRIEF = Patience(0.25, 2)
PATIENT = Patience(0.5, 5, outwaits=True)


class HttpAnswer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        try:
            return self.body.decode(self.headers.get_content_charset() or "utf-8-sig", "replace")
        except LookupError:
            return self.body.decode("utf-8-sig", "replace")

    @property
    def wait(self) -> float | None:
        """The seconds that the server asks for before the next try."""
        for name, unit in (("retry-after-ms", 0.001), ("Retry-After", 1)):
            with contextlib.suppress(ValueError):
                if (asked := float(self.headers.get(name, ""))) >= 0:
                    return asked * unit
        # A date is by the server's clock, which need not agree with ours.
        due, now = (_moment(self.headers.get(name, "")) for name in ("Retry-After", "Date"))
        left = due - (now or time.time()) if due else 0
        return left if left > 0 else None

    @property
    def may_pass(self) -> bool:
        """Whether it is a failure that another try may get past."""
        is_final = self.headers.get("x-should-retry") == "false"
        return (self.status in (408, 429) or self.status >= 500) and not is_final


class AddressRefused(CannotRun):
    """The policy does not allow it, so another try would fare no better."""


class _Lost(CannotRun):
    def __init__(self, message: str, was_sent: bool) -> None:
        super().__init__(message)
        self.was_sent = was_sent


class _Connection(http.client.HTTPConnection):
    """A connection to a checked address. `proxy` is one that is sent each request, with the whole
    address of `destination`."""

    proxy: Proxy | None = None
    destination = ""


class Outgoing:
    def __init__(self, policy: Policy, resolver: Resolver = socket.getaddrinfo) -> None:
        self.policy = policy
        self.resolver = resolver
        self._idle: dict[_Origin, list[_Connection]] = {}

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        timeout: float,
        harmless: bool,
        spent: float = 0,
        patience: Patience = BRIEF,
    ) -> HttpAnswer:
        """What had no effect is tried again: a `harmless` request, or one never sent."""
        deadline = time.monotonic() + timeout - spent
        losses = failures = 0
        while True:
            try:
                answer = self._once(method, _split(url), headers, body, deadline, timeout, harmless)
            except _Lost as lost:
                may_retry = losses < BRIEF.retries and (harmless or not lost.was_sent)
                if not (may_retry and _waited(_backoff(BRIEF, losses), deadline)):
                    raise
                losses += 1
                continue
            if not (harmless and answer.may_pass):
                return answer
            asked, has_retries = answer.wait, failures < patience.retries
            is_busy = answer.status in _BUSY if asked is None else asked > 0
            if asked and asked <= patience.extra_wait and has_retries:
                deadline += asked
            pause = 0 if asked == 0 else max(asked or 0, _backoff(patience, failures))
            if not ((has_retries or (is_busy and patience.outwaits)) and _waited(pause, deadline)):
                return answer
            failures += 1

    def close(self) -> None:
        for connections in self._idle.values():
            while connections:
                connections.pop().close()

    def _once(
        self,
        method: str,
        url: SplitResult,
        headers: Mapping[str, str],
        body: bytes | None,
        deadline: float,
        timeout: float,
        reuse: bool,
    ) -> HttpAnswer:
        origin = (
            url.scheme,
            url.hostname or "",
            url.port or (443 if url.scheme == "https" else 80),
        )
        host = url.netloc.rpartition("@")[2]
        # A kept connection may close under a request, which only a harmless one can afford.
        connection = (reuse and self._kept(origin)) or self._connect(origin, deadline)
        try:
            with _cut_at(deadline, connection.sock):
                answer, is_open = _exchange(connection, method, url, headers, body)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if time.monotonic() < deadline:
                reason = getattr(error, "strerror", None) or type(error).__name__
                raise _Lost(
                    f"{host} broke off before its reply was whole ({reason}).", True
                ) from None
            answer, is_open = None, False
        if answer is None or time.monotonic() >= deadline:
            connection.close()
            raise CannotRun(
                f"{host} timed out: no whole reply within the timeout of {timeout:g} s."
            )
        if connection.proxy and answer.status == http.HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            connection.close()
            raise _refusal(connection.proxy, host, answer.status)
        if is_open and reuse:
            self._idle.setdefault(origin, []).append(connection)
        else:
            connection.close()
        return answer

    def _kept(self, origin: _Origin) -> _Connection | None:
        with contextlib.suppress(IndexError):
            while connection := self._idle.get(origin, []).pop():
                poll = select.poll()
                poll.register(connection.sock, select.POLLIN)
                if not poll.poll(0):  # anything to read now is the other side's goodbye
                    return connection
                connection.close()
        return None

    def _connect(self, origin: _Origin, deadline: float) -> _Connection:
        scheme, host, port = origin
        proxy = proxy_for(scheme, host, port)
        context = tls() if scheme == "https" else None
        failure: OSError | None = None
        for address in self._for_proxy(host, port) if proxy else self.addresses(host, port):
            try:
                with contextlib.ExitStack() as on_failure:
                    place = (proxy.host, proxy.port) if proxy else (address, port)
                    sock = socket.create_connection(place, max(deadline - time.monotonic(), 0.001))
                    on_failure.enter_context(sock)
                    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if context and proxy:
                        _tunnel(sock, proxy, authority(address, port), deadline)
                    if context:
                        sock = context.wrap_socket(sock, server_hostname=host)
                    on_failure.pop_all()
            except ssl.SSLCertVerificationError as error:
                raise CannotRun(
                    f"No secure connection to {host}: {error.verify_message}. "
                    "SSL_CERT_FILE can name your own certificate authority."
                ) from None
            except ssl.SSLError as error:
                raise CannotRun(f"No secure connection to {host}: {error.reason}.") from None
            except OSError as error:
                failure = error
                continue
            sock.settimeout(None)
            connection = _Connection(host, port)
            connection.default_port = 443 if context else 80
            connection.auto_open, connection.sock = 0, sock
            if proxy and not context:
                connection.proxy, connection.destination = proxy, authority(address, port)
            return connection
        reason = failure and (failure.strerror or "timed out")
        way = f" through the proxy {proxy}" if proxy else ""
        raise _Lost(f"Cannot connect to {host}:{port}{way}: {reason}.", False)

    def addresses(self, host: str, port: int) -> list[str]:
        """Where the host is. One address that is not allowed refuses them all."""
        if found := self._checked(host, port):
            return found
        raise CannotRun(f"Cannot find the host {host}. Check the connection's url.")

    def _for_proxy(self, host: str, port: int) -> list[str]:
        """What a proxy is asked for: the name, if it may look that up, or the checked addresses."""
        try:
            name = host.encode("idna").decode().rstrip(".")
        except UnicodeError:
            return self.addresses(host, port)
        found = self._checked(name, port)
        if self.policy.trusts_name(name, port):
            return [name]
        if not found:
            raise CannotRun(
                f"Cannot find the host {host}, so its address cannot be checked. If only the "
                "proxy can find it, an admin can allow it in CASEWRIGHT_ALLOW_HOSTS."
            )
        return found

    def _checked(self, host: str, port: int) -> list[str]:
        try:
            found = [each[4][0] for each in self.resolver(host, port, type=socket.SOCK_STREAM)]
        except (OSError, UnicodeError):
            return []
        for address in found:
            if refusal := self.policy.refusal(host, port, address):
                raise AddressRefused(refusal)
        return list(dict.fromkeys(found))


def _tunnel(sock: socket.socket, proxy: Proxy, destination: str, deadline: float) -> None:
    """Written out, since http.client asks a proxy only for the host that it is connected to."""
    fields = {"Host": destination, "User-Agent": "Casewright", **proxy.headers}
    lines = [f"CONNECT {destination} HTTP/1.1", *map(": ".join, fields.items()), "", ""]
    with _cut_at(deadline, sock), http.client.HTTPResponse(sock, method="CONNECT") as response:
        sock.sendall("\r\n".join(lines).encode())
        try:
            response.begin()
        except http.client.HTTPException:
            raise OSError(0, "it gave no answer in HTTP") from None
    if time.monotonic() >= deadline:
        raise TimeoutError
    if response.status >= 500:
        raise OSError(0, f"it answered {response.status}")
    if response.status >= 300:
        raise _refusal(proxy, destination, response.status)


def _refusal(proxy: Proxy, destination: str, status: int) -> CannotRun:
    return CannotRun(
        f"The proxy {proxy} refused a request to {destination} with {status}. Check the name and "
        "password in its variable, or list the host in NO_PROXY."
    )


def _split(url: str) -> SplitResult:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_clean = parts.port != 0 and not any(each.isspace() for each in url)
        if parts.scheme in ("http", "https") and parts.hostname and is_clean:
            return parts
    raise CannotRun(f'"{url}" is not an address such as https://example.com/v1.')


def _exchange(
    connection: _Connection,
    method: str,
    url: SplitResult,
    headers: Mapping[str, str],
    body: bytes | None,
) -> tuple[HttpAnswer, bool]:
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    ours = {"User-Agent": "Casewright"}
    if connection.proxy:
        target = f"http://{connection.destination.removesuffix(':80')}{target}"
        # Some proxies go where Host says, so it names what was checked.
        headers = {name: value for name, value in headers.items() if name.lower() != "host"}
        ours |= connection.proxy.headers
    try:
        connection.request(method, target, body, {**ours, **headers})
    except (ValueError, http.client.InvalidURL):
        connection.close()
        raise CannotRun(
            "The connection's url or a header has a character that HTTP does not allow."
        ) from None
    with connection.getresponse() as response:
        data = response.read(MAX_REPLY_BYTES + 1)
        if len(data) > MAX_REPLY_BYTES:
            connection.close()
            raise CannotRun(f"The reply is over the limit of {MAX_REPLY_BYTES // 2**20} MB.")
        if response.length:
            raise http.client.IncompleteRead(data)
        return HttpAnswer(response.status, response.headers, data), not response.will_close


@contextlib.contextmanager
def _cut_at(deadline: float, sock: socket.socket) -> Iterator[None]:
    cutter = threading.Timer(deadline - time.monotonic(), _cut, [sock])
    cutter.daemon = True
    cutter.start()
    try:
        yield
    finally:
        cutter.cancel()


def _cut(sock: socket.socket) -> None:
    with contextlib.suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)  # beneath TLS, which a reader may be inside


def _moment(date: str) -> float | None:
    try:
        return parsedate_to_datetime(date).timestamp()
    except (ValueError, OverflowError):
        return None


def _backoff(patience: Patience, earlier: int) -> float:
    """With some chance in it, so that a run's cases do not all come back at once."""
    pause = min(patience.first_pause * (1 << min(earlier, 10)), _LONGEST_PAUSE)
    return pause * random.uniform(1, 1.25)


def _waited(pause: float, deadline: float) -> bool:
    if time.monotonic() + pause >= deadline:
        return False
    time.sleep(pause)
    return True
