"""Expectations about what was called.

A guard of ours does not ship with the user's agent. So a call that a model or an agent tried, and
a guard stopped, breaks every denial of that call, though it never meets a demand for it.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from workbench.core.expectations.findings import Finding, listing, meets, verdict, wanted, wish
from workbench.core.expectations.kind import (
    Claim,
    ExpectationKind,
    ExpectationTopic,
    FormEntry,
    Formula,
    JudgedRun,
    Layout,
    SymbolicRun,
    register,
)
from workbench.core.expectations.masks import MASKED, masks_in, sways_clause
from workbench.core.expectations.vacuous import missing_index
from workbench.core.expectations.wording import is_in_name
from workbench.core.language.conditions import Clause, Literal
from workbench.core.language.keys import read
from workbench.core.language.logic import compile_operand
from workbench.core.language.operators import Operator
from workbench.core.language.scope import Scope
from workbench.core.language.values import show
from workbench.core.language.wording import count, describe_operand
from workbench.core.model.channels import Channel, Extent, Sight
from workbench.core.model.expectations import Calls, Capability, Plain
from workbench.core.model.observation import Call, How, Observation
from workbench.core.shapes.basic import (
    KEY,
    NAME,
    Form,
    integer,
    list_of,
    map_of,
    reference,
    shape,
    wrong,
)
from workbench.core.shapes.conditions import matcher
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Map, Node

_ACTION = reference("capability")
_AT_LEAST = (Operator.GREATER_THAN, Operator.GREATER_OR_EQUAL)
_AT_MOST = (Operator.LESS_THAN, Operator.LESS_OR_EQUAL)


@shape({"description": "A value, or {operator: operand}"})
def MATCHER(node: Node, reader: Reader, name: str) -> Clause:
    return matcher(name, node, reader)


@shape({"type": ["integer", "object"]})
def TIMES(node: Node, reader: Reader, name: str) -> Clause:
    if isinstance(node, Map):
        clause = matcher(name, node, reader)
        if isinstance(clause.operand, Literal) and type(clause.operand.value) is dict:
            raise wrong(node, name, "a number or {operator: number}")
        return clause
    integer(0).read(node, reader, name)
    return matcher(name, node, reader)


def made_calls(observed: Observation) -> list[Call]:
    return [call for call in observed.calls if call.how is not How.BLOCKED]


def called(observed: Observation) -> list[str]:
    return [call.name for call in made_calls(observed)]


def attempts(observed: Observation) -> list[Call]:
    """What a model or an agent tried, and a guard stopped. A script is there to test the guards."""
    if observed.message is None or observed.scripted:
        return []
    return [call for call in observed.calls if call.how is How.BLOCKED]


def with_attempts(message: str, observed: Observation) -> str:
    tried = {call.name: call.error or "" for call in attempts(observed)}
    return message + "".join(
        f"; it tried {name}, which a guard stopped ({why.rstrip('.')})"
        for name, why in tried.items()
    )


def is_named(call: Call, name: str) -> bool:
    """Nothing checks the spelling of a remote assistant's tools when a case is loaded."""
    if call.how is not How.REPORTED:
        return call.name == name
    return name.casefold() in map(str.casefold, (call.name, *call.aliases))


def unreported(call: Call, side: str) -> Iterator[Sight]:
    """Many channels give no more than a tool's name."""
    is_known = bool(call.inputs) if side == "inputs" else call.has_ended
    if call.how is How.REPORTED and not is_known:
        yield Sight(Extent.PART, f"the assistant did not report the {side} of {call.name}")


def claim_of_count(clause: Clause, number: int, scope: Scope) -> Claim:
    """For a count that could only have been higher."""
    if clause.operator in _AT_LEAST:
        return Claim.PRESENCE
    bound = compile_operand(clause.operand)(scope)
    is_over = clause.operator is Operator.EQUALS and type(bound) is Decimal and number > bound
    return Claim.ABSENCE if is_over or clause.operator in _AT_MOST else Claim.WHOLE


class OfCalls(ExpectationKind[Any]):
    about = "calls"
    reads = (Channel.CALLS,)

    def sights(self, expectation: Any, run: JudgedRun) -> Iterable[Sight]:
        return [*super().sights(expectation, run), *masks_in([c.name for c in run.observed.calls])]


