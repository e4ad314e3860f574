"""Loads a project and its cases, and gathers every problem in one pass."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from workbench.core.formats.cases import read_cases
from workbench.core.formats.layout import owner_of
from workbench.core.formats.loading import load_project
from workbench.core.limits import MAX_CASES
from workbench.core.model.cases import Case
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files, ParsedProject
from workbench.core.text import FileFault, check_size


class Validation(NamedTuple):
    project: ParsedProject
    cases: list[Case]
    problems: list[Problem]


def validate(files: Files, only: Collection[str] | None = None) -> Validation:
    """With `only`, the cases of those automations and the problems that touch them."""
    project, problems = load_project(files), list[Problem]()
    cases = list(checked_cases(project, files, only, problems))
    return Validation(project, cases, problems)


def checked_cases(
    project: ParsedProject,
    files: Files,
    only: Collection[str] | None,
    found: list[Problem],
    blanks: bool = False,
) -> Iterator[Case]:
    """The same, a case at a time. The problems are added to `found` after the last case."""
    names = [name for name in project.automations if only is None or name in only]
    problems = list(project.problems)
    for path in files:
        try:
            check_size(files[path])
        except FileFault as fault:
            problems.append(Problem(path, fault.line, str(fault)))
    if only is not None:
        problems = [
            each
            for each in problems
            if owner_of(each.file) in only or any(project.touches(n, each.file) for n in names)
        ]
    cases = (
        case for name in names for case in read_cases(project, files, name, problems, blanks=blanks)
    )
    for number, case in enumerate(cases):
        if number == MAX_CASES:
            message = f"There are more cases than the limit of {MAX_CASES:,}."
            problems.append(Problem(case.file, case.line, message))
            break
        yield case
    found += sorted(set(problems))
