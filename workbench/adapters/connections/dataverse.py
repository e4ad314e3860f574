"""Copilot Studio's stored transcripts, from the Dataverse Web API."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from workbench.adapters.connections.service import Service
from workbench.adapters.connections.signing_in import access_token
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import PATIENT
from workbench.core.model.effects import CannotRun

_API = "/api/data/v9.2"
_COLUMNS = (
    "conversationtranscriptid,name,conversationstarttime,createdon,metadata,content,"
    "_bot_conversationtranscriptid_value"
)
# A row holds up to 1 MB, and a page of such rows has to fit the limit on a reply.
_PAGE_SIZE = 8
# Its limits are for a window of five minutes, and it may ask for the rest of that.
_PATIENCE = PATIENT._replace(extra_wait=300)
_HEADERS = {
    "OData-MaxVersion": "4.0",
    "OData-Version": "4.0",
    "Prefer": f"odata.maxpagesize={_PAGE_SIZE}",
}


def open(endpoint: Endpoint, since: datetime | None = None) -> Iterator[dict[str, Any]]:
    """The rows stored since then, oldest first. A page is fetched when it is needed."""
    service, url = Service(endpoint, _PATIENCE), _first_page(endpoint, since)
    origin, fetched = _origin(url), set()
    while True:
        fetched.add(url)
        token = access_token(endpoint, f"{origin}/.default", origin)
        service.start_clock()
        answer = service.send("GET", url, harmless=True, token=token, headers=_HEADERS)
        page = service.document(answer)
        rows = page.get("value")
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise CannotRun("The reply has no list of rows. Check the connection's url.")
        yield from rows
        if not (link := page.get("@odata.nextLink")):
            return
        url = str(link).replace(" ", "%20")
        if _origin(url) != origin:
            raise CannotRun("The next page is on another host, which must not get the token.")
        if url in fetched:
            raise CannotRun("The server's pages go round in a circle.")


def check(endpoint: Endpoint) -> str:
    found = next(open(endpoint), None)
    return f"Signed in, and there are {'' if found else 'no '}transcripts to read."


def _first_page(endpoint: Endpoint, since: datetime | None) -> str:
    query = {"$select": _COLUMNS, "$orderby": "createdon asc,conversationtranscriptid asc"}
    if since:
        moment = since.astimezone(UTC) if since.tzinfo else since
        query["$filter"] = f"createdon ge {moment.replace(tzinfo=None).isoformat('T', 'seconds')}Z"
    api = "" if "/api/data/" in endpoint.url() else _API
    options = urlencode(query, safe="$,:", quote_via=quote)
    return endpoint.url(f"{api}/conversationtranscripts?{options}")


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