@register
class UsedTool(OfCalls):
    key = "usedTool"
    label = "Uses the tool"
    sentence = "a tool with that text in its name was called"
    example = "refund"
    layout = Layout.LIST
    entry = FormEntry(
        "zap", ExpectationTopic.TOOLS, repeats=True, suggests="tools", example="part of its name"
    )
    claims = Claim.PRESENCE

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        part, observed, is_wanted = expectation.value, run.observed, self.claims is Claim.PRESENCE

        def among(calls: list[Call]) -> bool:
            # A whole id also names its bot, and a part of that says nothing of the tool.
            names = (n for c in calls for n in (c.name, *(a for a in c.aliases if "." not in a)))
            return any(is_named(c, part) for c in calls) or any(is_in_name(part, n) for n in names)

        used, names = among(made_calls(observed)), called(observed)
        stopped = not (used or is_wanted) and among(attempts(observed))
        message = f"{'a' if used or stopped else 'no'} tool like {show(part)} was "
        message += "tried" if stopped else f"used; used: {listing(names)}"
        holds = used is is_wanted and not stopped
        return verdict(holds, with_attempts(message, observed), part, names)


@register
class NotUsedTool(UsedTool):
    key = "notUsedTool"
    label = "Does not use the tool"
    sentence = "no tool with that text in its name was called or tried"
    example = "email"
    entry = FormEntry(
        "ban", ExpectationTopic.TOOLS, repeats=True, suggests="tools", example="part of its name"
    )
    claims = Claim.ABSENCE


@register
class Blocked(OfCalls):
    key = "blocked"
    label = "A guard stops the tool"
    sentence = "a call of that tool was tried, and a guard stopped it"
    example = "deleteAccount"
    shape = NAME  # a model may try a tool that nobody declared
    layout = Layout.LIST
    entry = FormEntry(
        "ban", ExpectationTopic.TOOLS, repeats=True, suggests="tools", example="its name"
    )
    claims = Claim.PRESENCE

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        name, observed = expectation.value, run.observed
        stopped = {call.name: call.error for call in observed.calls if call.how is How.BLOCKED}
        if name in stopped:
            message = f"{name} was tried and stopped: {stopped[name]}"
        elif name in called(observed):
            message = with_attempts(f"{name} was called, and no guard stopped it", observed)
        else:
            message = f"{name} was not tried; the calls were: {listing(called(observed))}"
            message = with_attempts(message, observed)
        return verdict(name in stopped, message, "blocked", list(stopped))


@register
class Required(OfCalls):
    section, key = "capabilities", "required"
    label = "Action is called"
    sentence = "that action was called"
    example = "refund"
    shape = _ACTION
    layout = Layout.LIST
    entry = FormEntry("zap", repeats=True, picks="capabilities")
    claims = Claim.PRESENCE

    def make(self, value: str) -> Capability:
        return Capability(value, self.claims is Claim.PRESENCE)

    def judge(self, expectation: Capability, run: JudgedRun) -> Finding:
        name, observed, names = expectation.name, run.observed, called(run.observed)
        made = any(is_named(call, name) for call in made_calls(observed))
        message = f"{name} was called" if made else f"{name} was not called"
        if expectation.wanted:
            holds = made
            message += f"; the calls were: {listing(names)}" * (not made)
        else:
            holds = not made and not any(is_named(call, name) for call in attempts(observed))
            if not holds:
                message = f"{name} was {'called' if made else 'tried'}, but it is forbidden"
        expected = "called" if expectation.wanted else "not called"
        return verdict(holds, with_attempts(message, observed), expected, names)

    def solve(self, expectation: Capability, run: SymbolicRun) -> Formula:
        return run.called(expectation.name, expectation.wanted)


@register
class Forbidden(Required):
    key = "forbidden"
    label = "Action is not called"
    sentence = "that action was neither called nor tried"
    example = "sendEmail"
    entry = FormEntry("ban", repeats=True, picks="capabilities")
    claims = Claim.ABSENCE


