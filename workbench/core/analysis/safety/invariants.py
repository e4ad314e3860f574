"""Judges an invariant: whether an input is one of its own, and whether a run kept it."""

from collections.abc import Mapping
from datetime import datetime

from workbench.core.faults import BadValue, FunctionFailed, LimitReached
from workbench.core.formats.documents import expected_document
from workbench.core.language.intake import take_context
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Context
from workbench.core.model.definitions import Automation, Invariant, RuleSet
from workbench.core.model.fields import conform
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import Row, RowStatus
from workbench.core.rules.admitting import admission_of
from workbench.core.testing.judge import judge


def valid_input(
    project: ParsedProject, automation: Automation, given: Mapping[str, object]
) -> Context | None:
    """The input in its declared types, or None if the declarations refuse it."""
    try:
        context = take_context(given, project.zone)
        if isinstance(automation, RuleSet) and admission_of(project, automation).faults(context):
            return None
        return None if conform(context, automation.inputs, project.zone) else context
    except BadValue:
        return None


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


def applies(
    project: ParsedProject,
    automation: Automation,
    invariant: Invariant,
    given: Mapping[str, object],
    moment: datetime,
) -> bool:
    context = valid_input(project, automation, given)
    return context is not None and meets_when(project, invariant, context, moment)


def own_rows(
    project: ParsedProject, automation: Automation, invariant: Invariant, observed: Observation
) -> list[Row]:
    """Without the rows that a case gets unasked: a clean refusal is safe."""
    return [row for row in judge(project, automation, invariant.expected, observed) if row.path]


def breach(
    project: ParsedProject, automation: Automation, invariant: Invariant, observed: Observation
) -> str | None:
    """What the run did against the invariant. The caller has seen that it applies."""
    return _first(own_rows(project, automation, invariant, observed), RowStatus.FAIL)


def unjudged(
    project: ParsedProject, automation: Automation, invariant: Invariant, observed: Observation
) -> str | None:
    """Why one of its expectations could neither pass nor fail."""
    return _first(own_rows(project, automation, invariant, observed), RowStatus.SKIP)


def expectations_of(invariant: Invariant) -> Context:
    """As they would stand under a case's `expected`."""
    return expected_document(invariant.expected)


def _first(rows: list[Row], status: RowStatus) -> str | None:
    return next((row.message for row in rows if row.status is status), None)
