"""Test connection, of one that is saved or of one that is still being typed."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import msgspec

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.connections import with_connection
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.outside import world_to_try
from workbench.apps.runs.runnable import choose_environment
from workbench.core.formats.loading import load_project
from workbench.core.model.effects import Halt
from workbench.core.model.project import PROJECT_FILE


class Checked(msgspec.Struct, frozen=True):
    ok: bool
    message: str


def check_connection(
    actor: Actor,
    project: Project,
    name: str,
    environment: str | None = None,
    settings: Mapping[str, Any] | None = None,
    secrets: Mapping[str, str] | None = None,
    changes: Changes | None = None,
) -> Checked:
    """`settings`, `secrets` and `changes` to the draft hold for this one test, and are not kept."""
    require(actor, project, Right.ADMINISTER)
    files = newest_snapshot(project).files.changed_by(changes or {})
    if settings is not None:
        files = files.changed_by({PROJECT_FILE: with_connection(files, name, settings)})
    # Of all the files only this one is read, so nothing that an AI wrote has a part in it.
    definitions = load_project({PROJECT_FILE: files.get(PROJECT_FILE, b"")})
    if definitions.problems:
        return Checked(False, definitions.problems[0].message)
    environment = choose_environment(definitions, environment)
    if settings is not None:
        plain = msgspec.structs.replace(definitions.environments[environment], connections={})
        definitions = replace(definitions, environments={environment: plain})
    audit.record(actor, "connection.test", name, project.pk)
    world, folder = world_to_try(actor, project, definitions, name, environment, secrets or {})
    try:
        with closing(world):
            return Checked(True, world.check_connection(name, folder))
    except Halt as failure:
        return Checked(False, world.mask(str(failure)))
