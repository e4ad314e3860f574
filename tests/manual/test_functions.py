from datetime import UTC, datetime

import pytest

from tests.manual.functions import built_in
from tests.manual.tables import DOCS
from workbench.core.language.expressions import compile_expression
from workbench.core.language.functions import FUNCTIONS, TYPES
from workbench.core.language.grammar import parse
from workbench.core.language.scope import FixedScope
from workbench.core.language.terms import functions_called
from workbench.core.language.values import same

PAGE = (DOCS / "expressions.md").read_text()


def value_of(source):
    scope = FixedScope({}, UTC, datetime(2026, 3, 28, 22, 30, tzinfo=UTC))
    value = compile_expression(source)(scope)
    assert scope.warnings == []
    return value


@pytest.mark.parametrize("name", built_in())
def test_a_function_is_in_the_manual_with_a_true_example(name):
    function = FUNCTIONS[name]
    assert f"| `{function.signature(name)}` | {function.summary} |" in PAGE
    assert function.summary.endswith(".")
    assert {function.gives, *(each.type for each in function.parameters)} <= set(TYPES)
    assert name in functions_called(parse(function.example))
    assert value_of(function.example) is True
    if " = " in function.example:  # `=` alone would take a date for its text
        assert same(*map(value_of, function.example.split(" = ")))
    if function.partner:
        assert FUNCTIONS[function.partner].partner == name
