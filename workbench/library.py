"""A project from Python: its rule sets, and its cases."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from time import perf_counter_ns

from workbench.core.formats.cases import read_case
from workbench.core.formats.folder import find_project, read_folder
from workbench.core.formats.loading import load_project
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Context
from workbench.core.language.wording import suggest
from workbench.core.model.cases import CaseStep, Input
from workbench.core.model.definitions import RuleSet
from workbench.core.model.observation import Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import Counts, RunReport
from workbench.core.rules.compiler import has_effects
from workbench.core.rules.engine import Clock, compiled
from workbench.core.testing.executing import execute_step
from workbench.core.testing.sandbox import Sandbox
from workbench.core.testing.selection import Selection

_now = datetime.now


def load(path: str | os.PathLike[str] = ".") -> "LoadedProject":
    """The project at or above the path. Raises ProblemsError if its definitions have any."""
    project = load_project(read_folder(find_project(path), everything=False))
    if project.problems:
        raise ProblemsError(project.problems)
    return LoadedProject(project, Path(path).absolute())


class LoadedProject:
    def __init__(self, project: ParsedProject, path: Path) -> None:
        self._project = project
        self._path = path
        self.name = project.name

    @property
    def rulesets(self) -> list[str]:
        return list(self._project.rulesets)

    def ruleset(self, name: str) -> "LoadedRuleSet":
        if name not in self._project.rulesets:
            raise KeyError(f'There is no rule set "{name}".{suggest(name, self.rulesets)}')
        return LoadedRuleSet(self._project, self._project.rulesets[name])

    def test(
        self,
        *,
        suites: str | Iterable[str] = (),
        cases: str | Iterable[str] = (),
        tags: str | Iterable[str] = (),
        environment: str | None = None,
        record: bool = False,
        replay: bool = False,
    ) -> RunReport:
        """Runs the cases under the loaded path as `casewright test` does, from the files as they
        are now. Raises ProblemsError if the run cannot start."""
        from workbench.adapters.folder_run import FolderRun
        from workbench.core.testing.runner import RunOptions

        wanted = (
            (each,) if isinstance(each, str) else tuple(each) for each in (suites, cases, tags)
        )
        selection = Selection(*wanted)
        options = RunOptions(environment, record=record, replay=replay)
        with closing(FolderRun(self._path, options, selection)) as run:
            if run.unknown:
                raise ProblemsError([Problem("", 0, run.unknown)])
            results = list(run.results(run.cases))
        counts, tested = Counts.of(r.verdict for r in results), {r.automation for r in results}
        tally = run.target.suite_tally()
        for result in results:
            tally.add(result)
        return run.target.report(run.environment, selection, counts, tested, tally, results)


class LoadedRuleSet:
    """A rule set to evaluate. Compiled once, and safe to share between threads."""

    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        self._project = project
        self._ruleset = ruleset
        self.name = ruleset.name
        self._compiled = compiled(project, ruleset)
        self._needs_sandbox = has_effects(project, ruleset)

    def evaluate(
        self,
        context: Mapping[str, object],
        *,
        as_of: date | str | None = None,
        mocks: Sequence[Mapping[str, object]] = (),
        trace: bool = False,
    ) -> Observation:
        """One run in the sandbox: no action is ever executed. `mocks` are written as in a case.

        Bad input and a `fail` step give an observation with `errors`. An `ai` clause or a human
        step with no mock raises CannotRun.
        """
        moment = _now(UTC) if as_of is None else _moment(as_of, self._project.zone)
        if not (mocks or trace or self._needs_sandbox):
            return self._compiled.execute(context, Clock(moment), perf_counter_ns())
        project = self._project
        answers = read_case(project, self.name, {"mocks": list(mocks)}).mocks if mocks else ()
        sandbox = Sandbox(project, moment, answers)
        return execute_step(self._ruleset, CaseStep(Input(dict(context))), sandbox, trace)

    def outputs(self, observed: Observation) -> Context:
        """What a live caller would get back: the declared outputs, or else the whole context."""
        return self._ruleset.answer(observed.context)


def _moment(as_of: date | str, zone: tzinfo) -> datetime:
    # Two instants with different offsets may be equal, so they cannot share an entry.
    return instant(as_of, zone) if isinstance(as_of, datetime) else _read_moment(as_of, zone)


@lru_cache(maxsize=1024)
def _read_moment(as_of: date | str, zone: tzinfo) -> datetime:
    moment = parse_time(as_of, zone) if isinstance(as_of, str) else as_of
    if moment is None:
        raise ValueError(f"as_of must be like 2026-01-31 or 2026-01-31T09:00:00Z, not {as_of!r}")
    return instant(moment, zone)
