"""Rules and their steps as Python source."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.core.language.logic import condition_keys
from workbench.core.model.definitions import Rule
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import (
    AppendStep,
    DoStep,
    FailStep,
    LookupStep,
    SetStep,
    Step,
    StopStep,
    WarnStep,
)
from workbench.core.rules import index as indexes
from workbench.core.rules.compiler.known import ANYTHING, Known
from workbench.core.rules.compiler.lookups import LookupWriter
from workbench.core.rules.compiler.source import OnDemand
from workbench.core.rules.compiler.writes import head_of
from workbench.core.rules.program import Reading

# Asking an index costs about as much as trying this many rules in turn.
FEWEST_INDEXED = 16
# Action sets that use each other twice would double the source at each level.
_MOST_STEPS_SPELT_OUT = 2000


class RuleWriter(LookupWriter):
    def __init__(
        self, reading: Reading, prefix: str = "", known: Mapping[str, Known] | None = None
    ) -> None:
        super().__init__(reading, known or {})
        self.prefix = prefix
        self._stop = "return True"
        self._spelt_out = 0

    def start_from_input(self, known: Mapping[str, Known]) -> None:
        """Nothing has been written yet."""
        self.known, self._written = dict(known), set()
        self.emit("rules = run.rules", "derived = run.derived", "writers = run.writers")

    def rules(self, rules: Sequence[Rule]) -> None:
        self._stop = "break"
        with self.block("while True:"):
            for stretch in _stretches([each for each in rules if each.enabled], self.project):
                if len(stretch) >= FEWEST_INDEXED:
                    self._indexed(stretch)
                    continue
                for rule in stretch:
                    self._rule(rule)
            self.emit("break")

    def _rule(self, rule: Rule, is_true: bool = False) -> None:
        ends = (rule.effective, ">="), (rule.expires, "<")
        window = [f"run.now() {symbol} {self.name(end)}" for end, symbol in ends if end]
        if not window:
            self._attempt(rule, is_true)
            return
        with self.branch(f"if {' and '.join(window)}:"):
            self._attempt(rule, is_true)

    def _attempt(self, rule: Rule, is_true: bool) -> None:
        self.temporaries = 0
        name = self.name(self.prefix + rule.name)
        truth = "True" if is_true else self.truth(rule.when).text
        if truth == "True":
            self.emit(f"rules.append({name})")
            self.steps(rule.then, name)
            return
        with self.branch(f"if (truth := {truth}):" if rule.otherwise else f"if {truth}:"):
            self.emit(f"rules.append({name})")
            self.steps(rule.then, name)
        if rule.otherwise:
            with self.branch("elif truth is False:"):
                self.steps(rule.otherwise, name)

    def _indexed(self, rules: Sequence[Rule]) -> None:
        """Each rule is a function of its own, which is compiled when the index first finds it."""
        index = indexes.Index([rule.when for rule in rules], self.project.conditions)
        checks, found = self.possible(index)
        for rule in rules:
            for key in _keys_set(_steps_before_others(rule, self.project)):
                self._may_write(key, ANYTHING)
        known = dict(self.known)

        def parts(settled: int) -> str:
            def make(at: int) -> Any:
                writer, bit = RuleWriter(self.reading, self.prefix, known), 1 << at - 1
                writer._rule(rules[-at], bool(settled & bit))
                return bit, writer.part()

            return self.name(OnDemand(make))

        usual = f"waiting = {found}; parts = {parts(index.settled)}"
        if checks:
            self.emit(f"if {' and '.join(checks)}: {usual}")
            usual = f"else: waiting = {self.name(index.everything)}; parts = {parts(0)}"
        self.emit(usual)
        with self.block("while waiting:"):
            self.emit("bit, part = parts[waiting.bit_length()]", "if part(run): break")
            self.emit("waiting ^= bit")
        self.emit(f"if waiting: {self._stop}")

    def steps(self, steps: Sequence[Step], rule: str) -> None:
        for step in steps:
            self.temporaries = 0
            match step:
                case SetStep(values):
                    for key, operand in values:
                        self._set(key, self.value(operand, 0), rule)
                case AppendStep(values):
                    for key, operand in values:
                        self._append(key, operand, rule)
                case LookupStep(table):
                    self._lookup(step, self.reading.ruleset.tables[table], rule)
                case StopStep():
                    self.emit(self._stop)
                case DoStep(name) if self._spelt_out < _MOST_STEPS_SPELT_OUT:
                    self._spelt_out += 1 + len(inner := self.project.action_sets[name])
                    self.spend(len(inner))
                    self.steps(inner, rule)
                case _:
                    self._act(step, rule)
                    if not isinstance(step, WarnStep | FailStep):
                        self.forget_all()
                        self._written = None

    def _act(self, step: Step, rule: str) -> None:
        act = self.name(self.reading.act(step))
        self.emit(f"run.rule = {rule}", f"if {act}(run): {self._stop}")


def _steps_before_others(rule: Rule, project: ParsedProject) -> list[Step]:
    """Its steps that a later rule can see the work of: none, if it stops the rule set."""
    stops = bool(rule.then) and isinstance(rule.then[-1], StopStep)
    return [] if stops else list(all_steps(rule.then, project.action_sets))


def _keys_set(steps: Sequence[Step]) -> Iterator[str]:
    writing = (each for each in steps if isinstance(each, SetStep | AppendStep))
    return (key for each in writing for key, _ in each.values)


def _stretches(rules: Sequence[Rule], project: ParsedProject) -> Iterator[list[Rule]]:
    """The rules in order, with those together that one look at an index can serve."""
    stretch: list[Rule] = []
    written: set[str] = set()
    for rule in rules:
        steps = _steps_before_others(rule, project)
        fits = (
            not rule.otherwise
            and all(isinstance(each, _PLAIN_STEPS) for each in steps)
            and indexes.is_indexable(rule.when, project.conditions)
        )
        reads = map(head_of, condition_keys(rule.when, project.conditions))
        if not fits or not written.isdisjoint(reads) or len(stretch) == indexes.MOST_RULES:
            yield stretch
            stretch, written = [], set()
        if fits:
            stretch.append(rule)
            written.update(map(head_of, _keys_set(steps)))
        else:
            yield [rule]
    yield stretch


_PLAIN_STEPS = (SetStep, AppendStep, DoStep, WarnStep, FailStep, StopStep)
