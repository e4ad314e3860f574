"""Casewright's public Python API. Everything that is not exported here is internal."""

from workbench.core.language.functions import Function
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.library import LoadedProject, LoadedRuleSet, load

__all__ = [
    "Call",
    "CannotRun",
    "Function",
    "LoadedProject",
    "LoadedRuleSet",
    "Observation",
    "Problem",
    "ProblemsError",
    "load",
]
