"""An automation's cases, each run at most once and only if it is asked about."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from workbench.core.model.cases import Case
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, Observation
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.testing.conversations import chains
from workbench.core.testing.runner import RunOptions, run_suite

OutsideFor = Callable[[str], Outside | None]


def reach_outside(outside_for: OutsideFor, name: str) -> tuple[Outside | None, str]:
    """With the reason, if it was refused."""
    try:
        return outside_for(name), ""
    except CannotRun as refusal:
        return None, str(refusal)


class CaseRuns:
    def __init__(
        self, project: ParsedProject, name: str, cases: Sequence[Case], outside_for: OutsideFor
    ) -> None:
        self.project = project
        # A check changes what is asked, and no recording has the answer to that.
        cases = [replace(case, replay=False) for case in cases]
        self._chains = {case.case_id: chain for chain in chains(cases) for case in chain}
        self.cases = [case for case in cases if case.skip is None]
        self.outside, self.refusal = reach_outside(outside_for, name)
        self._results: dict[str, CaseResult] = {}

    def result(self, case: Case) -> CaseResult:
        if case.case_id not in self._results:
            environment = self.outside.environment if self.outside else None
            options = RunOptions(environment, concurrency=1, masked=False)
            ran = run_suite(self.project, self._chains[case.case_id], options, outside=self.outside)
            self._results |= {each.case_id: each for each in ran}
        return self._results[case.case_id]

    def cheapest_first(self) -> list[Case]:
        """Those that ask no model come first, so that often none has to be asked."""
        return sorted(self.cases, key=lambda case: (not case.is_scripted, case.allow_live_ai))

    def passing(self, wanted: Callable[[Case], bool] = lambda case: True) -> Iterator[Case]:
        cases = filter(wanted, self.cheapest_first())
        return (case for case in cases if self.result(case).verdict is Verdict.PASSED)

    def observations(self, case: Case) -> list[Observation]:
        result = self.result(case)
        return [*result.earlier, result.observed] if result.observed else []

    def calls(self, case: Case) -> list[Call]:
        return [call for seen in self.observations(case) for call in seen.calls]
