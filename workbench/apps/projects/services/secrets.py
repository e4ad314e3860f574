"""A project's secrets. Owners set and remove them, and nobody reads one back."""

import re
from collections import defaultdict
from datetime import datetime

import msgspec
from django.db import transaction

from workbench.adapters.variables import names_in
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.projects.vault import seal
from workbench.core.model.project import ParsedProject
from workbench.infra.fields import storable

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
_LONGEST = 16_000


class SecretUse(msgspec.Struct, frozen=True):
    name: str
    connections: tuple[str, ...]
    updated_at: datetime | None = None
    updated_by: str = ""

    @property
    def is_set(self) -> bool:
        return self.updated_at is not None


@transaction.atomic
def set_secret(actor: Actor, project: Project, name: str, value: str) -> None:
    require(actor, project, Right.ADMINISTER)
    if not _NAME.fullmatch(name):
        raise Invalid(
            "A secret's name is up to 100 letters, digits and underscores, and does not start "
            "with a digit: SHOP_TOKEN."
        )
    # A pasted token often brings a line break along.
    value = value.strip()
    if not 0 < len(value) <= _LONGEST or storable(value) != value:
        raise Invalid(f"A secret's value is text of 1 to {_LONGEST:,} characters.")
    sealed = seal(project, name, value)
    project.secrets.update_or_create(
        name=name, defaults={"sealed": sealed, "updated_by": actor.user}
    )
    record_change(actor, project.pk, Topic.SECRETS, "secret.set", name)


@transaction.atomic
def remove_secret(actor: Actor, project: Project, name: str) -> None:
    require(actor, project, Right.ADMINISTER)
    removed, _ = project.secrets.filter(name=storable(name)).delete()
    if not removed:
        raise NotFound(f"{project.name} has no secret named {name}.")
    record_change(actor, project.pk, Topic.SECRETS, "secret.remove", name)


def list_secrets(actor: Actor, project: Project) -> list[SecretUse]:
    """Those that are set, and those that a connection asks for and are not."""
    require(actor, project, Right.ADMINISTER)
    users = _users(newest_snapshot(project).definitions)
    rows = project.secrets.values_list("name", "updated_at", "updated_by__username")
    stored = {name: (at, by) for name, at, by in rows}
    return [
        SecretUse(name, tuple(users[name]), *stored.get(name, (None, "")))
        for name in sorted(users.keys() | stored.keys())
    ]


def _users(definitions: ParsedProject) -> dict[str, list[str]]:
    connections = dict(definitions.connections)
    for environment in definitions.environments.values():
        connections |= {f"{n} in {environment.name}": c for n, c in environment.connections.items()}
    users = defaultdict(list)
    for label, connection in connections.items():
        for name in names_in(connection.settings):
            users[name].append(label)
    return users
