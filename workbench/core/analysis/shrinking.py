"""Makes a scenario as small as it can be while it still shows the same thing."""

from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from msgspec.structs import replace

from workbench.core.analysis.nearness import CaseInputs
from workbench.core.analysis.scenarios import Scenario
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.values import Value
from workbench.core.model.cases import ActionMock, AiMock, HumanMock, Mock

_MOST_TRIES = 2000
FEW_TRIES = 60  # for Verify, which may have many witnesses
_MOST_PLACES = 12


def shrink(
    scenario: Scenario, still: Callable[[Scenario], bool], tries: int = _MOST_TRIES
) -> Scenario:
    """`still` has to refuse an input that the declarations refuse, if that matters to it."""
    while True:
        for smaller in _smaller_scenarios(scenario):
            if (tries := tries - 1) < 0:
                return scenario
            if still(smaller):
                scenario = smaller
                break
        else:
            return scenario


def plainest(
    scenario: Scenario,
    still: Callable[[Scenario], bool],
    cases: CaseInputs,
    tries: int = _MOST_TRIES,
) -> Scenario:
    """Near a case if there is one, and else small. Either way with as few mocks as will do."""
    if not cases.inputs:
        return shrink(scenario, still, tries)
    near = cases.nearest(scenario, still)
    mocked = shrink(
        replace(near, context={}), lambda less: still(replace(less, context=near.context)), tries
    )
    return replace(mocked, context=near.context)


def _smaller_scenarios(scenario: Scenario) -> Iterator[Scenario]:
    mocks = scenario.mocks
    for at in range(len(mocks)):
        yield replace(scenario, mocks=mocks[:at] + mocks[at + 1 :])
    for context in _smaller(scenario.context):
        yield replace(scenario, context=context)
    for at, mock in enumerate(mocks):
        for smaller in _smaller_mocks(mock):
            yield replace(scenario, mocks=(*mocks[:at], smaller, *mocks[at + 1 :]))


def _smaller_mocks(mock: Mock) -> Iterator[Mock]:
    if isinstance(mock, ActionMock | HumanMock):
        yield from (replace(mock, outputs=outputs) for outputs in _smaller(mock.outputs))
    elif isinstance(mock, AiMock) and mock.matches:
        yield replace(mock, matches=False)


def _smaller(value: Value) -> Iterator[Value]:
    """Each is strictly simpler, so shrinking ends."""
    if isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
        yield from (value | {key: less} for key, each in value.items() for less in _smaller(each))
    elif isinstance(value, list):
        yield from (value[:at] + value[at + 1 :] for at in reversed(range(len(value))))
        for at, item in enumerate(value):
            yield from ([*value[:at], less, *value[at + 1 :]] for less in _smaller(item))
    elif isinstance(value, Decimal):
        yield from (each for each in _nearer_zero(value) if _weight(each) < _weight(value))
    elif isinstance(value, datetime) and value.microsecond:
        yield value.replace(microsecond=0)
    elif isinstance(value, str) and len(value) > len("text"):
        half = len(value) // 2
        yield from ("text", value[:half], value[half:]) if half > 8 else ("text",)
    elif value is True:
        yield False


def _places(number: Decimal) -> int:
    return max(0, -int(number.normalize(ARITHMETIC).as_tuple().exponent))


def _weight(number: Decimal) -> tuple[int, Decimal, bool]:
    return _places(number), number.copy_abs(), number < 0


def _nearer_zero(number: Decimal) -> Iterator[Decimal]:
    yield from (Decimal(0), Decimal(1), number.copy_abs())
    if number.adjusted() > ARITHMETIC.prec - _MOST_PLACES - 2:
        yield from (Decimal(10**12), Decimal(1).scaleb(number.adjusted() // 2, ARITHMETIC))
        return
    places = min(_places(number), _MOST_PLACES)
    for fewer in range(places + 1):
        step = Decimal(1).scaleb(-fewer)
        yield from (number.quantize(step, way, ARITHMETIC) for way in (ROUND_DOWN, ROUND_UP))
    step, gap = Decimal(1).scaleb(-places), number
    while gap := ARITHMETIC.divide(gap, 2).quantize(step, ROUND_DOWN, ARITHMETIC):
        yield ARITHMETIC.subtract(number, gap)
