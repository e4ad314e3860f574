"""Requests to a service that hands out tokens, under one deadline for a whole turn."""

import time
from collections.abc import Mapping
from typing import Any

from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import PATIENT, HttpAnswer, Patience
from workbench.adapters.variables import NO_WORD, Variables
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun


class Refused(CannotRun):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"The server answered {status}" + (f": {text}" if text.strip() else "."))
        self.status = status


class Service:
    def __init__(self, endpoint: Endpoint, patience: Patience = PATIENT) -> None:
        self.endpoint = endpoint
        self.patience = patience
        self._tokens = Variables(lambda name: None)
        self.start_clock()

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + self.endpoint.timeout

    @property
    def time_left(self) -> float:
        return self._deadline - time.monotonic()

    def hide(self, token: str) -> None:
        self._tokens.hide(token)

    def text(self, answer: HttpAnswer) -> str:
        """A body without the tokens in it. One that is not UTF-8 would be judged garbled."""
        try:
            return self._tokens.mask(answer.body.decode("utf-8-sig"), NO_WORD)
        except UnicodeDecodeError:
            raise CannotRun("The reply is not text in UTF-8.") from None

    def send(
        self,
        method: str,
        url: str,
        document: Any = None,
        *,
        harmless: bool,
        token: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> HttpAnswer:
        """`token` takes the place of any other Authorization. Anything but success raises."""
        body = None if document is None else to_json(document)
        sent = self.endpoint.headers(body is not None, headers)
        if token:
            self.hide(token)
            sent = {name: value for name, value in sent.items() if name.lower() != "authorization"}
            sent["Authorization"] = f"Bearer {token}"
        late = CannotRun(f"It timed out: no whole reply within {self.endpoint.timeout:g} s.")
        if (left := self.time_left) <= 0:
            raise late
        try:
            answer = self.endpoint.outgoing.request(
                method, url, sent, body, timeout=left, harmless=harmless, patience=self.patience
            )
        except CannotRun as failure:
            is_late = self.time_left <= 0 and not self.patience.extra_wait
            raise (late if is_late else failure) from None
        if answer.status >= 300:
            raise Refused(answer.status, self._tokens.mask(answer.text))
        return answer

    def document(self, answer: HttpAnswer) -> dict[str, Any]:
        """The reply's JSON object. A broken one is not quoted, since it may hold a new token."""
        try:
            found = from_json(self.text(answer)) if answer.body.strip() else {}
        except BadValue as fault:
            raise CannotRun(f"The reply cannot be read: {fault}.") from None
        if not isinstance(found, dict):
            raise CannotRun("The reply is not a JSON object. Check the connection's url.")
        return found

    def grant(self, answer: HttpAnswer) -> dict[str, Any]:
        """A reply that hands out a token, which is hidden from here on."""
        try:
            found = from_json(answer.body)
        except BadValue:
            raise CannotRun("The reply is not valid JSON. Check the connection's url.") from None
        granted = found if isinstance(found, dict) else {"token": found}
        if isinstance(granted.get("token"), str):
            self.hide(granted["token"])
        return granted
