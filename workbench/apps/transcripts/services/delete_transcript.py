from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.erasure import Erasure, conclude_erasure, copies_of
from workbench.apps.projects.models import Project
from workbench.apps.transcripts.queries import get_entry, require_editor_in_person


def delete_transcript(actor: Actor, project: Project, transcript_id: str) -> Erasure:
    """Cases that were made from it stay, and the answer names them."""
    require_editor_in_person(actor, project)
    with transaction.atomic():
        get_entry(actor, project, transcript_id).delete()
        audit.record(actor, "transcripts.delete", transcript_id, project.pk)
    return conclude_erasure(1, "The conversation was deleted.", copies_of(project, [transcript_id]))
