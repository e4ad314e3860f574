"""From what somebody asks to rename to a checked plan, for the command and the browser alike."""

from workbench.core.language.conditions import Record
from workbench.core.model.project import Files
from workbench.core.renaming.automations import rename_automation
from workbench.core.renaming.keys import rename_key
from workbench.core.renaming.plan import RenamePlan, require_no_new_problem
from workbench.core.renaming.rules import rename_rule


class RenameRequest(Record, frozen=True):
    """`new` is for the automation itself, unless one of its keys or rules is given."""

    automation: str
    new: str
    key: str | None = None
    rule: str | None = None


def plan_rename(files: Files, request: RenameRequest) -> RenamePlan:
    """Raises ProblemsError if the name is taken, or the project would have a new problem."""
    if request.key is not None:
        return rename_key(files, request.automation, request.key, request.new)
    if request.rule is not None:
        return rename_rule(files, request.automation, request.rule, request.new)
    plan = rename_automation(files, request.automation, request.new)
    require_no_new_problem(plan, files)
    return plan
