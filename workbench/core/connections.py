"""The types of connection: each one's keys, its role, and the module that speaks its protocol.

project.yaml, its JSON Schema, the forms, the masking of secrets and the manual all read this.
"""

import re
from collections.abc import Mapping
from enum import Enum, Flag, auto
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.core.plugins import BrokenPlugin, Registry

DEFAULT_CONCURRENCY = 8


class Role(Flag):
    """What a connection is for, which also says what its adapter's `open` takes and gives."""

    MODEL = auto()  # open(endpoint): a function from messages and tools to a chat completion
    AGENT = auto()  # open(endpoint): an AgentChannel, whose tools we run
    REMOTE = auto()  # open(endpoint, resume): a RemoteChannel, whose tools are its own and real
    TRANSCRIPTS = auto()  # open(endpoint, since): rows, as Dataverse stores transcripts
    SERVICE = auto()  # actions send their requests to its `url`, and nothing is opened
    ASSISTANT = MODEL | AGENT | REMOTE


class Holds(Enum):
    """The sort of value that a key takes."""

    SECRET = auto()  # text that a form stores apart, and that is masked in results
    TEXT = auto()
    ADDRESS = auto()  # a password or a token inside it is a secret
    NUMBER = auto()
    SECONDS = auto()
    COUNT = auto()
    FLAG = auto()
    STARTER = auto()  # the one word "starter"
    COMMAND = auto()
    NAMES = auto()
    PAIRS = auto()
    JSON = auto()
    HEADERS = auto()
    ENVIRONMENT = auto()


class ConnectionKey(Struct, frozen=True):
    """One key of a connection. One that does not say what it holds is a secret.

    `help` and `example`, which is YAML, are for the manual. `default` reaches the adapter and is
    never written down. The rest is for forms, where a `folded` key is under "More settings".
    """

    holds: Holds = Holds.SECRET
    label: str = ""
    help: str = ""
    example: str = ""
    required: bool = False
    default: Any = None
    folded: bool = False
    wide: bool = False
    hint: str = ""
    placeholder: str = ""


class ConnectionType(Struct, frozen=True):
    """A `type` of connection. One that names no role is a remote assistant, the most guarded.

    `adapter` is the import path of a module with `open`, and with `check(endpoint)`, which says
    in a sentence what worked. A key with a dot, such as `price.input`, is one of a mapping.
    """

    adapter: str
    keys: Mapping[str, ConnectionKey] = {}
    role: Role = Role.REMOTE
    title: str = ""
    note: str = ""
    icon: str = "link"
    example_name: str = ""
    summary: tuple[str, ...] = ()  # the keys that tell one from another in a list
    starter: Mapping[str, Any] = {}  # what a new assistant's connection begins with
    checked: tuple[str, str] = ("It works.", "")  # said before and after what `check` says

    @property
    def all_keys(self) -> dict[str, ConnectionKey]:
        return {**self.keys, **COMMON_KEYS}

    def holding(self, *holds: Holds) -> list[str]:
        """Its keys of these sorts. A mapping stands for the keys inside it."""
        return [name.partition(".")[0] for name, key in self.all_keys.items() if key.holds in holds]

    def with_defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """An empty text, as `${NAME:-}` leaves one, also takes the default."""
        whole = dict(settings)
        for name, key in self.all_keys.items():
            outer, _, inner = name.partition(".")
            if key.default is not None and inner:
                whole[outer] = {inner: key.default, **whole.get(outer, {})}
            elif key.default is not None and whole.get(name, "") == "":
                whole[name] = key.default
        return whole


COMMON_KEYS = {
    "timeout": ConnectionKey(
        Holds.SECONDS, "Time limit, in seconds", "Seconds for a turn", "120", default=60
    ),
    "concurrency": ConnectionKey(
        Holds.COUNT,
        "Most requests at once",
        "Conversations at once in a run",
        "2",
        default=DEFAULT_CONCURRENCY,
    ),
    "headers": ConnectionKey(
        Holds.HEADERS, "Headers", "Sent with every request", '{X-Api-Key: "${SHOP_KEY}"}'
    ),
    "identity": ConnectionKey(
        Holds.STARTER,
        "Send a signed token for the person who starts the run",
        "`starter` sends a five-minute JWT for the person who started the run, in "
        "`X-Casewright-Identity` and, unless a key or token takes it, in `Authorization`. "
        "Needs a server",
        "starter",
    ),
    "allowAiKeys": ConnectionKey(
        Holds.FLAG,
        "Let AI keys start runs that use real tools here",
        "Lets an AI key talk to an assistant that runs its own tools",
        "true",
        default=False,
    ),
}
PYTHON = "python"
_AGENT_TYPES = ("command", PYTHON)
_KEY_NAME = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)?")


