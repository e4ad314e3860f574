"""How the core really does things. An adapter is handed in; without one, nothing real happens.

Every method raises CannotRun when it is refused or the other side cannot be reached, and masks
secrets in what it returns.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Protocol

from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.channels import Seen
from workbench.core.model.definitions import Action, Assistant
from workbench.core.model.observation import Call, Usage

MASK = "••••••"  # stands where a secret was
Message = dict[str, Value]  # as in the chat-completions protocol


class Use(StrEnum):
    SCRIPT = "script"
    REQUEST = "request"
    MODEL = "model"
    COMMAND = "command"
    REMOTE = "remote"


class ScriptRun(Record, frozen=True):
    """How a script's run ended. `fault` says why it was stopped, or how it died. `files` is the
    scratch folder afterwards."""

    exit_code: int | None
    stdout: str
    stderr: str
    files: dict[str, str]
    isolation: str
    fault: str | None = None


class Request(Record, frozen=True):
    """An HTTP request through a connection. `target` is the escaped path and query that follow the
    connection's address."""

    connection: str
    method: str
    target: str
    body: bytes | None = None


class Reply(Record, frozen=True):
    status: int
    text: str


class ToolCall(Record, frozen=True):
    id: str
    name: str
    inputs: Context


class Completion(Record, frozen=True):
    """A model's answer. `text` is without thoughts. `message` is all of it, as its server wants it
    sent back."""

    text: str
    calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    message: Message | None = None


class AgentChannel(Protocol):
    """A user's own agent, speaking JSON lines. Its turn's time starts with each `message`."""

    def send(self, line: Context) -> None: ...

    def receive(self) -> Context: ...

    def ahead(self) -> list[Context]:
        """The lines that it wrote without waiting for an answer. `receive` still gives them."""

    def spent(self) -> Usage | None:
        """What passed the gateway since this was last asked."""

    def answered(self) -> list[Value]:
        """Its model's answers so far, which `open_agent` can give to a new process again."""

    def close(self) -> None: ...


class RemoteTurn(Record, frozen=True):
    """What a remote assistant reported. `errors` are errors of the run."""

    reply: str | None
    calls: tuple[Call, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    sign_in: bool = False
    seen: Seen = {}
    activities: list[Value] = []
    errors: tuple[str, ...] = ()
    seconds: float | None = None  # until its last word, if we listened for longer


# Whether what was heard so far settles all that the listener wants to know.
IsEnough = Callable[[RemoteTurn], bool]


class RemoteChannel(Protocol):
    """One conversation with an assistant that runs its own tools."""

    @property
    def resume(self) -> Value:
        """JSON data from which another process can go on with this conversation."""

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        """A turn that only silence can end listens longer while `is_enough` says no."""

    def close(self) -> None: ...


class SimulatorChannel(Protocol):
    """One call of an action that a script simulates."""

    def exchange(self, line: Context) -> Context:
        """Sends a line, and gives the script's next."""

    def rest(self) -> None:
        """Says that the call has ended well, so that its process may answer another."""

    def close(self) -> None: ...


class Tape(Protocol):
    """One case's recording, while it is made or played."""

    is_replay: bool

    @property
    def path(self) -> str: ...

    def require(self) -> None:
        """Says that the case uses a model. Raises CannotRun if there is nothing to replay."""

    def exchange(
        self, connection: str, operation: str, request: Context, ask: Callable[[], Value]
    ) -> Value:
        """The model's answer: from `ask`, or in a replay from the recording."""


class Outside(Protocol):
    @property
    def environment(self) -> str: ...

    def run_script(
        self, action: Action, stdin: bytes, files: Mapping[str, str], *, dry: bool, confined: bool
    ) -> ScriptRun:
        """`confined` keeps it from writing outside its scratch folder, where that can be done."""

    def open_simulator(self, action: Action) -> SimulatorChannel: ...

    def preview(self, request: Request) -> str:
        """The request as it would be sent. It sends nothing."""

    def send(self, request: Request) -> Reply: ...

    def chat(
        self,
        connection: str,
        messages: Sequence[Message],
        tools: Sequence[Message] = (),
        spent: float = 0,
    ) -> Completion:
        """`spent` is how many seconds of the connection's timeout this turn has already used."""

    def recorded(self, path: str) -> bytes | None:
        """The recording at that path of the project."""

    def taped(self, tape: Tape) -> "Outside":
        """The same, with every request to a model passing that tape."""

    def open_agent(self, assistant: Assistant, answered: Sequence[Value] = ()) -> AgentChannel: ...

    def open_remote(self, assistant: Assistant, resume: Value = None) -> RemoteChannel: ...
