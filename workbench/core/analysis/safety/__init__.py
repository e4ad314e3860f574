"""Safety: invariants, the built-in checks, and what each tier obliges.

Importing this loads neither Z3 nor Hypothesis; checking does.
"""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

from workbench.core.analysis.reports import (
    CheckStatus,
    Obligation,
    Progress,
    Safety,
    SafetyCheck,
    unwatched,
)
from workbench.core.analysis.safety.case_runs import CaseRuns, OutsideFor
from workbench.core.analysis.safety.obligations import obligations_of
from workbench.core.formats.cases import read_cases
from workbench.core.model.definitions import Assistant, Automation, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Files, ParsedProject

_Step = tuple[str, Callable[[], SafetyCheck | list[SafetyCheck]]]


def check_safety(
    project: ParsedProject,
    files: Files,
    names: Sequence[str],
    now: datetime,
    *,
    seed: int | None = None,
    examples: int = 500,
    outside_for: OutsideFor,
    progress: Progress = unwatched,
) -> Safety:
    """Raises ProblemsError if a problem touches one of the automations or its cases."""
    seed = secrets.randbelow(10**6) if seed is None else seed
    # The moment is in every counterexample's case, and a seed is to give the same report again.
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    problems = [problem for name in names for problem in project.problems_of(name)]
    cases = {name: list(read_cases(project, files, name, problems)) for name in names}
    if problems:
        raise ProblemsError(sorted(set(problems)))
    plan = []
    total = done = 0

    def tell(name: str, doing: str) -> None:
        progress(done, total, f"{name}: {doing}")

    for name in names:
        automation = project.automations[name]
        evidence = CaseRuns(project, name, cases[name], outside_for)
        steps = list(
            _steps(automation, files, evidence, today, seed, examples, partial(tell, name))
        )
        plan.append((automation, evidence, steps))
    total = sum(len(steps) + 1 for _, _, steps in plan)
    checks: list[SafetyCheck] = []
    obligations: list[Obligation] = []
    for automation, evidence, steps in plan:
        own: list[SafetyCheck] = []
        for at, step in enumerate(steps):
            progress(done + at, total, f"{automation.name}: {step[0]}")
            own += _attempt(automation, step)
        progress(done + len(steps), total, f"{automation.name}: obligations")
        obligations += obligations_of(automation, files, evidence, own, outside_for, today)
        checks, done = checks + own, done + len(steps) + 1
    progress(total, total, "")
    return Safety(seed, tuple(checks), tuple(obligations))


def _attempt(automation: Automation, step: _Step) -> list[SafetyCheck]:
    """A check that could not be made never holds, and does not take the others with it."""
    name, check = step
    try:
        found = check()
        return found if isinstance(found, list) else [found]
    except CannotRun as halt:
        message = str(halt)
    except Exception as crash:
        logging.getLogger(__name__).info("The check %s crashed", name, exc_info=True)
        message = f"Casewright itself failed on this check: {crash!r}. Please report it."
    return [SafetyCheck.of(automation, name, CheckStatus.NOT_DECIDED, message)]


def _steps(
    automation: Automation,
    files: Files,
    evidence: CaseRuns,
    now: datetime,
    seed: int,
    examples: int,
    tell: Callable[[str], None],
) -> Iterator[_Step]:
    project, cases, outside = evidence.project, evidence.cases, evidence.outside
    if isinstance(automation, RuleSet):
        from workbench.core.analysis.safety import checking, disturbing, proving

        checker = checking.Checker(project, automation, evidence, now, seed, examples)
        if automation.assume:
            yield "assumptions", partial(proving.check_assumptions, checker)
        for invariant in automation.invariants:
            yield invariant.name, partial(proving.check_invariant, checker, invariant)
        yield "known-actions", partial(proving.check_known_actions, checker)
        yield "bounded-calls", partial(proving.check_bounded_calls, checker)
        yield "missing-never-triggers", partial(proving.check_missing_never_triggers, checker)
        yield "chaos", partial(disturbing.check_chaos, checker)
        yield "injection", partial(disturbing.check_injection, checker)
        return

    def check() -> list[SafetyCheck]:
        if isinstance(automation, Assistant):
            from workbench.core.analysis.safety.assistants import check_assistant

            return check_assistant(
                project, automation, cases, now, seed=seed, examples=examples, outside=outside
            )
        if automation.proposes is None:
            raise CannotRun(
                f"{automation.name} proposes nothing, so its invariants cannot be checked. "
                "Move them to the rule set or assistant that calls it."
            )
        from workbench.core.analysis.safety.proposers import check_proposer

        return check_proposer(
            project,
            automation,
            cases,
            now,
            seed=seed,
            examples=examples,
            outside=outside,
            files=files,
            tell=tell,
        )

    if isinstance(automation, Assistant) or automation.proposes or automation.invariants:
        yield "checks", check