def _admit(name: str, offered: Any) -> ConnectionType:
    if not isinstance(offered, ConnectionType):
        raise TypeError(f"it must be a ConnectionType, but it is a {type(offered).__name__}")
    if not isinstance(offered.role, Role) or len(offered.role & ~Role.SERVICE) > 1:
        raise TypeError("its role must be one Role, to which only Role.SERVICE can be added")
    if Role.AGENT in offered.role and name not in _AGENT_TYPES:
        raise TypeError("an agent is a program, which a connection of type command starts")
    for key, each in offered.keys.items():
        outer, dot, _ = key.partition(".")
        is_taken = outer in ("type", *COMMON_KEYS) or (dot and outer in offered.keys)
        if is_taken or not _KEY_NAME.fullmatch(key):
            raise TypeError(f'"{key}" cannot be the name of one of its keys')
        if not (isinstance(each, ConnectionKey) and isinstance(each.holds, Holds)):
            raise TypeError(f'its key "{key}" must be a ConnectionKey that holds one of Holds')
        if each.holds in (Holds.HEADERS, Holds.ENVIRONMENT) and name not in _AGENT_TYPES:
            raise TypeError(f'its key "{key}" must hold PAIRS, or be left to "headers"')
    keys = {key: replace(each, label=each.label or key) for key, each in offered.keys.items()}
    return replace(offered, keys=keys, title=offered.title or name)


CONNECTIONS: Registry[ConnectionType] = Registry("casewright.connections", _admit)


def declared(name: str) -> ConnectionType | None:
    """The type of that name. None if no package that works adds it."""
    try:
        return CONNECTIONS.get(name)
    except BrokenPlugin:
        return None


def plays(name: str, role: Role) -> bool:
    """Whether the type of that name has that role, or one of those roles."""
    return (kind := declared(name)) is not None and bool(kind.role & role)


def playing(role: Role) -> dict[str, ConnectionType]:
    return {name: kind for name, kind in CONNECTIONS.items() if kind.role & role}


def _signing_in(audience: str) -> dict[str, ConnectionKey]:
    return {
        "token": ConnectionKey(
            Holds.SECRET, "Access token", f"An access token for {audience}", '"${TOKEN}"', wide=True
        ),
        "tenantId": ConnectionKey(
            Holds.TEXT,
            "Tenant ID",
            "In place of `token`, the tenant to [sign in](#signing-in-to-microsoft) to",
            "contoso.onmicrosoft.com",
            folded=True,
            hint="To sign in from a terminal. A server needs the token.",
        ),
        "clientId": ConnectionKey(
            Holds.TEXT,
            "Client ID",
            "With `tenantId`, the app registration that signs in",
            "66666666-7777-8888-9999-000000000000",
            folded=True,
        ),
    }


def _price(of: str, example: str) -> ConnectionKey:
    label = f"Price of a million {of} tokens"
    return ConnectionKey(Holds.NUMBER, label, f"{label}, for a run's cost", example, folded=True)


def _path(to: str, help: str, example: str) -> ConnectionKey:
    return ConnectionKey(
        Holds.TEXT, f"Path to the {to}", help, example, folded=True, placeholder="Not reported"
    )


