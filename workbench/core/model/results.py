"""Rows, verdicts and runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.observation import Observation, Usage, total_usage
from workbench.core.model.project import ParsedProject

RUN_FORMAT = 1
ALL_TURNS = -1  # the `step` of a row that is about all turns together


class RowStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WARN = "warn"
    NOTES = "notes"
    SKIP = "skip"


class Verdict(StrEnum):
    """A case's verdict. From worst to best."""

    ERROR = "error"
    FAILED = "failed"
    SKIPPED = "skipped"
    SOFT = "soft"
    INCOMPLETE = "incomplete"
    PASSED = "passed"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_failure(self) -> bool:
        return self is Verdict.ERROR or self is Verdict.FAILED


_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


class FieldDifference(Record, frozen=True):
    """One field in which records differ, with each side as it is shown."""

    field: str
    expected: str
    actual: str


class Row(Record, frozen=True):
    """The judgement of one expectation. `path` and `line` place the expectation in its case; `step`
    counts from 0, or is ALL_TURNS."""

    expectation: str
    status: RowStatus
    message: str
    expected: Value = None
    actual: Value = None
    hint: str = ""
    path: tuple[str | int, ...] = ()
    line: int = 0
    step: int = 0
    differences: tuple[FieldDifference, ...] | UnsetType = UNSET  # so other rows have no such key


class Repeats(Record, frozen=True):
    times: int
    passed: int

    @property
    def is_flaky(self) -> bool:
        return 0 < self.passed < self.times


class UserTurn(Record, frozen=True, omit_defaults=True):
    """A turn of a case that has a `user`, with the places of the entries that it used."""

    is_played: bool = True  # or else the case gave the message
    answers: tuple[int, ...] = ()
    approvals: tuple[int, ...] = ()


class CaseResult(Record, frozen=True, omit_defaults=True):
    automation: str
    suite: str
    case_id: str
    tags: tuple[str, ...]
    file: str
    line: int
    verdict: Verdict
    message: str
    rows: tuple[Row, ...] = ()
    observed: Observation | None = None  # of the last step that ran
    earlier: tuple[Observation, ...] = ()  # of the steps before it
    duration_ms: Decimal = Decimal(0)
    repeats: Repeats | None = None
    missing_mock: Context | None = None  # the entry to add under `mocks`
    usage: Usage | None = None  # of every step and repeat
    scripted: bool = False
    warnings: tuple[str, ...] = ()  # of every step, and of the case's own mocks that none used
    replayed: bool = False  # a recording answered in a model's place
    user_turns: tuple[UserTurn, ...] = ()

    @property
    def turns(self) -> list[Observation]:
        return [*self.earlier, self.observed] if self.observed else []

    def without_prompts(self) -> "CaseResult":
        """For anyone but an owner."""

        def stripped(observed: Observation) -> Observation:
            return replace(observed, prompts=None, resume=None)

        observed = self.observed and stripped(self.observed)
        return replace(self, observed=observed, earlier=tuple(map(stripped, self.earlier)))

    def report(self) -> dict[str, Value]:
        report = {
            "automation": self.automation,
            "suite": self.suite,
            "caseId": self.case_id,
            "tags": self.tags,
            "file": self.file,
            "line": self.line,
            "verdict": self.verdict,
            "message": self.message,
            "rows": self.rows,
            "observed": self.observed.report() if self.observed else None,
            "durationMs": self.duration_ms,
        }
        extras = {
            "repeats": self.repeats,
            "missingMock": self.missing_mock,
            "flaky": self.repeats and self.repeats.is_flaky,
            "usage": self.usage,
            "scripted": self.scripted,
            "replayed": self.replayed,
            "simulatedUser": bool(self.user_turns),
            "warnings": self.warnings,
            "earlier": [each.report() for each in self.earlier],
        }
        return report | {key: value for key, value in extras.items() if value}


class SuiteRate(Record, frozen=True):
    """A suite in which cases failed, held against its `minPassRate`."""

    automation: str
    suite: str
    min_pass_rate: Decimal
    pass_rate: Decimal
    interval: tuple[Decimal, Decimal]
    cases: int  # that the rate is of
    failed: int
    accepted: bool
    message: str


def tolerated(rates: Iterable[SuiteRate]) -> int:
    """How many failed cases these accept."""
    return sum(each.failed for each in rates if each.accepted)


class Counts(Record, frozen=True):
    total: int = 0
    passed: int = 0
    failed: int = 0
    error: int = 0
    soft: int = 0
    incomplete: int = 0
    skipped: int = 0

    @classmethod
    def of(cls, verdicts: Iterable[Verdict]) -> "Counts":
        tally = Counter(verdict.value for verdict in verdicts)
        return cls(total=tally.total(), **tally)

    @property
    def green(self) -> bool:
        return self.is_green_with(0)

    def is_green_with(self, tolerated: int) -> bool:
        """If pass rates accept that many of the failed cases."""
        return 0 < self.total == self.passed + min(tolerated, self.failed)

    def __str__(self) -> str:
        order = ("passed", "failed", "error", "soft", "incomplete", "skipped")
        found = [f"{getattr(self, name):,} {name}" for name in order if getattr(self, name)]
        return " · ".join(found) or "no cases"


def untested(project: ParsedProject, names: Iterable[str]) -> tuple[str, ...]:
    """Of automations with no cases, those worth naming: a declared action has nothing to run."""
    actions = project.actions
    return tuple(sorted(name for name in names if name not in actions or actions[name].is_runnable))


class RunReport(Record, frozen=True):
    """A run, the same from the command line, the API and the bundle."""

    id: str
    status: RunStatus
    environment: str
    counts: Counts
    results: Sequence[CaseResult]
    url: str | None = None
    # The number of the release that ran, if it was not a draft or a folder.
    release: int | None = None
    # The automations that a run without filters found no case for.
    untested: tuple[str, ...] = ()
    rates: tuple[SuiteRate, ...] = ()

    @property
    def green(self) -> bool:
        is_finished = self.status is RunStatus.FINISHED
        return is_finished and self.counts.is_green_with(tolerated(self.rates))

    @property
    def usage(self) -> Usage | None:
        return total_usage(result.usage for result in self.results)

    def report(self) -> dict[str, Value]:
        optional = {"usage": self.usage, "release": self.release}
        return {
            "format": RUN_FORMAT,
            "id": self.id,
            "status": self.status,
            "green": self.green,
            "environment": self.environment,
            "url": self.url,
            "counts": self.counts,
            **({"untested": self.untested} if self.untested else {}),
            **({"rates": self.rates} if self.rates else {}),
            "results": [result.report() for result in self.results],
        } | {name: value for name, value in optional.items() if value}
