"""Executes a rule set."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.intake import take_context
from workbench.core.language.values import Context
from workbench.core.model.definitions import RuleSet
from workbench.core.model.effects import Effects, Halt
from workbench.core.model.fields import conform
from workbench.core.model.observation import Observation, State, changing_calls, milliseconds_since
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admission_of
from workbench.core.rules.execution import Failed, RuleExecution, Tracer
from workbench.core.rules.program import Sequential, program_of
from workbench.core.rules.straight import Straight, plain_slots, straight_through

_FAILED, _COMPLETED = State.FAILED, State.COMPLETED  # an enum's members are slow to look up


def execute_ruleset(
    project: ParsedProject,
    ruleset: RuleSet,
    given: Mapping[str, object],
    effects: Effects,
    trace: bool = False,
) -> Observation:
    """The project must have no problems that touch the rule set. Raises only Halt."""
    run = RuleExecution(project, effects, ruleset.max_calls, Tracer() if trace else None)
    try:
        taken = take_context(given, project.zone)
    except BadValue as fault:
        return _observed(run, dict(given), [f"The input {fault}."])
    run.context = dict(taken)
    faults = admission_of(project, ruleset).faults(taken)
    if faults := faults + conform(run.context, ruleset.inputs, project.zone):
        return _observed(run, taken, [f"The input {fault}." for fault in faults])
    try:
        program_of(project, ruleset).run(run)
    except (Failed, LimitReached) as failure:
        return _observed(run, taken, list(failure.args))
    except Halt as halt:
        halt.observed = _observed(run, taken, [str(halt)])
        raise
    return _observed(run, taken, [])


class _Clock:
    """All the effects that a rule set needs if it calls nothing and asks nobody."""

    __slots__ = ("moment",)
    moment: datetime

    def now(self) -> datetime:
        return self.moment


def shortcut(project: ParsedProject, ruleset: RuleSet) -> Straight:
    """Gives what `execute_ruleset` would without a trace, or None. It never has an effect."""
    program, reach = program_of(project, ruleset), project.reach(ruleset.name)
    calls = any(name in project.actions for name in reach.automations)
    has_effects = calls or reach.humans or reach.questions
    if not isinstance(program, Sequential) or len(blocks := program.selector.indexed()) != 1:
        return lambda given, moment: None

    def hand_over(
        taken: Context,
        context: Context,
        rules: list[str],
        derived: list[str],
        writers: dict[str, str],
        waiting: int,
        moment: datetime,
        started: int,
    ) -> Observation | None:
        if has_effects:
            return None
        clock: Any = _Clock()
        clock.moment = moment
        run = RuleExecution(project, clock, ruleset.max_calls, None)
        run.context, run.rules, run.derived, run.writers = context, rules, derived, writers
        try:
            program.go_through(blocks[0], run, waiting)
        except (Failed, LimitReached) as failure:
            return _observed(run, taken, list(failure.args), started)
        return _observed(run, taken, [], started)

    slots = plain_slots(project, ruleset, blocks[0])
    admission = admission_of(project, ruleset)
    return straight_through(
        blocks[0].finder, slots, ruleset.inputs, admission, project.zone, hand_over
    )


def _observed(
    run: RuleExecution, given: Context, errors: list[str], started: int = 0
) -> Observation:
    return Observation(
        _FAILED if errors else _COMPLETED,
        run.context,
        run.rules,
        errors,
        run.warnings,
        run.derived,
        run.writers,
        run.journal,
        given,
        run.effects.now(),
        run.tracer.trace() if run.tracer else None,
        changing_calls(run.journal) if run.journal else 0,
        {},
        {},
        milliseconds_since(started) if started else None,
    )
