import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.references import Copied, case_from
from workbench.apps.projects.access import require_somewhere
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.services.save_as_test import add_test, case_name
from workbench.core.formats.adding_cases import add_case


class Copy(msgspec.Struct, frozen=True):
    copied: Copied
    path: str
    revision: int | None  # None after a dry run


def copy_case(
    actor: Actor,
    project: Project,
    reference: str,
    suite: str = "saved",
    *,
    case_id: str | None = None,
    assistant: str | None = None,
    dry_run: bool = False,
) -> Copy:
    """Add a case to the draft, made from a live execution, a transcript or a runner chat."""
    require_somewhere(actor, project, Right.READ if dry_run else Right.EDIT)
    name = None if case_id is None else case_name(case_id)
    copied = case_from(actor, project, reference, name, assistant)
    if dry_run:
        # Without the draft's cases: the caller may mean it for a folder, which has its own.
        path, _ = add_case(newest_snapshot(project).definitions, {}, copied.case, suite)
        return Copy(copied, path, None)
    saved = add_test(actor, copied.automation, copied.case, suite)
    return Copy(copied, saved.path, saved.revision)
