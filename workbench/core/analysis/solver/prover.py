"""The questions that can be asked of a rule set."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import count, groupby

from msgspec.structs import replace

from workbench.core.analysis.nearness import CaseInputs
from workbench.core.analysis.partition import Column, Region
from workbench.core.analysis.solver.backend import Budget
from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.contexts import Context, Stance, replaced
from workbench.core.analysis.solver.expecting import is_met
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.lookups import Expectation, Regions, clashing, is_large
from workbench.core.analysis.solver.outside import Outside
from workbench.core.analysis.solver.running import Site, SymbolicEffect, SymbolicRun, Write
from workbench.core.analysis.solver.searching import (
    IMPOSSIBLE,
    UNDECIDED,
    Confirm,
    Result,
    Search,
    SearchOutcome,
)
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    both,
    either,
    eq,
    iff,
    le,
    lt,
    no,
    one_if,
    total,
)
from workbench.core.analysis.solver.universe import Unsupported, Wish, microseconds
from workbench.core.analysis.solver.values import (
    GIVEN,
    NULL,
    Fields,
    PayloadType,
    Sym,
    choose,
    is_kind,
    is_null,
    only,
    only_list,
)
from workbench.core.analysis.table_faults import TableFault
from workbench.core.language.conditions import Condition
from workbench.core.language.keys import overlap, segments
from workbench.core.model.definitions import Invariant, Mode, Rule, RuleSet, Table
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import CallStep, Hit, HumanStep, LookupStep

_labels = count()


def changed_window(
    project: ParsedProject, mutant: ParsedProject, name: str
) -> tuple[int, Sequence[Rule], int] | None:
    """If only some of its own rules differ: their start, what they are now, and their end."""
    ruleset, changed = project.rulesets[name], mutant.rulesets[name]
    old, new = ruleset.in_order, changed.in_order
    shares = (
        mutant.conditions is project.conditions
        and mutant.action_sets is project.action_sets
        and all(mutant.automations[n] is project.automations[n] for n in project.uses(changed.name))
    )
    if not shares:
        return None
    if tables := {n for n, t in changed.tables.items() if t is not ruleset.tables.get(n)}:
        # A rule that looks one of these up is another rule now.
        new = [replace(rule) if _looks_up(project, rule, tables) else rule for rule in new]
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return start, new[start : len(new) - end], len(old) - end


def _looks_up(project: ParsedProject, rule: Rule, tables: Collection[str]) -> bool:
    steps = all_steps(rule.then + rule.otherwise, project.action_sets)
    return any(isinstance(step, LookupStep) and step.table in tables for step in steps)


def _shared(a: Sequence[Rule], b: Sequence[Rule]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x is not y), min(len(a), len(b)))


def differ(a: SymbolicRun, b: SymbolicRun) -> Guard:
    """When the two runs end differently."""
    universe = a.universe
    same = Comparer(universe).same

    def effects(run: SymbolicRun) -> Sym:
        def named(effect: SymbolicEffect) -> Sym:
            step = effect.step
            name = step.action if isinstance(step, CallStep) else getattr(step, "name", "")
            label = only(
                PayloadType.NUMBER, universe.once((type(step), name), lambda: next(_labels))
            )
            return only(PayloadType.OBJECT, Fields((("is", label), ("with", effect.value))))

        return only_list((each.guard, named(each)) for each in run.effects)

    names = {**a.context.held, **b.context.held}
    values = (same(a.context.get(name), b.context.get(name), True) for name in names)
    return no(both(iff(a.failed, b.failed), same(effects(a), effects(b), True), *values))


_PIECES_AT_ONCE = 100


class Prover:
    """The questions that can be asked of a rule set. Each question takes `confirm`, which tries a
    scenario in the real engine.

    Its answer is FOUND only with a scenario that `confirm` accepted.
    """

    def __init__(
        self,
        project: ParsedProject,
        ruleset: RuleSet,
        stance: Stance,
        present: datetime,
        budget: Budget | None = None,
        is_rough: bool = False,
        cases: CaseInputs | None = None,
    ) -> None:
        """A rough one takes tables of any size. It cannot tell mutants apart."""
        self.cases = cases or CaseInputs(project, ruleset)
        self._is_rough = is_rough
        self.project = project
        self.ruleset = ruleset
        self.budget = budget or Budget()
        self._stance = stance
        self._present = present
        # The run before each rule, and when that rule is reached.
        self._before: list[tuple[SymbolicRun, Guard]] = []

    @cached_property
    def _search(self) -> Search:
        outside = Outside(self.project, self.ruleset, self._stance, self._present)
        return Search(outside, self.budget, self.cases)

    @property
    def any_input(self) -> SearchOutcome:
        """Whether some valid input meets all of the assumptions."""
        try:
            return self._search.any_input if self.ruleset.assume else SearchOutcome.FOUND
        except (Unsupported, RecursionError):
            return SearchOutcome.UNDECIDED

    def _start(
        self, project: ParsedProject, start: Callable[[str, bool], Sym] | None = None
    ) -> SymbolicRun:
        outside = self._search.outside
        return SymbolicRun(project, outside, Context(start or outside.start), self._is_rough)

    @cached_property
    def _followed(self) -> SymbolicRun | None:
        try:
            run = self._start(self.project)
            is_for_mutants = self._stance is Stance.TEST and not self._is_rough
            if is_for_mutants and self.ruleset.mode is Mode.SEQUENTIAL:
                guard: Guard = True
                for rule in self.ruleset.in_order:
                    self._before.append((run.fork(self.project), guard))
                    guard = run.rule(rule, guard)
                self._before.append((run.fork(self.project), guard))
                run.check_outputs(True)
            else:
                run.ruleset(self.ruleset, True)
        except (Unsupported, RecursionError):
            return None
        if self._stance is Stance.TEST and not self._is_rough:
            self._search.wishes.append((Wish.DECLARED, no(run.table_fails)))
        return run

    def _asking(self, ask: Callable[[SymbolicRun], Result]) -> Result:
        try:
            return ask(self._followed) if self._followed else UNDECIDED
        except (Unsupported, RecursionError):
            return UNDECIDED

    def _find(self, goal: Callable[[SymbolicRun], Guard], confirm: Confirm) -> Result:
        return self._asking(lambda run: self._search.find(goal(run), [run], confirm))

    @property
    def follows_the_steps(self) -> bool:
        return self._followed is not None

    @cached_property
    def follows_every_run(self) -> bool:
        """Otherwise nothing can be called impossible for what the other rules do."""
        return self.follows_the_steps and self._is_possible(lambda: False, True) is False

    def _is_possible(self, goal: Callable[[], Guard], in_the_run: bool) -> bool | None:
        try:
            runs = [self._followed] if in_the_run and self._followed else []
            return self._search.is_possible(goal(), runs)
        except (Unsupported, RecursionError):
            return None

    def never_fires(self, file: str, rule: Rule) -> bool:
        return self.may_fire(file, rule) is False

    def may_fire(self, file: str, rule: Rule) -> bool | None:
        """Of a rule or a table's row: whether its `then` or its `else` can run. None: undecided."""

        def reached() -> Guard:
            run = self._followed
            if run and file not in run.rough_tables:
                return run.reached.get((file, rule.name), False)
            sites = self._tries(file, rule)
            return either(*(both(guard, self._acts(rule, logic)) for guard, logic in sites))

        if self.follows_every_run:
            return self._is_possible(reached, True)
        return self._is_possible(lambda: self._acts(rule, self._anywhere.logic), False)

    def _acts(self, rule: Rule, logic: Logic) -> Guard:
        holds, fails = logic.truth(rule.when)
        return either(holds, fails if rule.otherwise else False)

    @cached_property
    def _anywhere(self) -> Site:
        """Whatever the other rules do to the keys that they can reach."""
        outside, reach = self._search.outside, self.project.reach(self.ruleset.name)
        is_open = bool(reach.humans or reach.automations) and self._stance is not Stance.TEST

        def lookup(name: str) -> Sym:
            is_free = is_open or name in self._written
            return outside.universe.guess(name) if is_free else outside.input.field(name)

        return Site(True, Logic(outside.universe, self.project.conditions, lookup))

    @cached_property
    def _written(self) -> set[str]:
        return {segments(key)[0] for key in self.project.reach(self.ruleset.name).writes}

    def _tries(self, file: str, rule: Rule) -> Iterator[Site]:
        """Where a rule or a row has its condition read. Only for a rough prover."""
        if not (self.follows_every_run and self._followed):
            yield self._anywhere
            return
        for where, what, site in self._followed.sites:
            if where == file and what == rule.name:
                yield site
            elif where == file and isinstance(what, LookupStep):
                table = self.ruleset.tables[what.table]
                if what.hit is Hit.FIRST and not is_large(table):
                    site = Site(both(site.guard, self._turns(table, site)[rule.name]), site.logic)
                yield site

    def _turns(self, table: Table, site: Site) -> dict[str, Guard]:
        """For each row, when none above it matches."""

        def make() -> dict[str, Guard]:
            turns: dict[str, Guard] = {}
            found: Guard = False
            for row in table.rows:
                turns[row.name] = no(found)
                found = either(found, site.logic.truth(row.when)[0])
            return turns

        return site.logic.universe.once(("turns", site.logic), make)

    def may_read(self, file: str, rule: Rule, goal: Callable[[Logic], Guard]) -> bool | None:
        """Whether the goal can hold at a moment when the rule or the row is tried."""

        def there() -> Guard:
            sites = self._tries(file, rule)
            return either(*(both(guard, goal(logic)) for guard, logic in sites))

        return self._is_possible(there, self.follows_every_run)

    def table_fault(
        self,
        fault: TableFault,
        step: LookupStep,
        confirm: Confirm,
        cut: tuple[Sequence[Column], Sequence[Region]] | None,
    ) -> Result:
        """An input on which the step fails so, today or later. Only for a rough prover.

        For a large table, `cut` has the pieces in which it would.
        """
        table = self.ruleset.tables[step.table]

        def goals(logic: Logic) -> Iterator[Guard]:
            if cut:
                regions, pieces = Regions(cut[0], logic), cut[1]
                # The plainest has a question to itself, so that it is the one to be shown.
                for some in (pieces[:1], *_in_batches(pieces[1:])):
                    yield either(*map(regions.within, some))
                return
            matches = [logic.truth(row.when)[0] for row in table.rows]
            if fault is TableFault.GAP:
                yield no(either(*matches))
            else:
                yield clashing(step, list(table.rows), matches)

        def search(sites: Sequence[Site], runs: Sequence[SymbolicRun]) -> Result:
            result = IMPOSSIBLE
            try:
                for site, allowed in ((s, a) for s in sites for a in self._allowed(table, s, runs)):
                    for goal in goals(site.logic):
                        found = self._search.find(both(allowed, goal), runs, confirm)
                        if found.outcome is SearchOutcome.FOUND:
                            return found
                        if found.outcome is SearchOutcome.UNDECIDED:
                            result = found
                            break
            except (Unsupported, RecursionError):
                return UNDECIDED
            return result

        if run := self._followed:
            own = [site for file, what, site in run.sites if (file, what) == (table.file, step)]
            if (found := search(own, [run])).outcome is not SearchOutcome.UNDECIDED:
                return found
        return search([self._anywhere], [])

    def _allowed(self, table: Table, site: Site, runs: Sequence[SymbolicRun]) -> list[Guard]:
        """The runs that a table has to serve: first those with every key there, then the others.

        Nothing says what an undeclared key holds, so it is taken to be what the table expects.
        Nor does a table owe a row to an undeclared answer that overrides what a rule has set.
        """
        logic = site.logic
        expectation = logic.universe.once(("expectation", table.file), lambda: Expectation(table))

        def is_undeclared(key: str) -> bool:
            is_guessed = site is self._anywhere and segments(key)[0] in self._written
            return not self.ruleset.inputs or (
                len(logic.read(key)) >= len(GIVEN) and not is_guessed
            )

        answers = (effect.answer for run in runs for effect in run.effects if effect.answer)
        overrides = (
            answer.gives(name)
            for answer in answers
            for name in sorted(self._written)
            if name not in answer.source.names and answer.may_give(name)
        )
        is_to_come = le(microseconds(self._present), logic.universe.now)
        reached = both(site.guard, is_to_come, no(either(*overrides)))
        usual = expectation.is_met(logic, lambda key: True)
        rest = both(no(usual), expectation.is_met(logic, is_undeclared))
        return [each for each in (both(reached, usual), both(reached, rest)) if each is not False]

    def firing(self, file: str, rule: Rule, confirm: Confirm, at: datetime | None = None) -> Result:
        """An input on which a rule or a row matches; with `at`, at that moment."""

        def goal(run: SymbolicRun) -> Guard:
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

        def goal(run: SymbolicRun) -> Guard:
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
        def goal(run: SymbolicRun) -> Guard:
            met = (is_met(run, each) for each in invariant.expected.expectations)
            return both(self._on_input(invariant.when), no(both(*met)))

        return self._find(goal, confirm)

    def bad_output(self, key: str, confirm: Confirm) -> Result:
        """An input on which that output breaks its declaration, today or later, although the
        caller sends no output that is not also a declared input."""

        def goal(run: SymbolicRun) -> Guard:
            given, inputs = self._start(self.project).logic, self.ruleset.inputs
            own = (k for k in self.ruleset.outputs if not any(overlap(k, i) for i in inputs))
            is_to_come = le(microseconds(self._present), run.universe.now)
            return both(run.bad_outputs[key], is_to_come, *(is_null(given.read(k)) for k in own))

        return self._find(goal, confirm)

    def unsettled(self, confirm: Confirm) -> Result:
        """An input on which inference goes on for longer than the solver follows it."""
        return self._find(lambda run: run.lost, confirm)

    def over_max_calls(self, confirm: Confirm) -> Result:
        return self._find(lambda run: run.over_max_calls, confirm)

    def unasked_call(self, actions: Collection[str], rule: Rule | None, confirm: Confirm) -> Result:
        """One of the actions is called, by that rule or by any, with no human step before it."""

        def goal(run: SymbolicRun) -> Guard:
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
            return choose(is_kind(value, PayloadType.OBJECT), less, value) if rest else NULL

        def ask(run: SymbolicRun) -> Result:
            other = self._start(self.project, without)
            other.ruleset(self.ruleset, True)

            def times(of: SymbolicRun, action: str) -> Num:
                return total(one_if(call.guard) for each, call in of.calls() if each == action)

            more = either(*(lt(times(run, each), times(other, each)) for each in actions))
            has_key = no(is_null(self._start(self.project).logic.read(key)))
            return self._search.find(both(has_key, more), [other, run], confirm)

        return self._asking(ask)

    def telling_apart(self, mutant: ParsedProject, confirm: Confirm) -> Result:
        """An input that ends differently: in a value, a call, a human step, a message or failing.

        Which rules matched on the way is no part of it, nor is an input on which one of its own
        tables fails: no case should expect that.
        """
        changed = mutant.rulesets[self.ruleset.name]

        def ask(run: SymbolicRun) -> Result:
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
                near = both(near, no(after.table_fails))
                found = self._search.find(near, [after, other, run], confirm, rounds=1)
                if found.outcome is not SearchOutcome.UNDECIDED:
                    return found
                for rule in self.ruleset.in_order[end:]:
                    guard = other.rule(rule, guard)
                other.check_outputs(True)
            return self._search.find(
                both(differ(run, other), no(run.table_fails)), [run, other], confirm
            )

        return self._asking(ask)


def _in_batches(pieces: Sequence[Region]) -> Iterator[Sequence[Region]]:
    return (pieces[at : at + _PIECES_AT_ONCE] for at in range(0, len(pieces), _PIECES_AT_ONCE))


def _by_firing(writes: Sequence[Write], key: str) -> Iterator[list[Write]]:
    own = (write for write in writes if write.key == key)
    return (list(group) for _, group in groupby(own, lambda write: write.rule.name))
