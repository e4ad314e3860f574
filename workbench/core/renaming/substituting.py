"""What the parsed model should be after a rename, and where another model differs from that.

The files are rewritten by other code, from their text. The two must agree before anything is saved.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Clause, Expr, KeyRef, Literal, Members, Named
from workbench.core.language.grammar import parse
from workbench.core.language.values import Value
from workbench.core.model import steps
from workbench.core.model.cases import (
    ActionMock,
    AiMock,
    CaseStep,
    HumanMock,
    Input,
    Response,
    ScriptedTurn,
)
from workbench.core.model.definitions import Assistant, Rule, RuleSet, Table
from workbench.core.model.expectations import Calls, Fact, Plain, Prohibited, RuleMatched
from workbench.core.model.fields import Field
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.renaming.formulas import atoms, renamed_formula
from workbench.core.renaming.key_change import CONTEXT, Place
from workbench.core.renaming.subject import RenameSubject, word

T = TypeVar("T")
# An expectation's `path` holds the text of a fact's key, which is compared as that key.
_WHERE_IT_STANDS = ("line", "else_line", "path")


class Substitution:
    """Puts the new name in records. `changed` are the named conditions that get it too.

    Raises ProblemsError where the rename cannot be followed.
    """

    def __init__(self, subject: RenameSubject, file: str, changed: Collection[str] = ()) -> None:
        self.subject, self.keys, self.changed = subject, subject.keys, changed
        self.file, self.line = file, 1

    def of(self, record: T) -> T:
        substituted: T = self._placed(lambda: self._any(record))
        return substituted

    def of_table(self, table: Table, outputs: Place) -> Table:
        """`outputs` is where its `set.` columns land."""
        return self._placed(lambda: self._table(table, outputs))

    def _placed(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except BadValue as fault:
            message = str(fault)
            message = message[:1].upper() + message[1:]
            raise ProblemsError([Problem(self.file, self.line, f"{message}.")]) from None

    def _any(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(self._any, value))
        if not isinstance(value, Struct):
            return value
        self.line = getattr(value, "line", 0) or self.line
        own = self._own(value)
        if own is None:
            own = {name: self._any(getattr(value, name)) for name in value.__struct_fields__}
        return replace(value, **own)

    def _own(self, record: Any) -> dict[str, Any] | None:
        """The fields that change. None for a record that only holds others."""
        keys, context = self.keys, self.subject.context
        match record:
            case Clause():
                key, place = keys.key(record.key, context)
                return {"key": key, "operand": self._operand(record.operand, place)}
            case Expr() | KeyRef() | Members():
                new = self._operand(record, None)
                return {name: getattr(new, name) for name in record.__struct_fields__}
            case Named(name) if context is None and name in self.changed:
                raise self._shared(name)
            case Literal():
                return {}
            case RuleSet():
                return {
                    "inputs": self._fields(record.inputs, context),
                    "outputs": self._fields(record.outputs, context),
                    "assume": self._any(record.assume),
                    "invariants": self._any(record.invariants),
                    "rules": tuple(map(self._rule, record.rules)),
                }
            case Assistant():
                return {"invariants": self._any(record.invariants)}
            case steps.SetStep() | steps.AppendStep():
                return {"values": self._assignments(record.values, context)}
            case steps.CallStep():
                return {"inputs": self._assignments(record.inputs, None)}
            case steps.HumanStep():
                outputs = self._fields(record.outputs, context)
                return {"prompt": self._any(record.prompt), "outputs": outputs}
            case steps.LookupStep():
                return self._lookup(record)
        return self._of_a_case(record)

    def _of_a_case(self, record: Any) -> dict[str, Any] | None:
        subject, keys = self.subject, self.keys
        match record:
            case Input():
                return {"context": keys.value(record.context, subject.context)}
            case ActionMock():
                return self._action_mock(record)
            case AiMock():
                return {"key": self._sure(record.key, keys.key(record.key, subject.answers)[0])}
            case HumanMock():
                outputs = keys.value(record.outputs, subject.answers)
                return {"outputs": self._sure(record.outputs, outputs)}
            case ScriptedTurn():
                return {"inputs": keys.value(record.inputs, subject.of_tool(record.call))}
            case CaseStep():
                answers = tuple(map(self._answer, record.answers))
                given = {name: self._any(getattr(record, name)) for name in ("input", "expected")}
                return given | {"answers": answers}
            case Fact():
                return {"clause": self._fact(record.clause)}
            case Prohibited():
                return {"key": self._path(record.key, "")[0]}
            case RuleMatched():
                return {"name": subject.text_at("rules", record.name)}
            case Calls():
                place = subject.of_tool(record.name)
                inputs = tuple(self._clause(each, place) for each in record.inputs)
                return {
                    "inputs": inputs,
                    "times": record.times and self._clause(record.times, None),
                }
            case Plain(check="errors", value=str(text)):
                return {"value": subject.text_at("errors", text)}
        return None

    def _rule(self, rule: Rule) -> Rule:
        name = self.subject.rules.get(rule.name, rule.name) if self.subject.own_rule else rule.name
        substituted: Rule = self._any(rule)
        return replace(substituted, name=name)

    def _operand(self, operand: Any, lands: Place) -> Any:
        match operand:
            case Literal(value):
                return Literal(self.keys.value(value, lands))
            case Members(items):
                return Members(tuple(self._operand(item, lands) for item in items))
            case _ if self.subject.context is None:
                self.keys.check_move(None, lands)
                return operand
            case KeyRef(key):
                key, place = self.keys.key(key, CONTEXT)
                self.keys.check_move(place, lands)
                return KeyRef(key)
        return replace(operand, source=renamed_formula(operand.source, self.keys, lands))

    def _clause(self, clause: Clause, within: Place) -> Clause:
        key, place = self.keys.key(clause.key, within)
        return replace(clause, key=key, operand=self._operand(clause.operand, place))

    def _assignments(self, values: steps.Assignments, within: Place) -> steps.Assignments:
        placed = ((*self.keys.key(key, within), operand) for key, operand in values)
        return tuple((key, self._operand(operand, place)) for key, place, operand in placed)

    def _fields(self, fields: Mapping[str, Field], within: Place) -> dict[str, Field]:
        renamed = {}
        for key, field in fields.items():
            self.line = field.line or self.line
            key, place = self.keys.key(key, within)
            values = self.keys.value(field.values, place)
            renamed[key] = replace(field, items=self._fields(field.items, place), values=values)
        return renamed

    def _lookup(self, step: steps.LookupStep) -> dict[str, Any]:
        context = self.subject.context
        into, place = self.keys.key(step.into, context) if step.into else (None, context)
        order = tuple((self.keys.key(key, place)[0], values) for key, values in step.order)
        default = self._assignments(step.default, context if step.gives_lists else place)
        return {"into": into, "order": order, "default": default}

    def _table(self, table: Table, outputs: Place) -> Table:
        def key(old: str, within: Place = CONTEXT) -> str:
            return self.keys.key(old, within)[0]

        def row(old: Rule) -> Rule:
            self.line = old.line
            sets = (each for each in old.then if isinstance(each, steps.SetStep))
            then = (replace(s, values=self._assignments(s.values, outputs)) for s in sets)
            return replace(old, when=self._any(old.when), then=tuple(then))

        self.line = table.line
        return replace(
            table,
            keys=tuple(map(key, table.keys)),
            outputs=tuple(key(each, outputs) for each in table.outputs),
            loose=tuple(map(key, table.loose)),
            measures={key(old): found for old, found in table.measures.items()},
            serials={key(old): line for old, line in table.serials.items()},
            rows=tuple(map(row, table.rows)),
        )

    def _action_mock(self, mock: ActionMock) -> dict[str, Any]:
        place = self.subject.of_tool(mock.action)
        if self.keys.value(mock.outputs, self.subject.context) != mock.outputs:
            raise BadValue(
                f'this mock shows that "{self.keys.label}" comes from the action {mock.action}, '
                "which would go on giving it that name"
            )
        # Its `when` is about the call's inputs.
        of_call = RenameSubject(self.subject.old, self.subject.new, self.keys, place)
        when = Substitution(of_call, self.file, self.changed).of(mock.when)
        return {"outputs": self.keys.value(mock.outputs, place), "when": when}

    def _answer(self, answer: Response) -> Response:
        """An answer to a tool that lacks an input names the tool as its question's key."""
        for clause in getattr(answer.when, "parts", ()):
            match clause:
                case Clause("questionKey", operand=Literal(str(tool))):
                    value = self.keys.value(answer.value, self.subject.of_tool(tool))
                    return replace(answer, value=value)
        return answer

    def _fact(self, clause: Clause) -> Clause:
        operand = clause.operand
        if isinstance(operand, Literal):
            operand = Literal(self._texts(clause.key, operand.value))
        key, place = self._path(clause.key, repr(operand) if operand == clause.operand else "")
        operand = self._operand(operand, place)
        if place is not None:
            self._sure(clause.operand, operand)
        return replace(clause, key=key, operand=operand)

    def _path(self, path: str, expected: str) -> tuple[str, Place]:
        if path.startswith("trace") and word(self.subject.old).search(f"{path} {expected}"):
            raise BadValue(
                f'this looks for "{self.subject.old}" in the trace, where a rename cannot follow '
                "it. Expect it of the context or the rules instead"
            )
        renamed, place = self.subject.path(path)
        return self._sure(path, renamed), place

    def _texts(self, path: str, value: Value) -> Value:
        if type(value) is list:
            return [self._texts(path, item) for item in value]
        return self.subject.text_at(path, value) if type(value) is str else value

    def _sure(self, old: T, new: T) -> T:
        """For what does not say which of an assistant's tools it is about."""
        if new != old and self.subject.rivals:
            raise BadValue(
                f'the tool {self.subject.rivals[0]} has a key "{self.keys.label}" too, and this '
                "does not say whose it means. Take it out for the rename, and put it back after"
            )
        return new

    def _shared(self, condition: str) -> BadValue:
        return BadValue(
            f'the condition "{condition}" reads "{self.keys.label}" both for the rules and here, '
            "where that is another key. Write the condition out here first"
        )


def first_difference(wanted: Any, found: Any, line: int = 1) -> int | None:
    """The line at which two models first differ, other than in their lines and spacing."""
    if wanted == found:
        return None
    if type(wanted) is not type(found):
        return line
    if isinstance(wanted, Struct):
        line = getattr(wanted, "line", 0) or line
    if isinstance(wanted, Expr):
        is_same = list(atoms(parse(wanted.source))) == list(atoms(parse(found.source)))
        return None if is_same else line
    if isinstance(wanted, Struct):
        names = [name for name in wanted.__struct_fields__ if name not in _WHERE_IT_STANDS]
        pairs = [(getattr(wanted, name), getattr(found, name)) for name in names]
    elif isinstance(wanted, Mapping) and wanted.keys() == found.keys():
        pairs = [(wanted[key], found[key]) for key in wanted]
    elif isinstance(wanted, tuple | list) and len(wanted) == len(found):
        pairs = list(zip(wanted, found, strict=True))
    else:
        return line
    return next(filter(None, (first_difference(*pair, line) for pair in pairs)), None)
