"""Durations, times of day, and dates and times that keep their zone."""

import pickle
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import pytest

from tests.fixtures.functions import registered
from workbench.core.analysis.mutants.changes import near
from workbench.core.faults import BadValue
from workbench.core.language.codec import pack, to_json, unpack
from workbench.core.language.expressions import compile_expression
from workbench.core.language.functions import Function
from workbench.core.language.scope import FixedScope
from workbench.core.language.temporal import read_temporal
from workbench.core.language.values import show
from workbench.core.yaml.writing import dump_yaml

LATE = datetime.fromisoformat("2026-01-31T23:30:00-05:00")
CONTEXT = {"jan": date(2026, 1, 1), "june": date(2026, 6, 1), "late": LATE, "wait": "P10D"}
EXAMPLES = """
[abs(jan - june), abs(jan - june) > duration("P30D"), {w: june - jan}.w > "P30D"] → ["P151D", true, true]
[(june - jan) * 2, -(june - jan), (june - jan) / wait, @"PT1S" / 3] → ["P302D", "-P151D", 15.1, "PT0.333333S"]
[max(@"P9D", wait), min(@"P9D", wait), max(@"P9D", wait) > "P9D", sum(@"P1Y", "P6M")] → ["P10D", "P9D", true, "P1Y6M"]
[sort([@"P10D", @"PT36H", "P9D"]), sort([@"09:00:00Z", @"10:00:00+02:00"])] → [["P1DT12H", "P9D", "P10D"], ["10:00:00+02:00", "09:00:00Z"]]
[@"P1D" = "PT24H", @"P1D" = "P2D", @"P1D" != "soon", [@"P1D"] = ["PT24H"], listContains(["PT24H"], @"P1D")] → [true, false, true, true, true]
[count(distinctValues([@"09:00:00Z", @"10:00:00+01:00", @"09:00:00"])), count(union([late], [@"2026-02-01T04:30:00Z"]))] → [2, 1]
["took " + (june - jan), lowerCase(@"P1D"), @"P1D" instance of string, is(string(@"P1D"), "P1D")] → ["took P151D", "p1d", true, true]
[yearsAndMonthsDuration("2008-06-15T23:00:00", "2026-06-15T08:00:00").years, years(date(late), "2044-02-01")] → [18, 18]
[years(late, "2044-02-01"), years(late, "2044-01-31T23:59:00"), years("2044-02-01", late), months(late, "2026-03-01")] → [18, 17, -18, 0]
[years(@"2008-06-15T23:30:00-05:00", "2026-06-15"), years("2008-06-15", @"2026-06-15T00:10:00@Asia/Tokyo")] → [18, 18]
[coerce("2026-01-31", "date"), coerce(jan, "dateTime"), coerce({w: wait}, "list<context<w: duration>>")[1].w * 2] → [2026-01-31, "2026-01-01T00:00:00Z", "P20D"]
[@"09:00:00@Europe/London" = @"09:00:00@Asia/Tokyo", time("09:00@Europe/London") > "09:00@Asia/Tokyo"] → [false, true]
dateAndTime("2026-07-01T09:00:00@Europe/London") - dateAndTime("2026-07-01", "09:00:00@Asia/Tokyo") → "PT8H"
[late.hour, late.timezone, late.`time offset`.hours, dateAndTimeAsWritten(late).hour] → [6, "Europe/Helsinki", 2, 23]
[date(@"2026-01-31T23:30:00-05:00"), dayOfWeek(@"2026-01-31T23:30:00-05:00"), time(@"2026-01-31T23:30:00-05:00")] → [2026-01-31, "Saturday", "23:30:00-05:00"]
[@"2026-07-01T09:00:00@Europe/London".`time offset`, @"09:00:00@Asia/Tokyo".timezone, @"09:00:00".timezone] → ["PT1H", "Asia/Tokyo", null]
[@"2026-03-28T12:00:00@Europe/London" + "P1D", addDays(@"2026-03-28T12:00:00@Europe/London", 1)] → ["2026-03-29T13:00:00@Europe/London", "2026-03-29T12:00:00@Europe/London"]
{a: @"2026-10-25T01:30:00@Europe/London", b: a + "PT1H", c: [b, b - a, days(a, b), dateAndTime(string(b)) = b]}.c → ["2026-10-25T01:30:00Z@Europe/London", "PT1H", 0, true]
[@"2026-02-01T06:30:00" = late, @"2026-01-01T00:00:00" = jan, @"2026-02-01T13:30:00@Asia/Tokyo" = late] → [true, true, true]
[is(@"09:00:00Z", @"09:00:00+00:00"), is(@"09:00:00Z", @"09:00:00@Etc/UTC"), is(@"P0M", @"P0D")] → [true, false, false]
[@"-0001-12-31" + "P367D", @"10000-03-01" - "P1D", @"-0400-02-29T24:00:00" + "P1M", @"-0044-03-15" < jan] → [0001-01-01, "10000-02-29", "-0400-04-01T00:00:00", true]
[@"23:59:59.999999999" + "PT0.000000001S", time(1, 2, 3, "-PT1H2M3S"), time("T09:30Z")] → ["00:00:00", "01:02:03-01:02:03", "09:30:00Z"]
"""
VALUES = ("-P1DT2H", "P1Y6M", "09:30:00@Asia/Tokyo", "2026-10-25T01:30:00Z@Europe/London")
VALUES += ("2026-01-31T09:00:00", "09:30:00.000000001-05:00", "-0044-03-15")


