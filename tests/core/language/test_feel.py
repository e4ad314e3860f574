"""Most expected values are those that the DMN standard states for FEEL."""

import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal as D
from zoneinfo import ZoneInfo

import pytest

from workbench.core.analysis.mutants.changes import source_edits
from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.expressions import compile_expression
from workbench.core.language.grammar import item_fields, keys_read, parse
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import show
from workbench.core.limits import MAX_WORK

CONTEXT = {
    "n": D(5),
    "ns": [D(4), D(5)],
    "leap": date(2024, 2, 29),
    "late": datetime(2025, 12, 31, 22, 30, tzinfo=UTC),
    "big": "a" * 1_000_000,
    **{word: D(1) for word in ("between", "in", "instance", "of", "time", "and")},
}

# Each line is an expression, an arrow, and the result as it is shown.
EXAMPLES = r"""
[5 in (<= 5), 5 in (5..10], 5 in [5..10], 5 in (4, 5, 6), 5 in (< 5, > 5)] → [true, false, true, true, false]
[n in ]1..5[, n in [1..6[ and true, n in [1..5), n in ns, n in 5, n in != 5] → [false, true, false, true, true, false]
[n in [[1..2], [5..6]], n in [], n in (2 + 0.5) * 2, n in [4, 5][1]] → [true, false, true, false]
[gone in [1..2], gone in (1, null), n + 1 in (1, [6..7]), -n in [-5..-1]] → [null, true, true, true]
[n between 1 and 5 and true, n between 6 and 9, leap between "2024-01-01" and late] → [true, false, true]
between between in and instance + of + time + and → true
{a: 1, "b c": a + n, n: {d: `b c` * 2}, e: n.d} → {a: 1, b c: 6, n: {d: 12}, e: 12}
[{a: 1}, {a: 2}][a > 1].a → [2]
[n instance of number, leap instance of dateTime, "P1Y" instance of duration, gone instance of Any] → [true, false, true, null]
for i in 1..2, j in [10, i] return i * j → [10, 1, 20, 4]
[for i in 3..1 return [i], for i in [1], j in gone return j] → [[[3], [2], [1]], null]
[some a in ns, b in 1..n satisfies a = b, every a in ns, b in ns satisfies a = b] → [true, false]
[substring("foobar", 3), substring("foobar", 3, 3), substring("foobar", -2, 1)] → ["obar", "oba", "a"]
[stringLength("🐎ab"), upperCase("aBc4"), lowerCase("aBc4")] → [3, "ABC4", "abc4"]
[substringBefore("foobar", "bar"), substringBefore("foobar", "xyz")] → ["foo", ""]
[substringAfter("foobar", "ob"), substringAfter("", "a")] → ["ar", ""]
[contains("foobar", "of"), startsWith("foobar", "fo"), endsWith("foobar", "r")] → [false, true, true]
[matches("foobar", "^fo*b"), matches("AB", "a b", "ix"), matches("ab", ".", "q")] → [true, true, false]
[replace("abcd", "(ab)|(a)", "[1=$1][2=$2]"), replace("äbä", "ä", "\\$")] → ["[1=ab][2=]cd", "$b$"]
[split("John Doe", "\\s"), split("a;b;c;;", ";")] → [["John", "Doe"], ["a", "b", "c", "", ""]]
[stringJoin(["a", null, "c"], "X"), stringJoin([])] → ["aXc", ""]
[listContains([1, 2, 3], 2), listContains([true], 1), listContains([leap], "2024-02-29")] → [true, false, true]
[mean(1, 2, 3), mean([]), median(8, 2, 5, 3, 4), median([6, 1, 2, 3]), product(2, 3, 4)] → [2, null, 4, 2.5, 24]
[mode(6, 3, 9, 6, 6), mode([6, 1, 9, 6, 1]), mode([])] → [[6], [1, 6], []]
[round(stddev(2, 4, 7, 5), 12), stddev([47])] → [2.081665999466, null]
[all([false, null, true]), all([]), any([false, null, true]), any([false, null])] → [false, true, true, null]
[sublist([4, 5, 6], 1, 2), append([1], 2, 3), concatenate([1, 2], [3])] → [[4, 5], [1, 2, 3], [1, 2, 3]]
[insertBefore([1, 3], 1, 2), remove([1, 2, 3], 2), listReplace(ns, -1, 6)] → [[2, 1, 3], [1, 3], [4, 6]]
[reverse([1, 2, 3]), indexOf([1, 2, 3, 2], 2), union([1, 2], [2.0, 3])] → [[3, 2, 1], [2, 4], [1, 2, 3]]
[distinctValues([1, 2, true, 2, 1]), flatten([[1, 2], [[3]], 4])] → [[1, 2, true], [1, 2, 3, 4]]
[sort([3, 10, 2]), sort(["b", "a"]), sort([late, leap])[1]] → [[2, 3, 10], ["a", "b"], 2024-02-29]
[modulo(12, 5), modulo(-12, 5), modulo(12, -5), modulo(-12, -5), modulo(-10.1, 4.5)] → [2, 3, -3, -2, 3.4]
[sqrt(16), round(log(10), 11), round(exp(5), 9), odd(5), even(5)] → [4, 2.30258509299, 148.413159103, true, false]
[number("1 000,0", " ", ","), number("1,000.0", ",", "."), number("-1.5")] → [1000, 1000, -1.5]
[roundUp(-5.5, 0), roundDown(-1.126, 2), roundHalfUp(-5.5, 0), roundHalfDown(5.5, 0)] → [-6, -1.12, -6, 5]
[getValue({a: 1}, "a"), getValue({a: 1}, "b"), getEntries({a: 1})] → [1, null, [{key: "a", value: 1}]]
contextMerge([context(getEntries({a: 1})), contextPut({a: 2}, "b", 3)]) → {a: 2, b: 3}
[leap.year, leap.month, leap.day, leap.weekday, late.year, late.minute, n.year] → [2024, 2, 29, 4, 2026, 30, null]
[dayOfWeek("2019-09-17"), dayOfYear("2019-09-17"), monthOfYear(leap), weekOfYear("2005-01-01")] → ["Tuesday", 260, "February", 53]
[dateAndTime("2012-12-24T23:59:00Z"), dateAndTime(leap, time(9, 5, 0))] → [2012-12-24T23:59:00Z, 2024-02-29T09:05:00+02:00]
[duration("PT36H"), duration("P26M"), duration("-PT0.50S"), duration("P0D")] → ["P1DT12H", "P2Y2M", "-PT0.5S", "PT0S"]
[yearsAndMonthsDuration("2011-12-22", "2013-08-24"), yearsAndMonthsDuration(late, leap).years] → ["P1Y8M", -1]
[leap + "P1Y", duration("P1D") + leap, leap - "P1M", late + "PT2H"] → [2025-02-28, 2024-03-01, 2024-01-29, 2026-01-01T00:30:00Z]
[date("2024-04-01") - leap, (leap - date("2024-03-02")).days] → ["P32D", -2]
[duration("P1D") + "PT1H", duration("P1Y") * 1.5, -duration("P1D") / 2, duration("P1D") / "PT1H"] → ["P1DT1H", "P1Y6M", "-PT12H", 24]
[duration("P10D") > "P9D", duration("P1D") in ("PT24H", "P2D"), "2024-03-10" - leap > "P9D"] → [true, true, true]
[time("23:59:00z") + "PT2M", time("10:00") - time("08:30"), time("10:00:00+02:00") = "08:00:00Z"] → ["00:01:00Z", "PT1H30M", true]
["P10D" > "P9D", "P1D" + "P1D", "took " + duration("P1D")] → [false, "P1DP1D", "took P1D"]
[upperCase(gone), append(gone, 1), duration(gone) + leap, mean([1, null])] → [null, null, null, null]
"""


