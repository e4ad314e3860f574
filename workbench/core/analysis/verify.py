"""Verify: what is wrong whatever the cases say. It runs no action and asks no model."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain

from workbench.core.analysis import assumptions
from workbench.core.analysis.findings.conflicts import conflicting_writes
from workbench.core.analysis.findings.cycles import inference_cycles
from workbench.core.analysis.findings.firing import never_firing
from workbench.core.analysis.findings.irreversible import irreversible_on_ai
from workbench.core.analysis.findings.keys import expired_rules
from workbench.core.analysis.findings.outputs import bad_outputs
from workbench.core.analysis.findings.supply import unsupplied_keys, unused_inputs
from workbench.core.analysis.findings.tables import faulty_tables
from workbench.core.analysis.nearness import CaseInputs, scenarios_in
from workbench.core.analysis.reports import (
    Finding,
    FindingCode,
    Progress,
    Severity,
    Unchecked,
    Verification,
    unwatched,
)
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.expectations import subject_of
from workbench.core.formats.cases import read_cases
from workbench.core.model.definitions import Assistant, Automation, RuleSet, Tier
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.text import decode

# These pass or fail whatever the assistant did, and whatever its reply rests on.
_SURFACE = ("", "reply", "replyJson", "evidence", "durationMs", "usage")


def weak_suites(project: ParsedProject, files: Files, automation: Automation) -> Iterator[Finding]:
    """Cases that are missing, or look only at words."""
    name, place = automation.name, (automation.file, 1)
    problems: list[Problem] = []
    cases = (case for case in read_cases(project, files, name, problems) if case.skip is None)
    if (first := next(cases, None)) is None:
        if not problems:
            fix = f"Add a case under {automation.folder}/tests/, or save a run as a test."
            message = f'The {automation.kind.noun} "{name}" has no cases that run.'
            yield FindingCode.UNTESTED.found(name, name, place, message, fix)
    elif isinstance(automation, Assistant):
        wishes = (each for case in chain([first], cases) for each in case.expectations)
        if all(subject_of(e) in _SURFACE for e in wishes) and not problems:
            yield FindingCode.WORDING_ONLY.found(
                name,
                name,
                place,
                f'No case checks what "{name}" does or what its replies rest on, so an '
                "invented reply could pass.",
                "Add `usedTool`, `calls`, `usedTopic` or `citedKnowledge` to a case.",
            )


def weak_tools(project: ParsedProject, files: Files, assistant: Assistant) -> Iterator[Finding]:
    """Tools that a model cannot choose well, or may use too freely."""
    # The guards also stand before the actions of a rule set that is a tool.
    for name in project.uses(assistant.name):
        action = project.actions.get(name)
        if (
            action
            and action.tier is Tier.IRREVERSIBLE
            and not (action.needs_approval or action.roles)
        ):
            yield FindingCode.UNGUARDED_TOOL.found(
                assistant.name,
                name,
                (action.file, _line_of("approval", files, action.file)),
                f'"{name}" is irreversible, and anyone can have "{assistant.name}" call it '
                "with no approval.",
                "Remove `approval: false`, or list the `roles` that may use it.",
            )
    for name in dict.fromkeys(assistant.tools):
        tool = project.automations[name]
        if not tool.description.strip():
            yield FindingCode.THIN_DESCRIPTION.found(
                assistant.name,
                name,
                (tool.file, _line_of("description", files, tool.file)),
                f'The tool "{name}" has no description, so the model can choose it only by '
                "its name.",
                "Add a `description` that says what it does and when to use it.",
            )


def _line_of(key: str, files: Files, path: str) -> int:
    lines = enumerate(decode(files.get(path, b"")).splitlines(), 1)
    return next((number for number, line in lines if re.match(rf"{key}\s*:", line)), 1)


def verify(
    project: ParsedProject,
    files: Files,
    names: Sequence[str],
    now: datetime,
    progress: Progress = unwatched,
) -> Verification:
    """Errors come first. Raises ProblemsError if a problem touches one of the automations."""
    if problems := {each for name in names for each in project.problems_of(name)}:
        raise ProblemsError(sorted(problems))

    def tell(done: int, subject: str) -> None:
        progress(done, len(names), f"{names[done]}: {subject}")

    told: list[Finding | Unchecked] = []
    for done, name in enumerate(names):
        progress(done, len(names), name)
        automation = project.automations[name]
        told += weak_suites(project, files, automation)
        if isinstance(automation, RuleSet):
            told += _in_rules(project, files, automation, now, partial(tell, done))
        elif isinstance(automation, Assistant):
            told += weak_tools(project, files, automation)
    progress(len(names), len(names), "")
    findings = [each for each in told if isinstance(each, Finding)]
    findings.sort(
        key=lambda f: (f.severity is not Severity.ERROR, f.file, f.line, f.code, f.subject)
    )
    return Verification.of(findings, (each for each in told if isinstance(each, Unchecked)))


def _in_rules(
    project: ParsedProject,
    files: Files,
    ruleset: RuleSet,
    now: datetime,
    tell: Callable[[str], None],
) -> Iterator[Finding | Unchecked]:
    yield from expired_rules(project, ruleset, now)
    yield from unsupplied_keys(project, ruleset, now)
    yield from unused_inputs(project, ruleset)
    name, place = ruleset.name, (ruleset.file, ruleset.assume[0].line if ruleset.assume else 1)
    cases = CaseInputs(project, ruleset, scenarios_in(read_cases(project, files, name, []), now))
    prover = Prover(project, ruleset, Stance.FINDING, now, is_rough=True, cases=cases)
    if prover.any_input is SearchOutcome.IMPOSSIBLE:
        said = assumptions.none_meets(ruleset), assumptions.REMEDY
        yield FindingCode.IMPOSSIBLE_ASSUMPTIONS.found(name, "assume", place, *said)
        return
    if prover.any_input is SearchOutcome.UNDECIDED:
        yield Unchecked(name, "assume", *place, assumptions.UNDECIDED)
    yield from never_firing(prover, now, tell)
    yield from faulty_tables(cases, now, tell)
    yield from bad_outputs(
        Prover(project, ruleset, Stance.TEST, now, is_rough=True, cases=cases), tell
    )
    yield from conflicting_writes(prover, now, tell)
    yield from inference_cycles(project, ruleset, now)
    yield from irreversible_on_ai(prover, now)
