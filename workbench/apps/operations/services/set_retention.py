from django.db import transaction
from msgspec.structs import asdict

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.operations.apps import ERASE_TASK
from workbench.apps.operations.models import Retention
from workbench.apps.operations.periods import Periods, periods_of
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.core.language.wording import count
from workbench.infra.bus import enqueue


@transaction.atomic
def set_retention(actor: Actor, project: Project, periods: Periods) -> None:
    """A worker starts at once on what is past them."""
    lock(project)
    if periods_of(actor, project) == periods.checked():
        return
    days = asdict(periods)
    Retention.objects.update_or_create(project=project, defaults={**days, "set_by": actor.user})
    words = (
        f"{name.removesuffix('_days')}s for {count(each, 'day') if each else 'ever'}"
        for name, each in days.items()
    )
    audit.record(actor, "retention.set", ", ".join(words), project.pk)
    enqueue(ERASE_TASK, project.pk)
