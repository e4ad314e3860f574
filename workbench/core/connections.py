"""What a type of connection is: its keys, its role, and the module that speaks its protocol.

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


CONNECTIONS: Registry[ConnectionType] = Registry(
    "casewright.connections", _admit, "workbench.core.built_in_connections"
)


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
