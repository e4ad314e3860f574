"""Makes a function of expressions out of a plain Python one, such as a plug-in's.

It gets copies of values of the types that it declares, and its result is held to its declared type,
which the solver relies on.
"""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal, localcontext

from workbench.core.faults import BadValue, FunctionFailed
from workbench.core.language.functions import TYPES, Function
from workbench.core.language.functions.arguments import allow_text, as_time, as_wall
from workbench.core.language.functions.objects import INSTANCE_TESTS
from workbench.core.language.intake import take
from workbench.core.language.numbers import ARITHMETIC, number_text
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import read_temporal
from workbench.core.language.times import instant
from workbench.core.language.values import Value, composed, noun_of, show


def adapted(name: str, function: Function) -> Function:
    _check(name, function)
    kinds = [each.type for each in function.parameters]

    def apply(scope: Scope, *values: Value) -> Value:
        wanted = kinds + kinds[-1:] * (len(values) - len(kinds))
        given = [_argument(scope, *pair) for pair in zip(values, wanted, strict=False)]
        try:
            with localcontext(ARITHMETIC):
                result = take(function.apply(*given), scope.zone)
        except (Exception, SystemExit) as error:
            reason = error if isinstance(error, BadValue) else f"{type(error).__name__}: {error}"
            raise FunctionFailed(f"The function {name}() failed: {reason}") from error
        if result is not None and not _test(function.gives)(result):
            raise FunctionFailed(
                f"The function {name}() gave {noun_of(result)}, "
                f'but it is declared to give "{function.gives}".'
            )
        if function.gives in ("time", "duration"):
            return read_temporal(result)
        if type(result) is str:
            allow_text(scope, len(result))
        return scope.own(result)

    return function._replace(apply=apply, scoped=True)


def _check(name: str, function: Function) -> None:
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise TypeError("an expression cannot call that name; use letters, digits and _")
    if not callable(function.apply):
        raise TypeError("its first value must be the Python function")
    if isinstance(function.takes, str):
        raise TypeError(f'takes must be a tuple, like ("{function.takes}",)')
    for kind in (*(each.type for each in function.parameters), function.gives):
        if kind not in TYPES:
            raise TypeError(f'"{kind}" is not a type; use one of {", ".join(TYPES)}')
    marks = "".join(each.mark or "-" for each in function.parameters)
    if not re.fullmatch(r"-*(\?*|\.\.\.)", marks):
        raise TypeError("takes can end in optional values (?), or in one that repeats (...)")
    if function.feel and not re.fullmatch(r"[^()]+\([^()]*\)", function.feel):
        raise TypeError('feel must be a name with its parameters, like "is iban(text)"')
    if function.solve:
        raise TypeError("solve is only for Casewright's own functions; say pure=True instead")


def _test(kind: str) -> Callable[[Value], bool]:
    return INSTANCE_TESTS["string" if kind == "text" else kind]


def _argument(scope: Scope, value: Value, kind: str) -> Value:
    if kind == "date":
        return as_wall(scope, value).date()
    if kind == "dateTime":
        value = instant(as_time(scope, value), scope.zone)
    if not _test(kind)(value):
        raise BadValue(f'{show(value)} is {noun_of(value)}, not of the type "{kind}"')
    return _canonical(scope, scope.own(value))


def _canonical(scope: Scope, value: Value) -> Value:
    """One form for equal values, which the solver cannot tell apart: 1.0 is handed over as 1."""
    match value:
        case Decimal():
            return Decimal(number_text(value))
        case str():
            return composed(str(value))
        case datetime():
            return instant(value.astimezone(scope.zone), scope.zone)
        case list():
            return [_canonical(scope, item) for item in value]
        case dict():
            return {key: _canonical(scope, value[key]) for key in sorted(value)}
    return value