def evaluate(source):
    scope = FixedScope(CONTEXT, ZoneInfo("Europe/Helsinki"), datetime(2026, 1, 1, tzinfo=UTC))
    return compile_expression(source)(scope), scope.warnings


@pytest.mark.parametrize("example", EXAMPLES.strip().splitlines())
def test_an_example_holds(example):
    source, right = example.split(" → ")
    value, warnings = evaluate(source)
    assert (show(value), warnings) == (right, [])


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ('@"P1Y" = @"P365D"', "a duration of years and months"),
        ('@"09:00:00" < @"10:00:00Z"', "only one of them has an offset"),
        ('@"2026-01-02T00:00:00Z" - @"2026-01-01T00:00:00"', "only one of them has an offset"),
        ('@"09:00:00@Europe/London" < @"08:30:00Z"', "depends on the date"),
        ('max(@"P1D", @"P1M")', "cannot be compared"),
        ('sum(@"P1D", 1)', "cannot be added"),
        ('@"P30D" != "P1M"', "cannot be compared"),
        ('"09:30" = time("09:30:00+02:00")', "cannot be compared"),
        ('@"P1D" < "soon"', "cannot be compared"),
        ('@"09:00:00" + @"09:00:00"', "cannot be added"),
        ('time("09:00:00@Mars/Olympus")', "is not a time of day"),
        ('time("09:00:00@Europe")', "is not a time of day"),
        ('dateAndTime("2026-01-01T09:00:00+01:00@Europe/Paris")', "is not a date"),
        ('dateAndTimeAsWritten("2026-01-01T09:00:00+19:00")', "is not a date and time"),
        ('@"999999999-12-31" + "P1D"', "there is no result"),
        ('@"2026-01-01T09:00:00@Asia/Tokyo" + "P99999999999999999999D"', "there is no result"),
    ],
)
def test_a_fault_gives_null_and_says_why(source, why):
    value, [warning] = evaluate(source)
    assert value is None and why in warning


@pytest.mark.parametrize("text", ["soon", "2026-02-30", "25:00:00", "09:00:00@../../etc"])
def test_a_literal_that_spells_nothing_is_refused(text):
    with pytest.raises(BadValue, match="is not a date, a time or a duration"):
        compile_expression(f'@"{text}"')


@pytest.mark.parametrize("text", VALUES)
def test_it_goes_out_as_text_and_is_stored_with_its_type(text):
    value = read_temporal(text)
    assert to_json([value]) == to_json([text]) and dump_yaml([value]) == dump_yaml([text])
    for back in unpack(pack([value, text]), list[Any]), pickle.loads(pickle.dumps([value, text])):
        assert [type(each) for each in back] == [type(value), str]
        assert back == [text, text] and back[0].amount == value.amount


def test_a_plug_in_gets_plain_text_and_what_it_gives_is_a_duration():
    seen = []
    twice = Function(lambda *given: seen.extend(given) or "PT240H", ("any...",), "duration")
    moment = Function(lambda at: seen.append(at) or at, ("dateTime",), "dateTime")
    with registered(twice=twice, moment=moment):
        assert evaluate('{w: twice(@"P5D", @"09:00:00")}.w > "P9D"') == (True, [])
        assert evaluate('moment(@"2026-02-01T13:30:00@Asia/Tokyo")') == (LATE, [])
    assert [type(each) for each in seen] == [str, str, datetime]


def test_a_mutant_moves_one_by_its_smallest_unit():
    moved = [next(near(text)) for text in ("P30D", "PT90M", "P1Y", "23:59")]
    assert moved == ["P31D", "PT1H31M", "P1Y1M", "00:00:00"]
