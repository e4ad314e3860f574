"""Questions about every input of a rule set, put to Z3. Importing this loads Z3."""

from workbench.core.analysis.solver.backend import Budget
from workbench.core.analysis.solver.contexts import Stance
from workbench.core.analysis.solver.prover import Prover
from workbench.core.analysis.solver.searching import Result, SearchOutcome

__all__ = ["Budget", "Prover", "Result", "SearchOutcome", "Stance"]