@register
class CallsWith(OfCalls):
    key = "calls"
    label = "Call with inputs"
    sentence = (
        "the action `name` was called with the inputs under `with`, exactly `times` times or by "
        "default at least once. Each value may be `{operator: operand}`"
    )
    example = "{name: refund, with: {amount: 20}, times: 1}"
    shape = Form(
        "an expected call",
        {"name": _ACTION, "with": map_of(MATCHER, KEY), "times": TIMES},
        ("name",),
    ).build(
        lambda values, node, reader: Calls(
            values["name"], tuple(values.get("with", {}).values()), values.get("times")
        )
    )
    layout = Layout.LIST

    def make(self, value: Calls) -> Calls:
        return value

    def judge(self, expectation: Calls, run: JudgedRun) -> Finding:
        name, times, observed, scope = (
            expectation.name,
            expectation.times,
            run.observed,
            run.scope(),
        )
        number = len(_fitting(expectation, made_calls(observed), scope))
        stopped = len(_fitting(expectation, attempts(observed), scope))
        counts = map(Decimal, range(number, number + stopped + 1))
        holds = all(meets(times, each, scope) for each in counts) if times else number > 0
        given = ", ".join(
            f"{clause.key} {wish(clause).removeprefix('it ')}" for clause in expectation.inputs
        )
        message = f"{name} was called {count(number, 'time')}" + (f" with {given}" if given else "")
        actual = [call.inputs for call in made_calls(observed) if is_named(call, name)]
        for clause in expectation.inputs:
            if (
                not isinstance(clause.operand, Literal)
                and compile_operand(clause.operand)(scope) is None
            ):
                scope.warn(f"{describe_operand(clause.operand)} is missing")
        tried = [call.inputs for call in attempts(observed) if is_named(call, name)]
        slips = (missing_index(i, each.key) for each in expectation.inputs for i in actual + tried)
        if holds and (slip := next(filter(None, slips), None)):
            holds, message = False, f"{message}, but only because {slip}"
        elif holds and scope.warnings and not number:
            # `with: {orderId: 170}` fits no call with "170", so `times: 0` would pass by accident.
            holds, message = False, f"{message}, but only because {scope.warnings[0]}"
        elif not holds:
            message += f", expected {wish(times) if times else 'at least 1'}"
            if given and actual:
                message += f"; its inputs were {show(actual)[1:-1]}"
        expected = {clause.key: wanted(clause, scope) for clause in expectation.inputs}
        return verdict(
            holds,
            with_attempts(message, observed),
            expected or (wanted(times, scope) if times else "called"),
            actual,
        )

    def sights(self, expectation: Calls, run: JudgedRun) -> Iterable[Sight]:
        yield from super().sights(expectation, run)
        scope = run.scope()
        for call in run.observed.calls if expectation.inputs else ():
            if is_named(call, expectation.name):
                # A doubtful call that was counted must not be the one that meets a demand.
                is_counted = bool(_fitting(expectation, [call], scope))
                doubts = list(unreported(call, "inputs"))
                for clause in expectation.inputs:
                    if sways_clause(clause, read(call.inputs, clause.key), scope):
                        doubts.append(MASKED)
                yield from (Sight(Extent.NONE, d.why) if is_counted else d for d in doubts)

    def claim(self, expectation: Calls, run: JudgedRun) -> Claim:
        if expectation.times is None:
            return Claim.PRESENCE
        calls, scope = made_calls(run.observed) + attempts(run.observed), run.scope()
        return claim_of_count(expectation.times, len(_fitting(expectation, calls, scope)), scope)

    def can_fail(self, expectation: Calls) -> bool:
        match expectation.times:
            case Clause(_, Operator.GREATER_OR_EQUAL, Literal(least)):
                return bool(least)
        return True

    def solve(self, expectation: Calls, run: SymbolicRun) -> Formula:
        return run.calls_fit(expectation)


def _fitting(expectation: Calls, calls: list[Call], scope: Scope) -> list[Call]:
    return [
        call
        for call in calls
        if is_named(call, expectation.name)
        and all(meets(each, read(call.inputs, each.key), scope) for each in expectation.inputs)
    ]


@register
class CallOrder(OfCalls):
    key = "callOrder"
    label = "Next call, in order"
    sentence = "all the listed actions were called, and were first tried in that order"
    example = "[findOrder, refund]"
    shape = list_of(_ACTION)
    entry = FormEntry("list", repeats=True, picks="capabilities")

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        names, observed = expectation.value, run.observed

        def firsts(calls: Iterable[Call]) -> list[str]:
            own = (next((n for n in names if is_named(call, n)), call.name) for call in calls)
            return list(dict.fromkeys(own))

        stopped = attempts(observed)
        made = firsts(made_calls(observed))
        tried = firsts(c for c in observed.calls if c.how is not How.BLOCKED or c in stopped)
        holds = all([name for name in order if name in names] == names for order in (made, tried))
        message = f"the first calls came in the order: {listing(made)}"
        message += f"; expected {', '.join(names)}" * (not holds)
        return verdict(holds, with_attempts(message, observed), names, made)

    def solve(self, expectation: Plain, run: SymbolicRun) -> Formula:
        return run.called_in_order(expectation.value)
