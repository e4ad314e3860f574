"""Expectations about what was called."""

from decimal import Decimal

from workbench.core.language.conditions import Literal
from workbench.core.language.keys import read
from workbench.core.language.logic import compile_operand
from workbench.core.language.scope import Scope
from workbench.core.language.values import show
from workbench.core.language.wording import count, describe_operand
from workbench.core.model.expectations import Calls, Capability
from workbench.core.model.observation import Call, How, Observation
from workbench.core.testing.findings import Finding, listing, meets, verdict, wanted, wish
from workbench.core.testing.slips import missing_index


def made_calls(observed: Observation) -> list[Call]:
    return [call for call in observed.calls if call.how is not How.BLOCKED]


def called(observed: Observation) -> list[str]:
    return [call.name for call in made_calls(observed)]


def judge_capability(expectation: Capability, observed: Observation) -> Finding:
    name, names = expectation.name, called(observed)
    message = f"{name} was called" if name in names else f"{name} was not called"
    holds = (name in names) is expectation.wanted
    if not holds:
        message += (
            f"; the calls were: {listing(names)}" if expectation.wanted else ", but it is forbidden"
        )
    return verdict(holds, message, "called" if expectation.wanted else "not called", names)


def fitting_calls(expectation: Calls, observed: Observation, scope: Scope) -> list[Call]:
    def fits(call: Call) -> bool:
        return all(meets(each, read(call.inputs, each.key), scope) for each in expectation.inputs)

    return [call for call in made_calls(observed) if call.name == expectation.name and fits(call)]


def judge_calls(expectation: Calls, observed: Observation, scope: Scope) -> Finding:
    name, times = expectation.name, expectation.times
    number = len(fitting_calls(expectation, observed, scope))
    holds = meets(times, Decimal(number), scope) if times else number > 0
    given = ", ".join(
        f"{clause.key} {wish(clause).removeprefix('it ')}" for clause in expectation.inputs
    )
    message = f"{name} was called {count(number, 'time')}" + (f" with {given}" if given else "")
    actual = [call.inputs for call in made_calls(observed) if call.name == name]
    for clause in expectation.inputs:
        if (
            not isinstance(clause.operand, Literal)
            and compile_operand(clause.operand)(scope) is None
        ):
            scope.warn(f"{describe_operand(clause.operand)} is missing")
    slips = (missing_index(given, each.key) for each in expectation.inputs for given in actual)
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
        holds, message, expected or (wanted(times, scope) if times else "called"), actual
    )


def judge_order(names: list[str], observed: Observation) -> Finding:
    first = list(dict.fromkeys(called(observed)))
    holds = [name for name in first if name in names] == names
    message = f"the first calls came in the order: {listing(first)}"
    return verdict(
        holds, message if holds else f"{message}; expected {', '.join(names)}", names, first
    )
