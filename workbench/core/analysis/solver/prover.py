"""The questions that can be asked of a rule set."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import groupby

from workbench.core.analysis.solver.backend import Budget
from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.contexts import Context, Stance, replaced
from workbench.core.analysis.solver.differences import changed_window, differ
from workbench.core.analysis.solver.expecting import is_met
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.outside import Outside
from workbench.core.analysis.solver.running import Run, Write
from workbench.core.analysis.solver.searching import UNDECIDED, Confirm, Outcome, Result, Search
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    both,
    either,
    eq,
    iff,
    lt,
    no,
    one_if,
    total,
)
from workbench.core.analysis.solver.universe import Unsupported, microseconds
from workbench.core.analysis.solver.values import (
    NULL,
    Kind,
    Sym,
    choose,
    is_kind,
    is_null,
)
from workbench.core.language.conditions import Condition
from workbench.core.language.keys import segments
from workbench.core.model.definitions import Invariant, Mode, Rule, RuleSet
from workbench.core.model.project import Project
from workbench.core.model.steps import CallStep, HumanStep


class Prover:
    """Each question takes `confirm`, which tries a scenario in the real engine.

    Its answer is FOUND only with a scenario that `confirm` accepted.
    """

    def __init__(
        self,
        project: Project,
        ruleset: RuleSet,
        stance: Stance,
        present: datetime,
        budget: Budget | None = None,
    ) -> None:
        self.project = project
        self.ruleset = ruleset
        self.budget = budget or Budget()
        self._stance = stance
        self._present = present
        # The run before each rule, and when that rule is reached.
        self._before: list[tuple[Run, Guard]] = []

    @cached_property
    def _search(self) -> Search:
        return Search(Outside(self.project, self.ruleset, self._stance, self._present), self.budget)

    def _start(self, project: Project, start: Callable[[str, bool], Sym] | None = None) -> Run:
        outside = self._search.outside
        return Run(project, outside, Context(start or outside.start))

    @cached_property
    def _followed(self) -> Run | None:
        try:
            run = self._start(self.project)
            if self._stance is Stance.TEST and self.ruleset.mode is Mode.SEQUENTIAL:
                guard: Guard = True
                for rule in self.ruleset.in_order:
                    self._before.append((run.fork(self.project), guard))
                    guard = run.rule(rule, guard)
                self._before.append((run, guard))
            else:
                run.ruleset(self.ruleset, True)
        except (Unsupported, RecursionError):
            return None
        return run

    def _asking(self, ask: Callable[[Run], Result]) -> Result:
        try:
            return ask(self._followed) if self._followed else UNDECIDED
        except (Unsupported, RecursionError):
            return UNDECIDED

    def _find(self, goal: Callable[[Run], Guard], confirm: Confirm) -> Result:
        return self._asking(lambda run: self._search.find(goal(run), [run], confirm))

    def never_fires(self, file: str, rule: Rule) -> bool:
        """Of a rule or a table's row: neither its `then` nor its `else` can ever run."""
        run = self._followed
        try:
            if run and self._search.is_impossible(run.reached.get((file, rule.name), False), [run]):
                return True
            return (run is None or run.lost is not False) and self._contradicts_itself(rule)
        except (Unsupported, RecursionError):
            return False

    def _contradicts_itself(self, rule: Rule) -> bool:
        """Whatever the other rules do to the keys that they can reach."""
        outside, reach = self._search.outside, self.project.reach(self.ruleset.name)
        written = {segments(key)[0] for key in reach.writes}
        is_open = bool(reach.humans or reach.automations)

        def lookup(name: str) -> Sym:
            is_free = is_open or name in written
            return outside.universe.guess(name) if is_free else outside.input.field(name)

        holds, fails = Logic(outside.universe, self.project.conditions, lookup).truth(rule.when)
        return self._search.is_impossible(either(holds, fails if rule.otherwise else False), [])

    def firing(self, file: str, rule: Rule, confirm: Confirm, at: datetime | None = None) -> Result:
        """An input on which a rule or a row matches; with `at`, at that moment."""

        def goal(run: Run) -> Guard:
            is_own = file == self.ruleset.file
            fires = run.matched.get(rule.name) if is_own else run.reached.get((file, rule.name))
            return both(fires or False, eq(run.universe.now, microseconds(at)) if at else True)

        return self._find(goal, confirm)

    def conflict(
        self,
        key: str,
        may_lose: Callable[[Write], bool],
        may_win: Callable[[Write], bool],
        confirm: Confirm,
    ) -> Result:
        """An input on which two rules match and set the key to different values."""

        def goal(run: Run) -> Guard:
            same = Comparer(run.universe).same
            conflicts: list[Guard] = []
            earliest: Sym = NULL
            is_set: Guard = False
            is_mixed: Guard = False
            for writes in _by_firing(run.writes, key):
                value, sets = writes[0].value, writes[0].guard
                for write in writes[1:]:
                    value, sets = choose(write.guard, write.value, value), either(sets, write.guard)
                sets = both(sets, run.matched[writes[0].rule.name])
                differs = both(sets, is_set, either(is_mixed, no(same(earliest, value))))
                if all(map(may_win, writes)):
                    conflicts.append(differs)
                if all(map(may_lose, writes)):
                    earliest = value if is_set is False else choose(is_set, earliest, value)
                    is_set, is_mixed = either(is_set, sets), either(is_mixed, differs)
            return either(*conflicts)

        return self._find(goal, confirm)

    def _on_input(self, condition: Condition) -> Guard:
        return self._start(self.project).logic.truth(condition)[0]

    def meeting(self, condition: Condition, confirm: Confirm) -> Result:
        """A valid input of which the condition is true."""
        return self._find(lambda run: self._on_input(condition), confirm)

    def breaking(self, invariant: Invariant, confirm: Confirm) -> Result:
        def goal(run: Run) -> Guard:
            met = (is_met(run, each) for each in invariant.expected.expectations)
            return both(self._on_input(invariant.when), no(both(*met)))

        return self._find(goal, confirm)

    def unsettled(self, confirm: Confirm) -> Result:
        """An input on which inference goes on for longer than the solver follows it."""
        return self._find(lambda run: run.lost, confirm)

    def over_max_calls(self, confirm: Confirm) -> Result:
        return self._find(lambda run: run.over_max_calls, confirm)

    def unasked_call(self, actions: Collection[str], rule: Rule | None, confirm: Confirm) -> Result:
        """One of the actions is called, by that rule or by any, with no human step before it."""

        def goal(run: Run) -> Guard:
            asked: Guard = False
            calls = []
            for effect in run.effects:
                if isinstance(effect.step, HumanStep):
                    asked = either(asked, effect.guard)
                elif isinstance(effect.step, CallStep) and effect.step.action in actions:
                    calls.append(both(rule in (None, effect.rule), effect.guard, no(asked)))
            return either(*calls)

        return self._find(goal, confirm)

    def triggered_by_missing(self, key: str, actions: Collection[str], confirm: Confirm) -> Result:
        """An input that has the key, and without it calls one of the actions more often."""
        name, *rest = segments(key)

        def without(asked: str, to_write: bool) -> Sym:
            value = self._search.outside.start(asked, to_write)
            if asked != name:
                return value
            less = replaced(value, tuple(rest), NULL)[0]
            return choose(is_kind(value, Kind.OBJECT), less, value) if rest else NULL

        def ask(run: Run) -> Result:
            other = self._start(self.project, without)
            other.ruleset(self.ruleset, True)

            def times(of: Run, action: str) -> Num:
                return total(one_if(call.guard) for each, call in of.calls() if each == action)

            more = either(*(lt(times(run, each), times(other, each)) for each in actions))
            has_key = no(is_null(self._start(self.project).logic.read(key)))
            return self._search.find(both(has_key, more), [other, run], confirm)

        return self._asking(ask)

    def telling_apart(self, mutant: Project, confirm: Confirm) -> Result:
        """An input that ends differently: in a value, a call, a human step, a message or failing.

        Which rules matched on the way is no part of it.
        """
        changed = mutant.rulesets[self.ruleset.name]

        def ask(run: Run) -> Result:
            window = changed_window(self.project, mutant, changed.name) if self._before else None
            if window is None:
                other = self._start(mutant)
                other.ruleset(changed, True)
            else:
                # Most mutants are settled by the state just after them, which is far less to solve.
                start, rules, end = window
                before, guard = self._before[start]
                other = before.fork(mutant)
                for rule in rules:
                    guard = other.rule(rule, guard)
                after, goes_on = self._before[end]
                near = either(differ(after, other), no(iff(guard, goes_on)))
                found = self._search.find(near, [after, other, run], confirm, rounds=1)
                if found.outcome is not Outcome.UNDECIDED:
                    return found
                for rule in self.ruleset.in_order[end:]:
                    guard = other.rule(rule, guard)
            return self._search.find(differ(run, other), [run, other], confirm)

        return self._asking(ask)


def _by_firing(writes: Sequence[Write], key: str) -> Iterator[list[Write]]:
    own = (write for write in writes if write.key == key)
    return (list(group) for _, group in groupby(own, lambda write: write.rule.name))
