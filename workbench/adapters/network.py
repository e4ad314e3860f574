"""The proxy and the certificate authorities that the environment's variables name."""

import base64
import contextlib
import ipaddress
import os
import ssl
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment

from workbench.core.model.effects import CannotRun

_OPENSSL_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Proxy(NamedTuple):
    host: str
    port: int
    headers: dict[str, str]

    def __str__(self) -> str:
        return authority(self.host, self.port)


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def proxy_for(scheme: str, host: str, port: int) -> Proxy | None:
    """None if the request goes straight to the host."""
    named = getproxies_environment()
    exceptions = named.get("no", "").replace(",", " ").lower().split()
    url = named.get(scheme, "").strip()
    if not url or any(_covers(entry, host, port) for entry in exceptions):
        return None
    proxy = _read(url)
    # On another machine, "localhost" is that machine, which must not get a local server's key.
    if _is_loopback(host) and not (proxy and _is_loopback(proxy.host)):
        return None
    if proxy is None:  # not quoted, since it may hold a password
        raise CannotRun(
            f"{scheme.upper()}_PROXY is not an address such as http://proxy.example.com:3128. "
            "It must start with http://, also for https requests."
        )
    return proxy


def _read(url: str) -> Proxy | None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        rest = parts.path.strip("/") + parts.query + parts.fragment
        if parts.scheme == "http" and parts.hostname and not rest:
            user, at, _ = parts.netloc.rpartition("@")
            headers = {"Proxy-Authorization": basic(user)} if at else {}
            return Proxy(parts.hostname, parts.port or 80, headers)
    return None


def basic(user: str) -> str:
    """The header's value for an address's `name:password`."""
    return f"Basic {base64.b64encode(unquote(user).encode()).decode()}"


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY is the host, a domain above it or a network round it."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), False)
    domain = entry.lstrip("*.")
    names = (host, authority(host, port))
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in names)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def tls() -> ssl.SSLContext:
    """Trusts the system's authorities, and those that other tools' variables add."""
    names = (*_OPENSSL_VARIABLES, *_BUNDLE_VARIABLES)
    return _trusting(tuple((name, os.environ.get(name, "")) for name in names))


@cache
def _trusting(variables: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()  # OpenSSL reads its own variables here
    for name, path in variables:
        if path and name in _BUNDLE_VARIABLES:
            try:
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
            except OSError:
                raise CannotRun(
                    f"{name} names {path}, which is not a readable file of PEM certificates."
                ) from None
    return context
