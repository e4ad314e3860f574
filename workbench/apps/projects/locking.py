"""Every save takes its project's lock. On SQLite any transaction holds up all other writers,
live executions among them, so files are parsed before one begins."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot


class _InProject(Protocol):
    @property
    def project(self) -> Project: ...


S = TypeVar("S", bound=Project | _InProject)
P = ParamSpec("P")
T = TypeVar("T")


def lock(project: Project) -> Project:
    """The project as it is now. The draft holds still until the transaction ends."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def atomic_on_draft(
    service: Callable[Concatenate[Actor, S, P], T],
) -> Callable[Concatenate[Actor, S, P], T]:
    """Like `transaction.atomic`, but it begins once the draft is loaded, and locks the project."""

    @wraps(service)
    def run(actor: Actor, subject: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        project = subject if isinstance(subject, Project) else subject.project
        while True:
            draft = newest_snapshot(project)
            _loaded = draft.definitions
            with transaction.atomic():
                if lock(project).revision == draft.number:
                    return service(actor, subject, *args, **kwargs)

    return run
