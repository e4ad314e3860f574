"""What the terminal will say of a run, gathered without keeping its results."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from workbench.core.model.observation import Usage, total_usage
from workbench.core.model.results import CaseResult, Counts, Verdict
from workbench.core.testing.shelf import Shelf

_MOST_SHOWN = 50


class Tally:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.scripted = self.dry = self.warned = self.notable = 0
        self.automations: set[str] = set()
        self.usage: Usage | None = None
        self._verdicts: Counter[Verdict] = Counter()
        self._kept = {verdict: Shelf[CaseResult]() for verdict in Verdict}

    def add(self, result: CaseResult) -> None:
        self._verdicts[result.verdict] += 1
        self.scripted += result.scripted
        self.dry += was_dry(result)
        self.warned += bool(result.warnings)
        self.automations.add(result.automation)
        if result.usage:
            self.usage = total_usage([self.usage, result.usage])
        traced = result.observed is not None and result.observed.trace is not None
        if self.verbose or traced or result.warnings or result.verdict is not Verdict.PASSED:
            self.notable += 1
            kept = self._kept[result.verdict]
            if self.verbose or len(kept) < _MOST_SHOWN:
                kept.add(result)

    @property
    def counts(self) -> Counts:
        return Counts.of(self._verdicts.elements())

    @property
    def left_out(self) -> int:
        return 0 if self.verbose else max(self.notable - _MOST_SHOWN, 0)

    def shown(self) -> Iterator[CaseResult]:
        """The worst first."""
        return islice(chain(*self._kept.values()), self.notable - self.left_out)


def was_dry(result: CaseResult) -> bool:
    return result.observed is not None and result.observed.preview is not None
