"""Conditions and operands as Python source, and the source that asks an index."""

from collections.abc import Mapping
from functools import partial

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
)
from workbench.core.language.logic import as_truth, comparing, compile_condition, condition_keys
from workbench.core.language.operators import Operator
from workbench.core.language.scope import WORK_OF_A_CONTAINER
from workbench.core.model.project import ParsedProject
from workbench.core.rules.compiler import shortcuts
from workbench.core.rules.compiler.formulas import FormulaWriter
from workbench.core.rules.compiler.known import ANYTHING, TRUTH, Known, a_list, only
from workbench.core.rules.compiler.source import DEEPEST, Code
from workbench.core.rules.index import Column, Index


class ConditionWriter(FormulaWriter):
    def __init__(self, project: ParsedProject, known: Mapping[str, Known]) -> None:
        super().__init__(known, project.zone)
        self.project = project

    def value(self, operand: Operand, own_at: int | None = None) -> Code:
        match operand:
            case Expr(source):
                return self.formula(source, own_at)
            case Literal(value):
                code = self.constant(value)
                if own_at is not None and type(value) is list and code.known.item.is_scalar:
                    work = len(value) + WORK_OF_A_CONTAINER
                    code = Code(f"[*{code.text}]", code.known, work=work)
            case KeyRef(key):
                code = self.key(key)
            case Members(items):
                members = [self.settled(self.value(item)).text for item in items]
                code = Code(f"[{', '.join(members)}]", a_list(ANYTHING))
        return self.owned(code, own_at)

    def truth(self, condition: Condition) -> Code:
        # Beforehand, since what is read inside may be skipped.
        for key in sorted(condition_keys(condition, self.project.conditions)):
            self.load(key.partition(".")[0])
        return self._condition(condition)

    def _condition(self, condition: Condition) -> Code:
        match condition if self.depth < DEEPEST else None:
            case Clause(key, Operator.IS_NULL, Literal(bool(is_null))):
                return Code(f"({self.key(key).text} is {'not ' * (not is_null)}None)", only(bool))
            case Clause(operator=operator) as clause if operator not in _NOT_COMPARED:
                return self._clause(clause)
            case Expr(source):
                code = self.formula(source)
                if code.known.is_only(bool):
                    return code
                return Code(f"{self.name(as_truth)}(run, {self.name(source)}, {code.text})", TRUTH)
            case Named(name):
                return self._condition(self.project.conditions[name])
            case Not(part):
                code = self.settled(self._condition(part))
                return self.unless_null([code], Code(f"(not {code.text})", only(bool)))
            case AllOf(parts) | AnyOf(parts):
                written = (partial(self._condition, part) for part in parts)
                return self.grouped(isinstance(condition, AnyOf), written)
        test = compile_condition(condition, self.project.conditions)
        return Code(f"{self.name(test)}(run)", TRUTH)

    def _clause(self, clause: Clause) -> Code:
        value = self.key(clause.key)
        with self.aside() as lines:
            other = self.settled(self.value(clause.operand))
        if lines:  # a formula is not worked out, and so cannot warn, for a key that is null
            self.emit(f"if {value.text} is not None:")
            self.lines += lines
        is_null = isinstance(clause.operand, Literal) and clause.operand.value is None
        quick = [] if clause.ignore_case else shortcuts.for_clause(clause.operator, value, other)
        compared = Code(f"{self.name(comparing(clause))}(run, {{0}}, {{1}})", TRUTH)
        if is_null:  # the reading warns of that
            return self.unless_null(
                [value], Code(compared.text.format(value.text, other.text), TRUTH)
            )
        return self.applied([value, other], quick, compared)

    def possible(self, index: Index) -> tuple[list[str], str]:
        """`Index.possible`: the checks without which that is None, and else its value."""
        checks, sets = [], []
        for column in index.columns:
            value = self.key(column.key)
            checks += self.type_check(value, column.kind)
            found = self._set_of(column, value.text)
            if value.known.may_be_null:
                found = f"{self.name(column.if_null)} if {value.text} is None else {found}"
            sets.append(f"({found})")
        return checks, " & ".join(sets) or self.name(index.everything)

    def type_check(self, value: Code, kind: type | None) -> list[str]:
        """That it is null or of the kind that an index expects, unless that is certain."""
        if not kind or value.known.is_only(kind):
            return []
        return [f"(type({value.text}) is {self.name(kind)} or {value.text} is None)"]

    def _set_of(self, column: Column, value: str) -> str:
        sets, other = self.name(column.sets), self.name(column.other)
        if column.bounds:
            # One past the last bound there is one more, which no value there can equal.
            bounds, last = self.name([*column.bounds, column.bounds[0]]), len(column.bounds)
            at = f"n := bisect_left({bounds}, {value}, 0, {last})"
            return f"({sets} if {bounds}[{at}] == {value} else {other})[n]"
        if column.kind is str:
            value = f"{value} if {value}.isascii() else composed({value})"
        return f"{sets}.get({value}, {other})" if column.kind else other


_NOT_COMPARED = (Operator.IS_NULL, Operator.AI)
