from datetime import datetime

from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.runs.models import ACTIVE
from workbench.apps.runs.runnable import choose_environment
from workbench.apps.runs.work.jobs import offer
from workbench.apps.transcripts.models import Pull
from workbench.apps.transcripts.queries import require_editor_in_person
from workbench.core.connections import Role, plays


@transaction.atomic
def pull_transcripts(
    actor: Actor,
    project: Project,
    connection: str,
    since: datetime | None = None,
    environment: str | None = None,
) -> Pull:
    """Have a worker fetch them. Asking for the same again meanwhile joins that pull."""
    require_editor_in_person(actor, project)
    lock(project)
    draft = open_draft(actor, project)
    environment = choose_environment(draft.definitions, environment)
    source = draft.definitions.connection(connection, environment)
    if source is None or not plays(source.type, Role.TRANSCRIPTS):
        raise Invalid(
            f'There is no dataverse connection named "{connection}" in {environment}. '
            "An owner can add one in Settings."
        )
    asked = {"project": project, "connection": connection, "environment": environment}
    active = Pull.objects.filter(status__in=ACTIVE)
    if under_way := active.filter(since=since, **asked).first():
        return under_way
    revision = project.revisions.get(number=draft.number)
    pull = Pull.objects.create(revision=revision, since=since, started_by=actor.user, **asked)
    audit.record(actor, "transcripts.pull", connection, project.pk)
    offer(pull)
    return pull
