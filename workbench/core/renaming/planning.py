"""From what somebody asks to rename to a checked plan, for the command and the browser alike."""

from workbench.core.language.conditions import Record
from workbench.core.model.project import Files
from workbench.core.renaming.automations import rename_automation
from workbench.core.renaming.plan import RenamePlan, require_no_new_problem


class RenameRequest(Record, frozen=True):
    automation: str
    new: str


def plan_rename(files: Files, request: RenameRequest) -> RenamePlan:
    """Raises ProblemsError if the name is taken, or the project would have a new problem."""
    plan = rename_automation(files, request.automation, request.new)
    require_no_new_problem(plan, files)
    return plan
