"""Casewright's public Python API. All but this and `workbench.plugins` is internal."""

from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.library import LoadedProject, LoadedRuleSet, load

__all__ = [
    "Call",
    "CannotRun",
    "LoadedProject",
    "LoadedRuleSet",
    "Observation",
    "Problem",
    "ProblemsError",
    "load",
]
