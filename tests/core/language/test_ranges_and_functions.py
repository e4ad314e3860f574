import pickle
import threading
import time
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.codec import pack, to_json, to_values, unpack
from workbench.core.language.expressions import compile_expression
from workbench.core.language.grammar import keys_read, parse
from workbench.core.language.intake import take
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import show


def run(source, **context):
    scope = FixedScope(context, UTC, datetime(2026, 1, 1, tzinfo=UTC))
    return compile_expression(source)(scope), scope.warnings


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("[1..5)", "[1..5)"),
        ("]1..2 + 3[", "(1..5)"),
        ("[]1..2], [3..4]]", "[(1..2], [3..4]]"),
        ('["a".."c"]', '["a".."c"]'),
        ('[@"2026-01-01"..@"2026-02-01")', '[@"2026-01-01"..@"2026-02-01")'),
        ("(<= 10)", "(<= 10)"),
        ("[(1..5].start, (1..5].end, (< 3).start]", "[1, 5, null]"),
        ("[(1..5].startIncluded, (1..5].endIncluded]", "[false, true]"),
        ("[1..null]", "null"),
        ("[[1..5] = [1.0..5], [1..5] = [1..5), (= 1) = [1..1]]", "[true, false, false]"),
        ('[1..5) = "[1..5)"', "true"),
        ("{r: [1..5), a: for n in [0, 1, 5] return n in r}.a", "[false, true, false]"),
        (
            "{rs: [(< 0), [5..9], 3], a: for n in 2..5 return n in rs}.a",
            "[false, true, false, true]",
        ),
        ("{r: (!= 2), a: [1 in r, 2 in r]}.a", "[true, false]"),
        ('{r: [@"PT9H"..@"P1D"], a: @"PT10H" in r}.a', "true"),
        ("for n in (1..4] return n", "[2, 3, 4]"),
        ('for d in @"2024-02-28"..@"2024-03-01" return d.day', "[28, 29, 1]"),
        ('range("]-2..0.5]")', "(-2..0.5]"),
        ('range(string([@"P1D"..@"P2D"])) = [@"P1D"..@"P2D"]', "true"),
        ("[before([1..5), 5), before([1..5], 5), after(6, (< 6))]", "[true, false, true]"),
        ("[overlaps([1..5], [5..9]), overlaps([1..5), [5..9])]", "[true, false]"),
        (
            "[during(1, (1..5]), includes((> 0), [1..5]), meets([1..5), [5..9])]",
            "[false, true, false]",
        ),
        ("distinctValues([[1..2], [1..2], [1..3]])", "[[1..2], [1..3]]"),
        ("(function(a, b) a - b)(5, 2)", "3"),
        ("(function(a, b) [a, b])(b: 1)", "[null, 1]"),
        ("{by: function(n) function(x) x * n, r: by(3)(4)}.r", "12"),
        ("{twice: function(f, x) f(f(x)), r: twice(function(n) n + 3, 1)}.r", "7"),
        ("for f in (for n in 1..2 return function() n) return f()", "[1, 2]"),
        ("{f: function(n) if n = 0 then 1 else n * f(n - 1)}.f(5)", "120"),
        ("{e: function(n) n = 0 or o(n - 1), o: function(n) n > 0 and e(n - 1)}.e(7)", "false"),
        ("{count: function(x) 9, r: [count([1]), `count`([1])]}.r", "[1, 9]"),
        ('(function(n: number, s: list<string>) [n, s])([1], "a")', '[1, ["a"]]'),
        ("sort([{n: 1, s: 1}, {n: 2}, {n: 1, s: 2}], function(a, b) a.n > b.n).s", "[null, 1, 2]"),
        ("listReplace([1, 7], function(item, new) item < new, 5)", "[5, 7]"),
        ('contextPut({a: {b: 1}}, ["a", "c"], 2)', "{a: {b: 1, c: 2}}"),
        ("[{a: 1, b: 2}, null] instance of list<context<a: number>>", "true"),
        ("[{b: 2}] instance of list<context<a: number>>", "false"),
        ("[[1..2] instance of range<date>, (function() 1) instance of function]", "[false, true]"),
    ],
)
def test_values(source, shown):
    value, warnings = run(source)
    assert (show(value), warnings) == (shown, [])


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("[5..1]", "cannot start at 5"),
        ('[1.."a"]', "cannot be compared"),
        ('{r: [1..5], a: "a" in r}.a', "cannot be compared"),
        ('for s in ["a".."c"] return s', "not a whole number"),
        ("for n in (> 1) return n", "cannot go through"),
        ('range("[n..5]")', "is not a range"),
        ('range("[1..2 + 3]")', "is not a range"),
        ("meets(1, [1..2])", "does not relate a number to a range"),
        ("[1..2] + 1", "is a range, not a number"),
        ("(function(a) a)(1, 2)", "takes 1 value"),
        ("(function(a) a)(b: 1)", 'no parameter "b"'),
        ('(function(a: number) 1)("x")', "must be of the type number"),
        ("`nothing`(1)", "not a function"),
        ("(function() 1) = (function() 1)", "cannot be compared"),
        ("sort([1, 2], function(a, b) a)", "not true or false"),
        ('coerce([1, 2], "number")', "not of the type number"),
        ('invalid("no rate")', "no rate"),
    ],
)
def test_a_fault_gives_null_and_a_warning(source, said):
    value, warnings = run(source)
    assert value is None
    assert said in warnings[0]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("rond(1)", 'no function "rond"'),
        ("name.upper()", "unexpected \\("),
        ("(a + b)(c)", "unexpected \\("),
        ("function(a, a) 1", "same name"),
        ("function(true) 1", "plain name"),
        ("(f)(a: 1, 2)", "names each"),
        ("x instance of list<nuber>", 'no type "nuber"'),
        ("[1..", "ends too early"),
    ],
)
def test_mistakes_are_found_before_anything_runs(source, said):
    with pytest.raises(BadValue, match=said):
        parse(source)


