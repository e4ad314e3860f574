"""Verify: what is wrong whatever the cases say. It runs no action and asks no model."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

from workbench.core.analysis.findings.conflicts import conflicting_writes
from workbench.core.analysis.findings.cycles import inference_cycles
from workbench.core.analysis.findings.firing import never_firing
from workbench.core.analysis.findings.irreversible import irreversible_on_ai
from workbench.core.analysis.findings.proving import prover_for
from workbench.core.analysis.findings.supply import unsupplied_keys, unused_inputs
from workbench.core.analysis.findings.tables import faulty_tables
from workbench.core.analysis.findings.testedness import weak_suites
from workbench.core.analysis.findings.tools import weak_tools
from workbench.core.analysis.findings.windows import expired_rules
from workbench.core.analysis.reports import (
    Finding,
    Progress,
    Severity,
    Unchecked,
    Verification,
    unwatched,
)
from workbench.core.model.definitions import Assistant, RuleSet
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Files, Project


def verify(
    project: Project,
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
            told += _in_rules(project, automation, now, partial(tell, done))
        elif isinstance(automation, Assistant):
            told += weak_tools(project, files, automation)
    progress(len(names), len(names), "")
    findings = [each for each in told if isinstance(each, Finding)]
    findings.sort(
        key=lambda f: (f.severity is not Severity.ERROR, f.file, f.line, f.code, f.subject)
    )
    return Verification.of(findings, (each for each in told if isinstance(each, Unchecked)))


def _in_rules(
    project: Project, ruleset: RuleSet, now: datetime, tell: Callable[[str], None]
) -> Iterator[Finding | Unchecked]:
    yield from expired_rules(project, ruleset, now)
    yield from unsupplied_keys(project, ruleset, now)
    yield from unused_inputs(project, ruleset)
    prover = prover_for(project, ruleset, now)
    yield from never_firing(prover, now, tell)
    yield from faulty_tables(project, ruleset, now, tell)
    yield from conflicting_writes(project, ruleset, prover, now, tell)
    yield from inference_cycles(project, ruleset, prover, now)
    yield from irreversible_on_ai(project, ruleset, prover, now)
