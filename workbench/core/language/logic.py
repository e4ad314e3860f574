"""Compiles conditions and operands to closures, in a logic of true, false and unknown (None).

`explain_condition` evaluates in the same way, and keeps the tree of reasons.
"""

from collections.abc import Callable, Mapping
from enum import StrEnum

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    KeyRef,
    Literal,
    Members,
    Named,
    Not,
    Operand,
    Record,
    walk,
)
from workbench.core.language.expressions import compile_expression
from workbench.core.language.grammar import keys_read, parse
from workbench.core.language.keys import ABSENT, read, reader
from workbench.core.language.operators import Operator, Truth, comparison
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value, noun_of, show
from workbench.core.language.wording import describe

Test = Callable[[Scope], Truth]
Getter = Callable[[Scope], Value]


def compile_operand(operand: Operand) -> Getter:
    match operand:
        case Literal(value):
            return lambda scope: value
        case KeyRef(key):
            get = reader(key)
            return lambda scope: get(scope.context)
        case Expr(source):
            return compile_expression(source)
        case Members(items):
            getters = [compile_operand(item) for item in items]
            return lambda scope: [getter(scope) for getter in getters]


def compile_condition(condition: Condition, named: Mapping[str, Condition]) -> Test:
    match condition:
        case Clause():
            return _clause(condition)
        case Expr(source):
            return _expression(source)
        case Named(name):
            return compile_condition(named[name], named)
        case Not(part):
            test = compile_condition(part, named)
            return lambda scope: negate(test(scope))
        case AllOf(parts) | AnyOf(parts):
            tests = tuple(compile_condition(part, named) for part in parts)
            return tests[0] if len(tests) == 1 else _group(tests, isinstance(condition, AnyOf))


def negate(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _group(tests: tuple[Test, ...], decisive: bool) -> Test:
    # `settle` without its generator: this is the engine's innermost loop.
    def test(scope: Scope) -> Truth:
        result: Truth = not decisive
        for part in tests:
            truth = part(scope)
            if truth is decisive:
                return decisive
            if truth is None:
                result = None
        return result

    return test


def _expression(source: str) -> Test:
    evaluate = compile_expression(source)
    return lambda scope: as_truth(scope, source, evaluate(scope))


def as_truth(scope: Scope, source: str, value: Value) -> Truth:
    if value is None or type(value) is bool:
        return value
    scope.warn(f"`{source}` gave {show(value)}, not true or false, so it is unknown.")
    return None


def _clause(clause: Clause) -> Test:
    get, operand = reader(clause.key), compile_operand(clause.operand)
    if clause.operator is Operator.IS_NULL:
        return lambda scope: (get(scope.context) is None) is operand(scope)
    if clause.operator is Operator.AI:

        def ask(scope: Scope) -> Truth:
            value = get(scope.context)
            return None if value is None else scope.ask(clause.key, operand(scope), value)

        return ask
    check = value_check(clause)
    return lambda scope: None if (value := get(scope.context)) is None else check(scope, value)


def value_check(clause: Clause) -> Callable[[Scope, Value], Truth]:
    """The clause's operator and operand, for a value that is not null."""
    check, operand = comparing(clause), compile_operand(clause.operand)
    return lambda scope, value: check(scope, value, operand(scope))


def comparing(clause: Clause) -> Callable[[Scope, Value, Value], Truth]:
    """The clause's operator, for a value that is not null and the value of its operand."""
    compare = comparison(clause.operator, clause.ignore_case)
    computed = isinstance(clause.operand, Members)
    standing = clause.operator.spec.despite_missing

    def check(scope: Scope, value: Value, other: Value) -> Truth:
        if other is None:
            if isinstance(clause.operand, Literal):
                scope.warn(f"`{describe(clause)}` is always unknown; use isNull to test for null.")
            return None
        truth = compare(value, other, scope.zone)
        if computed and any(item is None for item in other):
            # A missing member might have been the one that matches.
            return truth if truth in standing else None
        if truth is None:
            scope.warn(
                f"`{describe(clause)}` is unknown: {show(value)} ({noun_of(value)}) "
                f"cannot be compared with {show(other)}."
            )
        return truth

    return check


def operand_keys(operand: Operand) -> set[str]:
    match operand:
        case KeyRef(key):
            return {key}
        case Expr(source):
            return keys_read(parse(source))
        case Members(items):
            return set().union(*map(operand_keys, items))
    return set()


def condition_keys(condition: Condition, named: Mapping[str, Condition]) -> set[str]:
    keys: set[str] = set()
    for part in walk(condition, named):
        if isinstance(part, Clause):
            keys |= {part.key, *operand_keys(part.operand)}
        elif isinstance(part, Expr):
            keys |= operand_keys(part)
    return keys


class Explanation(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNKNOWN = "unknown"
    NOT_READ = "not-read"  # an earlier part had settled the result

    @classmethod
    def of(cls, truth: Truth) -> "Explanation":
        return cls.UNKNOWN if truth is None else cls.TRUE if truth else cls.FALSE


class Why(Record, frozen=True, omit_defaults=True):
    """Why a condition came out as it did. `kind` is clause, expr, all, any, not or condition. A
    leaf has the values that it read."""

    kind: str
    text: str
    outcome: Explanation
    values: dict[str, Value] = {}
    parts: "tuple[Why, ...]" = ()

    @property
    def truth(self) -> Truth:
        return {Explanation.TRUE: True, Explanation.FALSE: False}.get(self.outcome)


def explain_condition(
    condition: Condition, named: Mapping[str, Condition], scope: Scope, reading: bool = True
) -> Why:
    def outcome(truth: Truth) -> Explanation:
        return Explanation.of(truth) if reading else Explanation.NOT_READ

    match condition:
        case Clause() | Expr():
            truth = compile_condition(condition, named)(scope) if reading else None
            kind = "clause" if isinstance(condition, Clause) else "expr"
            return Why(kind, describe(condition), outcome(truth), _values(condition, scope))
        case Named(name):
            inner = explain_condition(named[name], named, scope, reading)
            return Why("condition", name, inner.outcome, parts=(inner,))
        case Not(part):
            inner = explain_condition(part, named, scope, reading)
            return Why("not", "not", outcome(negate(inner.truth)), parts=(inner,))
        case AllOf(parts) | AnyOf(parts):
            decisive = isinstance(condition, AnyOf)
            result: Truth = not decisive
            reasons = []
            for part in parts:
                reason = explain_condition(part, named, scope, reading and result is not decisive)
                reasons.append(reason)
                if result is not decisive and reason.truth is not (not decisive):
                    result = reason.truth
            kind = "any" if decisive else "all"
            text = f"{kind} of these" if parts else describe(condition)
            return Why(kind, text, outcome(result), parts=tuple(reasons))


def _values(leaf: Clause | Expr, scope: Scope) -> dict[str, Value]:
    keys = sorted(condition_keys(leaf, {}))
    if isinstance(leaf, Clause):
        return {key: read(scope.context, key) for key in [leaf.key, *keys]}
    return {shown: read(scope.context, shown) for shown in (_reach(key, scope) for key in keys)}


def _reach(key: str, scope: Scope) -> str:
    """`lines.price` in an expression reads the list `lines`."""
    holder = key
    while read(scope.context, holder, ABSENT) is ABSENT and "." in holder:
        holder = holder.rpartition(".")[0]
    return holder if type(read(scope.context, holder)) is list else key
