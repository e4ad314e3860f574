"""The real Outside: one project in one environment. Its parts are imported when first used."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from workbench.adapters.policy import Policy
from workbench.adapters.variables import Secrets, Variables
from workbench.core.connections import Role, playing, plays
from workbench.core.model.cases import Actor
from workbench.core.model.definitions import Action, Assistant, Tier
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
    Use,
)
from workbench.core.model.project import Files, ParsedProject

if TYPE_CHECKING:
    from workbench.adapters.endpoints import Endpoint
    from workbench.adapters.outgoing import Outgoing

_LONGEST_MESSAGE = 600
_USES = {Role.MODEL: Use.MODEL, Role.AGENT: Use.COMMAND, Role.REMOTE: Use.REMOTE}


class World:
    """`permit` is asked before anything real is done, and refuses by raising CannotRun."""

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
    ) -> None:
        self.project = project
        self.files = files
        self.environment = environment
        self.policy = policy
        self.identity = identity
        self.permit = permit or (lambda use: None)
        self.variables = Variables(secrets, known_secrets)

    def mask(self, text: str) -> str:
        return self.variables.mask(text)

    def masked(self, value: Any) -> Any:
        """What a model or an assistant said."""
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        return self.variables.mask_speech(value) if isinstance(value, str) else value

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

    def require_scripts(self) -> None:
        from workbench.adapters.isolation import REMEDY, can_isolate

        if not self.policy.scripts:
            raise CannotRun(
                "Scripts are off on this server. Its admin can set CASEWRIGHT_SCRIPTS=1."
            )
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

        self.permit(Use.MODEL)
        with self.using(connection, Role.MODEL) as endpoint:
            endpoint.spent = spent
            answer = self.masked(endpoint.adapter.open(endpoint)(messages, tools))
            return read_completion(answer, endpoint.settings.get("price"))

    def open_agent(self, assistant: Assistant) -> AgentChannel:
        self.permit(Use.COMMAND)
        self.require_scripts()
        with self.using(assistant.connection, Role.AGENT) as endpoint:
            agent: AgentChannel = endpoint.adapter.open(endpoint, self.files, assistant.folder)
            return agent

    def open_remote(self, assistant: Assistant, resume: Any = None) -> RemoteChannel:
        self.permit(Use.REMOTE)
        with self.using(assistant.connection, Role.REMOTE) as endpoint:
            return _MaskedChannel(endpoint.adapter.open(endpoint, resume), self, endpoint.name)

    def pull_transcripts(self, connection: str, since: datetime | None) -> Iterator[dict[str, Any]]:
        self.permit(Use.REQUEST)
        with self.using(connection, Role.TRANSCRIPTS) as endpoint:
            yield from map(self.masked, endpoint.adapter.open(endpoint, since))

    def check_connection(self, name: str) -> str:
        """Test connection: what worked, in a sentence. It says nothing to a remote assistant."""
        endpoint = self.endpoint(name)
        self.permit(_USES.get(endpoint.kind.role & Role.ASSISTANT, Use.REQUEST))
        with self.naming(name):
            if Role.AGENT in endpoint.kind.role:
                self.require_scripts()
            said = endpoint.adapter.check(endpoint)
            if not (said and isinstance(said, str)):
                raise CannotRun("Its adapter's check did not say what worked.")
        return self.mask(said)

    @contextmanager
    def using(self, connection: str, role: Role) -> Iterator["Endpoint"]:
        endpoint = self.endpoint(connection, role)
        with self.naming(connection):
            yield endpoint

    @contextmanager
    def naming(self, connection: str) -> Iterator[None]:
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
            raise CannotRun(f"The connection {connection} failed. {reason}") from None

    def endpoint(self, name: str, role: Role | None = None, lenient: bool = False) -> "Endpoint":
        from workbench.adapters.endpoints import Endpoint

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

        outgoing = Outgoing(self.policy)
        weakref.finalize(self, outgoing.close)
        return outgoing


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
