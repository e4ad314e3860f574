"""A `python` connection: the user's agent behind the bridge, in a process that is used again."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from workbench.adapters.agent_process import AgentProcess, TimedOut
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.isolation import find_program
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, Value
from workbench.core.language.wording import count
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Usage

LEAST_SECONDS_TO_LOAD = 30
_SECONDS_TO_TELL = 2
_BRIDGE = Path(__file__).parents[2] / "bridge" / "start.py"
_VARIABLES = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONHASHSEED": "0",  # a set in a prompt has the same order at a replay
    # No trace of a test is sent anywhere.
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
}


class Bridged:
    """One conversation. It takes a process when its first turn tells the time."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._process: AgentProcess | None = None
        self._is_at_rest = False

    def begin(self, now: Value, describe: bool = False) -> Context:
        """The bridge's word that the agent is loaded."""
        order, pool = {"begin": now, "describe": describe}, self.endpoint.place.pool
        while process := pool.take(self.endpoint.name):
            with suppress(CannotRun):  # it may have died since, and then another will do
                return self._ready(process, order)
        with pool.starting(self.endpoint.name):
            return self._ready(_start(self.endpoint), order)

    def _ready(self, process: AgentProcess, order: Context) -> Context:
        self._process = process
        try:
            process.send(order, max(self.endpoint.timeout, LEAST_SECONDS_TO_LOAD))
            while "ready" not in (line := self._receive("loading it")):
                pass
        except BaseException:
            self.close()
            raise
        process.attach(self.endpoint)
        self._is_at_rest = True
        return line

    def send(self, line: Context) -> None:
        if self._process is None:
            self.begin(line["now"])
        assert self._process
        self._is_at_rest = False
        self._process.send(line)

    def receive(self) -> Context:
        line = self._receive("its turn")
        self._is_at_rest = "call" not in line
        return line

    def _receive(self, doing: str) -> Context:
        assert self._process
        try:
            line = self._process.receive()
        except TimedOut as late:
            said = f"The agent timed out: {doing} took over {late.seconds:g} s."
            line = {"error": said, "traceback": self._where()}
        if line.get("error"):
            raise CannotRun("\n\n".join(filter(None, (line["error"], line["traceback"].strip()))))
        return line

    def _where(self) -> str:
        assert self._process
        self._process.send({"where": True}, _SECONDS_TO_TELL)
        with suppress(CannotRun):
            return str(self._process.receive().get("traceback", ""))
        return ""

    def ahead(self) -> list[Context]:
        """The bridge tells of calls that are made together in one line."""
        return []

    def spent(self) -> Usage | None:
        return self._process.spent() if self._process else None

    def answered(self) -> list[Value]:
        return self._process.answered() if self._process else []

    def close(self) -> None:
        process, self._process = self._process, None
        if process and self._is_at_rest:
            process.attach(None)
            self.endpoint.place.pool.keep(self.endpoint.name, process)
        elif process:
            process.close()


open = Bridged


def describe(endpoint: Endpoint) -> Context:
    """Loads the agent, and asks no model. `ready` is its framework, and `tools` an MCP listing."""
    agent = Bridged(endpoint)
    try:
        return agent.begin(datetime.now(UTC), describe=True)
    finally:
        agent.close()


def check(endpoint: Endpoint) -> str:
    found = describe(endpoint)
    return f"It is an agent of {found['ready']}, with {count(len(found['tools']), 'tool')}."


def _start(endpoint: Endpoint) -> AgentProcess:
    settings = endpoint.settings
    python = settings["python"]
    python = str(endpoint.place.located(python)) if os.sep in python else python
    told = {key: settings[key] for key in ("agent", "deps", "delegates") if key in settings}
    command = [find_program(python), str(_BRIDGE), to_json(told).decode()]
    return AgentProcess(endpoint, command, _VARIABLES)
