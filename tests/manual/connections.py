"""The keys of one type of connection, or with no type those of every type."""

from tests.manual.tables import markdown
from workbench.core.connections import COMMON_KEYS, CONNECTIONS


def table(kind=""):
    keys = CONNECTIONS[kind].keys if kind else COMMON_KEYS
    rows = [
        [f"`{name}`", key.help, _default(key), f"`{key.example}`"] for name, key in keys.items()
    ]
    return markdown(["Key", "Meaning", "Default", "Example"], rows)


def _default(key):
    if key.default is None:
        return "Required" if key.required else ""
    return f"`{str(key.default).lower() if isinstance(key.default, bool) else key.default}`"
