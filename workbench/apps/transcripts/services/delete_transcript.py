from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Project
from workbench.apps.transcripts.queries import get_entry, require_keeper


@transaction.atomic
def delete_transcript(actor: Actor, project: Project, transcript_id: str) -> None:
    """Cases that were made from it stay."""
    require_keeper(actor, project)
    get_entry(actor, project, transcript_id).delete()
    audit.record(actor, "transcripts.delete", transcript_id, project.pk)
