from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.results import get_result, result_of_case
from workbench.apps.runs.services.save_as_test import SavedCase, add_test, case_name
from workbench.core.testing.freezing import freeze


def freeze_result(
    actor: Actor,
    run: TestRun,
    of_case: str,
    case_id: str,
    automation: str | None = None,
    suite: str = "saved",
) -> SavedCase:
    """Write what the simulated user of `of_case` said in that run into the draft, as a case."""
    row = result_of_case(actor, run, of_case, automation)
    require(actor, run.project, Right.EDIT, row.automation)
    opened = get_result(actor, run, row.position)
    case = opened.case
    test = freeze(case, opened.result, case_name(case_id))
    return add_test(actor, row.automation, test, suite, [case.file])
