from django.db import transaction

from workbench.apps.projects import indexing
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot


@transaction.atomic
def rebuild_index(project: Project) -> None:
    """Derive every automation's rows from the files again. No file changes, so it has no actor."""
    lock(project)
    draft = newest_snapshot(project)
    survey = indexing.survey(project, draft.definitions, draft.files, draft.files, afresh=True)
    indexing.write_index(project, survey, indexing.hashes(survey, draft.files, draft.evidence))
