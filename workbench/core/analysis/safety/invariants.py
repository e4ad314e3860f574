"""Judges an invariant: whether an input is one of its own, and whether a run kept it."""

from datetime import datetime
from typing import NamedTuple

from workbench.core.faults import FunctionFailed, LimitReached
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Context
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Automation, Invariant
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import RowStatus
from workbench.core.testing.judge import judge


class Breach(NamedTuple):
    """What a check found wrong in one run. `expected` makes a case fail for this reason. It is None
    where no case could show it."""

    message: str
    expected: Context | None
    probe: Case | None = None  # the one to show, if it is not the one that was judged


def meets_when(
    project: ParsedProject, invariant: Invariant, context: Context, moment: datetime
) -> bool:
    test = compile_condition(invariant.when, project.conditions)
    try:
        return test(FixedScope(context, project.zone, moment)) is True
    except FunctionFailed:
        return True  # a broken function must not excuse a run from the invariant
    except LimitReached:
        return False


def first_row(
    status: RowStatus,
    project: ParsedProject,
    automation: Automation,
    invariant: Invariant,
    observed: Observation,
) -> str | None:
    """What the first row with that status says. The caller has seen that it applies.

    The rows that a case gets unasked do not count: a clean refusal is safe.
    """
    rows = judge(project, automation, invariant.expected, observed)
    return next((row.message for row in rows if row.path and row.status is status), None)
