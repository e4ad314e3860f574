"""Casewright's public Python API. All but this and `workbench.plugins` is internal.

The names load when first used, since every pytest run imports this package for its plug-in.
"""

from typing import TYPE_CHECKING

__all__ = [
    "Call",
    "CannotRun",
    "CaseResult",
    "LoadedProject",
    "LoadedRuleSet",
    "Observation",
    "Problem",
    "ProblemsError",
    "RunReport",
    "load",
]

if TYPE_CHECKING:
    from workbench.core.model.effects import CannotRun
    from workbench.core.model.observation import Call, Observation
    from workbench.core.model.problems import Problem, ProblemsError
    from workbench.core.model.results import CaseResult, RunReport
    from workbench.library import LoadedProject, LoadedRuleSet, load
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        from workbench import library
        from workbench.core.model import effects, observation, results

        homes = (library, effects, observation, results)
        globals()[name] = next(getattr(home, name) for home in homes if hasattr(home, name))
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
