"""Automations whose cases are missing, or look only at words."""

from collections.abc import Iterator
from itertools import chain

from workbench.core.analysis.findings.codes import Code
from workbench.core.analysis.reports import Finding
from workbench.core.expectations import subject_of
from workbench.core.formats.cases import read_cases
from workbench.core.model.definitions import Assistant, Automation
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files, Project

# These pass or fail whatever the assistant did, and whatever its reply rests on.
_SURFACE = ("", "reply", "replyJson", "evidence", "durationMs", "usage")


def weak_suites(project: Project, files: Files, automation: Automation) -> Iterator[Finding]:
    name, place = automation.name, (automation.file, 1)
    problems: list[Problem] = []
    cases = (case for case in read_cases(project, files, name, problems) if case.skip is None)
    if (first := next(cases, None)) is None:
        if not problems:
            fix = f"Add a case under {automation.folder}/tests/, or save a run as a test."
            message = f'The {automation.kind.noun} "{name}" has no cases that run.'
            yield Code.UNTESTED.found(name, name, place, message, fix)
    elif isinstance(automation, Assistant):
        steps = (step for case in chain([first], cases) for step in case.steps)
        if (
            all(subject_of(e) in _SURFACE for step in steps for e in step.expected.expectations)
            and not problems
        ):
            yield Code.WORDING_ONLY.found(
                name,
                name,
                place,
                f'No case checks what "{name}" does or what its replies rest on, so an '
                "invented reply could pass.",
                "Add `usedTool`, `calls`, `usedTopic` or `citedKnowledge` to a case.",
            )
