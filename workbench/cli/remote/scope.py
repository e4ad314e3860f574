"""What a PATH on this disk names on the server."""

import os
from pathlib import Path
from typing import Any

import msgspec

from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.core.formats.layout import KINDS, is_defaults, owner_of
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE

Json = dict[str, Any]


class Scope(msgspec.Struct, frozen=True):
    project: str
    automation: str | None
    # A kind's folder, or some of an automation's cases.
    path: str | None


def scope_of(root: Path, path: Path) -> Scope:
    project = load_project({PROJECT_FILE: (root / PROJECT_FILE).read_bytes()})
    if not project.name:
        raise ProblemsError(project.problems)
    inside = Path(os.path.relpath(path, root)).as_posix()
    automation = owner_of(f"{inside}/")
    is_part = inside in KINDS or (automation and inside.split("/")[2:3] == ["tests"])
    part = inside.rpartition("/")[0] if is_defaults(inside) else inside
    return Scope(project.name, automation, part if is_part else None)


def automations_in(client: Client, scope: Scope) -> list[Json]:
    advice = "Run `casewright upload` first."
    try:
        found = client.every(f"{project_path(scope.project)}/automations")
    except RemoteError as error:
        if error.status != 404 or not error.answer:
            raise
        raise RemoteError(
            f"You have no project {scope.project} on {client.url}. {advice}"
        ) from None
    chosen = [each for each in found if scope.automation in (None, each["name"])]
    if scope.automation and not chosen:
        raise RemoteError(f"The server's draft has no {scope.automation} for this key. {advice}")
    kind = KINDS.get(scope.path or "")
    return [each for each in chosen if kind in (None, each["kind"])]
