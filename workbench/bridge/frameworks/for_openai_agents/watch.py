"""What happens in a turn, in the agent's own run and in every run within it."""

import json
from typing import Any, ClassVar, NamedTuple

from ...host import Host, Wanted


class Request(NamedTuple):
    """A model's call of a tool. `arguments` are as it wrote them."""

    id: str
    name: str
    arguments: str

    @classmethod
    def of(cls, call: Any) -> "Request":
        name, namespace = call.name, getattr(call, "namespace", None)
        if namespace and namespace != name:
            name = f"{namespace}.{name}"
        return cls(call.call_id, name, call.arguments)

    def inputs(self) -> dict[str, Any]:
        """Raises ValueError."""
        inputs = json.loads(self.arguments or "{}", parse_constant=_no_number)
        if not isinstance(inputs, dict):
            raise ValueError("the arguments are no JSON object")
        return inputs

    def wanted(self) -> Wanted:
        try:
            return Wanted(self.name, self.inputs())
        except ValueError:
            return Wanted(self.name, {})


def _no_number(text: str) -> None:
    raise ValueError(f"{text} is no JSON")


class Watch:
    """`open` are the calls that models asked for, and of which the host has not heard yet.

    `handoffs` are kept apart, since they wait for the calls beside them.
    `sessions` stand in for the user's, by id, and last as long as the conversation.
    """

    now: ClassVar["Watch"]  # a process takes one turn at a time

    def __init__(self, host: Host, sessions: dict[str, Any] | None = None) -> None:
        self.host = host
        self.sessions = {} if sessions is None else sessions
        self.agents: list[str] = []
        self.tokens: tuple[int, int] | None = None
        self.open: list[Request] = []
        self.handoffs: list[Request] = []
        self._delegated: list[Request] = []

    def count(self, usage: Any) -> None:
        sent, received = self.tokens or (0, 0)
        self.tokens = sent + usage.input_tokens, received + usage.output_tokens

    def settle(self, request: Request) -> bool:
        """Whether it was open."""
        if is_open := request in self.open:
            self.open.remove(request)
        return is_open

    def delegate(self, request: Request, fault: str | None = None) -> None:
        """A sub-agent's tool is invoked again after each approval within it, and is one call."""
        if self.settle(request) or not request.id or request not in self._delegated:
            self._delegated.append(request)
            if fault is None:
                self.host.delegated(request.wanted())
            else:
                self.host.stopped(request.wanted(), f"{request.name} was turned down: {fault}")

    def hand_off(self, names: set[str]) -> None:
        """Of several that are asked for together, the SDK follows the first."""
        if request := next((each for each in self.handoffs if each.name in names), None):
            self.handoffs.remove(request)
            self.host.delegated(request.wanted())

    def stop(self, request: Request, reason: str) -> None:
        self.settle(request)
        self.host.stopped(request.wanted(), reason)

    def stop_the_rest(self, why: str) -> None:
        for each in list(self.open):
            self.stop(each, f"{each.name} was not run: {why}")

    def end(self, why: str) -> None:
        self.open += self.handoffs
        self.stop_the_rest(why)
