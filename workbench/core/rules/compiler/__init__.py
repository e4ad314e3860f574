"""Compiles a rule set to Python source, which gives the same observation as the reading.

The source spells out what is usual, such as two numbers or a declared input in range, and leaves
everything else to the reading's own code. So whatever the compiler does not know is only slower.
Nothing that a user wrote is ever in the source: keys and values reach it through its namespace.
"""

from collections.abc import Callable, Mapping
from typing import Any

from workbench.core.language.conditions import Condition, Operand
from workbench.core.language.logic import Getter, Test
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import Step
from workbench.core.rules.compiled import Act
from workbench.core.rules.compiler.inputs import write_intake
from workbench.core.rules.compiler.known import declared
from workbench.core.rules.compiler.steps import RuleWriter
from workbench.core.rules.program import Program, Reading

# Takes the input, the effects, and the `perf_counter_ns` at which it began or else 0.
Entrance = Callable[[Mapping[str, object], Any, int], Observation]

_USUAL_END = """\
if run.journal: return run.observed(taken, [], started)
return Observation(COMPLETED, context, rules, [], run.warnings, derived, writers, run.journal,
    taken, effects.now(), None, 0, {}, {}, milliseconds_since(started) if started else None)"""


class Compiler(Reading):
    """Translates one rule set to Python functions."""

    compiles = True

    def entrance(self) -> Entrance:
        """One function checks the input, runs the rules and gives the observation."""
        writer = RuleWriter(self, "")
        write_intake(writer, self.project, self.ruleset)
        writer.start_from_input()
        with writer.block("try:"):
            self._write_rules(writer)
        writer.emit("except BadValue as fault: return run.ended(taken, run.blame(fault), started)")
        writer.emit("except ENDINGS as cause: return run.ended(taken, cause, started)")
        writer.emit(*_USUAL_END.splitlines())
        made: Entrance = writer.function("given, effects, started")
        return made

    def nested(self, project: ParsedProject, ruleset: RuleSet) -> Program:
        return project.once(("nested", ruleset.name), lambda: Compiler(project, ruleset)._inner())

    def _inner(self) -> Program:
        writer = RuleWriter(self, f"{self.ruleset.name}/", declared(self.ruleset.inputs))
        with writer.block("try:"):
            self._write_rules(writer)
        writer.emit("except BadValue as fault: raise run.blame(fault) from None")
        return writer.part()

    def _write_rules(self, writer: RuleWriter) -> None:
        if self.ruleset.mode is Mode.INFERENCE:
            writer.emit(f"{writer.name(self.program())}(run)")
        else:
            writer.rules(self.ruleset.in_order)

    def test(self, condition: Condition) -> Test:
        writer = RuleWriter(self)
        return writer.part(writer.truth(condition).text)

    def getter(self, operand: Operand) -> Getter:
        writer = RuleWriter(self)
        return writer.part(writer.value(operand).text)

    def acts(self, steps: tuple[Step, ...]) -> tuple[Act, ...]:
        writer = RuleWriter(self)
        writer.emit("rule = run.rule")
        writer.steps(steps, "rule")
        return (writer.part(),)
