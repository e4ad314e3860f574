"""What a path on this machine names: a project, an automation, or some of its cases."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from workbench.adapters.policy import Policy
from workbench.adapters.world import World
from workbench.adapters.writing import write_whole
from workbench.core.formats.cases import read_cases
from workbench.core.formats.folder import find_project, read_folder
from workbench.core.formats.layout import CASE_SUFFIXES, KINDS, is_defaults, owner_of
from workbench.core.formats.loading import load_project
from workbench.core.formats.min_pass_rates import read_min_pass_rates
from workbench.core.formats.validation import checked_cases
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Case
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Counts, RunReport, RunStatus, untested
from workbench.core.testing.recordings import Recordings
from workbench.core.testing.selection import Selection
from workbench.core.testing.suite_rates import SuiteTally


def refuse(message: str) -> NoReturn:
    raise ProblemsError([Problem("", 0, message)])


@dataclass(frozen=True)
class Target:
    root: Path
    files: dict[str, bytes]
    project: ParsedProject
    automation: str | None
    # What the path names: that automation, those in a kind's folder, or all.
    names: tuple[str, ...]
    cases: list[Case]
    within: str = ""  # the file or folder of cases that the path names, if it does
    # Those of --cases-root, which are known once its cases have been read.
    more_rates: dict[str, dict[str, Decimal]] = field(default_factory=dict)

    def suite_tally(self) -> SuiteTally:
        folders = (self.project.automations[name].folder for name in self.names)
        own = {f"{each}/tests/": read_min_pass_rates(self.files, each) for each in folders}
        return SuiteTally(own | self.more_rates)

    def only_automation(self) -> str:
        names = list(self.project.rulesets) or list(self.project.automations)
        if self.automation or len(names) == 1:
            return self.automation or names[0]
        folders = ", ".join(self.project.automations[name].folder for name in names)
        refuse(f"Say which automation to run, by its folder: {folders or 'there is none yet'}.")

    def world(self, environment: str) -> World:
        """On a folder, `${NAME}` reads the process's environment."""
        return World(
            self.project, self.files, environment, os.environ.get, Policy(), root=self.root
        )

    def recordings(self, record: bool) -> Recordings:
        spelt = {path.casefold(): path for path in self.files} if record else {}

        def write(path: str, data: bytes) -> None:
            if (other := spelt.setdefault(path.casefold(), path)) != path:
                raise CannotRun(
                    f"{path} and {other} are one file on macOS and Windows. "
                    "Rename one of the cases, or delete a recording whose case is gone."
                )
            try:
                self.write(path, data)
            except OSError as error:
                raise CannotRun(f"{path} could not be written: {error.strerror}.") from None

        return Recordings(self.files.get, write if record else None)

    def report(
        self,
        environment: str,
        selection: Selection,
        counts: Counts,
        tested: Collection[str],
        suites: SuiteTally,
        results: Sequence[CaseResult] = (),
    ) -> RunReport:
        """A finished run, in which the automations in `tested` had cases."""
        idle = [name for name in self.names if name not in tested] if selection.is_full else ()
        run_id, missed = os.urandom(8).hex(), untested(self.project, idle)
        rates = suites.judge(selection, self.within)
        return RunReport(
            run_id, RunStatus.FINISHED, environment, counts, results, untested=missed, rates=rates
        )

    def environment(self, name: str | None) -> str:
        known = self.project.environments
        if name is not None and name not in known:
            refuse(f'There is no environment "{name}".{suggest(name, known)}')
        return name or self.project.default_environment

    def is_among_cases(self, path: Path) -> bool:
        real, root = path.resolve(), self.root.resolve()
        return real.is_relative_to(root) and "tests" in real.relative_to(root).parts

    def read(self, path: str) -> bytes:
        """As it is now, since somebody may have edited it while the command ran."""
        file = self.root / path
        return file.read_bytes() if file.exists() else b""

    def write(self, path: str, data: bytes) -> None:
        """Through a link, and whole: a full disk must not cut off the cases that were there."""
        write_whole((self.root / path).resolve(), data)


def open_target(path: Path) -> Target:
    """Raises ProblemsError with every problem that touches what the path names."""
    target, cases = stream_target(path)
    return changed(target, cases=list(cases))


def stream_target(
    path: Path, cases_root: Path | None = None, blanks: bool = False
) -> tuple[Target, Iterator[Case]]:
    """The cases come apart from the target. Read them all before using any: the end may raise."""
    root = find_project(path)
    inside = Path(os.path.relpath(path, root)).as_posix()
    files = read_folder(root, everything=False)
    automation = owner_of(inside + "/")
    only = {automation} if automation else None
    if inside in KINDS:
        only = {name for p in files if p.startswith(inside + "/") and (name := owner_of(p))}
    project = load_project(files)
    scope = ""
    if automation and inside.split("/")[2:3] == ["tests"]:
        scope = (inside.rpartition("/")[0] if is_defaults(inside) else inside) + "/"

    def cases() -> Iterator[Case]:
        problems: list[Problem] = []
        taken: dict[tuple[str, str], str] = {}
        for case in checked_cases(project, files, only, problems, blanks):
            if cases_root:
                taken[case.automation, case.case_id] = case.file
            if (case.file + "/").startswith(scope):
                yield case
        if automation and automation not in project.automations and not problems:
            refuse(f"{path} holds no automation: it has no {KINDS[inside.split('/')[0]]}.yaml.")
        if automation is None and inside.lower().endswith(CASE_SUFFIXES) and inside not in files:
            refuse(
                f"{path} is not in an automation's tests folder. "
                "Move it there, or use --cases-root."
            )
        if cases_root:
            yield from _more_cases(target, cases_root, only, taken, problems, blanks)
        if problems:
            raise ProblemsError(problems)

    names = tuple(name for name in project.automations if only is None or name in only)
    target = Target(root, files, project, automation, names, [], scope)
    return target, cases()


def _more_cases(
    target: Target,
    cases_root: Path,
    only: set[str] | None,
    taken: dict[tuple[str, str], str],
    problems: list[Problem],
    blanks: bool,
) -> Iterator[Case]:
    """`DIR/<automation>/` is read as that automation's second tests folder."""
    if not cases_root.is_dir():
        refuse(f"--cases-root: there is no folder {cases_root}.")
    project, shown = target.project, Path(os.path.relpath(cases_root, target.root)).as_posix()
    found = {
        p: data for p, data in read_folder(cases_root).items() if p.lower().endswith(CASE_SUFFIXES)
    }
    for path in found:
        if (name := path.partition("/")[0]) not in project.automations:
            remedy = suggest(name, project.automations)
            message = f"Cases here belong in a folder named after their automation.{remedy}"
            problems.append(Problem(f"{shown}/{path}", 1, message))
    for name, automation in project.automations.items():
        if only is not None and name not in only:
            continue
        tests = f"{automation.folder}/tests/"
        files = {
            tests + p.partition("/")[2]: data
            for p, data in found.items()
            if p.startswith(name + "/")
        }
        target.more_rates[f"{shown}/{name}/"] = read_min_pass_rates(files, automation.folder)
        faults: list[Problem] = []
        for case in read_cases(project, files, name, faults, blanks=blanks):
            if case.steps and (other := taken.get((name, case.case_id))):
                message = f'The caseId "{case.case_id}" is already in {other}. Rename one.'
                faults.append(Problem(case.file, case.line, message))
            yield replace(case, file=f"{shown}/{name}/{case.file.removeprefix(tests)}")
        problems += (
            replace(f, file=f"{shown}/{name}/{f.file.removeprefix(tests)}") for f in faults
        )
