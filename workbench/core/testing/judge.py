"""Judges an observation: one row for each expectation, and a verdict from the rows."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from workbench.core.formats.vocabulary import Vocabulary
from workbench.core.language.faults import LimitReached
from workbench.core.language.scope import FixedScope
from workbench.core.language.wording import count
from workbench.core.model.definitions import Automation
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Calls,
    Capability,
    Check,
    Expected,
    Fact,
    Plain,
    Prohibited,
    Records,
    RuleMatched,
)
from workbench.core.model.observation import Observation
from workbench.core.model.project import Project
from workbench.core.model.results import Row, RowStatus, Verdict
from workbench.core.testing.blind_spots import blind_spot
from workbench.core.testing.findings import Finding, listing, verdict
from workbench.core.testing.hollow_passes import hollow_pass
from workbench.core.testing.judge_calls import judge_calls, judge_capability
from workbench.core.testing.judge_plain import JUDGES
from workbench.core.testing.judge_values import (
    judge_assertion,
    judge_fact,
    judge_prohibited,
    judge_records,
)

_ALL_PASS = {RowStatus.PASS}


def judge(
    project: Project,
    automation: Automation,
    expected: Expected,
    observed: Observation,
    step: int = 0,
    grades: Mapping[str, Finding] | None = None,
) -> list[Row]:
    rows = []
    for each in expected.expectations:
        try:
            found = _find(project, automation, each, observed, grades or {})
        except LimitReached as limit:
            found = verdict(False, str(limit))
        if found.status is RowStatus.PASS and (
            reason := hollow_pass(each, observed, found.actual, project)
        ):
            found = found._replace(status=RowStatus.SKIP, message=f"cannot be judged: {reason}")
        rows.append(Row(each.label, *found, each.path, each.line, step))
    if observed.errors and not expected.allows_errors:
        message = f"the run failed: {'; '.join(observed.errors)}"
        hint = "if that is right, expect it with errors: true"
        rows.append(Row("errors", RowStatus.FAIL, message, False, observed.errors, hint, step=step))
    if observed.sign_in and expected.value_of(Check.NO_SIGN_IN) is None:
        hint = "if that is right, expect it with noSignIn: false"
        rows.append(
            Row(
                "noSignIn",
                RowStatus.FAIL,
                "the reply asks the user to sign in",
                hint=hint,
                step=step,
            )
        )
    if expected.soft:
        return [
            replace(row, status=RowStatus.WARN) if row.status is RowStatus.FAIL else row
            for row in rows
        ]
    return rows


def _find(
    project: Project,
    automation: Automation,
    expectation: AnyExpectation,
    observed: Observation,
    grades: Mapping[str, Finding],
) -> Finding:
    if blind := blind_spot(expectation, observed):
        return Finding(
            RowStatus.SKIP,
            f"cannot be judged: the {automation.kind.noun} said nothing of its {blind}",
        )
    assert observed.as_of is not None
    scope = FixedScope(observed.context, project.zone, observed.as_of)
    match expectation:
        case Assertion(condition):
            return judge_assertion(
                condition, observed, scope, Vocabulary.of(project, automation.name)
            )
        case Fact(clause):
            return judge_fact(clause, observed, scope)
        case Prohibited(path):
            return judge_prohibited(path, observed)
        case RuleMatched():
            return _rule(expectation, observed)
        case Capability():
            return judge_capability(expectation, observed)
        case Calls():
            return judge_calls(expectation, observed, scope)
        case Records():
            return judge_records(expectation, observed, scope)
        case Plain(Check.RUBRIC, rubric):
            return grades.get(rubric) or Finding(
                RowStatus.SKIP, "the rubric was not graded", rubric
            )
        case Plain(check, value):
            return JUDGES[check](value, observed)


def _rule(expectation: RuleMatched, observed: Observation) -> Finding:
    name = expectation.name
    words = {True: "matched", False: "not matched"}
    matched = name in observed.rules
    message = f"rule {name} {'matched' if matched else 'did not match'}"
    finding = verdict(
        matched is expectation.wanted, message, words[expectation.wanted], words[matched]
    )
    if matched is expectation.wanted:
        return finding
    message += ", but it should not" if matched else ", but it should"
    return finding._replace(message=message, hint=f"matched: {listing(observed.rules)}")


def conclude(rows: Sequence[Row], soft: bool) -> tuple[Verdict, str]:
    """The verdict of a case that ran, with its cause in one sentence."""
    if not soft and {row.status for row in rows} == _ALL_PASS:
        return Verdict.PASSED, f"{count(len(rows), 'expectation')} met"

    def first(status: RowStatus) -> Row | None:
        found = [row for row in rows if row.status is status]
        # An error that nobody expected is the cause of whatever else went wrong.
        causes = [row for row in found if not row.path and row.step == found[0].step]
        return (causes or found)[0] if found else None

    if failure := first(RowStatus.FAIL):
        return Verdict.FAILED, failure.message
    if soft:
        warning = first(RowStatus.WARN)
        return Verdict.SOFT, warning.message if warning else "soft, so it does not count as a proof"
    if unjudged := first(RowStatus.SKIP):
        return Verdict.INCOMPLETE, unjudged.message
    passes = sum(row.status is RowStatus.PASS for row in rows)
    if not passes:
        return Verdict.INCOMPLETE, "it expects nothing, so it proves nothing; add an expectation"
    return Verdict.PASSED, f"{count(passes, 'expectation')} met"
