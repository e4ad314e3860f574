"""An input with all that it takes to run it: what the solver finds, and what a check tries."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from workbench.core.faults import BadValue, LimitReached
from workbench.core.formats import documents
from workbench.core.language.conditions import Record
from workbench.core.language.intake import take_context
from workbench.core.language.keys import read, write
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.cases import ActionMock, AiMock, Case, CaseStep, HumanMock, Input, Mock
from workbench.core.model.channels import OF_A_RUN
from workbench.core.model.definitions import Action, Automation, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.fields import Field, conform
from workbench.core.model.observation import AiAnswer, Call, Entry, Observation
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admission_of
from workbench.core.rules.calling import input_faults
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.sandbox import Sandbox

_SAMPLES: dict[ValueType, Value] = {
    ValueType.STRING: "text",
    ValueType.NUMBER: Decimal(0),
    ValueType.BOOLEAN: False,
    ValueType.LIST: [],
    ValueType.OBJECT: {},
}


class Scenario(Record, frozen=True):
    context: Context
    as_of: datetime
    mocks: tuple[Mock, ...] = ()


def valid_input(
    project: ParsedProject, automation: Automation, given: Mapping[str, object]
) -> Context | None:
    """The input in its declared types, or None if the declarations refuse it."""
    try:
        context = take_context(given, project.zone)
        if isinstance(automation, RuleSet) and admission_of(project, automation).faults(context):
            return None
        if isinstance(automation, Action):
            return None if input_faults(automation, context, project.zone) else context
        return None if conform(context, automation.inputs, project.zone) else context
    except (BadValue, CannotRun):
        return None


def accepted(project: ParsedProject, ruleset: RuleSet, scenario: Scenario) -> Context | None:
    """The same, and None too if it breaks an assumption."""
    context = valid_input(project, ruleset, scenario.context)
    if context is None:
        return None
    scope = FixedScope(context, project.zone, scenario.as_of)
    try:
        is_refused = any(compile_condition(a.that, {})(scope) is False for a in ruleset.assume)
    except LimitReached:
        return None
    return None if is_refused else context


def play(
    project: ParsedProject, ruleset: RuleSet, scenario: Scenario, trace: bool = False
) -> Observation:
    """In the sandbox. Where the scenario is silent, a model says no, and a person or an action
    answers with as little as it may."""
    sandbox = Sandbox(project, scenario.as_of, _mocks(project, ruleset, scenario))
    observed = execute_ruleset(project, ruleset, scenario.context, sandbox, trace)
    return replace(observed, seen=OF_A_RUN)


def case_document(
    scenario: Scenario,
    project: ParsedProject,
    ruleset: RuleSet,
    case_id: str,
    expected: Context | None = None,
) -> Context:
    """The scenario as it would stand in a file of cases.

    It mocks every `ai` clause and human step, so that it still runs once the rules are mended.
    """
    journal = play(project, ruleset, scenario).journal
    mocks: list[Mock] = []
    for mock in _mocks(project, ruleset, scenario):
        is_settled = any(_target(m) == _target(mock) and not _is_limited(m) for m in mocks)
        is_idle = isinstance(mock, ActionMock) and _target(mock) not in map(_target, journal)
        if not is_settled and not is_idle:
            mocks.append(mock)
    steps = (CaseStep(Input(scenario.context)),)
    case = Case(ruleset.name, case_id, steps, as_of=scenario.as_of, mocks=tuple(mocks))
    document = documents.case_document(case)
    document.pop("expected", None)
    return document | ({"expected": expected} if expected else {})


def _mocks(project: ParsedProject, ruleset: RuleSet, scenario: Scenario) -> tuple[Mock, ...]:
    """The scenario's and then silence, with each answer as its human step lets a person give it."""
    silence = project.once(("silence", ruleset.name), lambda: _silence(project, ruleset))
    answers = project.reach(ruleset.name).answers

    def allowed(mock: HumanMock) -> HumanMock:
        outputs: Context = {}
        for key, field in sorted(answers[mock.name].items()):
            value = read(mock.outputs, key)
            if conform({"it": value}, {"it": field}, project.zone):
                value = _sample(field, scenario.as_of.astimezone(project.zone))
            has_parts = any(each.startswith(f"{key}.") for each in answers[mock.name])
            if value is not None:
                with suppress(BadValue):
                    write(outputs, key, {} if has_parts and type(value) is dict else value)
        return replace(mock, outputs=outputs)

    return tuple(
        allowed(each) if isinstance(each, HumanMock) and answers.get(each.name) else each
        for each in scenario.mocks + silence
    )


def _sample(field: Field, moment: datetime) -> Value:
    own = () if field.type is ValueType.LIST else (*(field.values or ()), field.min, field.max)
    usual = _SAMPLES.get(field.type, moment.date() if field.type is ValueType.DATE else moment)
    return next((each for each in own if each is not None), usual)


def _target(each: Mock | Entry) -> tuple[str | None, ...]:
    if isinstance(each, AiMock | AiAnswer):
        return "ai", each.key, each.question
    if isinstance(each, ActionMock | Call):
        return "action", each.action if isinstance(each, ActionMock) else each.name
    return "human", getattr(each, "name", None)


def _is_limited(mock: Mock) -> bool:
    return getattr(mock, "times", None) is not None or getattr(mock, "when", None) is not None


def _silence(project: ParsedProject, ruleset: RuleSet) -> tuple[Mock, ...]:
    reach = project.reach(ruleset.name)
    return (
        *(AiMock(key, False, question) for key, question in sorted(reach.questions)),
        *(HumanMock(name) for name in sorted(reach.humans)),
        *(ActionMock(name) for name in reach.automations if name in project.actions),
    )
