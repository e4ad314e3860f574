"""Executes again over a journal, so that nothing outside is asked twice."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from workbench.core.language.values import Context, Value, same
from workbench.core.model.definitions import Action, RuleSet
from workbench.core.model.effects import CannotRun, Effects, Halt
from workbench.core.model.observation import AiAnswer, Call, Entry, HumanAnswer, Observation, Trace
from workbench.core.model.project import ParsedProject
from workbench.core.rules.engine import execute_ruleset

E = TypeVar("E", Call, AiAnswer, HumanAnswer)


class Replay:
    """Effects that answer from a journal, matching by name and inputs, each entry once."""

    def __init__(self, journal: Iterable[Entry], moment: datetime) -> None:
        self.entries = list(journal)
        self.moment = moment

    def now(self) -> datetime:
        return self.moment

    def call(self, action: Action, inputs: Context) -> Call:
        return self._take(
            Call, action.name, lambda e: e.name == action.name and same(e.inputs, inputs)
        )

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        return self._take(AiAnswer, question, lambda e: (e.key, e.question) == (key, question))

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        return self._take(HumanAnswer, name, lambda e: e.name == name)

    def _take(self, kind: type[E], name: str, fits: Callable[[E], bool]) -> E:
        for at, entry in enumerate(self.entries):
            if isinstance(entry, kind) and fits(entry):
                del self.entries[at]
                return entry
        raise CannotRun(f"No answer was recorded for {name}.")


def execute_traced(
    project: ParsedProject, ruleset: RuleSet, given: Mapping[str, object], effects: Effects
) -> Observation:
    """What happens is the compiled rule set's doing, as it is live. Only the trace is read."""

    def traced(observed: Observation) -> Observation:
        return replace(observed, trace=explain(project, ruleset.name, observed))

    try:
        return traced(execute_ruleset(project, ruleset, given, effects))
    except Halt as halt:
        halt.observed = halt.observed and traced(halt.observed)
        raise


def explain(project: ParsedProject, automation: str, observation: Observation) -> Trace:
    """The trace of an observation, made again if it was made without one."""
    ruleset = project.rulesets.get(automation)
    if observation.trace is not None or ruleset is None or observation.as_of is None:
        return observation.trace or ()
    effects = Replay(observation.journal, observation.as_of)
    try:
        again: Observation | None = execute_ruleset(
            project, ruleset, observation.input, effects, True
        )
    except Halt as halt:
        again = halt.observed
    return (again and again.trace) or ()
