"""The kinds of finding, and how severe each is."""

from enum import StrEnum

from workbench.core.analysis.reports import Finding, Severity
from workbench.core.analysis.scenarios import Scenario


class FindingCode(StrEnum):
    NEVER_FIRES = "never-fires"
    TABLE_GAP = "table-gap"
    TABLE_OVERLAP = "table-overlap"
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
    FindingCode.NEVER_FIRES,
    FindingCode.TABLE_GAP,
    FindingCode.TABLE_OVERLAP,
    FindingCode.UNSUPPLIED_KEY,
    FindingCode.IRREVERSIBLE_ON_AI,
    FindingCode.UNGUARDED_TOOL,
}
