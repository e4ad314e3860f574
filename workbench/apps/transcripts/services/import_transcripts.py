from collections.abc import Iterable

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.models import Project
from workbench.apps.transcripts.queries import require_editor_in_person
from workbench.apps.transcripts.storing import Imported, store
from workbench.core.assistants.transcripts import read_transcripts


def import_transcripts(
    actor: Actor, project: Project, files: Iterable[tuple[str, bytes]]
) -> Imported:
    """What can be read is kept, beside the problems of what cannot."""
    require_editor_in_person(actor, project)
    reading = read_transcripts(files)
    if not (reading.transcripts or reading.problems):
        raise Invalid("There is nothing to import. Choose a file that holds conversations.")
    imported = store(project, actor.user, reading)
    audit.record(actor, "transcripts.import", f"{imported.added} added", project.pk)
    return imported
