"""One conversation's requests to its model, on their way to a connection or a recording."""

import hashlib
import threading
from collections.abc import Mapping
from functools import partial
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

MAX_REQUEST_BYTES = 32 * 1024 * 1024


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
        self._open = 0
        self._changed = threading.Condition()

    def settle(self, seconds: float) -> bool:
        """Waits for the requests that are under way, and says whether they all ended."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._open, seconds)

    def spent(self) -> Usage | None:
        """Since this was last asked."""
        usages, self._usages = self._usages, []
        return total_usage(usages)

    def answer(self, operation: str, request: Value, headers: Mapping[str, str]) -> Value:
        with self._changed:
            self.requests += 1
            self._open += 1
        try:
            if self.fault:
                raise self.fault
            if operation not in wire.HARMLESS or not isinstance(request, dict):
                raise CannotRun(
                    f"The agent asked its model's server for {operation[:100]}. The gateway passes "
                    f"on only a JSON object, uncompressed and of up to {MAX_REQUEST_BYTES >> 20} "
                    f"MB, that is posted to {', '.join(wire.HARMLESS)}."
                )
            wire.check_tools(request)
            return self._answer(operation, request, headers)
        except Halt as fault:
            self.fault = self.fault or fault
            raise
        finally:
            with self._changed:
                self._open -= 1
                self._changed.notify_all()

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
            url, sent = address(endpoint, operation), key_headers(endpoint, operation) | {**headers}
            post = partial(endpoint.request, "POST", url, harmless=True, headers=sent)
            plain = body(endpoint.settings)
            answer = post(to_json(counted := wire.counting(operation, plain)))
            if counted != plain and wire.refuses_counting(answer):
                answer = post(to_json(plain))
            return wire.masked_across(wire.read_answer(answer), endpoint.masked)

        answer, price = self.world.ask_model(self.connection, operation, body, ask)
        with self.world.reading_answer(self.connection):
            wire.check_whole(operation, answer)
        self._usages.append(usage_of(wire.reported_usage(answer), price))
        self.answered.append([digest, answer])
        return answer
