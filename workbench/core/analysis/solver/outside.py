"""Everything that a rule set cannot decide for itself. A mutant shares it with its original."""

from collections.abc import Callable, Hashable, Iterable
from datetime import datetime

from workbench.core.analysis.solver.contexts import Resolved, Stance
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.terms import both, no
from workbench.core.analysis.solver.universe import Universe, Wish
from workbench.core.analysis.solver.unknowns import Unknown
from workbench.core.analysis.solver.values import NULL, Sym
from workbench.core.model.definitions import SIMULATED_OUTPUTS, Action, Mode, RuleSet
from workbench.core.model.fields import Field
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admission_of


class Outside:
    def __init__(
        self, project: ParsedProject, ruleset: RuleSet, stance: Stance, present: datetime
    ) -> None:
        self.ruleset = ruleset
        self.stance = stance
        self.universe = Universe(project.zone, present)
        reach = project.reach(ruleset.name)
        self._declared = {key.partition(".")[0] for key in reach.declared}
        given = reach.outputs.keys() | SIMULATED_OUTPUTS
        self._answers = reach.answers
        self._written = {key.partition(".")[0] for key in reach.writes - given}
        # Without declared inputs, or inside another rule set, there is no telling what is sent.
        is_nested = any(ruleset.name in project.uses(other) for other in project.rulesets)
        self._is_closed = stance is not Stance.PROOF and bool(ruleset.inputs) and not is_nested
        # A part of a rule set has no caller, and another rule set may hand it any key.
        is_whole = project.rulesets.get(ruleset.name) == ruleset
        if is_whole and (stance is Stance.PROOF or not is_nested):
            refuses = admission_of(project, ruleset).refuses
            self.input = Unknown(self.universe, ruleset.inputs, Wish.DECLARED, refuses=refuses)
        else:
            self.input = Unknown(self.universe, ruleset.inputs, Wish.DECLARED)
        self._starts: dict[str, Sym] = {}
        broken = Logic(self.universe, {}, self.input.field).breaks(ruleset.assume)
        self.validity = both(self.input.validity, no(broken))

    def start(self, name: str, to_write: bool) -> Sym:
        """A key's value in the input. It is settled by the first rule that names it."""
        if name not in self._starts:
            is_derived = self.ruleset.mode is Mode.INFERENCE and self.stance is Stance.TEST
            is_own = (
                to_write or (is_derived and name in self._written)
            ) and name not in self._declared
            self._starts[name] = NULL if is_own and self._is_closed else self.input.field(name)
        return self._starts[name]

    def person(self, site: tuple[str, int, int]) -> Resolved:
        if outputs := self._answers.get(site[0]):
            answer = self._answer(site, outputs, _names(outputs).__contains__)
            required = _names(key for key, field in outputs.items() if field.required)
            for gives in map(answer.gives, sorted(required)):
                self.universe.know(gives, gives)
            return answer
        if self.stance is Stance.TEST:
            return self._answer(site, {}, lambda name: name not in self._declared)
        return self._answer(site, {}, lambda name: True)

    def action(self, action: Action, site: Hashable) -> Resolved:
        if action.outputs:
            return self._answer(site, action.outputs, _names(action.outputs).__contains__)
        taken = self._declared if self.stance is Stance.FINDING else self._declared | self._written
        return self._answer(site, {}, lambda name: name not in taken)

    def _answer(
        self, site: Hashable, declared: dict[str, Field], may_give: Callable[[str], bool]
    ) -> Resolved:
        def make() -> Resolved:
            return Resolved(Unknown(self.universe, declared, Wish.WHOLE), may_give)

        return self.universe.once(("answer", site, bool(declared)), make)


def _names(keys: Iterable[str]) -> set[str]:
    return {key.partition(".")[0] for key in keys}
