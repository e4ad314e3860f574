from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal as D
from zoneinfo import ZoneInfo

import pytest

from workbench.core.faults import BadValue
from workbench.core.language.expressions import compile_expression
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import same

CONTEXT = {
    "n": D(7),
    "price": D(1000),
    "odd name": D(1),
    "iffy": D(2),
    "lines": [{"price": D(5), "sku": "a"}, {"price": D(20), "sku": "b"}, {"sku": "c"}],
    "none": [],
    "leap": date(2024, 2, 29),
}


def evaluate(source):
    scope = FixedScope(
        CONTEXT, ZoneInfo("Europe/Helsinki"), datetime(2026, 3, 28, 22, 30, tzinfo=UTC)
    )
    return compile_expression(source)(scope), scope.warnings


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("0.1 + 0.2", D("0.3")),
        ("1 + 2 * 3 ** 2 - 8 / 4 / 2", D(18)),
        ("n-1", D(6)),
        ("2 ** -1", D("0.5")),
        ("0 ** 0", D(1)),
        ("1 / 3", D("0." + "3" * 34)),
        ('"a\\"" + "\\u00e4\\n"', 'a"ä\n'),
        ("`odd name` + iffy", D(3)),
        ('if n > 5 then "big" else "small"', "big"),
        ("if missing > 5 then 1 else 2", None),
        ("missing + 1", None),
        ("missing = 1", None),
        ("missing = null", True),
        ("n != null", True),
        ("false and missing", False),
        ("true and missing", None),
        ("missing or true", True),
        ("not(missing)", None),
        ("not(n < 5) and 1 = 1.0", True),
        ("lines.1.sku", "b"),
        ("lines.sku", ["a", "b", "c"]),
        ("lines[price > 10].sku", ["b"]),  # c has no price, and does not take the context's
        ("lines[price < n].sku", ["a"]),
        ("[1, 2, 3][item > 1]", [D(2), D(3)]),
        ("lines[1].sku + lines[-1].sku", "ac"),
        ("lines[9]", None),
        ("none[1]", None),
        ("count(none[price > 1])", D(0)),
        ("some l in lines satisfies l.price > 10", True),
        ("some l in lines satisfies l.price > 99", None),
        ("every l in lines satisfies l.price > 10", False),
        ("every l in none satisfies false", True),
        ("for l in lines return l.price * 2", [D(10), D(40), None]),
        ("sum(lines.price)", None),
        ("sum(lines[price > 0].price)", D(25)),
        ("sum(none)", D(0)),
        ("[min(3, 1, 2), max([3, 1]), abs(-2), min(none)]", [D(1), D(3), D(2), None]),
        ('max(leap, date("2025-01-01"))', date(2025, 1, 1)),
        (
            "[round(2.5, 0), round(-2.5), round(1.005, 2), round(1250, -2)]",
            [D(3), D(-3), D("1.01"), D(1300)],
        ),
        (
            "[decimal(2.5, 0), decimal(3.5, 0), floor(-1.5), ceiling(1.2)]",
            [D(2), D(4), D(-2), D(2)],
        ),
        ("round(1 / 3, 60) = 1 / 3", True),
        ('string(90.0) + " " + string(1.005, 2) + " " + string(leap)', "90 1.01 2024-02-29"),
        ("today()", date(2026, 3, 29)),
        ("date(2026, 1, 31)", date(2026, 1, 31)),
        ('addMonths(date("2026-01-31"), 1)', date(2026, 2, 28)),
        ("addDays(leap, -60)", date(2023, 12, 31)),
        ('addDays(now(), 1) = "2026-03-30T00:30:00+03:00"', True),  # across the change of clocks
        ('years(leap, "2025-02-28")', D(0)),
        ('years(leap, "2025-03-01")', D(1)),
        ('years("2025-03-01", leap)', D(-1)),
        ('months("2026-01-15", "2026-03-14")', D(1)),
        ('days("2026-03-28", "2026-03-30")', D(2)),
        ('today() = "2026-03-28T22:00:00Z"', True),
    ],
)
def test_an_expression_gives(source, right):
    value, warnings = evaluate(source)
    assert same(value, right), value
    assert warnings == []


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("1 / 0", "divides by zero"),
        ('"a" + 1', "string("),
        ("true + 1", "not a number"),
        ('n = "7"', "cannot be compared"),
        ("true = 1", "cannot be compared"),
        ("10 ** 99999", "no result"),
        ("(-8) ** 0.5", "no result"),
        ('date("2026-02-30")', "not a date"),
        ("addDays(leap, 99999999)", "no result"),
        ("addDays(leap, 1.5)", "whole"),
        ("some x in n satisfies true", "not a list"),
        ("n and true", "not true or false"),
    ],
)
def test_a_fault_gives_null_and_a_warning(source, word):
    value, (warning,) = evaluate(source)
    assert value is None
    assert word in warning


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("a * * 2", r"unexpected \* at character 5"),
        ("(a + 1", "ends too early"),
        ("a == 1", "single ="),
        ("a order", "unexpected order at character 3"),
        ("a > 1 android", "unexpected android"),
        ("if a then 1 elsewhere", "unexpected elsewhere"),
        ("a = 'x'", "double quotes"),
        ("rond(1)", 'Did you mean "round"'),
        ("abs(1, 2)", "at most 1 value"),
        ("`a..b`", "not a key"),
        ("__import__(1)", "no function"),
        ("-" * 5000 + "1", "limit is 100"),
    ],
)
def test_a_bad_expression_says_why(source, word):
    with pytest.raises(BadValue, match=word):
        evaluate(source)


def test_a_new_thread_also_has_34_digits():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(evaluate, "-(2 / 3)").result()[0] == D("-0." + "6" * 33 + "7")
