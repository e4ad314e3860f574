"""Executes a rule set."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from workbench.core.model.definitions import RuleSet
from workbench.core.model.effects import Effects
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admit_and_run
from workbench.core.rules.compiler import CompiledRuleSet
from workbench.core.rules.execution import Tracer
from workbench.core.rules.program import program_of

_UNCOMPILED = "uncompiled"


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
    if not trace and not project.once(_UNCOMPILED, bool):
        return compiled(project, ruleset).execute(given, effects, 0)
    program, tracer = program_of(project, ruleset), Tracer() if trace else None
    return admit_and_run(project, ruleset, program, tracer, given, effects, 0)


def compiled(project: ParsedProject, ruleset: RuleSet) -> CompiledRuleSet:
    return project.once(("compiled", ruleset.name), lambda: CompiledRuleSet(project, ruleset))


def prepare(project: ParsedProject, ruleset: RuleSet) -> None:
    """For whoever times an execution: compiling is no part of the first one."""
    if not project.once(_UNCOMPILED, bool):
        compiled(project, ruleset)


def leave_uncompiled(project: ParsedProject) -> None:
    """For a mutant, which runs too seldom to repay it, and for whoever watches each rule's test."""
    project.once(_UNCOMPILED, lambda: True)
