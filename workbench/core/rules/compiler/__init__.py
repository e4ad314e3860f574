"""Compiles a rule set to Python source, which gives the same observation as the reading.

The source spells out what is usual, such as two numbers or a declared input in range, and leaves
everything else to the reading's own code. So whatever the compiler does not know is only slower.
Nothing that a user wrote is ever in the source: keys and values reach it through its namespace.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from workbench.core.language.conditions import Condition, Operand
from workbench.core.language.logic import Getter, Test
from workbench.core.language.values import Context
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.fields import Fields
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import Step
from workbench.core.rules.admitting import admission_of, admit_and_run
from workbench.core.rules.compiled import Act
from workbench.core.rules.compiler.habits import Habits
from workbench.core.rules.compiler.inputs import write_intake
from workbench.core.rules.compiler.known import declared
from workbench.core.rules.compiler.outputs import write_output_check
from workbench.core.rules.compiler.steps import RuleWriter
from workbench.core.rules.execution import Failed, RuleExecution
from workbench.core.rules.program import Program, Reading, refusal

_AFTER_FAULTS = """\
except BadValue as fault: return run.ended(taken, run.blame(fault), started)
except ENDINGS as cause: return run.ended(taken, cause, started)"""
_STARTING_AGAIN = """\
except {failed} as cause: return run.ended(taken, cause, started)
except Exception: is_unusual = True
if is_unusual: return {again}(given, effects, started)"""
_END = """\
if run.journal: return run.observed(taken, [], started)
return Observation(COMPLETED, context, rules, [], run.warnings, derived, writers, run.journal,
    taken, effects.now(), None, 0, {}, {}, milliseconds_since(started) if started else None)"""
# After so many inputs that held something unforeseen, it is compiled again to foresee that.
LESSONS = (50, 100, 1000)
MOST_NEW_STARTS = 1000


class CompiledRuleSet:
    """`execute` checks a usual input, runs the rules and gives the observation, in one function.

    It takes the input, the effects, and the `perf_counter_ns` at which it began or else 0. What is
    usual is what is declared and, in time, what callers keep sending without its being declared.

    A rule set that has no effects is compiled in the hope that no formula meets a fault, which
    spares most checks for null. If one does, the run starts again in source that expects it.
    """

    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        self._compiler = Compiler(project, ruleset)
        self._habits = Habits()
        self._usual: Fields = ruleset.inputs
        self._new_starts = MOST_NEW_STARTS if has_effects(project, ruleset) else 0
        self.execute = self._compile()

    def _compile(self) -> Callable[[Mapping[str, object], Any, int], Observation]:
        writer = RuleWriter(self._compiler)
        writer.is_hopeful = self._new_starts < MOST_NEW_STARTS
        known = write_intake(
            writer, self._compiler, self._usual, self._habits, self._note, self._execute_any
        )
        writer.start_from_input(known)
        with writer.block("try:"):
            self._compiler.write_rules(writer)
        again = _STARTING_AGAIN.format(failed=writer.name(Failed), again=writer.name(self._again))
        writer.emit(*(again if writer.is_hopeful else _AFTER_FAULTS).splitlines())
        writer.emit(*_END.splitlines())
        return writer.function("given, effects, started")

    def _again(self, given: Mapping[str, object], effects: Any, started: int) -> Observation:
        self._new_starts += 1
        if self._new_starts == MOST_NEW_STARTS:
            self.execute = self._compile()
        return self._execute_any(given, effects, started)

    def _execute_any(self, given: Mapping[str, object], effects: Any, started: int) -> Observation:
        project, ruleset = self._compiler.project, self._compiler.ruleset

        def program(run: RuleExecution) -> None:
            self._note(run.context)
            self._on_any_input(run)

        return admit_and_run(project, ruleset, program, None, given, effects, started)

    @cached_property
    def _on_any_input(self) -> Program:
        return self._compiler.of_a_run("")

    def _note(self, taken: Context) -> None:
        if self._habits.times < LESSONS[-1] and self._habits.note(taken) in LESSONS:
            ruleset = self._compiler.ruleset
            admission = admission_of(self._compiler.project, ruleset)
            self._usual = self._habits.beside(ruleset.inputs, admission)
            self.execute = self._compile()


def has_effects(project: ParsedProject, ruleset: RuleSet) -> bool:
    """Whether it may call an action, or ask a person or a model."""
    reach = project.reach(ruleset.name)
    return bool(reach.humans or reach.questions or project.actions.keys() & reach.automations)


class Compiler(Reading):
    """Translates one rule set to Python functions."""

    compiles = True

    def nested(self, project: ParsedProject, ruleset: RuleSet) -> Program:
        prefix = f"{ruleset.name}/"
        return project.once(("nested", prefix), lambda: Compiler(project, ruleset).of_a_run(prefix))

    def of_a_run(self, prefix: str) -> Program:
        """For a run whose context has conformed to the inputs."""
        writer = RuleWriter(self, prefix, declared(self.ruleset.inputs))
        with writer.block("try:"):
            self.write_rules(writer)
        writer.emit("except BadValue as fault: raise run.blame(fault) from None")
        return writer.part()

    def write_rules(self, writer: RuleWriter) -> None:
        if self.ruleset.mode is Mode.INFERENCE:
            writer.emit(f"{writer.name(self._inference)}(run)")
        else:
            for each in self.ruleset.assume:
                broken = f"{writer.name(refusal)}(run, {writer.name(each)})"
                writer.emit(f"if ({writer.truth(each.that).text}) is False: raise {broken}")
            writer.rules(self.ruleset.in_order)
            write_output_check(writer, self.ruleset.outputs)

    @cached_property
    def _inference(self) -> Program:
        return self.program()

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
