"""One conversation's requests to its model, on their way to a connection or a recording."""

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from workbench.adapters.connections.model_apis import address, key_headers, usage_of
from workbench.adapters.gateway import wire
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.observation import Usage, total_usage

if TYPE_CHECKING:
    from workbench.adapters.endpoints import Endpoint
    from workbench.adapters.world import World


class Traffic:
    """`answered` is each request's digest with its answer, and grows. A new process that is told
    the conversation again gets those answers again, and so comes to the same place."""

    def __init__(self, world: "World", connection: str, answered: list[Value]) -> None:
        self.world = world
        self.connection = connection
        self.answered = answered
        self.requests = 0
        self.fault: Halt | None = None  # the case's error, whatever the agent makes of it
        self._earlier = list(answered)
        self._usages: list[Usage | None] = []

    def spent(self) -> Usage | None:
        """Since this was last asked."""
        usages, self._usages = self._usages, []
        return total_usage(usages)

    def answer(self, operation: str, request: Value, headers: Mapping[str, str]) -> Value:
        self.requests += 1
        try:
            if self.fault:
                raise self.fault
            if operation not in wire.HARMLESS or not isinstance(request, dict):
                raise CannotRun(
                    f"The agent asked its model's server for {operation[:100]}. The gateway passes "
                    f"on only a JSON object that is posted to {', '.join(wire.HARMLESS)}."
                )
            wire.check_tools(request)
            return self._answer(operation, request, headers)
        except Halt as fault:
            self.fault = self.fault or fault
            raise

    def _answer(self, operation: str, request: Context, headers: Mapping[str, str]) -> Value:
        digest = hashlib.sha256(to_json(request)).hexdigest()
        if earlier := next((each for each in self._earlier if each[0] == digest), None):
            self._earlier.remove(earlier)
            return earlier[1]

        def body(settings: Mapping[str, Value]) -> Context:
            if operation not in wire.TALKING:
                return request
            ours = {k: v for k, v in settings.get("parameters", {}).items() if k != "stream"}
            return request | ours | ({"model": settings["model"]} if settings.get("model") else {})

        def ask(endpoint: "Endpoint") -> Value:
            answer = endpoint.request(
                "POST",
                address(endpoint, operation),
                to_json(wire.counting(operation, body(endpoint.settings))),
                harmless=True,
                headers=key_headers(endpoint, operation) | dict(headers),
            )
            return wire.read_answer(answer)

        answer, price = self.world.ask_model(self.connection, operation, body, ask)
        with self.world.reading_answer(self.connection):
            wire.check_whole(operation, answer)
        self._usages.append(usage_of(wire.reported_usage(answer), price))
        self.answered.append([digest, answer])
        return answer
