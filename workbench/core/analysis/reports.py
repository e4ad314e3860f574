"""What the analyses give. These are stored, and are the JSON of the commands."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import StrEnum

from workbench.core.analysis.coverage import Coverage
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.conditions import Record
from workbench.core.language.values import Context
from workbench.core.model.definitions import Automation, Tier

# Told how many of how many steps are done, and what is under way.
Progress = Callable[[int, int, str], None]


def unwatched(done: int, total: int, doing: str) -> None:
    """For an analysis whose progress nobody follows."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Finding(Record, frozen=True):
    code: str
    severity: Severity
    automation: str
    subject: str
    file: str
    line: int
    message: str
    fix: str
    witness: Scenario | None = None


class FindingCode(StrEnum):
    """The kinds of finding. Those in `_ERRORS` are errors, and the others warnings."""

    IMPOSSIBLE_ASSUMPTIONS = "impossible-assumptions"
    NEVER_FIRES = "never-fires"
    TABLE_GAP = "table-gap"
    TABLE_OVERLAP = "table-overlap"
    BAD_OUTPUT = "bad-output"
    CONFLICTING_WRITES = "conflicting-writes"
    UNSUPPLIED_KEY = "unsupplied-key"
    UNUSED_INPUT = "unused-input"
    EXPIRED_RULE = "expired-rule"
    INFERENCE_CYCLE = "inference-cycle"
    IRREVERSIBLE_ON_AI = "irreversible-on-ai"
    UNGUARDED_TOOL = "unguarded-tool"
    UNTESTED = "untested"
    WORDING_ONLY = "wording-only"
    THIN_DESCRIPTION = "thin-description"

    def found(
        self,
        automation: str,
        subject: str,
        place: tuple[str, int],
        message: str,
        fix: str,
        witness: Scenario | None = None,
    ) -> Finding:
        severity = Severity.ERROR if self in _ERRORS else Severity.WARNING
        file, line = place
        return Finding(
            self.value, severity, automation, subject, file, max(line, 1), message, fix, witness
        )


_ERRORS = {
    FindingCode.IMPOSSIBLE_ASSUMPTIONS,
    FindingCode.NEVER_FIRES,
    FindingCode.TABLE_GAP,
    FindingCode.TABLE_OVERLAP,
    FindingCode.BAD_OUTPUT,
    FindingCode.UNSUPPLIED_KEY,
    FindingCode.IRREVERSIBLE_ON_AI,
    FindingCode.UNGUARDED_TOOL,
}


class Unchecked(Record, frozen=True):
    """Something that Verify looks for and could not decide. `message` says what, and why."""

    automation: str
    subject: str
    file: str
    line: int
    message: str


class Verification(Record, frozen=True):
    score: Decimal
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...] = ()

    @classmethod
    def of(cls, findings: Iterable[Finding], unchecked: Iterable[Unchecked] = ()) -> "Verification":
        found, left = tuple(findings), tuple(unchecked)
        errors = sum(each.severity is Severity.ERROR for each in found)
        lost = 2 * errors + Decimal(len(found) - errors + len(left)) / 2
        return cls(max(Decimal(0), 10 - lost), found, left)

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity is Severity.ERROR]


class Survivor(Record, frozen=True):
    """A mutant that no case kills. `message` begins "No test notices if". Without a witness, the
    solver did not decide."""

    automation: str
    rule: str
    file: str
    line: int
    kind: str
    message: str
    witness: Scenario | None = None


class Mutation(Record, frozen=True):
    """The report of mutation testing. `total` leaves out the equivalent ones, so it is those killed
    plus the survivors."""

    total: int
    killed: int
    equivalent: int
    survivors: tuple[Survivor, ...]
    coverage: tuple[Coverage, ...] = ()
    notes: tuple[str, ...] = ()


class GeneratedCase(Record, frozen=True):
    """A case that was generated. `case` is the whole document, as it would stand in a file of
    cases."""

    automation: str
    reason: str
    case: Context


class CheckStatus(StrEnum):
    PROVED = "proved"
    TESTED = "tested"
    BROKEN = "broken"
    # It could be neither proved nor tried. It never meets an obligation.
    NOT_DECIDED = "not-decided"


class SafetyCheck(Record, frozen=True):
    """One safety check and its outcome. `counterexample` is the breaking input, and `case` a whole
    case that fails on it."""

    automation: str
    name: str
    status: CheckStatus
    message: str
    counterexample: Context | None = None
    case: Context | None = None
    examples: int = 0
    is_invariant: bool = False
    file: str = ""
    line: int = 0

    @classmethod
    def of(
        cls, automation: Automation, name: str, status: CheckStatus, message: str, examples: int = 0
    ) -> "SafetyCheck":
        return cls(
            automation.name, name, status, message, examples=examples, file=automation.file, line=1
        )


# What each obligation is called on a page.
NEEDS = {
    "passing-case": "A passing case",
    "effect-asserted": "A case that asserts its effect",
    "dry-run": "A dry run",
    "invariant": "An invariant that names it",
    "checks-hold": "Every check holds",
}


class Obligation(Record, frozen=True):
    """Something that an automation's tier asks of it. `needs` is passing-case, effect-asserted,
    dry-run, invariant or checks-hold."""

    automation: str
    action: str | None
    tier: Tier
    needs: str
    met: bool
    message: str


class Safety(Record, frozen=True):
    seed: int
    checks: tuple[SafetyCheck, ...]
    obligations: tuple[Obligation, ...]
