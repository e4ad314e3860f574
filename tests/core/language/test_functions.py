"""Functions that a plug-in adds, and what loading the built-in ones costs."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from tests.core.projects import RULESET, observe, problems_of, result_of
from tests.fixtures.functions import installed, registered
from workbench.core.analysis.mutants.changes import source_edits
from workbench.core.language.grammar import parse
from workbench.core.language.terms import functions_called
from workbench.core.language.values import same
from workbench.plugins import Function


def setting(formula):
    return f"rules:\n- name: r\n  then:\n  - set:\n      x: {{expr: '{formula}'}}\n"


@pytest.mark.parametrize(
    ("result", "gives", "right"),
    [
        (0.1, "number", Decimal("0.1")),
        (3, "number", Decimal(3)),
        (None, "text", None),
        ((1, {"a": 2.5}), "list", [Decimal(1), {"a": Decimal("2.5")}]),
        (date(2024, 2, 29), "date", date(2024, 2, 29)),
    ],
)
def test_a_result_becomes_a_value(result, gives, right):
    with registered(f=Function(lambda: result, (), gives)):
        observed = observe(setting("[f()]"))
    assert same(observed.context["x"], [right])
    assert not observed.errors and not observed.warnings


@pytest.mark.parametrize(
    ("apply", "gives", "said"),
    [
        (lambda: 1 / 0, "number", "failed: ZeroDivisionError"),
        (lambda: int("x"), "number", "failed: ValueError"),
        (lambda: sys.exit(0), "any", "failed: SystemExit"),
        (lambda value: value, "any", "failed: TypeError"),
        (lambda: float("nan"), "number", "NaN and infinity are not allowed"),
        (lambda: [object()], "list", "a Python object is not a value"),
        (lambda: 1, "boolean", 'gave a number, but it is declared to give "boolean"'),
        (lambda: "soon", "duration", 'gave text, but it is declared to give "duration"'),
    ],
)
def test_a_broken_function_fails_a_case_that_null_would_pass(apply, gives, said):
    with registered(f=Function(apply, (), gives)):
        in_rule = result_of(setting("f()"), "expected: {assertions: [{key: x, isNull: true}]}")
        in_case = result_of(setting("1"), "expected: {assertions: [{expr: f() = null}]}")
    for result in in_rule, in_case:
        assert result.verdict == "failed"
        assert "The function f() " in result.message and said in result.message


def test_values_arrive_as_copies_of_the_declared_types():
    calls = []

    def spy(day, items, *numbers):
        calls.append((day, list(items), [str(each) for each in numbers]))
        items.clear()
        return True

    formula = '[f("2024-02-29", ns, 1.50, 2), f(null, ns, 1), f("2024-02-29", ns, "1"), ns]'
    with registered(f=Function(spy, ("date", "items: list", "number..."), "boolean")):
        observed = observe(setting(formula), "{ns: [7]}")
    # After a fault, and for the trace, a formula is worked out again.
    assert calls == [(date(2024, 2, 29), [7], ["1.5", "2"])] * max(1, len(calls))
    assert observed.context["x"] == [True, None, None, [7]]
    (warning,) = observed.warnings
    assert '"1" is text, not of the type "number"' in warning


@pytest.mark.parametrize(
    ("offered", "said"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("len", "not a workbench.plugins.Function"),
        ("Function(len, 'text', 'number')", "takes must be a tuple"),
        ("Function(len, ('str',), 'number')", '"str" is not a type'),
        ("Function(len, ('text?', 'text'), 'number')", "optional values"),
        ("Function(len, ('text',), 'number', solve='abs')", "solve is only for"),
    ],
)
def test_a_broken_package_is_a_problem_only_where_it_is_called(tmp_path, offered, said):
    with installed(
        tmp_path, f"from workbench.plugins import Function\nf = {offered}", "f = acme_rules:f"
    ):
        (problem,) = problems_of(setting('f("a")'))
        (typo,) = problems_of(setting("flor(1)"))
    assert (problem.file, problem.line) == (RULESET, 5)
    assert "acme-rules" in problem.message and said in problem.message
    assert 'Did you mean "floor"?' in typo.message


def test_a_mutant_calls_the_declared_partner():
    bare = Function(abs, ("number",), "number")
    with registered(f=bare._replace(partner="sqrt"), g=bare):
        assert [new for _, new in source_edits("f(g(n))")] == ["sqrt(g(n))"]


@pytest.mark.parametrize(
    ("source", "drops"),
    [
        ("a and n between low and high", ["n between low and high", "a"]),
        ("a = b and c and d", ["c and d", "a = b and d", "a = b and c"]),
        ("and", []),
    ],
)
def test_a_mutant_drops_whole_clauses(source, drops):
    assert [new for slip, new in source_edits(source) if slip == "dropped-clause"] == drops


def test_the_functions_of_a_tree_are_listed_at_any_depth():
    term = parse("for x in sort(xs) return {a: xs[odd(item)], b: floor, c: abs(x) in [1..max(n)]}")
    assert functions_called(term) == {"sort", "odd", "abs", "max"}


def test_common_functions_load_no_others_and_look_for_no_package():
    code = (
        "import sys; from workbench.core.language.grammar import parse;"
        "parse('min(round(a), count(b), days(today(), c))');"
        "print(*sorted(m for m in sys.modules if '.functions.' in m or m == 'importlib.metadata'))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name.rpartition(".")[2] for name in loaded] == ["arguments", "common"]
