from django.db import transaction

from workbench.apps.projects import indexing
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot


def rebuild_index(project: Project) -> None:
    """Derive every automation's rows from the files again. No file changes, so it has no actor."""
    while True:
        draft = newest_snapshot(project)
        survey = indexing.survey(None, draft.definitions, draft.files, draft.files)
        hashes = indexing.hashes(survey, draft.files, draft.evidence)
        with transaction.atomic():
            if lock(project).revision == draft.number:
                return indexing.write_index(project, survey, hashes)
