"""The solver as Verify uses it. Importing this loads Z3."""

from datetime import datetime

from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.shrinking import shrink
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.analysis.solver.searching import Confirm
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import ParsedProject

_SHRINKING_TRIES = 60


def prover_for(
    project: ParsedProject, ruleset: RuleSet, now: datetime, stance: Stance = Stance.FINDING
) -> Prover:
    return Prover(project, ruleset, stance, now, is_rough=True)


def smallest(scenario: Scenario, still: Confirm) -> Scenario:
    return shrink(scenario, still, _SHRINKING_TRIES)
