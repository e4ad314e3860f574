"""Test connection: it tries what a form holds, and stores nothing."""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.services.check_connection import check_connection
from workbench.core.formats.editing.tree import EditRefused
from workbench.web.settings.access import Owned
from workbench.web.settings.connection_file import Listed, Proposal, checked_changes

# A real try at these could do real things, so their test promises less.
_PARTLY_TRIED = {
    "http": ("It can be reached.", "No real request was sent, so its paths are still untried."),
    "command": ("The program is there.", ""),
}
_REMEDIES = {
    r"answered 40[13]\b(?!\. Check)": "Check the key, secret or token.",
    r"answered 404\b": "Check the address and the names. A model’s address often ends in /v1.",
    r"answered 429\b": "Check the account’s quota, or try again later.",
}


def tested(
    request: HttpRequest, owned: Owned, draft: Snapshot, chosen: Listed, proposal: Proposal
) -> HttpResponse:
    checked = check_connection(
        owned.actor,
        owned.project,
        chosen.name,
        chosen.environment or _environment_using(draft, chosen.name),
        secrets=proposal.secrets,
        changes=checked_changes(owned, draft, proposal, "Not tested."),
    )
    said = checked.message.removeprefix(f"The connection {chosen.name} failed. ")
    lead, rest = _PARTLY_TRIED.get(chosen.type, ("It works.", ""))
    if not checked.ok:
        found = (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, said))
        lead, rest = "It does not work yet.", next(found, "")
    context = {"works": checked.ok, "lead": lead, "said": said, "rest": rest}
    return render(request, "settings/checked.html", context)


def _environment_using(draft: Snapshot, name: str) -> str:
    """In one that has its own connection of that name, the wrong one would be tested."""
    for environment, each in draft.definitions.environments.items():
        if name not in each.connections:
            return environment
    raise EditRefused(f"Every environment has its own {name}, so this one is never used.")
