"""The solver as Verify uses it. Importing this loads Z3."""

from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.shrinking import shrink
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.analysis.solver.searching import Confirm
from workbench.core.language.conditions import KeyRef
from workbench.core.language.values import ValueType
from workbench.core.model.definitions import Action, RuleSet, Tier
from workbench.core.model.fields import Field
from workbench.core.model.lookups import keys_written
from workbench.core.model.project import Project
from workbench.core.model.steps import CallStep, LookupStep, SetStep, Step

_MOST_ROWS = 500
_SHRINKING_TRIES = 60
# No automation can have this name.
_ROW = "(a row of a large table)"
_ANY_ROW = Action(_ROW, tier=Tier.READ_ONLY, outputs={_ROW: Field(ValueType.OBJECT)})


def prover_for(project: Project, ruleset: RuleSet, now: datetime) -> Prover:
    bounded = project.once("without large tables", lambda: _without_large_tables(project))
    return Prover(bounded, bounded.rulesets[ruleset.name], Stance.FINDING, now)


def smallest(scenario: Scenario, still: Confirm) -> Scenario:
    return shrink(scenario, still, _SHRINKING_TRIES)


def _without_large_tables(project: Project) -> Project:
    """A large table's outputs become any values at all, so proofs still hold."""
    tables = [each for ruleset in project.rulesets.values() for each in ruleset.tables.items()]
    large = {name for name, table in tables if len(table.rows) > _MOST_ROWS}
    if not large:
        return project

    def instead(step: Step) -> tuple[Step, ...]:
        if not isinstance(step, LookupStep) or step.table not in large:
            return (step,)
        # In an action set, one name may mean the tables of several rule sets.
        named = (table for name, table in tables if name == step.table)
        keys = sorted({key for table in named for key in keys_written(step, table)})
        cells = tuple((key, KeyRef(f"{_ROW}.cell{at}")) for at, key in enumerate(keys))
        return CallStep(_ROW, (), step.line), SetStep(cells, step.line)

    def loosened(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(each for step in steps for each in instead(step))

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
        automations={**project.automations, **rulesets, _ROW: _ANY_ROW},
        action_sets={name: loosened(steps) for name, steps in project.action_sets.items()},
    )