def evaluate(source, spent=0):
    scope = FixedScope(CONTEXT, ZoneInfo("Europe/Helsinki"), CONTEXT["late"])
    scope.spend(spent)
    return compile_expression(source)(scope), scope.warnings


@pytest.mark.parametrize("example", EXAMPLES.strip().splitlines())
def test_an_example_holds(example):
    source, right = example.split(" → ")
    value, warnings = evaluate(source)
    assert (show(value), warnings) == (right, [])


@pytest.mark.parametrize(
    "source",
    [
        *('n in ["a"]', "upperCase(n)", 'substring("a", 0)', "remove(ns, 3)", "all(1)"),
        *('matches("a", "(")', 'matches("a", "a", "z")', 'split("a", "b*")', 'sort([1, "a"])'),
        *("log(0)", "sqrt(-1)", "exp(1e9)", "modulo(1, 0)", "odd(1.5)", 'number("x")'),
        *('duration("P1Y1D")', 'duration("P1Y") > "P1D"', 'time("25:00")', "time(1, 60, 0)"),
        *('leap + "P99999Y"', 'leap + "P9999999999999D"', 'duration("P1D") * 1e6000', "leap + 1"),
        *('duration("P1D") / 0', "for i in 1..1.5 return i", "getEntries(n)", "context([{}])"),
    ],
)
def test_a_fault_gives_null_and_one_warning(source):
    value, warnings = evaluate(source)
    assert (value, len(warnings)) == (None, 1)


@pytest.mark.parametrize(
    "source",
    [
        "for i in 1..1e12 return i",
        "stringJoin(for i in 1..30 return big)",
        'replace(big, "a", big)',
        'split(big, "a")',
        "for i in 1..999, j in 1..999 return 0",
        "{a0: 1, " + ", ".join(f"a{i + 1}: [a{i}, a{i}]" for i in range(50)) + "}",
    ],
)
def test_growth_stops_at_a_limit(source):
    with pytest.raises(LimitReached):
        evaluate(source, MAX_WORK - 100_000)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("1..5", "goes in brackets"),
        ("{a: 1, a: 2}", "twice"),
        ("n instance of numbr", 'Did you mean "number"'),
        ("uppercase(n)", 'Did you mean "upperCase"'),
        ("n between 1", "ends too early"),
        ("1 < n < 3", "unexpected <"),
        ("n in " + "(" * 5000, "limit is 100"),
    ],
)
def test_a_bad_expression_says_why(source, word):
    with pytest.raises(BadValue, match=word):
        parse(source)


def test_names_that_an_expression_binds_are_not_keys():
    term = parse("{a: a + b, c: for i in 1..m, l in lines return l.price + a + i}.c in (< x, y)")
    assert keys_read(term) == {"a", "b", "m", "lines", "x", "y"}
    assert item_fields(term) == {"price"}


def test_the_ends_of_ranges_are_mutated():
    edits = {new for _, new in source_edits("a in [1..5) and odd(b) and c between 1 and x + 2")}
    assert edits >= {
        "a in (1..5) and odd(b) and c between 1 and x + 2",
        "a in [1..5] and odd(b) and c between 1 and x + 2",
        "a in [1..6) and odd(b) and c between 1 and x + 2",
        "a in [1..5) and even(b) and c between 1 and x + 2",
        "a in [1..5) and odd(b) and c in [1..x + 2)",
        "odd(b) and c between 1 and x + 2",
    }


def test_plain_expressions_load_none_of_the_rest():
    script = (
        "import sys; from workbench.core.language.expressions import compile_expression as c;"
        "c('round(a - 1) > 2'); print([m for m in sys.modules if 'standard' in m or 'durat' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
