"""The real Outside: one project in one environment. Its parts are imported when first used."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy
from datetime import datetime
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from workbench.adapters.agent_places import Launch, Pool
from workbench.adapters.policy import SCRIPTS_ARE_OFF, Policy
from workbench.adapters.variables import Secrets, Variables
from workbench.core.connections import PYTHON, Role, playing, plays
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.definitions import Action, Assistant, Simulator, Tier
from workbench.core.model.effects import CannotRun, SignInLapsed
from workbench.core.model.outside import (
    MASK,
    AgentChannel,
    Completion,
    IsEnough,
    Message,
    RemoteChannel,
    RemoteTurn,
    Reply,
    Request,
    ScriptRun,
    SimulatorChannel,
    Tape,
    Use,
)
from workbench.core.model.project import Connection, Files, ParsedProject

if TYPE_CHECKING:
    from workbench.adapters.agent_process import AgentProcess
    from workbench.adapters.endpoints import Endpoint
    from workbench.adapters.outgoing import Outgoing
    from workbench.adapters.simulators import SimulatorProcess

_LONGEST_MESSAGE = 600
_USES = {Role.MODEL: Use.MODEL, Role.AGENT: Use.COMMAND, Role.REMOTE: Use.REMOTE}


class World:
    """`permit` is asked before anything real is done, and refuses by raising CannotRun.

    `root` is the project's folder on this machine, if it has one.
    """

    def __init__(
        self,
        project: ParsedProject,
        files: Files,
        environment: str,
        secrets: Secrets,
        policy: Policy,
        permit: Callable[[Use], None] | None = None,
        known_secrets: Iterable[str] = (),
        identity: Callable[[], str] | None = None,
        root: Path | None = None,
    ) -> None:
        self.project = project
        self.files = files
        self.environment = environment
        self.policy = policy
        self.identity = identity
        self.permit = permit or (lambda use: None)
        self.variables = Variables(secrets, known_secrets)
        self.root = root
        self.masked = self.variables.masked
        self.tape: Tape | None = None
        self._untaped: World | None = None
        self._pool: Pool[AgentProcess] = Pool()
        self._simulators: Pool[SimulatorProcess] = Pool()
        weakref.finalize(self, self._simulators.close)
        weakref.finalize(self, self._pool.close)

    def close(self) -> None:
        """Ends the agents and simulators that wait to be used again."""
        self._simulators.close()
        self._pool.close()

    def recorded(self, path: str) -> bytes | None:
        return self.files.get(path)

    def taped(self, tape: Tape) -> "World":
        taped = copy(self)
        taped.tape, taped._untaped = tape, self
        return taped

    @property
    def _replayed(self) -> Tape | None:
        """The tape, if it answers in the models' place."""
        return self.tape if self.tape and self.tape.is_replay else None

    def mask(self, text: str) -> str:
        return self.variables.mask(text)

    def run_script(
        self, action: Action, stdin: bytes, files: Mapping[str, str], *, dry: bool, confined: bool
    ) -> ScriptRun:
        from workbench.adapters.scripts import run_script

        self.permit(Use.SCRIPT)
        self.require_scripts()
        ran = run_script(action, self.files, stdin, files, self.policy, dry=dry, confined=confined)
        # A fixture that is still as it was must stay equal to itself, or it would count as changed.
        after = {
            p: text if files.get(p) == text else self.mask(text) for p, text in ran.files.items()
        }
        return replace(ran, stdout=self.mask(ran.stdout), stderr=self.mask(ran.stderr), files=after)

    def open_simulator(self, action: Action) -> SimulatorChannel:
        from workbench.adapters.simulators import SimulatedCall, SimulatorProcess

        self.permit(Use.SCRIPT)
        self.require_scripts()
        script = action.simulate
        assert isinstance(script, Simulator)
        start = partial(SimulatorProcess, script, self.files, self.policy, self.masked)
        return SimulatedCall(action.name, script, self._simulators, start)

    def require_scripts(self) -> None:
        from workbench.adapters.isolation import REMEDY, can_isolate

        if not self.policy.scripts:
            raise CannotRun(SCRIPTS_ARE_OFF)
        if not (self.policy.personal or can_isolate()):
            raise CannotRun(f"This server runs no script, since it cannot isolate one. {REMEDY}")

    def preview(self, request: Request) -> str:
        endpoint = self.endpoint(request.connection, Role.SERVICE, lenient=True)
        connection = self.project.connection(request.connection, self.environment)
        written = connection.settings.get("headers", {}) if connection else {}
        address = self.variables.shown_address(endpoint.url(request.target), request.connection)
        lines = [f"{request.method} {address}"]
        for name, value in endpoint.headers(request.body is not None).items():
            if value.startswith("Basic "):
                value = f"Basic {MASK}"
            elif name in written:
                value = self.variables.shown_header(written[name].strip())
            lines.append(f"{name}: {self.variables.mask_reply(value, request.connection)}")
        return "\n".join(
            [*lines, *(["", self.mask(request.body.decode())] if request.body else [])]
        )

    def send(self, request: Request) -> Reply:
        self.permit(Use.REQUEST)
        self._refuse_in_replay(f"send a request to {request.connection}")
        with self.using(request.connection, Role.SERVICE) as endpoint:
            url, harmless = endpoint.url(request.target), self._only_reads(request)
            answer = endpoint.request(request.method, url, request.body, harmless=harmless)
        return Reply(answer.status, self.variables.mask_reply(answer.text, request.connection))

    def _only_reads(self, request: Request) -> bool:
        """A GET can set off a webhook, so every action that may have sent it must be read-only."""
        return request.method == "GET" and all(
            each.tier is Tier.READ_ONLY
            for each in self.project.actions.values()
            if each.http and (each.http.connection, each.http.method) == (request.connection, "GET")
        )

    def chat(
        self,
        connection: str,
        messages: Sequence[Message],
        tools: Sequence[Message] = (),
        spent: float = 0,
    ) -> Completion:
        from workbench.adapters.connections.openai import read_completion

        def body(settings: Mapping[str, Value]) -> Context:
            chosen = {**settings.get("parameters", {}), "model": settings.get("model")}
            return chosen | {"messages": list(messages), "tools": list(tools)}

        def ask(endpoint: "Endpoint") -> Value:
            endpoint.spent = spent
            return endpoint.adapter.open(_naming_its_model(endpoint))(messages, tools)

        answer, price = self.ask_model(connection, "chat", body, ask)
        with self.reading_answer(connection):
            return read_completion(answer, price, len(messages))

    def ask_model(
        self,
        connection: str,
        operation: str,
        body: Callable[[Mapping[str, Value]], Context],
        ask: Callable[["Endpoint"], Value],
    ) -> tuple[Value, Mapping[str, Decimal] | None]:
        """A model's answer, from `ask` or the tape, and the price of its tokens.

        `body` makes the request from the connection's settings. The tape gets it with each
        `${NAME}` left as written, so that a replay needs none of them.
        """
        self.permit(Use.MODEL)
        written = self._written(connection, Role.MODEL).settings
        endpoint = None if self._replayed else self.endpoint(connection, Role.MODEL)

        def live() -> Value:
            assert endpoint
            with self.naming(connection):
                return self.masked(ask(endpoint))

        price = endpoint.settings.get("price") if endpoint else None
        if self.tape is None:
            return live(), price
        return self.tape.exchange(connection, operation, self.masked(body(written)), live), price

    def open_agent(self, assistant: Assistant, answered: Sequence[Value] = ()) -> AgentChannel:
        endpoint = self.agent_endpoint(assistant.connection, assistant.folder, answered)
        if self.tape and not endpoint.place.traffic:
            raise CannotRun(
                f"The connection {endpoint.name} names no model, so its agent's requests do not "
                'pass the gateway, and cannot be recorded or replayed. Add "model: NAME" to it.'
            )
        if self.tape:
            self.tape.require()
        with self.naming(endpoint.name):
            agent: AgentChannel = endpoint.adapter.open(endpoint)
            return agent

    def agent_endpoint(
        self, connection: str, folder: str = "", answered: Sequence[Value] = ()
    ) -> "Endpoint":
        """Whoever has this can start the user's code."""
        from workbench.adapters.gateway.traffic import Traffic

        self.permit(Use.COMMAND)
        self.require_scripts()
        endpoint = self.endpoint(connection, Role.AGENT)
        model = endpoint.settings.get("model")
        if model and not self._replayed:
            self.endpoint(model, Role.MODEL)  # says what it lacks before the agent is started
        traffic = Traffic(self, model, list(answered)) if model else None
        endpoint.place = Launch(self.files, folder, self.root, self._pool, traffic)
        return endpoint

    def _refuse_in_replay(self, what: str) -> None:
        if self._replayed:
            raise CannotRun(f"A replay opens no connection, and this case would {what}.")

    def open_remote(self, assistant: Assistant, resume: Any = None) -> RemoteChannel:
        self.permit(Use.REMOTE)
        self._refuse_in_replay(f"talk to {assistant.connection}, which runs its own model")
        with self.using(assistant.connection, Role.REMOTE) as endpoint:
            return _MaskedChannel(endpoint.adapter.open(endpoint, resume), self, endpoint.name)

    def pull_transcripts(self, connection: str, since: datetime | None) -> Iterator[dict[str, Any]]:
        self.permit(Use.REQUEST)
        with self.using(connection, Role.TRANSCRIPTS) as endpoint:
            yield from map(self.masked, endpoint.adapter.open(endpoint, since))

    def check_connection(self, name: str, folder: str = "") -> str:
        """Test connection: what worked, in a sentence. It says nothing to a remote assistant.

        An agent with no `path` is loaded from the assistant's `folder`.
        """
        endpoint = self.endpoint(name)
        self.permit(_USES.get(endpoint.kind.role & Role.ASSISTANT, Use.REQUEST))
        # Naming would fold an agent's traceback into one line, and cut it off.
        with nullcontext() if self._written(name, None).type == PYTHON else self.naming(name):
            if Role.AGENT in endpoint.kind.role:
                endpoint = self.agent_endpoint(name, folder)
            elif Role.MODEL in endpoint.kind.role:
                _naming_its_model(endpoint)
            said = endpoint.adapter.check(endpoint)
            if not (said and isinstance(said, str)):
                raise CannotRun("Its adapter's check did not say what worked.")
        return self.mask(said)

    @contextmanager
    def using(self, connection: str, role: Role) -> Iterator["Endpoint"]:
        endpoint = self.endpoint(connection, role)
        with self.naming(connection):
            yield endpoint

    def reading_answer(self, connection: str) -> AbstractContextManager[None]:
        """Only whole answers are recorded, so in a replay the fault is the file's."""
        if tape := self._replayed:
            return self.naming(connection, f"The recording {tape.path} is damaged.")
        return self.naming(connection)

    @contextmanager
    def naming(self, connection: str, opening: str = "") -> Iterator[None]:
        """A failure inside names the connection, and is masked before it is cut to length.

        An adapter may come from any package, and even its `sys.exit(0)` must not end a run well.
        """
        try:
            yield
        except SignInLapsed:
            raise
        except (Exception, SystemExit) as failure:
            crash = f"Its adapter raised {type(failure).__name__}: "
            told = str(failure) if isinstance(failure, CannotRun) else f"{crash}{failure}"
            said = self.variables.mask_reply(told, connection)
            reason = " ".join(said.split())[:_LONGEST_MESSAGE]
            opening = opening or f"The connection {connection} failed."
            raise CannotRun(f"{opening} {reason}") from None

    def _written(self, name: str, role: Role | None) -> Connection:
        connection = self.project.connection(name, self.environment)
        if connection is None:
            raise CannotRun(
                f"The environment {self.environment} has no connection {name}. "
                f"Add it to project.yaml."
            )
        if role and not plays(connection.type, role):
            raise CannotRun(
                f"The connection {name} is of type {connection.type}, "
                f"but this needs {' or '.join(playing(role))}."
            )
        return connection

    def endpoint(self, name: str, role: Role | None = None, lenient: bool = False) -> "Endpoint":
        from workbench.adapters.endpoints import Endpoint

        connection = self._written(name, role)
        settings = self.variables.fill(name, connection, lenient)
        identity = None
        if settings.get("identity") == "starter":
            identity = (lambda: MASK) if lenient else self._starter
        return Endpoint(name, connection.type, settings, self.outgoing, identity, self.masked)

    def _starter(self) -> str:
        if self.identity is None:
            raise CannotRun("It has identity: starter, which needs a server. Use test --remote.")
        token = self.identity()
        self.variables.hide(token)
        return token

    @cached_property
    def outgoing(self) -> "Outgoing":
        from workbench.adapters.outgoing import Outgoing

        if self._untaped:
            return self._untaped.outgoing
        outgoing = Outgoing(self.policy)
        weakref.finalize(self, outgoing.close)
        return outgoing


