"""When a symbolic run meets an expectation, as the judge would find."""

from workbench.core.analysis.solver.expressions import descend
from workbench.core.analysis.solver.running import SymbolicRun
from workbench.core.analysis.solver.terms import Guard, both, either, eq, lt, no, one_if, total
from workbench.core.analysis.solver.universe import Unsupported
from workbench.core.analysis.solver.values import PayloadType, Sym, case_of, is_null, only, truth_of
from workbench.core.expectations import kind_of
from workbench.core.language.conditions import Clause, Condition, walk
from workbench.core.language.keys import is_index, segments
from workbench.core.language.operators import Operator
from workbench.core.model.expectations import AnyExpectation, Calls


def is_met(run: SymbolicRun, expectation: AnyExpectation) -> Guard:
    """Never true where the judge would say no."""
    met: Guard | None = kind_of(expectation).solve(expectation, _Questions(run))
    if met is None:
        raise Unsupported
    return met


class _Questions:
    """What an expectation may ask of a symbolic run."""

    def __init__(self, run: SymbolicRun) -> None:
        self.run = run

    def holds(self, condition: Condition) -> Guard:
        run = self.run
        clauses = (each for each in walk(condition, run.logic.named) if type(each) is Clause)
        slips = [_skips_an_index(run, c.key) for c in clauses if c.operator is Operator.IS_NULL]
        return both(run.logic.truth(condition)[0], no(either(*slips)))

    def has(self, key: str, clause: Clause) -> Guard:
        value = self.run.logic.read(key)
        return both(no(is_null(value)), self.run.logic.clause(clause, value)[0])

    def is_empty(self, key: str) -> Guard:
        run = self.run
        value = run.logic.read(key)
        empty = [is_null(value), truth_of(value)[1]]
        if text := case_of(value, PayloadType.TEXT):
            empty.append(both(text.guard, eq(text.payload, run.universe.code(""))))
        if listed := case_of(value, PayloadType.LIST):
            empty.append(both(listed.guard, eq(listed.payload.length, 0)))
        return both(either(*empty), no(_skips_an_index(run, key)))

    def matched(self, rule: str, wanted: bool) -> Guard:
        return _as(wanted, self.run.matched.get(rule, False))

    def called(self, action: str, wanted: bool) -> Guard:
        calls = (call.guard for name, call in self.run.calls() if name == action)
        return _as(wanted, either(*calls))

    def calls_fit(self, expectation: Calls) -> Guard:
        run = self.run
        fitting: list[Guard] = []
        slips: list[Guard] = []
        # The judge does not believe "no call fits" if a comparison could not be made.
        doubts = [is_null(run.logic.operand(each.operand)) for each in expectation.inputs]
        for action, call in run.calls():
            if action == expectation.name:
                fits = [call.guard]
                for clause in expectation.inputs:
                    value = descend(run.universe, call.value, segments(clause.key))
                    holds, fails = run.logic.clause(clause, value)
                    fits.append(holds)
                    slip = _found_in_items(run, call.value, segments(clause.key))
                    slips.append(both(call.guard, slip))
                    if clause.operator is not Operator.IS_NULL:
                        doubts.append(both(call.guard, no(either(holds, fails, is_null(value)))))
                fitting.append(both(*fits))
        number, is_sound = total(map(one_if, fitting)), no(either(*slips))
        if expectation.times is None:
            return both(is_sound, lt(0, number))
        is_right = run.logic.clause(expectation.times, only(PayloadType.NUMBER, number))[0]
        return both(is_sound, is_right, either(lt(0, number), no(either(*doubts))))

    def called_in_order(self, actions: list[str]) -> Guard:
        called: dict[str, Guard] = dict.fromkeys(actions, False)
        if len(called) < len(actions):
            return False
        early = []
        for action, call in self.run.calls():
            if action in called:
                before = (called[name] for name in actions[: actions.index(action)])
                early.append(both(call.guard, no(both(*before))))
                called[action] = either(called[action], call.guard)
        return both(*called.values(), no(either(*early)))

    def failed(self, wanted: bool) -> Guard:
        return _as(wanted, self.run.failed)


def _as(wanted: bool, found: Guard) -> Guard:
    return found if wanted else no(found)


def _skips_an_index(run: SymbolicRun, key: str) -> Guard:
    first, *rest = segments(key)
    return _found_in_items(run, run.logic.read(first), tuple(rest))


def _found_in_items(
    run: SymbolicRun, value: Sym, path: tuple[str, ...], skipped: bool = False
) -> Guard:
    """`lines.price` finds nothing, which the judge refuses if an item of `lines` has a price."""
    if not path:
        return no(is_null(value)) if skipped else False
    found = [_found_in_items(run, descend(run.universe, value, path[:1]), path[1:], skipped)]
    if (listed := case_of(value, PayloadType.LIST)) and not is_index(path[0]):
        entries, extra = listed.payload
        held = (both(guard, _found_in_items(run, item, path, True)) for guard, item in entries)
        found.append(both(listed.guard, either(lt(0, extra), *held)))
    return either(*found)
