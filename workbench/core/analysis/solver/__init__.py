"""Questions about every input of a rule set, put to Z3. Importing this loads Z3."""

from workbench.core.analysis.solver.backend import Budget
from workbench.core.analysis.solver.contexts import Stance
from workbench.core.analysis.solver.prover import Prover
from workbench.core.analysis.solver.searching import Outcome, Result

__all__ = ["Budget", "Outcome", "Prover", "Result", "Stance"]