_OPENAI = ConnectionType(
    "workbench.adapters.connections.openai",
    {
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Address",
            "The server's address. A query, such as Azure's `api-version`, is kept",
            "http://localhost:11434/v1",
            default="https://api.openai.com/v1",
        ),
        "model": ConnectionKey(
            Holds.TEXT,
            "Model",
            "The model's name on that server. Only an agent behind the "
            "[gateway](agents.md#the-gateway) can do without: its own choice then stands",
            "gpt-4.1-mini",
        ),
        "key": ConnectionKey(Holds.SECRET, "API key", "Sent as a bearer token", '"${MODEL_KEY}"'),
        "parameters": ConnectionKey(
            Holds.PAIRS,
            "Parameters",
            "Added to each request",
            "{temperature: 0}",
            folded=True,
            placeholder="temperature: 0",
        ),
        "price.input": _price("input", "0.4"),
        "price.output": _price("output", "1.6"),
    },
    Role.MODEL,
    title="Model (OpenAI-compatible)",
    note="OpenAI, Azure, Ollama…",
    icon="sparkles",
    example_name="model",
    summary=("model", "url"),
)
_OF_AN_AGENT = {
    "model": ConnectionKey(
        Holds.TEXT,
        "Connection of its model",
        "The connection that its model's traffic goes to, through the "
        "[gateway](agents.md#the-gateway). Recording needs it",
        "model",
        hint="Its requests then pass the gateway, which counts tokens and records.",
    ),
    "env": ConnectionKey(
        Holds.ENVIRONMENT,
        "Environment variables",
        "Its environment variables. It inherits no others, not even a proxy's",
        '{HTTPS_PROXY: "${HTTPS_PROXY}"}',
    ),
}
_PYTHON = ConnectionType(
    "workbench.adapters.connections.python",
    {
        "agent": ConnectionKey(
            Holds.TEXT,
            "Agent",
            "`module:name` of an agent, or of a function that returns one",
            "shop.agent:agent",
            required=True,
            placeholder="shop.agent:agent",
        ),
        "path": ConnectionKey(
            Holds.TEXT,
            "Folder of its code",
            "The folder to import it from, from the project's. It runs there, and a change in it "
            "makes a run stale. Without it, a copy of the assistant's folder",
            "../src",
            wide=True,
        ),
        "python": ConnectionKey(
            Holds.TEXT,
            "Its Python",
            "The Python of its environment, 3.10 or newer",
            "../.venv/bin/python",
            default="python3",
            wide=True,
        ),
        "deps": ConnectionKey(
            Holds.TEXT,
            "Maker of its dependencies",
            "`module:name` of a function that makes its dependencies from a turn's context",
            "shop.testing:deps",
            folded=True,
        ),
        "delegates": ConnectionKey(
            Holds.NAMES,
            "Tools that only hand over",
            "Tools that only hand over to another agent. Their bodies run, and no others do",
            "[ask_billing]",
            folded=True,
        ),
        **_OF_AN_AGENT,
    },
    Role.AGENT,
    title="Python agent",
    note="pydantic-ai, OpenAI Agents, LangGraph",
    icon="code",
    example_name="agent",
    summary=("agent",),
    starter={"agent": "agent:agent"},
    checked=("It can be loaded.", "No model was asked."),
)
_COMMAND = ConnectionType(
    "workbench.adapters.connections.command",
    {
        "command": ConnectionKey(
            Holds.COMMAND,
            "Command",
            "The program and its arguments, as a list. No shell runs it",
            "[python3, agent.py]",
            required=True,
            hint="Started in the assistant’s folder, with no shell. It speaks JSON lines.",
            placeholder="python3 agent.py",
        ),
        "path": ConnectionKey(
            Holds.TEXT,
            "Folder of its code",
            "The folder of its code, from the project's. It starts there, and a change in it makes "
            "a run stale. Without it, a copy of the assistant's folder",
            "../agent",
            folded=True,
            wide=True,
        ),
        **_OF_AN_AGENT,
    },
    Role.AGENT,
    title="Your own command",
    note="An agent in any language",
    icon="code",
    example_name="agent",
    summary=("command",),
    starter={"command": ["python3", "agent.py"]},
    checked=("The program is there.", ""),
)
_DIRECT_LINE = ConnectionType(
    "workbench.adapters.connections.directline",
    {
        "secret": ConnectionKey(
            Holds.SECRET, "Direct Line secret", "The channel's secret", '"${SECRET}"', wide=True
        ),
        "tokenUrl": ConnectionKey(
            Holds.ADDRESS,
            "Or a token endpoint",
            "In place of `secret`, an address whose GET gives `{token, expires_in}`, such as "
            "Copilot Studio's token endpoint. Each conversation gets a token, refreshed halfway "
            "through its life",
            "https://bot.example.com/directline/token",
        ),
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Address",
            "Without it, `https://directline.botframework.com/v3/directline`. With Copilot "
            "Studio's token endpoint, the region is found. With a `secret`, a bot in Europe or "
            "India needs its region's host. A local bridge may need this key alone",
            "http://localhost:3000/directline",
            folded=True,
            placeholder="https://directline.botframework.com/v3/directline",
        ),
        "quiet": ConnectionKey(
            Holds.SECONDS,
            "Seconds of silence that end a turn",
            "Seconds of silence after which a turn may end",
            "5",
            default=2.5,
            folded=True,
            wide=True,
        ),
    },
    title="Direct Line",
    note="A published bot or agent",
    icon="bot",
    example_name="bot",
    summary=("url", "tokenUrl"),
)
_COPILOT_STUDIO = ConnectionType(
    "workbench.adapters.connections.copilotstudio",
    {
        "environmentId": ConnectionKey(
            Holds.TEXT,
            "Environment ID",
            "From the agent's Settings, Advanced, Metadata",
            "11111111-2222-3333-4444-555555555555",
        ),
        "schemaName": ConnectionKey(
            Holds.TEXT, "Schema name", "From the same page", "cr123_support"
        ),
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Connection string",
            "In place of those two, the agent's connection string for the Agents SDK",
            '"${COPILOT_URL}"',
            folded=True,
            hint="In place of the environment ID and schema name.",
            placeholder="https://…/conversations",
        ),
        **_signing_in("the Power Platform API"),
    },
    title="Copilot Studio",
    note="An agent behind sign-in",
    icon="bot",
    example_name="copilot",
    summary=("schemaName", "url"),
)
_HTTP = ConnectionType(
    "workbench.adapters.connections.http",
    {
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Address",
            "Where a turn is posted. An action's `path` is added to it",
            "https://shop.example.com/api",
            required=True,
        ),
        "body": ConnectionKey(
            Holds.JSON,
            "Request body",
            "What each turn posts. Without it: `message`, `history`, `conversationId` and `actor`",
            '{"text": "{message}"}',
            folded=True,
            hint="For an assistant. "
            "{message}, {history}, {conversationId} and {actor} are filled in.",
        ),
        "paths.reply": ConnectionKey(
            Holds.TEXT,
            "Path to the reply",
            "Leads to a text or texts. Finding nothing is an error",
            "choices.0.text",
            default="reply",
            folded=True,
            placeholder="choices.0.text",
        ),
        "paths.tools": _path(
            "tools used",
            "Leads to names, chat-completions tool calls, or objects with `name` and perhaps "
            "`inputs` (`arguments`), `outputs` (`result`) and `error`",
            "trace.calls",
        ),
        "paths.topics": _path("topics", "Leads to names, or objects with `name`", "trace.topics"),
        "paths.citations": _path(
            "citations",
            "Leads to names, or objects with `name`, `title` or `url`",
            '"sources[*].title"',
        ),
    },
    Role.REMOTE | Role.SERVICE,
    title="HTTP service",
    note="Any JSON endpoint",
    example_name="shop",
    summary=("url",),
    starter={
        "body": {"message": "{message}", "conversationId": "{conversationId}"},
        "paths": {"reply": "reply"},
    },
    checked=("It can be reached.", "No real request was sent, so its paths are still untried."),
)
_DATAVERSE = ConnectionType(
    "workbench.adapters.connections.dataverse",
    {
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Address",
            "The environment's address",
            "https://contoso.crm.dynamics.com",
            required=True,
        ),
        **_signing_in("that address"),
    },
    Role.TRANSCRIPTS,
    title="Dataverse",
    note="A source of transcripts",
    icon="table",
    example_name="dataverse",
    summary=("url",),
)

CONNECTIONS.register("openai", _OPENAI)
CONNECTIONS.register(PYTHON, _PYTHON)
CONNECTIONS.register("command", _COMMAND)
CONNECTIONS.register("directline", _DIRECT_LINE)
CONNECTIONS.register("copilotstudio", _COPILOT_STUDIO)
CONNECTIONS.register("http", _HTTP)
CONNECTIONS.register("dataverse", _DATAVERSE)
