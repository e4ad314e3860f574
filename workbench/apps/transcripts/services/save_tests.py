from collections.abc import Collection

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.runnable import require_sound
from workbench.apps.transcripts.queries import EVERY, Filter, suggested_tests
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case
from workbench.core.model.definitions import Kind

SUITE = "from-transcripts"
MOST_AT_ONCE = 100


class SavedTests(msgspec.Struct, frozen=True):
    """The cases that were made from transcripts. `saved` leaves out the cases that the assistant
    had already."""

    saved: tuple[str, ...]
    revision: int


def save_tests(
    actor: Actor,
    project: Project,
    assistant: str,
    case_ids: Collection[str],
    chosen: Filter = EVERY,
) -> SavedTests:
    """Add suggested cases to an assistant's suite. `chosen` is what they were suggested from."""
    require(actor, project, Right.EDIT)
    automation = get_automation(actor, project, assistant)
    if automation.kind != Kind.ASSISTANT:
        raise Invalid(f"{automation.name} is not an assistant, so it cannot have these cases.")
    if not 0 < len(case_ids) <= MOST_AT_ONCE:
        raise Invalid(f"Choose from 1 to {MOST_AT_ONCE} cases to save.")
    suggested = suggested_tests(actor, project, chosen, automation.name)
    offered = {case.case_id: case for case in suggested.cases}
    if gone := [case_id for case_id in case_ids if case_id not in offered]:
        message = f"No conversation suggests {', '.join(gone)} now. Look at the suggestions again."
        raise Conflict(message, code="not-suggested")
    saved: list[str] = []

    def append(draft: Snapshot) -> Changes:
        require_sound(draft, automation)
        taken = case_ids_of(automation)
        saved[:] = [case_id for case_id in dict.fromkeys(case_ids) if case_id not in taken]
        changes: dict[str, bytes | None] = {}
        for case_id in saved:
            case = read_case(draft.definitions, automation.name, offered[case_id].document)
            path, data = add_case(draft.definitions, draft.files.changed_by(changes), case, SUITE)
            changes[path] = data
        return changes

    revision = edit_files(actor, project, append).revision
    return SavedTests(tuple(saved), revision)


def case_ids_of(assistant: Automation) -> set[str]:
    return set(assistant.cases.values_list("case_id", flat=True))
