"""All that `test` was asked to give, fed a result at a time so that none has to be kept."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.adapters.target import Target
from workbench.cli.output import Exit, print_blocks
from workbench.cli.reporting import (
    TerminalTally,
    exit_code,
    flags_again,
    print_coverage,
    print_tally,
)
from workbench.cli.writing import open_report
from workbench.core.analysis.coverage import Coverage, CoverageFold, tool_coverage
from workbench.core.formats.folder import read_folder
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import Observation
from workbench.core.model.results import CaseResult
from workbench.core.testing.junit import JunitWriter
from workbench.core.testing.replay import explain
from workbench.core.testing.run_json import JsonWriter
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.selection import Selection
from workbench.core.testing.shelf import Shelf

if TYPE_CHECKING:
    from workbench.core.testing.bundle import BundleWriter


@dataclass(frozen=True)
class WantedOutputs:
    path: Path
    cases_root: Path | None
    selection: Selection
    options: RunOptions
    only_list: bool
    coverage: bool
    junit: Path | None
    bundle: Path | None
    verbose: bool
    as_json: bool


class Outputs:
    def __init__(self, request: WantedOutputs, target: Target) -> None:
        self.request = request
        self.target = target
        self.tally = TerminalTally(
            (request.verbose or request.options.trace) and not request.as_json
        )
        self.suites = target.suite_tally()
        self.reached = _Reached(target) if request.coverage else None
        self.junit = JunitWriter() if request.junit else None
        self.bundle = _bundle_writer(request, target) if request.bundle else None
        self.json = JsonWriter() if request.as_json and not self.bundle else None
        self._writers = [each for each in (self.junit, self.bundle, self.json) if each]

    def add(self, result: CaseResult) -> None:
        self.tally.add(result)
        self.suites.add(result)
        if self.reached:
            self.reached.add(result)
        for writer in self._writers:
            writer.add(result)

    def finish(self, environment: str) -> Exit:
        request, root, counts = self.request, self.target.root, self.tally.counts
        report = self.target.report(
            environment, request.selection, counts, self.tally.automations, self.suites
        )
        coverage = self.reached.coverage() if self.reached else None
        if request.bundle and self.bundle:
            with open_report(request.bundle) as stream:
                self.bundle.write(stream, report)
        if coverage is not None and not request.as_json:
            print_coverage(coverage, root)
        if request.junit and self.junit:
            with open_report(request.junit) as stream:
                stream.writelines(self.junit.blocks(report.status, report.untested, report.rates))
        if request.as_json and (json := self.bundle.run if self.bundle else self.json):
            print_blocks(json.blocks(report, {} if coverage is None else {"coverage": coverage}))
        else:
            flags = flags_again(request.options)
            flags += ["--cases-root", str(request.cases_root)] if request.cases_root else []
            print_tally(report, self.tally, root, flags)
        return exit_code(report)

    def close(self) -> None:
        for writer in self._writers:
            writer.close()


class _Reached:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.fold = CoverageFold(target.project)
        self.turns: dict[str, Shelf[Observation]] = defaultdict(Shelf)

    def add(self, result: CaseResult) -> None:
        project = self.target.project
        for observed in filter(None, (*result.earlier, result.observed)):
            self.fold.add(explain(project, result.automation, observed))
            if isinstance(project.automations[result.automation], Assistant):
                self.turns[result.automation].add(observed)

    def coverage(self) -> list[Coverage]:
        project, only = self.target.project, self.target.automation
        names = [only, *project.uses(only)] if only else project.automations
        found = [self.fold.of(project.rulesets[name]) for name in names if name in project.rulesets]
        for name in names:
            assistant = project.automations.get(name)
            if isinstance(assistant, Assistant) and assistant.tools:
                found.append(tool_coverage(assistant, self.turns[name]))
        return found


def _bundle_writer(request: WantedOutputs, target: Target) -> "BundleWriter":
    from workbench.adapters.ignoring import Ignored
    from workbench.core.testing.bundle import BundleWriter

    root = request.cases_root
    more = read_folder(root, leaves_out=Ignored(root)) if root else {}
    left_out = list(filter(Ignored(target.root), target.files))
    return BundleWriter(
        target.files | {f"cases-root/{p}": data for p, data in more.items()}, left_out
    )
