"""Executes a rule set."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

from msgspec import Struct

from workbench.core.model.definitions import RuleSet
from workbench.core.model.effects import Effects
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admit
from workbench.core.rules.compiler import Compiler, Entrance
from workbench.core.rules.execution import ENDINGS, RuleExecution, Tracer
from workbench.core.rules.program import program_of


class Clock(Struct, gc=False):
    """All the effects that a rule set needs if it calls nothing and asks nobody."""

    moment: datetime

    def now(self) -> datetime:
        return self.moment


def execute_ruleset(
    project: ParsedProject,
    ruleset: RuleSet,
    given: Mapping[str, object],
    effects: Effects,
    trace: bool = False,
) -> Observation:
    """The project must have no problems that touch the rule set. Raises only Halt."""
    if trace:
        return _read(project, ruleset, Tracer(), given, effects, 0)
    return entry_of(project, ruleset)(given, effects, 0)


def entry_of(project: ParsedProject, ruleset: RuleSet) -> Entrance:
    """The rule set as one function, which is compiled at the first call for it."""

    def make() -> Entrance:
        if project.once("uncompiled", bool):
            return partial(_read, project, ruleset, None)
        return Compiler(project, ruleset).entrance()

    return project.once(("entry", ruleset.name), make)


def leave_uncompiled(project: ParsedProject) -> None:
    """For a mutant, which runs too seldom to repay it, and for whoever watches each rule's test."""
    project.once("uncompiled", lambda: True)


def _read(
    project: ParsedProject,
    ruleset: RuleSet,
    tracer: Tracer | None,
    given: Mapping[str, object],
    effects: Effects,
    started: int,
) -> Observation:
    run = RuleExecution({}, project.zone, project, effects, ruleset.max_calls, tracer)
    taken, errors = admit(run, ruleset, given)
    try:
        if not errors:
            program_of(project, ruleset)(run)
    except ENDINGS as cause:
        return run.ended(taken, cause, started)
    return run.observed(taken, errors, started)
