"""Whether a suite's `minPassRate` accepts its failures. Every kind of run asks here."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from workbench.core.language.wording import count
from workbench.core.model.results import CaseResult, Counts, Repeats, SuiteRate, Verdict
from workbench.core.testing.rates import outwards, percent, rounded, span
from workbench.core.testing.selection import Selection
from workbench.core.testing.statistics import interval

# For each tests folder, with a slash at its end, what `read_min_pass_rates` gives.
MinPassRates = Mapping[str, Mapping[str, Decimal]]


class Suite(NamedTuple):
    """One that has a `minPassRate`. `path` is its folder, or its one file."""

    automation: str
    name: str
    path: str
    least: Decimal


class Counted(NamedTuple):
    """What a rate needs to know of a result."""

    verdict: Verdict
    share: float  # of its tries that passed
    is_live: bool  # neither scripted nor replayed


class SuiteTally:
    """The results of the suites that have a `minPassRate`. It passes over the others."""

    def __init__(self, rates: MinPassRates) -> None:
        self._rates = {tests: found for tests, found in rates.items() if found}
        self._suites: dict[Suite, list[Counted]] = defaultdict(list)

    def suite_of(self, automation: str, name: str, file: str) -> Suite | None:
        for tests, rates in self._rates.items():
            if file.startswith(tests):
                head = file.removeprefix(tests).partition("/")[0]
                least = rates.get(head, rates.get(""))
                return None if least is None else Suite(automation, name, tests + head, least)
        return None

    def add(self, result: CaseResult) -> None:
        if self._rates:
            tries = result.repeats or Repeats(1, int(result.verdict is Verdict.PASSED))
            is_live = not (result.scripted or result.replayed)
            counted = Counted(result.verdict, tries.passed / tries.times, is_live)
            self.note(result.automation, result.suite, result.file, counted)

    def note(self, automation: str, name: str, file: str, counted: Counted) -> None:
        if suite := self.suite_of(automation, name, file):
            self._suites[suite].append(counted)

    def judge(
        self, selection: Selection, within: str | None, is_thinned: bool = False
    ) -> tuple[SuiteRate, ...]:
        """Each in which a case failed. The run took the `selection` in the path `within`, or,
        if `is_thinned`, only some of that."""

        def is_whole(suite: Suite) -> bool:
            is_named = not selection.suites or suite.name in selection.suites
            is_inside = not within or f"{suite.path}/".startswith(f"{within.rstrip('/')}/")
            return is_named and is_inside and not (is_thinned or selection.cases or selection.tags)

        return tuple(
            _judged(suite, cases, is_whole(suite))
            for suite, cases in self._suites.items()
            if any(each.verdict is Verdict.FAILED for each in cases)
        )


def _judged(suite: Suite, cases: list[Counted], is_whole: bool) -> SuiteRate:
    counts, noun = Counts.of(each.verdict for each in cases), "case"
    shares = [each.share for each in cases if each.verdict is not Verdict.SKIPPED]
    # Scripts and recordings pass at will, so they cannot make up for a model that fails.
    live = [each.share for each in cases if each.is_live and each.verdict is not Verdict.SKIPPED]
    if min(live, default=1) < 1 and interval(live)[0] < interval(shares)[0]:
        shares, noun = live, "live case"
    rate, ends = rounded(sum(shares) / len(shares)), outwards(interval(shares))
    low, high = (Decimal(str(end)) for end in ends)
    others = Counts(0, 0, 0, counts.error, counts.soft, counts.incomplete, counts.skipped)
    why = ""
    if not is_whole:
        why = "only a run of the whole suite can be green by a rate"
    elif others != Counts():
        why = f"a rate accepts only failed cases, and there is also: {others}"
    elif not any(shares):
        why = f"no {noun} passed, so the run proves nothing"
    elif low < suite.least:
        why = f"the interval's lower end is below it{_remedy(rate, suite.least)}"
    message = (
        f"{suite.automation} / {suite.name} has a pass rate of {percent(rate)} over "
        f"{count(len(shares), noun)} (95% interval {span(ends)}). "
        f"Its minPassRate of {percent(suite.least)} "
        + (f"is not met: {why}." if why else f"accepts {count(counts.failed, 'failed case')}.")
    )
    figures = suite.least, Decimal(str(rate)), (low, high), len(shares), counts.failed
    return SuiteRate(suite.automation, suite.name, *figures, not why, message)


def _remedy(rate: float, least: Decimal) -> str:
    return ", and more cases would narrow it" if Decimal(str(rate)) > least else ""
