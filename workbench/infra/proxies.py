"""Who a request is from, and whether it came over TLS, when a proxy may stand in between."""

import ipaddress
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

from workbench.infra.origins import Application, Receive, Scope, Send

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_IS_FORWARDED = "casewright.forwarded"


def behind_proxies(application: Application) -> Application:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        public, told = urlsplit(settings.PUBLIC_URL), ""
        if _is_proxy(_address((scope.get("client") or [""])[0])):
            told = _listed(scope, b"x-forwarded-proto")[0].lower()
            if client := _forwarded_client(scope):
                scope = {**scope, "client": [str(client), 0], _IS_FORWARDED: True}
        is_http, wants_tls = scope["type"] == "http", public.scheme == "https"
        # Only a proxy's own word leads to a redirect. A guess would loop behind one that is silent.
        if wants_tls and told == "http" and is_http and scope["path"] != "/healthz":
            return await _redirect(scope, send, f"https://{public.netloc}")
        if told in ("https", "wss") or (wants_tls and _listed(scope, b"host") == [public.netloc]):
            scope = {**scope, "scheme": "https" if is_http else "wss"}
        return await application(scope, receive, send)

    return serve


def visitor_of(request: HttpRequest) -> str:
    """The visitor's own address, or nothing if it may be a proxy's, which everybody shares."""
    address = _address(request.META.get("REMOTE_ADDR", ""))
    if address is None or _is_proxy(address):
        return ""
    may_be_proxy = not address.is_global or settings.PUBLIC_URL.startswith("https:")
    if may_be_proxy and not getattr(request, "scope", {}).get(_IS_FORWARDED):
        return ""
    # One household is given a whole /64.
    return str(address if address.version == 4 else ipaddress.ip_network((address, 64), False))


def _forwarded_client(scope: Scope) -> Address | None:
    """Read from the right: a client can invent all that stands before our proxies' entries."""
    hops = map(_address, reversed(_listed(scope, b"x-forwarded-for")))
    return next((hop for hop in hops if not _is_proxy(hop)), None)


def _listed(scope: Scope, header: bytes) -> list[str]:
    joined = b",".join(value for name, value in scope["headers"] if name == header)
    return [each.strip() for each in joined.decode("latin-1").split(",")]


def _address(text: str) -> Address | None:
    # Some load balancers add the port.
    if text.startswith("[") or text.count(":") == 1:
        text = text.removeprefix("[").partition("]" if "]" in text else ":")[0]
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_proxy(address: Address | None) -> bool:
    return address is not None and any(address in each for each in settings.TRUSTED_PROXIES)


async def _redirect(scope: Scope, send: Send, site: str) -> None:
    query = b"?" + scope["query_string"] if scope["query_string"] else b""
    location = site.encode() + b"/" + scope["raw_path"].removeprefix(b"/") + query
    await send({"type": "http.response.start", "status": 308, "headers": [(b"location", location)]})
    await send({"type": "http.response.body", "body": b""})
