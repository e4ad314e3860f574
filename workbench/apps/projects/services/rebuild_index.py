from django.db import transaction

from workbench.apps.projects import indexing
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.core.formats.hashing import installed_mark, mark_in


def rebuild_index(project: Project) -> None:
    """Derive every automation's rows from the files again. No file changes, so it has no actor."""
    while True:
        draft = newest_snapshot(project)
        survey = indexing.survey(None, draft.definitions, draft.files, draft.files)
        hashes = indexing.hashes(survey, draft.files, draft.evidence)
        with transaction.atomic():
            if lock(project).revision == draft.number:
                return indexing.write_index(project, survey, hashes)


def follow_plugins() -> None:
    """Rebuild the projects whose hashes and problems were found with other plug-ins installed."""
    rows, mark = Automation.objects.present(), installed_mark()
    stale = {
        pk for pk, own in rows.values_list("project", "vocabulary_hash") if mark_in(own) != mark
    }
    for pk in stale:
        rebuild_index(Project.objects.get(pk=pk))
