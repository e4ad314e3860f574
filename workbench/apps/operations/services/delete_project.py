import logging
import time

from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.models import ApiKey
from workbench.apps.accounts.rights import Right
from workbench.apps.operations.models import Deletion
from workbench.apps.operations.purging import purge, stop_work
from workbench.apps.projects.access import require, unseen
from workbench.apps.projects.erasure import Erasure
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Project

log = logging.getLogger(__name__)

# After that, a worker does the rest.
PATIENCE_SECONDS = 5


def delete_project(actor: Actor, project: Project, confirm: str) -> Erasure:
    """It is out of reach, and its name is free, at once. Call it outside any transaction."""
    require(actor, project, Right.ADMINISTER)
    name = project.name
    if confirm != name:
        raise Invalid(
            f"To delete {name}, confirm with its name. Nothing was deleted.", code="not-confirmed"
        )
    with transaction.atomic():
        # No project can be given a name with a space in it.
        if not Project.objects.filter(pk=project.pk, name=name).update(name=f"gone {project.pk}"):
            raise unseen("project")
        Deletion.objects.create(project=project)
        for ways_in in (
            project.members,
            project.invitations,
            project.group_roles,
            project.former_names,
        ):
            ways_in.all().delete()
        project.webhooks.all().delete()
        own = ApiKey.objects.filter(automation_id__in=project.automations.values("pk"))
        own.filter(revoked_at=None).update(revoked_at=timezone.now())
        stop_work(project)
        record_change(actor, project.pk, Topic.MEMBERS, "project.delete", name)
    log.warning("%s deleted the project %s.", actor.name, name)
    is_gone = purge(project.pk, time.monotonic() + PATIENCE_SECONDS)
    rest = "" if is_gone else " The server is still removing what it held."
    return Erasure(1, is_gone, f"{name} was deleted.{rest}", [])