def test_a_function_reads_keys_as_they_were_when_it_was_made():
    made, _ = run("function(n) n * rate", rate=Decimal(2))
    assert run("`times`(5)", times=made, rate=Decimal(100)) == (10, [])
    assert keys_read(parse("{f: function(n) f(n) + g(rate), g: function(a) `h`(a)}")) == {
        "rate",
        "h",
    }


def test_they_cross_json_as_text_and_storage_as_they_are():
    value, _ = run('{r: [@"2026-01-01"..@"2026-02-01"), s: ["é".."ö"], f: function(n) n + 1}')
    texts = {"r": '[@"2026-01-01"..@"2026-02-01")', "s": '["é".."ö"]', "f": "function(n) n + 1"}
    assert to_json(value) == to_json(texts)
    assert take(value, UTC) == texts
    for copy in unpack(pack(value), dict), pickle.loads(pickle.dumps(value)), to_values(value):
        assert copy == value
        assert run('@"2026-01-09" in r', **copy) == (True, [])
        assert "cannot be called" in run("`f`(1)", **copy)[1][0]


@pytest.mark.parametrize(
    "source",
    [
        "{f: function(n) f(n + 1)}.f(0)",
        "{f: function(n) if n = 0 then 1 else f(n - 1) + f(n - 1)}.f(60)",
        "{f: function(n) f([n, n])}.f(0)",
        "{f: function(n) if n = 0 then 1 else [f(n - 1)]}.f(900)",
        "{f: function(a, b) sort([1, 2], f) = []}.f(1, 2)",
        "{f: function(n) " + "some x in [1] satisfies " * 90 + "f(n)}.f(0)",
        "(function(f) f(f))(function(f) f(f))",
        "for n in [1..1e17] return n",
        'for d in @"0001-01-01"..@"9999-12-31" return d',
        "accumulate(for n in 1..99 return n, function(n, partial) [partial, partial])",
    ],
)
def test_what_has_no_end_meets_a_limit_quickly(source):
    started = time.process_time()
    with pytest.raises(LimitReached):
        run(source)
    assert time.process_time() - started < 10


def test_a_function_goes_as_deep_from_any_thread_and_stack():
    source, found = "{f: function(n) if n = 0 then 0 else 1 + f(n - 1)}.f(999)", []

    def nested(depth):
        return nested(depth - 1) if depth else found.append(run(source))

    thread = threading.Thread(target=nested, args=(850,))
    thread.start()
    thread.join()
    assert found == [(999, [])]
    with pytest.raises(LimitReached, match="1,000 calls"):
        run(source.replace("999", "1000"))
