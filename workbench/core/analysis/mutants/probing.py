"""Finds the mutants that a run reaches, by watching the original run.

A mutant runs exactly as the original does up to the first point where its change shows. So if the
original passes no such point, the mutant cannot differ, and need not be run.
"""

from collections import defaultdict
from collections.abc import Sequence

from workbench.core.analysis.mutants.listing import Mutant, Needs, compile_all
from workbench.core.language.comparing import Truth
from workbench.core.language.conditions import asks_ai
from workbench.core.language.faults import BadValue, LimitReached
from workbench.core.language.logic import Test, compile_condition
from workbench.core.language.scope import FixedScope, Scope
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.project import Project
from workbench.core.rules.compiled import CompiledRule, compiled_rules
from workbench.core.rules.selecting import read_every_rule


class Probe:
    """Run anything in `project`, then `take` what it reached."""

    def __init__(self, project: Project, ruleset: RuleSet, mutants: Sequence[Mutant]) -> None:
        self.project = project.varied()
        read_every_rule(self.project)
        self._always = {each for each in mutants if each.needs is Needs.NOTHING}
        self._reached: set[Mutant] = set()
        # In inference, the keys that a condition reads also decide when its rule fires again.
        self._infers = ruleset.mode is Mode.INFERENCE
        by_rule: defaultdict[int, list[Mutant]] = defaultdict(list)
        for mutant in mutants:
            for rule in mutant.rules:
                by_rule[id(rule)].append(mutant)
        compile_all(self.project, ruleset)
        for key, compiled in compiled_rules(self.project).items():
            if key in by_rule:
                compiled.test = self._watching(compiled, by_rule[key])

    def take(self) -> set[Mutant]:
        reached = self._reached | self._always
        self._reached.clear()
        return reached

    def _watching(self, compiled: CompiledRule, mutants: list[Mutant]) -> Test:
        original, named, reached = compiled.test, self.project.conditions, self._reached

        def needing(*needs: Needs) -> list[Mutant]:
            return [each for each in mutants if each.needs in needs]

        refires = (Needs.ANOTHER_TRUTH,) if self._infers else ()
        has_else = (Needs.ANY_EFFECT,) if compiled.otherwise else ()
        on: dict[Truth, list[Mutant]] = {
            True: needing(Needs.TRIED, Needs.THEN, Needs.ANY_EFFECT, *refires),
            False: needing(Needs.TRIED, Needs.ELSE, *has_else),
            None: needing(Needs.TRIED),
        }
        others = [(m, compile_condition(m.when, named)) for m in mutants if m.when is not None]
        asks = asks_ai(compiled.rule.when, named)

        def test(run: Scope) -> Truth:
            if asks:  # asking again would use up a mock
                reached.update(mutants)
                return original(run)
            truth = original(run)
            reached.update(on[truth])
            aside = FixedScope(run.context, run.zone, run.now())
            original(aside)
            if aside.warnings:
                reached.update(mutants)
                return truth
            for mutant, other in others:
                try:
                    if other(aside) is not truth or aside.warnings:
                        reached.add(mutant)
                except (BadValue, LimitReached):
                    reached.add(mutant)
            return truth

        return test
