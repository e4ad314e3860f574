"""FEEL's dates, times and durations, in imported models."""

import pytest

from tests.core.importing.test_dmn import decision, model, run, table, text

TYPES = {"a": "date", "b": "date", "born": "date and time", "at": "date and time"}
TYPES |= {"wait": "days and time duration", "waits": "tWaits", "trip": "tTrip", "any": "Any"}
DECLARED = (
    '<itemDefinition name="tWaits" isCollection="true">'
    "<typeRef>days and time duration</typeRef></itemDefinition>"
    '<itemDefinition name="tTrip">'
    '<itemComponent name="out"><typeRef>time</typeRef></itemComponent>'
    '<itemComponent name="back"><typeRef>time</typeRef></itemComponent></itemDefinition>'
    + "".join(
        f'<inputData name="{name}"><variable name="{name}" typeRef="{kind}"/></inputData>'
        for name, kind in TYPES.items()
    )
)
GIVEN = {
    "a": "2026-01-01",
    "b": "2026-06-01",
    "born": "2008-06-15T23:30:00-05:00",
    "at": "2026-06-15T09:00:00@Asia/Tokyo",
    "wait": "PT240H",
    "waits": ["P9D", "P10D"],
    "trip": {"out": "10:00:00+02:00", "back": "09:00:00Z"},
    "any": "P1D",
}


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ('abs(a - b) > duration("P30D")', True, False),
        ("years and months duration(born, at).years", 18, 17),
        ('time("09:00:00@Europe/London") = time("09:00:00@Asia/Tokyo")', False, True),
        ("[born.hour, born.time offset.hours, day of year(born)]", [23, -5, 167], [4, 0, 168]),
        ("at.timezone", "Asia/Tokyo", None),
        ("[max(waits) = wait, wait > waits[1], trip.out < trip.back]", [True] * 3, [False] * 3),
        ('"P1D" + wait', None, "P11D"),
        ("[any instance of string, any instance of days and time duration]", [True, False], None),
        ('at - date and time("2026-06-15T09:00:00")', None, "PT0S"),
        ('if @"P1Y" = @"P365D" then 1 else 2', 2, None),
        ('[is(at, null), is(null, null), is(time(a), @"00:00:00Z")]', [False, True, True], None),
        ('string(date(-44, 3, 15) + duration("P1Y"))', "-0043-03-15", None),
        ('@"31 January"', None, "31 January"),
        ('get value(trip, "out") < get value(trip, "back")', True, False),
        ('{t: context put(trip, "n", 1), r: t.out < t.back}.r', True, False),
        ("{f: function(t, n) if n = 0 then t.out < t.back else f(t, 0)}.f(trip, 1)", True, False),
        ("{t: context merge([trip, {n: 1}]), r: t.out < t.back}.r", True, False),
        ("{t: if a < b then trip else 1, r: t.out < t.back}.r", True, False),
        ('trip = {out: @"08:00:00Z", back: @"09:00:00Z"}', True, False),
        ("(function(w: years and months duration) 1)(wait)", None, 1),
        ('(function(d: date) 1)(get value({k: 3}, "k"))', None, 1),
        ('(function(w: days and time duration) w + w = @"P2D")(any)', True, False),
        ('time(9, 0, 0, waits[3]) = @"09:00:00"', True, None),
    ],
)
def test_feel_keeps_its_meaning_and_a_wrong_value_fails(source, right, wrong):
    verdicts, _ = run(model(DECLARED, decision("R", text(source))), (GIVEN, right), (GIVEN, wrong))
    assert verdicts == ["passed", "failed"]


@pytest.mark.parametrize(
    ("column", "below", "rest"),
    [
        ("wait", '< duration("P9D")', '>= @"P9D"'),
        ("at", '< @"2026-06-15T00:00:00Z"', 'date and time("2026-06-15T01:00:00@Europe/London")'),
    ],
)
def test_a_table_compares_them(column, below, rest):
    source = model(DECLARED, decision("R", table(column, [(below, "1"), (rest, "2")])))
    assert run(source, (GIVEN, 2), ({}, None))[0] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ('date and time(at, "Europe/Paris")', "a vendor's own function"),
        ('trip.out = @"10:00:00.0001+02:00"', "less than a millisecond"),
    ],
)
def test_what_engines_differ_on_is_listed_and_skipped(source, why):
    verdicts, imported = run(model(DECLARED, decision("R", text(source))), (GIVEN, None))
    assert verdicts == ["skipped"] and why in str(imported.left_out)
