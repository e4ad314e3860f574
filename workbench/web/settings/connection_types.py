"""What the forms say of each type of connection, and of each of its keys."""

from msgspec import Struct

from workbench.core.yaml.tree import TRUE, EditRefused, Tree
from workbench.web.editors.forms import fields, typed


class ConnectionType(Struct, frozen=True):
    """`essentials` are the keys on show. The rest of its CONNECTION_KEYS are folded away."""

    title: str
    icon: str
    note: str
    example_name: str
    essentials: tuple[str, ...]


TYPES = {
    "openai": ConnectionType(
        "Model (OpenAI-compatible)",
        "sparkles",
        "OpenAI, Azure, Ollama…",
        "model",
        ("url", "model", "key"),
    ),
    "command": ConnectionType(
        "Your own command", "code", "An agent in any language", "agent", ("command",)
    ),
    "directline": ConnectionType(
        "Direct Line", "bot", "A published bot or agent", "bot", ("secret", "tokenUrl")
    ),
    "copilotstudio": ConnectionType(
        "Copilot Studio",
        "bot",
        "An agent behind sign-in",
        "copilot",
        ("environmentId", "schemaName", "token"),
    ),
    "http": ConnectionType("HTTP service", "link", "Any JSON endpoint", "shop", ("url",)),
    "dataverse": ConnectionType(
        "Dataverse", "table", "A source of transcripts", "dataverse", ("url", "token")
    ),
}


class Setting(Struct, frozen=True):
    """One that has a value to be `ticked` to is a checkbox."""

    label: str
    example: str = ""
    style: str = "half"
    reading: fields.FieldReading = fields.TEXT
    is_secret: bool = False
    hint: str = ""
    ticked: "Tree | None" = None


def _template(text: str) -> Tree:
    if not isinstance(body := typed.typed_value(text), dict | list):
        raise EditRefused('Write the request body as JSON, such as {"text": "{message}"}.')
    return body


# A key with a dot is one of a mapping, and "type:key" is for that type alone.
SETTINGS = {
    "url": Setting("Address", "https://shop.example.com/api", "full"),
    "openai:url": Setting("Address", "https://api.openai.com/v1", "full"),
    "directline:url": Setting(
        "Address", "https://directline.botframework.com/v3/directline", "full"
    ),
    "copilotstudio:url": Setting(
        "Connection string", style="full", hint="In place of the environment ID and schema name."
    ),
    "dataverse:url": Setting("Address", "https://contoso.crm.dynamics.com", "full"),
    "model": Setting("Model", "gpt-4.1-mini"),
    "key": Setting("API key", is_secret=True),
    "parameters": Setting("Parameters", "temperature: 0", "full", fields.PAIRS),
    "price.input": Setting("Price of a million input tokens", reading=fields.VALUE),
    "price.output": Setting("Price of a million output tokens", reading=fields.VALUE),
    "command": Setting(
        "Command",
        "python3 agent.py",
        "full mono",
        fields.COMMAND,
        hint="Started in the assistant’s folder, with no shell. It speaks JSON lines.",
    ),
    "secret": Setting("Direct Line secret", style="full", is_secret=True),
    "tokenUrl": Setting("Or a token endpoint", "https://…/directline/token", "full"),
    "quiet": Setting("Seconds of silence that end a turn", "2.5", "full", fields.VALUE),
    "environmentId": Setting("Environment ID"),
    "schemaName": Setting("Schema name", "cr123_support"),
    "tenantId": Setting("Tenant ID", hint="To sign in from a terminal. A server needs the token."),
    "clientId": Setting("Client ID"),
    "token": Setting("Access token", style="full", is_secret=True),
    "body": Setting(
        "Request body",
        '{"text": "{message}"}',
        "full mono",
        fields.FieldReading(_template, typed.shown_value),
        hint="For an assistant. {message}, {history}, {conversationId} and {actor} are filled in.",
    ),
    "paths.reply": Setting("Path to the reply", "choices.0.text"),
    "paths.tools": Setting("Path to the tools used", "Not reported"),
    "paths.topics": Setting("Path to the topics", "Not reported"),
    "paths.citations": Setting("Path to the citations", "Not reported"),
    "timeout": Setting("Time limit, in seconds", "60", reading=fields.VALUE),
    "concurrency": Setting("Most requests at once", "8", reading=fields.VALUE),
    "identity": Setting("Send a signed token for the person who starts the run", ticked="starter"),
    "allowAiKeys": Setting("Let AI keys start runs that use real tools here", ticked=TRUE),
}
