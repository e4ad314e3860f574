"""What an audit report is made of. Whatever is None or empty here is reported as missing."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from workbench.core.analysis.reports import Safety, Verification
from workbench.core.backtest.figures import Figures
from workbench.core.backtest.question import Question
from workbench.core.language.keys import flatten
from workbench.core.language.values import Context, show
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.results import (
    CaseResult,
    Counts,
    Row,
    RowStatus,
    SuiteRate,
    Verdict,
)

Values = tuple[tuple[str, str], ...]


def values_of(context: Context) -> Values:
    return tuple((key, show(value)) for key, value in flatten(context).items())


class Signature(Struct, frozen=True):
    """Who did something, and when. `deed` completes a sentence that begins with their name."""

    who: str
    deed: str
    when: datetime
    note: str = ""


class ExpectationLine(Struct, frozen=True):
    status: RowStatus
    found: str
    expected: str

    @classmethod
    def of(cls, row: Row) -> "ExpectationLine":
        """What was expected is left out where the message has said it."""
        wanted = "" if row.expected is None else show(row.expected)
        is_said = row.message.endswith((f" {wanted}", f" {row.expected}"))
        return cls(row.status, row.message, "" if is_said else wanted)


class CaseLine(Struct, frozen=True):
    """All that is kept of a result, since a run's observations may not fit in memory."""

    case_id: str
    suite: str
    verdict: Verdict
    message: str
    given: Values
    said: tuple[str, ...]
    expectations: tuple[ExpectationLine, ...]
    notes: tuple[str, ...]
    is_played: bool = False  # a script or a recording stood in for the model

    @classmethod
    def of(cls, result: CaseResult) -> "CaseLine":
        """Of a result whose secret inputs are masked, as a run gives it."""
        turns, repeats = result.turns, result.repeats
        notes = ["A script stood in for the model."] * result.scripted
        notes += ["A recording stood in for the model."] * result.replayed
        notes += [f"It passed {repeats.passed} of {repeats.times} tries."] if repeats else []
        is_said = any(row.message == result.message for row in result.rows)
        return cls(
            result.case_id,
            result.suite,
            result.verdict,
            "" if is_said or result.verdict is Verdict.PASSED else result.message,
            tuple(dict.fromkeys(pair for turn in turns for pair in values_of(turn.input))),
            tuple(turn.message for turn in turns if turn.message),
            tuple(map(ExpectationLine.of, result.rows)),
            (*notes, *result.warnings),
            result.scripted or result.replayed,
        )


class Run(Struct, frozen=True):
    """One automation's share of a run. `doubt` says why its passes prove less than they seem to."""

    environment: str
    when: datetime
    cases: tuple[CaseLine, ...]
    rates: tuple[SuiteRate, ...] = ()
    origin: str = ""
    doubt: str = ""
    comments: tuple[Signature, ...] = ()

    @property
    def counts(self) -> Counts:
        return Counts.of(each.verdict for each in self.cases)


class Approval(Struct, frozen=True):
    """A review: all that was said in it, and the reviewers whose last word was yes or no."""

    history: tuple[Signature, ...]
    approved_by: tuple[str, ...]
    rejected_by: tuple[str, ...]


class Backtested(Struct, frozen=True):
    """A finished back-test. Its figures are all that is shown: never a row."""

    rows: str  # what it was run over
    against: str
    against_hash: str
    when: datetime
    question: Question
    figures: Figures
    origin: str = ""
    warnings: tuple[str, ...] = ()


class Audited(Struct, frozen=True):
    """An automation's exact content, with the evidence for it."""

    name: str
    content_hash: str
    connections_hash: str
    version: int | None = None
    published: Signature | None = None
    run: Run | None = None
    verification: Verification | None = None
    verified_at: datetime | None = None
    safety: Safety | None = None
    safety_at: datetime | None = None
    approval: Approval | None = None
    backtest: Backtested | None = None
    # What stands against it apart from that evidence, such as a red that somebody confirmed.
    alarms: tuple[str, ...] = ()
    # It is shown because another one uses it, and was not examined by itself.
    is_only_used: bool = False

    @property
    def seal(self) -> str:
        return f"{self.content_hash}/{self.connections_hash}"


class Released(Struct, frozen=True):
    number: int
    revision: int
    made: Signature
    left_out: tuple[str, ...]
    # Its promotions, and the reviews that they needed, oldest first.
    history: tuple[Signature, ...]
    # What stands against the release as a whole: a promotion on which somebody's last word is no.
    alarms: tuple[str, ...] = ()


class AuditReport(Struct, frozen=True):
    """With no `release`, it is of a folder."""

    project: ParsedProject
    files: Files
    subjects: tuple[Audited, ...]
    made_at: datetime
    release: Released | None = None

    @property
    def filename(self) -> str:
        release = f"-release-{self.release.number}" if self.release else ""
        return f"{self.project.name}{release}-audit.html"


def in_order(signatures: Iterable[Signature]) -> tuple[Signature, ...]:
    return tuple(sorted(signatures, key=lambda each: each.when))
