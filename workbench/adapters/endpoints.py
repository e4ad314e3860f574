"""A connection with its variables filled in, ready for requests."""

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from workbench.adapters.agent_places import Launch
from workbench.adapters.network import basic
from workbench.adapters.outgoing import BRIEF, PATIENT, HttpAnswer, Outgoing
from workbench.core.connections import CONNECTIONS, Role
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun


class Endpoint:
    """What an adapter is handed. Its requests obey the policy on addresses, time and size.

    `masked` takes the secrets out of a value, which must be done before a text is cut short.
    """

    place: Launch  # only an agent's has one

    def __init__(
        self,
        name: str,
        kind: str,
        settings: Mapping[str, Any],
        outgoing: Outgoing,
        identity: Callable[[], str] | None = None,
        masked: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        self.name = name
        self.kind = CONNECTIONS[kind]
        self.settings = self.kind.with_defaults(settings)
        self.outgoing = outgoing
        self.identity = identity
        self.masked = masked
        self.timeout = float(self.settings["timeout"])
        self.spent = 0.0  # of the timeout, by earlier requests of the same turn

    @property
    def adapter(self) -> ModuleType:
        return import_module(self.kind.adapter)

    def url(self, target: str = "", default: str = "") -> str:
        """The target goes between the address's path and its query, such as Azure's api-version."""
        base, _, own_query = str(self.settings.get("url") or default).strip().partition("?")
        path, _, query = target.partition("?")
        query = "&".join(filter(None, (own_query, query)))
        joined = f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base
        return joined + (f"?{query}" if query else "")

    def headers(self, has_body: bool, more: Mapping[str, str] | None = None) -> dict[str, str]:
        """The connection's own headers win, in any letter case."""
        ours = {
            "Accept": "application/json",
            **({"Content-Type": "application/json"} if has_body else {}),
        }
        own = {name: value.strip() for name, value in self.settings.get("headers", {}).items()}
        taken = {name.lower() for name in own}
        if self.identity:  # also in a header of its own, in case a key takes Authorization
            token = self.identity()
            ours |= {"Authorization": f"Bearer {token}", "X-Casewright-Identity": token}
        ours |= self._sign_in() | dict(more or {})
        return {name: value for name, value in ours.items() if name.lower() not in taken} | own

    def _sign_in(self) -> dict[str, str]:
        try:
            user, at, _ = urlsplit(self.url()).netloc.rpartition("@")
        except ValueError:
            return {}
        return {"Authorization": basic(user)} if at else {}

    def request(
        self,
        method: str,
        url: str,
        body: bytes | None,
        *,
        harmless: bool,
        headers: Mapping[str, str] | None = None,
    ) -> HttpAnswer:
        sent = self.headers(body is not None, headers)
        return self.outgoing.request(
            method,
            url,
            sent,
            body,
            timeout=self.timeout,
            harmless=harmless,
            spent=self.spent,
            patience=BRIEF if Role.SERVICE in self.kind.role else PATIENT,
        )

    def json(
        self,
        method: str,
        url: str,
        document: Any = None,
        *,
        harmless: bool,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        body = None if document is None else to_json(document)
        return self.json_in(self.request(method, url, body, harmless=harmless, headers=headers))

    def json_in(self, answer: HttpAnswer) -> Any:
        """The reply's JSON, or None if it is empty. Anything but success raises CannotRun."""
        if answer.status >= 300:
            asked = (answer.may_pass and answer.wait) or 0
            late = f"The timeout leaves no room for the wait of {asked:g} s that was asked. "
            raise CannotRun(
                f"{late * bool(asked)}The server answered {answer.status}: {answer.text}"
            )
        try:
            return from_json(answer.body) if answer.body.strip() else None
        except BadValue:
            raise CannotRun(f"The reply is not valid JSON: {answer.text}") from None
