"""The solver as Verify uses it. Importing this loads Z3."""

from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.shrinking import shrink
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.analysis.solver.searching import Confirm
from workbench.core.model.definitions import Action, RuleSet, Tier
from workbench.core.model.project import Project
from workbench.core.model.steps import CallStep, LookupStep, Step

MOST_ROWS = 500
_SHRINKING_TRIES = 60
# No automation can have this name.
_ANYTHING = Action("(a large table)", tier=Tier.READ_ONLY)


def prover_for(project: Project, ruleset: RuleSet, now: datetime) -> Prover:
    bounded = project.once("without large tables", lambda: _without_large_tables(project))
    return Prover(bounded, bounded.rulesets[ruleset.name], Stance.FINDING, now)


def smallest(scenario: Scenario, still: Confirm) -> Scenario:
    return shrink(scenario, still, _SHRINKING_TRIES)


def _without_large_tables(project: Project) -> Project:
    """A large table becomes a call that may set anything. What is impossible then, is impossible."""
    tables = (each for ruleset in project.rulesets.values() for each in ruleset.tables.items())
    large = {name for name, table in tables if len(table.rows) > MOST_ROWS}
    if not large:
        return project

    def loosened(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(
            CallStep(_ANYTHING.name, (), step.line)
            if isinstance(step, LookupStep) and step.table in large
            else step
            for step in steps
        )

    rulesets = {
        name: replace(
            each,
            rules=tuple(
                replace(r, then=loosened(r.then), otherwise=loosened(r.otherwise))
                for r in each.rules
            ),
            max_calls=10**9,
        )
        for name, each in project.rulesets.items()
    }
    return changed(
        project,
        automations={**project.automations, **rulesets, _ANYTHING.name: _ANYTHING},
        action_sets={name: loosened(steps) for name, steps in project.action_sets.items()},
    )
