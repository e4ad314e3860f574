"""What the evidence adds up to, in a few words for each kind of it."""

from collections import Counter
from enum import StrEnum

from msgspec import Struct

from workbench.audit_report.evidence import Audited, AuditReport
from workbench.core.analysis.reports import CheckStatus
from workbench.core.language.wording import count
from workbench.core.model.definitions import Assistant
from workbench.core.model.results import tolerated, untested


class Tone(StrEnum):
    """From worst to best. The first two are what the exit codes 1 and 2 stand for."""

    FAILED = "failed"
    UNPROVEN = "unproven"
    NOTED = "noted"
    GOOD = "good"
    PLAIN = "plain"


class Assessment(Struct, frozen=True):
    tone: Tone
    text: str


class SummaryLine(Struct, frozen=True):
    """An automation's line in the summary."""

    tests: Assessment
    verify: Assessment
    safety: Assessment
    backtest: Assessment
    approval: Assessment
    alarms: tuple[Assessment, ...]

    @property
    def marks(self) -> tuple[Assessment, ...]:
        return self.tests, self.verify, self.safety, self.backtest, self.approval, *self.alarms


_NOTHING = Assessment(Tone.PLAIN, "Does not apply")
_CONCLUSIONS = {
    Tone.FAILED: "Something failed",
    Tone.UNPROVEN: "Nothing failed, but the evidence is not complete",
    Tone.NOTED: "The tests and checks hold, with remarks",
    Tone.GOOD: "Every test passed, and every check holds",
}


def standing_of(report: AuditReport, subject: Audited) -> SummaryLine:
    approval, alarms = _approval(subject), tuple(Assessment(Tone.FAILED, a) for a in subject.alarms)
    if subject.is_only_used:
        passed_over = Assessment(Tone.PLAIN, "Not examined")
        return SummaryLine(passed_over, passed_over, passed_over, passed_over, approval, alarms)
    if not untested(report.project, [subject.name]) and not (subject.run and subject.run.cases):
        return SummaryLine(
            Assessment(Tone.PLAIN, "Only declared"), _NOTHING, _NOTHING, _NOTHING, approval, alarms
        )
    is_action = subject.name in report.project.actions
    verify = _NOTHING if is_action and not subject.verification else _verify(subject)
    backtest = _backtest(subject) if subject.name in report.project.rulesets else _NOTHING
    tests = _tests(subject, isinstance(report.project.automations[subject.name], Assistant))
    return SummaryLine(tests, verify, _safety(subject), backtest, approval, alarms)


def conclusion_of(standings: list[SummaryLine], alarms: tuple[str, ...] = ()) -> Assessment:
    tones = {mark.tone for each in standings for mark in each.marks}
    tones |= {Tone.FAILED} if alarms else set()
    if not any(each.tests.tone in (Tone.GOOD, Tone.NOTED) for each in standings):
        tones.add(Tone.UNPROVEN)
    worst = next(each for each in Tone if each in tones)
    return Assessment(worst, _CONCLUSIONS[worst])


def _tests(subject: Audited, is_assistant: bool) -> Assessment:
    if (run := subject.run) is None:
        return Assessment(Tone.UNPROVEN, "Not run")
    counts, accepted = run.counts, tolerated(run.rates)
    if not counts.total:
        return Assessment(Tone.UNPROVEN, "No cases")
    if counts.error or counts.failed > accepted:
        return Assessment(Tone.FAILED, str(counts))
    if run.doubt:
        return Assessment(Tone.UNPROVEN, f"{counts}, in doubt")
    if not counts.is_green_with(accepted):
        return Assessment(Tone.UNPROVEN, str(counts))
    if is_assistant and all(each.is_played for each in run.cases):
        return Assessment(Tone.NOTED, f"{counts}, none with the real model")
    if counts.failed:
        return Assessment(Tone.NOTED, f"{counts}, which a pass rate accepts")
    return Assessment(Tone.GOOD, str(counts))


def _verify(subject: Audited) -> Assessment:
    if (found := subject.verification) is None:
        return Assessment(Tone.UNPROVEN, "Not verified")
    errors, unchecked = len(found.errors), len(found.unchecked)
    warnings = len(found.findings) - errors
    return _worst_of(
        (errors, Tone.FAILED, count(errors, "error")),
        (unchecked, Tone.UNPROVEN, f"{unchecked:,} not checked"),
        (warnings, Tone.NOTED, count(warnings, "warning")),
    ) or Assessment(Tone.GOOD, "No findings")


def _safety(subject: Audited) -> Assessment:
    if (found := subject.safety) is None:
        return Assessment(Tone.UNPROVEN, "Not checked")
    tally = Counter(check.status for check in found.checks)
    unmet = sum(not each.met for each in found.obligations)

    # The built-in checks hold of almost any rules, and must not pass for proofs of the policy.
    is_built_in = not any(each.is_invariant for each in found.checks)

    def checks(status: CheckStatus, tone: Tone) -> tuple[int, Tone, str]:
        what = count(tally[status], "built-in check") if is_built_in else f"{tally[status]:,}"
        return tally[status], tone, f"{what} {status.replace('-', ' ')}"

    return _worst_of(
        checks(CheckStatus.BROKEN, Tone.FAILED),
        checks(CheckStatus.NOT_DECIDED, Tone.UNPROVEN),
        (unmet, Tone.UNPROVEN, f"{count(unmet, 'obligation')} open"),
        checks(CheckStatus.PROVED, Tone.GOOD),
        checks(CheckStatus.TESTED, Tone.GOOD),
    ) or (Assessment(Tone.GOOD, "Obligations met") if found.obligations else _NOTHING)


def _backtest(subject: Audited) -> Assessment:
    """A difference is neither good nor bad: a change is meant to make some."""
    if subject.backtest is None:
        return Assessment(Tone.PLAIN, "None")
    figures = subject.backtest.figures
    text = f"{figures.different:,} of {figures.total:,} differ"
    return _worst_of(
        (figures.cannot_tell, Tone.UNPROVEN, f"{figures.cannot_tell:,} cannot be told"),
        (not figures.total, Tone.UNPROVEN, "No rows"),
        (figures.failed_after, Tone.NOTED, f"{figures.failed_after:,} end in an error"),
        (figures.total, Tone.PLAIN, text),
    ) or Assessment(Tone.PLAIN, text)


def _approval(subject: Audited) -> Assessment:
    approval = subject.approval
    if approval and approval.rejected_by:
        return Assessment(Tone.FAILED, f"Rejected by {', '.join(approval.rejected_by)}")
    if approval and approval.approved_by:
        return Assessment(Tone.GOOD, ", ".join(approval.approved_by))
    return Assessment(Tone.PLAIN, "None")


def _worst_of(*parts: tuple[int, Tone, str]) -> Assessment | None:
    """Those whose number is not 0, in the tone of the first."""
    found = [(tone, text) for number, tone, text in parts if number]
    return Assessment(found[0][0], " · ".join(text for _, text in found)) if found else None
