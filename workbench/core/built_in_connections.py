"""The types of connection that come with Casewright."""

from msgspec.structs import replace

from workbench.core.connections import (
    CONNECTIONS,
    PYTHON,
    ConnectionKey,
    ConnectionType,
    Holds,
    Role,
)

_Keys = dict[str, ConnectionKey]


def _signing_in(audience: str) -> _Keys:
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


def _model_keys(address: str, key_help: str, model: str, price: tuple[str, str]) -> _Keys:
    return {
        "url": ConnectionKey(
            Holds.ADDRESS,
            "Address",
            "The server's address. A query, such as Azure's `api-version`, is kept",
            "http://localhost:11434/v1",
            default=address,
        ),
        "model": ConnectionKey(
            Holds.TEXT,
            "Model",
            "The model's name on that server. Only an agent behind the "
            "[gateway](agents.md#the-gateway) can do without: its own choice then stands",
            model,
        ),
        "key": ConnectionKey(Holds.SECRET, "API key", key_help, '"${MODEL_KEY}"'),
        "parameters": ConnectionKey(
            Holds.PAIRS,
            "Parameters",
            "Added to each request",
            "{temperature: 0}",
            folded=True,
            placeholder="temperature: 0",
        ),
        "price.input": _price("input", price[0]),
        "price.output": _price("output", price[1]),
    }


_OPENAI = ConnectionType(
    "workbench.adapters.connections.openai",
    _model_keys(
        "https://api.openai.com/v1", "Sent as a bearer token", "gpt-4.1-mini", ("0.4", "1.6")
    ),
    Role.MODEL,
    title="Model (OpenAI-compatible)",
    note="OpenAI, Azure, Ollama…",
    icon="sparkles",
    example_name="model",
    summary=("model", "url"),
)
_RESPONSES = replace(
    _OPENAI,
    adapter="workbench.adapters.connections.responses",
    title="Model (Responses API)",
    note="OpenAI’s reasoning models",
)
_ANTHROPIC = replace(
    _OPENAI,
    adapter="workbench.adapters.connections.anthropic",
    keys=_model_keys(
        "https://api.anthropic.com", "Sent as `x-api-key`", "claude-haiku-4-5", ("1", "5")
    ),
    title="Model (Anthropic)",
    note="Claude, by the Messages API",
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
        "paths.end": ConnectionKey(
            Holds.TEXT,
            "Path to the end of a stream",
            "Finds the event that ends a [stream](#streams), if that is not a usual one",
            '"[status=over]"',
            folded=True,
            placeholder="A usual ending",
        ),
        "carry": ConnectionKey(
            Holds.PAIRS,
            "Carried to the next request",
            "New slots for `body`, each with a path into [the reply before](#carrying-a-value)",
            "{session: session.id}",
            folded=True,
            placeholder="session: session.id",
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
CONNECTIONS.register("responses", _RESPONSES)
CONNECTIONS.register("anthropic", _ANTHROPIC)
CONNECTIONS.register(PYTHON, _PYTHON)
CONNECTIONS.register("command", _COMMAND)
CONNECTIONS.register("directline", _DIRECT_LINE)
CONNECTIONS.register("copilotstudio", _COPILOT_STUDIO)
CONNECTIONS.register("http", _HTTP)
CONNECTIONS.register("dataverse", _DATAVERSE)
