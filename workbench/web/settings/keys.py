"""Settings: the account page's keys, with this project's automations and their CI snippets."""

from workbench.web.accounts.account import keys_context
from workbench.web.settings.access import Owned


def section(owned: Owned) -> dict[str, object]:
    return keys_context(owned.actor, owned.address, owned.project)
