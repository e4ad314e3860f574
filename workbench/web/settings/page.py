"""The project's Settings page, for its owners. It is a list of sections, shown a tab at a time."""

from collections.abc import Callable, Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET
from msgspec import Struct

from workbench.web.accounts.account import keys_context
from workbench.web.settings import (
    audit,
    connections,
    erasure,
    gate,
    members,
    naming,
    notifications,
    plan,
    secrets,
)
from workbench.web.settings.access import Owned, for_owners

# Each tab's title and icon. The first is where the page opens.
TABS = {
    "connections": ("Connections", "plug"),
    "members": ("Members", "users"),
    "keys": ("Keys", "key-round"),
    "gate": ("Gate", "lock"),
    "notifications": ("Notifications", "send-horizontal"),
    "plan": ("Plan", "layers"),
    "project": ("Project", "folder"),
    "erasure": ("Erasure", "trash-2"),
    "audit": ("Audit log", "scroll-text"),
}


class Section(Struct, frozen=True):
    """A section of Settings. It is drawn by templates/settings/<name>.html, and `name` is its
    anchor on the page."""

    tab: str
    name: str
    context: Callable[[Owned], Mapping[str, object]]
    # A refresh would wipe what is being typed, or a secret that is shown only once.
    is_live: bool = True


def _keys(owned: Owned) -> dict[str, object]:
    """The account page's keys, with this project's automations and their CI snippets."""
    return keys_context(owned.actor, owned.address, owned.project)


SECTIONS = (
    Section("connections", "connections", connections.section),
    Section("connections", "secrets", secrets.section),
    Section("members", "people", members.section, is_live=False),
    Section("keys", "api-keys", _keys, is_live=False),
    Section("gate", "gate", gate.section),
    Section("notifications", "receivers", notifications.receivers),
    Section("notifications", "deliveries", notifications.recent),
    Section("plan", "plan", plan.section),
    Section("project", "name", naming.section, is_live=False),
    Section("erasure", "erasure", erasure.section, is_live=False),
    Section("audit", "audit", audit.section, is_live=False),
)


@require_GET
@for_owners
def settings(request: HttpRequest, owned: Owned) -> HttpResponse:
    def draw(section: Section) -> str:
        context = {"project": owned.project, **section.context(owned)}
        return render_to_string(f"settings/{section.name}.html", context, request)

    asked = request.GET.get("tab", "")
    tab = asked if asked in TABS else next(iter(TABS))
    sections = [(each, draw(each)) for each in SECTIONS if each.tab == tab]
    context = {"project": owned.project, "tabs": TABS, "tab": tab, "sections": sections}
    return render(request, "settings/page.html", context)
