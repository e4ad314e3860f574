"""Judges an observation: one row for each expectation, and a verdict from the rows."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from workbench.core.expectations import kind_of, subject_of
from workbench.core.expectations.findings import Finding, unjudged, verdict
from workbench.core.expectations.kind import JudgedRun, decide
from workbench.core.expectations.replies import NoSignIn
from workbench.core.faults import LimitReached
from workbench.core.language.wording import count
from workbench.core.model.channels import Channel
from workbench.core.model.definitions import Automation
from workbench.core.model.expectations import Expected
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import ALL_TURNS, Row, RowStatus, Verdict
from workbench.core.model.together import together

_ALL_PASS = {RowStatus.PASS}


def judge(
    project: ParsedProject,
    automation: Automation,
    expected: Expected,
    observed: Observation,
    step: int = 0,
    grades: Mapping[str, Finding] | None = None,
) -> list[Row]:
    rows = _rows(expected, JudgedRun(project, automation, observed, grades or {}), step)
    if observed.errors and not any(kind_of(e).expects_errors(e) for e in expected.expectations):
        message = f"the run failed: {'; '.join(observed.errors)}"
        hint = "if that is right, expect it with errors: true"
        rows.append(Row("errors", RowStatus.FAIL, message, False, observed.errors, hint, step=step))
    if observed.sign_in and all(each.check != NoSignIn.key for each in expected.expectations):
        message = "the reply asks the user to sign in"
        hint = "if that is right, expect it with noSignIn: false"
        rows.append(Row(NoSignIn.key, RowStatus.FAIL, message, hint=hint, step=step))
    return _softened(rows) if expected.soft else rows


def judge_together(
    project: ParsedProject,
    automation: Automation,
    overall: Expected,
    turns: Sequence[Observation],
    of_steps: Sequence[Row] = (),
    grades: Mapping[str, Finding] | None = None,
) -> list[Row]:
    """The rows of the steps, then those of all turns together.

    Each turn has answered for its own errors and sign-in cards, unless `overall` expects them.
    """

    def is_excused(row: Row) -> bool:
        if row.expectation == NoSignIn.key:
            return any(each.check == NoSignIn.key for each in overall.expectations)
        return row.expectation == "errors" and excuses_errors(overall, row.step == len(turns) - 1)

    run = JudgedRun(project, automation, together(turns), grades or {}, turns)
    rows = _rows(overall, run, ALL_TURNS)
    kept = [row for row in of_steps if row.path or not is_excused(row)]
    return kept + (_softened(rows) if overall.soft else rows)


def excuses_errors(overall: Expected | None, is_last: bool) -> bool:
    """A state or an exit code is the last turn's, so it says nothing of an earlier error."""
    return overall is not None and any(
        kind_of(each).expects_errors(each) and (is_last or subject_of(each) == "errors")
        for each in overall.expectations
    )


def _rows(expected: Expected, run: JudgedRun, step: int) -> list[Row]:
    rows = []
    for each in expected.expectations:
        try:
            found = decide(each, run)
        except LimitReached as limit:
            found = verdict(False, str(limit))
        rows.append(
            Row(each.label, *found[:5], each.path, each.line, step, found.differences or UNSET)
        )
    return rows


def _softened(rows: list[Row]) -> list[Row]:
    return [
        replace(row, status=RowStatus.WARN) if row.status is RowStatus.FAIL else row for row in rows
    ]


def despite_stubs(rows: list[Row], seen: Sequence[Observation]) -> list[Row]:
    """A case's rows. None passes once a rule has read what a stub never gave."""
    sights = (observed.sight(Channel.CONTEXT) for observed in seen)
    if (why := next((sight.why for sight in sights if sight.mock), None)) is None:
        return rows
    skip = unjudged(why)
    return [
        replace(row, status=skip.status, message=skip.message)
        if row.status is RowStatus.PASS
        else replace(row, hint=why)
        for row in rows
    ]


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
    if skipped := first(RowStatus.SKIP):
        return Verdict.INCOMPLETE, skipped.message
    passes = sum(row.status is RowStatus.PASS for row in rows)
    if not passes:
        return Verdict.INCOMPLETE, "it expects nothing, so it proves nothing; add an expectation"
    return Verdict.PASSED, f"{count(passes, 'expectation')} met"
