"""Durations and times of day as they pass between rules, tables, cases, replays and proofs."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.projects import PAY, loaded, observe, problems_of, result_of
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.formats.documents import case_document
from workbench.core.language.codec import pack, unpack
from workbench.core.language.conditions import Expr
from workbench.core.language.temporal import Days
from workbench.core.model.definitions import Invariant
from workbench.core.model.expectations import Assertion, Expected
from workbench.core.model.observation import Observation
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.capture import capture, default_picks
from workbench.core.testing.replay import explain
from workbench.core.testing.sandbox import Sandbox
from workbench.core.yaml.writing import dump_yaml

WAITED = """
inputs: {sent: {type: Date, required: true}, paid: {type: Date, required: true}}
rules:
  - {name: waited, then: [{set: {wait: {expr: abs(sent - paid)}}}]}
"""
DATES = "{sent: 2026-01-01, paid: 2026-06-01}"


def table(*rows):
    return {"rulesets/r/t.csv": "\n".join(rows)}


@pytest.mark.parametrize(
    "when",
    [
        "{expr: 'wait > \"P30D\"'}",
        "{key: wait, greaterThan: P30D}",
        "{key: wait, between: [P99D, P1000D]}",
        "{key: wait, equals: PT3624H}",
        "{key: wait, in: [P1Y, PT3624H]}",
        "{key: wait, startsWith: P15}",
        "{key: wait, equals: p151d, ignoreCase: true}",
    ],
)
def test_one_rule_compares_what_another_set(when):
    late = f"  - {{name: late, when: {when}, then: [{{set: {{late: true}}}}]}}"
    observed = observe(WAITED + late, DATES)
    assert (observed.context.get("late"), observed.warnings) == (True, [])


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("equals: P151D", "passed"),
        ("equals: PT3624H", "passed"),
        ("greaterThan: P30D", "passed"),
        ("equals: P15D", "failed"),
        ("lessThan: P30D", "failed"),
        ("greaterThan: P1M", "failed"),
    ],
)
def test_a_case_expects_one_as_text(check, verdict):
    case = f"input: {{context: {DATES}}}\nexpected: {{assertions: [{{key: wait, {check}}}]}}"
    assert result_of(WAITED, case).verdict == verdict


@pytest.mark.parametrize(
    ("given", "band"), [("P10D", "long"), ("PT30H", "short"), ("P9D", "short"), ("PT5M", "none")]
)
def test_cells_bound_plain_text(given, band):
    rows = table("wait,at,set.band", "> P9D,-,long", "[P1D..P9D],[09:00..17:00),short", "-,-,none")
    ruleset = "rules: [{name: a, then: [{lookup: t.csv}]}]"
    assert observe(ruleset, f"{{wait: {given}, at: '09:30'}}", more=rows).context["band"] == band


@pytest.mark.parametrize(("how", "total"), [("sum", "P19D"), ("max", "P10D"), ("min", "P9D")])
def test_a_table_aggregates_them(how, total):
    cells = ('> P30D,{expr: @"P9D"}', 'PT3624H,{expr: duration("P10D")}', 'P1D,{expr: @"P1D"}')
    rows = table("wait,set.grace", *cells)
    looks = f"  - {{name: b, then: [{{lookup: t.csv, hit: collect, aggregate: {how}}}]}}"
    assert observe(WAITED + looks, DATES, more=rows).context["grace"] == total


def test_reversed_bounds_are_a_problem():
    [problem] = problems_of(
        "rules: [{name: a, when: {key: w, between: [P10D, P9D]}, then: [{set: {x: 1}}]}]"
    )
    assert "Put P9D first" in problem.message


def test_an_action_gets_text_and_a_stored_run_replays():
    ruleset = WAITED + "  - {name: b, then: [{call: pay, with: {to: {key: wait}}}]}"
    mocks = "mocks: [{action: pay, outputs: {receipt: r}}]"
    observed = observe(ruleset, DATES, mocks, more=PAY)
    assert [(type(v), v) for v in observed.calls[0].inputs.values()] == [(str, "P151D")]
    stored = unpack(pack(observed), Observation)
    assert type(stored.context["wait"]) is Days
    assert explain(loaded(ruleset, more=PAY)[0], "r", stored)


@pytest.mark.parametrize(
    ("claim", "is_proved"),
    [
        ('not(wait = "PT24H" and wait = "P1D")', False),
        ('wait != "PT24H" or string(wait) = "PT24H"', False),
        ('@"P10D" > "P9D" and "P10D" < "P9D" and @"P1D" = "PT24H"', True),
        ('wait = null or wait != "soon"', True),
        ('wait = null or (wait != "P1M") != null', False),
        ('years(@"2008-06-15T23:30:00-05:00", date("2026-06-15")) = 17', False),
    ],
)
def test_the_solver_does_not_take_one_for_text(claim, is_proved):
    project, _ = loaded(WAITED)
    prover = Prover(project, project.rulesets["r"], Stance.PROOF, NOW)
    found = prover.breaking(Invariant("i", Expected((Assertion(Expr(claim)),))), lambda _: True)
    assert (found.outcome is SearchOutcome.IMPOSSIBLE) is is_proved


def test_a_saved_test_holds_text_and_passes():
    project, [case] = loaded(WAITED, f"caseId: c\ninput: {{context: {DATES}}}")
    observed = observe(WAITED, DATES)
    saved = capture(project, case, observed, "saved", default_picks(observed))
    assert "{key: wait, equals: P151D}" in dump_yaml(case_document(saved))


def test_python_gives_a_string_its_times_as_they_were_written():
    project, _ = loaded(
        """
        inputs:
          at: {type: String}
          trip.out: {type: String}
          stops: {type: List, items: {at: {type: String}}}
          seen: {type: DateTime}
        rules: [{name: a, then: [{set: {hour: {expr: dateAndTimeAsWritten(at).hour}}}]}]
        """
    )
    nine = datetime(2026, 3, 2, 9)
    given = {
        "at": nine.replace(tzinfo=ZoneInfo("Asia/Tokyo")),
        "trip": {"out": nine},
        "stops": [{"at": nine.replace(tzinfo=UTC)}],
        "seen": nine,
        "opens": time(9, 30),
        "wait": timedelta(hours=-36),
    }
    assert execute_ruleset(
        project, project.rulesets["r"], given, Sandbox(project, NOW, ())
    ).context == {
        "at": "2026-03-02T09:00:00@Asia/Tokyo",
        "trip": {"out": "2026-03-02T09:00:00"},
        "stops": [{"at": "2026-03-02T09:00:00Z"}],
        "seen": nine.replace(tzinfo=UTC),
        "opens": "09:30:00",
        "wait": "-P1DT12H",
        "hour": 9,
    }


def test_a_secret_stays_masked_as_a_date_and_time():
    ruleset = """
    inputs: {born: {type: String, secret: true}}
    rules: [{name: a, then: [{set: {at: {expr: dateAndTimeAsWritten(born)}}}]}]
    """
    observed = observe(ruleset, "{born: '1990-05-17T04:05:06'}")
    assert "at" in observed.context and "1990" not in pack(observed)