def _naming_its_model(endpoint: "Endpoint") -> "Endpoint":
    if "model" in endpoint.kind.keys and not endpoint.settings.get("model"):
        raise CannotRun('It names no model, which only an agent can do for it. Add "model: NAME".')
    return endpoint


class _MaskedChannel:
    """An adapter's conversation, with its secrets masked and its failures named."""

    def __init__(self, channel: RemoteChannel, world: World, connection: str) -> None:
        self.channel = channel
        self.world = world
        self.connection = connection

    @property
    def resume(self) -> Any:
        with self.world.naming(self.connection):
            return self.channel.resume

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        self.world.permit(Use.REMOTE)
        with self.world.naming(self.connection):
            enough = is_enough and (lambda heard: is_enough(self._masked(heard)))
            return self._masked(self.channel.say(message, actor, enough))

    def _masked(self, heard: RemoteTurn) -> RemoteTurn:
        if not (isinstance(heard, RemoteTurn) and isinstance(heard.reply, str | None)):
            raise CannotRun("Its adapter's answer is not a RemoteTurn whose reply is text or None.")
        masked = self.world.masked
        calls = (
            replace(c, inputs=masked(c.inputs), outputs=masked(c.outputs), error=masked(c.error))
            for c in heard.calls
        )
        return replace(
            heard,
            reply=masked(heard.reply),
            calls=tuple(calls),
            topics=tuple(map(masked, heard.topics)),
            citations=tuple(map(masked, heard.citations)),
            activities=masked(heard.activities),
            errors=tuple(map(masked, heard.errors)),
        )

    def close(self) -> None:
        """By now every turn has been judged, and a failure to hang up must not lose that."""
        with suppress(CannotRun), self.world.naming(self.connection):
            self.channel.close()
