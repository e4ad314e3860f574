"""Hands terms to Z3. Nothing else knows of it."""

import math
import time
from collections.abc import Iterable, Sequence
from enum import Enum
from fractions import Fraction
from typing import Any

import z3

from workbench.core.analysis.solver.terms import Guard, Num, Sort, Term, sort_of

# Z3's own count of its work, so that a busy machine gives the same answers as an idle one. The
# clock is only for the procedures that do not count.
EFFORT = 5_000_000
_SECONDS = 10
_QUICK_SHARE = 100  # of EFFORT, for each check once a budget is spent
_DIGITS_OF_A_ROOT = 30

_OF_MANY = {"and": z3.Z3_mk_and, "or": z3.Z3_mk_or, "+": z3.Z3_mk_add, "*": z3.Z3_mk_mul}
_OF_FEW = {
    "not": z3.Z3_mk_not,
    "ite": z3.Z3_mk_ite,
    "=": z3.Z3_mk_eq,
    "<=": z3.Z3_mk_le,
    "/": z3.Z3_mk_div,
    "div": z3.Z3_mk_div,
    "floor": z3.Z3_mk_real2int,
}


class Check(Enum):
    SAT = 1
    UNSAT = -1
    UNKNOWN = 0


class Budget:
    """How much effort may end in no answer. After that, only what is easy is answered."""

    def __init__(self, whole_efforts: float = math.inf, patience: int = 1) -> None:
        """The clock allows `patience` times as long as usual, until it has once run out."""
        self._patience = patience
        self._left = whole_efforts * EFFORT
        # The clock ended a check, so another run may give other answers from there on.
        self.was_cut_off = False

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    def allow(self, effort: int) -> int:
        return min(effort, EFFORT // _QUICK_SHARE + 1) if self.is_spent else effort

    def milliseconds(self, effort: int) -> int:
        usual = max(1000, _SECONDS * 1000 * effort // EFFORT)
        return usual if self.was_cut_off else usual * self._patience

    def waste(self, effort: int) -> None:
        self._left -= effort


class Translator:
    """Turns terms into Z3's. With a context of its own, since Z3's default one is not safe between
    threads."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self._c = self.context.ref()
        self._sorts = {
            Sort.BOOL: z3.BoolSort(self.context),
            Sort.INT: z3.IntSort(self.context),
            Sort.REAL: z3.RealSort(self.context),
        }
        self._made: dict[Any, Any] = {}

    def of(self, root: Guard | Num) -> Any:
        if not isinstance(root, Term):
            return self._as(root, Sort.BOOL if isinstance(root, bool) else sort_of(root))
        made, stack = self._made, [root]
        while stack:
            term = stack[-1]
            if term in made:
                stack.pop()
            elif waiting := [a for a in term.args if type(a) is Term and a not in made]:
                stack += waiting
            else:
                self._keep(term, self._build(term))
        return made[root]

    def _keep(self, key: Any, ast: Any) -> Any:
        z3.Z3_inc_ref(self._c, ast)  # freed with the context
        self._made[key] = ast
        return ast

    def _build(self, term: Term) -> Any:
        c, op, args = self._c, term.op, term.args
        if op == "var":
            return z3.Z3_mk_fresh_const(c, "v", self._sorts[term.sort].ast)
        sort = sort_of(*args) if op in ("=", "<=", "floor") else term.sort
        parts = [self._as(arg, sort) for arg in args]
        if op in _OF_MANY:
            return _OF_MANY[op](c, len(parts), (z3.Ast * len(parts))(*parts))
        return _OF_FEW[op](c, *parts)

    def _as(self, arg: Guard | Num, sort: Sort) -> Any:
        if isinstance(arg, Term) and not (arg.sort is Sort.INT and sort is Sort.REAL):
            return self._made[arg]
        if (key := (arg, sort)) in self._made:
            return self._made[key]
        if isinstance(arg, Term):
            return self._keep(key, z3.Z3_mk_int2real(self._c, self._made[arg]))
        if isinstance(arg, bool):
            return self._keep(key, (z3.Z3_mk_true if arg else z3.Z3_mk_false)(self._c))
        return self._keep(key, z3.Z3_mk_numeral(self._c, str(arg), self._sorts[sort].ast))


class Model:
    def __init__(self, translator: Translator, model: Any) -> None:
        self._translator = translator
        self._model = model

    def holds(self, guard: Guard) -> bool:
        if not isinstance(guard, Term):
            return guard
        return bool(z3.Z3_get_bool_value(self._translator.context.ref(), self._value(guard)) == 1)

    def number(self, number: Num) -> Fraction:
        if not isinstance(number, Term):
            return Fraction(number)
        c, value = self._translator.context.ref(), self._value(number)
        if z3.Z3_is_numeral_ast(c, value):
            return Fraction(z3.Z3_get_numeral_string(c, value))
        if z3.Z3_is_algebraic_number(c, value):
            return Fraction(
                z3.Z3_get_numeral_decimal_string(c, value, _DIGITS_OF_A_ROOT).rstrip("?")
            )
        return Fraction(0)

    def _value(self, term: Term) -> Any:
        found = (z3.Ast * 1)()
        translator = self._translator
        z3.Z3_model_eval(
            translator.context.ref(), self._model.model, translator.of(term), True, found
        )
        return found[0]


class Solver:
    def __init__(self, translator: Translator, budget: Budget) -> None:
        self._translator = translator
        self._budget = budget
        self._c = translator.context.ref()
        self._solver = z3.SimpleSolver(translator.context)
        self._limits = (0, 0)

    def add(self, facts: Iterable[Guard]) -> None:
        for fact in facts:
            z3.Z3_solver_assert(self._c, self._solver.solver, self._translator.of(fact))

    def check(self, effort: int, assuming: Sequence[Term] = ()) -> Check:
        effort = self._budget.allow(effort)
        milliseconds = self._budget.milliseconds(effort)
        if (effort, milliseconds) != self._limits:
            self._solver.set(rlimit=effort, timeout=milliseconds)
            self._limits = effort, milliseconds
        assumed = (z3.Ast * len(assuming))(*map(self._translator.of, assuming))
        started = time.monotonic()
        try:
            found = z3.Z3_solver_check_assumptions(
                self._c, self._solver.solver, len(assuming), assumed
            )
        except z3.Z3Exception:
            found = Check.UNKNOWN.value
        if found == Check.UNKNOWN.value:
            self._budget.waste(effort)
            # Z3's own reason is often just "canceled", for either limit.
            self._budget.was_cut_off |= (time.monotonic() - started) * 1000 >= milliseconds
        return Check(found)

    def model(self) -> Model:
        return Model(self._translator, self._solver.model())

    def to_blame(self, assuming: Sequence[Term]) -> list[Term]:
        """After UNSAT: some of the assumptions that cannot all hold."""
        core = {each.get_id() for each in self._solver.unsat_core()}
        return [a for a in assuming if z3.Z3_get_ast_id(self._c, self._translator.of(a)) in core]
