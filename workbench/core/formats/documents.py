"""Records back to plain data, in the shape that their files have."""

from datetime import date
from typing import Any

from workbench.core.formats.record_files import written_name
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
from workbench.core.language.operators import OperandForm, Operator
from workbench.core.language.times import time_text
from workbench.core.language.values import Value, type_of
from workbench.core.model.cases import (
    ActionMock,
    AiMock,
    Case,
    CaseStep,
    HumanMock,
    Mock,
    ModelMock,
    Response,
    ScriptedTurn,
)
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Calls,
    Capability,
    Expected,
    Fact,
    Plain,
    Prohibited,
    Records,
    RuleMatched,
)

Document = dict[str, Any]


def _present(**entries: Any) -> Document:
    return {key: v for key, v in entries.items() if v is not None and v not in ("", (), [], {})}


def typed(value: Value) -> Any:
    """YAML has no dates, so a date that is given to a run says what it is."""
    if isinstance(value, date):
        return {"DataType": str(type_of(value)), "Value": time_text(value)}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    return value


def literal_document(value: Value) -> Any:
    """An object could be taken for an operand or an operator, so it is wrapped."""
    return {"value": value} if isinstance(value, dict) else value


def operand_document(operand: Operand) -> Any:
    match operand:
        case Literal(value):
            return literal_document(value)
        case KeyRef(key):
            return {"key": key}
        case Expr(source):
            return {"expr": source}
        case Members(items):
            return [operand_document(item) for item in items]


def _operator_document(clause: Clause) -> Document:
    operand = operand_document(clause.operand)
    if (
        isinstance(operand, list)
        and isinstance(clause.operand, Literal)
        and clause.operator.spec.takes is OperandForm.LIST
    ):
        operand = [literal_document(item) for item in operand]
    return {clause.operator.value: operand} | ({"ignoreCase": True} if clause.ignore_case else {})


def _matcher_document(clause: Clause) -> Any:
    is_plain = clause.operator is Operator.EQUALS and not clause.ignore_case
    return operand_document(clause.operand) if is_plain else _operator_document(clause)


def condition_document(condition: Condition) -> Document:
    match condition:
        case Clause(key):
            return {"key": key} | _operator_document(condition)
        case Expr(source):
            return {"expr": source}
        case Named(name):
            return {"condition": name}
        case Not(part):
            return {"not": condition_document(part)}
        case AllOf(parts) | AnyOf(parts):
            key = "all" if isinstance(condition, AllOf) else "any"
            return {key: [condition_document(part) for part in parts]}


def _expectation_document(expectation: AnyExpectation) -> Any:
    match expectation:
        case Assertion(condition):
            return condition_document(condition)
        case Fact(clause):
            return _matcher_document(clause)
        case Prohibited(value) | RuleMatched(value) | Capability(value):
            return value
        case Calls(name, inputs, times):
            given = {clause.key: _matcher_document(clause) for clause in inputs}
            return _present(name=name, **{"with": given}, times=times and _matcher_document(times))
        case Records(_, records):
            return records
        case Plain():
            return expectation.value


def expected_document(expected: Expected) -> Document:
    document: Document = {}
    for each in expected.expectations:
        listed = isinstance(each.path[-1], int)
        *sections, key = map(str, each.path[:-1] if listed else each.path)
        holder = document
        for section in sections:
            holder = holder.setdefault(section, {})
        written = _expectation_document(each)
        holder[key] = [*holder.get(key, ()), written] if listed else written
    return document | ({"soft": True} if expected.soft else {})


def _turn_document(turn: ScriptedTurn) -> Document:
    return (
        {"reply": turn.reply}
        if turn.call is None
        else _present(call=turn.call, **{"with": typed(turn.inputs)})
    )


def mock_document(mock: Mock) -> Document:
    match mock:
        case ActionMock(action, outputs, error, when, times):
            condition = when and condition_document(when)
            return _present(
                action=action, when=condition, times=times, outputs=typed(outputs), error=error
            )
        case AiMock(key, matches, question, times):
            return _present(ai=key, question=question, times=times, matches=matches)
        case HumanMock(name, outputs, times):
            return _present(human=name, times=times, outputs=typed(outputs))
        case ModelMock(script):
            return {"model": [_turn_document(turn) for turn in script]}


def _response_document(response: Response) -> Document:
    parts = response.when.parts if isinstance(response.when, AllOf) else ()
    when = {part.key: _matcher_document(part) for part in parts if isinstance(part, Clause)}
    return _present(when=when) | {"value": response.value}


def _step_document(step: CaseStep) -> Document:
    given, actor = step.input, step.input.actor
    return _present(
        input=_present(
            message=given.message,
            actor=actor and _present(id=actor.id, roles=list(actor.roles or ())),
            executionPath=given.execution_path,
            context=typed(given.context),
        ),
        answers=[_response_document(each) for each in step.answers],
        approvals=[_response_document(each) for each in step.approvals],
        expected=expected_document(step.expected),
    )


def case_document(case: Case) -> Document:
    """The whole case, with what it inherited from `_defaults.yaml` written out."""
    steps = [_step_document(step) for step in case.steps]
    only = steps.pop() if case.user or (len(steps) == 1 and not case.overall) else {}
    expected = expected_document(case.overall) if case.overall else only.pop("expected", None)
    user = case.user
    filed = {name: {"file": written_name(p)} for name, p in case.fixtures.record_files.items()}
    return _present(
        caseId=case.case_id,
        description=case.description,
        tags=list(case.tags),
        metadata=case.metadata,
        skip=case.skip,
        asOf=case.as_of and time_text(case.as_of),
        allowLiveAi=case.allow_live_ai or None,
        replay=case.replay or None,
        repeat=case.repeat and {"times": case.repeat.times, "mustPass": case.repeat.must_pass},
        user=user and _present(goal=user.goal, maxTurns=user.max_turns, connection=user.connection),
        **only,
        fixtures=_present(records=typed(case.fixtures.records) | filed, files=case.fixtures.files),
        mocks=[mock_document(mock) for mock in case.mocks],
        steps=steps,
        expected=expected,
    )
