"""Says so when a counterexample came in by a way that the author may not know is open."""

from collections.abc import Collection, Iterator

from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.keys import flatten, overlap
from workbench.core.model.cases import HumanMock
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import Project


def open_doors(project: Project, ruleset: RuleSet, scenario: Scenario) -> Iterator[str]:
    """The scenario is shrunk, so each key in it is needed."""
    reach = project.reach(ruleset.name)
    for key in flatten(scenario.context):
        if _among(key, reach.declared):
            continue
        remedy = f"Close that door with a first rule that sets {key} to null"
        if _among(key, reach.writes):
            remedy += ", or by declaring the rule set's inputs"
        else:
            remedy += ". If it is meant to be an input, declare it with the values that it may have"
        yield f"It needs the undeclared key {key}, which any caller can send. {remedy}."
    answers = (m for m in scenario.mocks if isinstance(m, HumanMock) and not reach.answers[m.name])
    for name, key in dict.fromkeys((m.name, key) for m in answers for key in flatten(m.outputs)):
        if _among(key, {*reach.declared, *reach.writes}):
            yield (
                f"It needs the person at {name} to override {key}, and an answer may set any key. "
                "Close that door by declaring the step's outputs, by deciding before that step, "
                f"or by setting or checking {key} again after it."
            )


def _among(key: str, others: Collection[str]) -> bool:
    return any(overlap(key, other) for other in others)
