"""A table's gaps and overlaps are found at any size, and a sound table gets no finding."""

import random
from decimal import Decimal
from itertools import product

import pytest

from tests.core.analysis.test_verify import MORE, NOW, TABLE, N, rule, ruleset
from tests.core.projects import files_of
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import lookups
from workbench.core.analysis.verify import verify
from workbench.core.formats.loading import load_project

HOLED = "n,set.y\n< 20,0\n[21..100],1\n> 100,2\n"
WHOLE = "n,set.y\n< 20,0\n[20..100],1\n> 100,2\n"
TWICE = "n,set.y\n<= 20,0\n[20..100],1\n> 100,2\n"
DAYS = "d,set.y\n<= 2026-01-31,0\n>= 2026-02-01,1\n"
TIERS = "t,set.y\ngold,1\nsilver,2\n"
CASE = "caseId: c\ninput: {context: {}}\nexpected: {errors: true}"
GAP, OVERLAP = "table-gap", "table-overlap"


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(lookups, "_MOST_ROWS", 0)


def look(options="", when="", more=""):
    return rule(when, f"{{lookup: t.csv, {options}}}", more)


def verified(table, inputs, *rules, more=None, **options):
    files = files_of(ruleset(inputs, *rules, **options), CASE, MORE | {TABLE: table} | (more or {}))
    project = load_project(files)
    report = verify(project, files, ["r"], NOW)
    for each in (each for each in report.findings if each.code in (GAP, OVERLAP)):
        (error,) = play(project, project.rulesets["r"], each.witness).errors
        assert each.message.startswith(error) and (each.subject, each.file) == ("t.csv", TABLE)
    return report, project


def faults(*args, **options):
    report, _ = verified(*args, **options)
    assert not report.unchecked
    return {f.code: f.witness.context for f in report.findings if f.code in (GAP, OVERLAP)}


@pytest.mark.parametrize(
    ("table", "inputs", "rules", "expected"),
    [
        (HOLED, N, [look()], {GAP: {"n": 20}}),
        (HOLED, "", [look()], {GAP: {"n": 20}}),
        (HOLED, N, [look("hit: collect")], {GAP: {"n": 20}}),
        (WHOLE, N, [look("hit: unique")], {}),
        (WHOLE, "", [look("hit: unique")], {}),
        (WHOLE, "n: {type: Number}", [look()], {GAP: {}}),
        (WHOLE, "n: {type: Number}", [look(when="n != null")], {}),
        (WHOLE.replace("n,", "o.n,"), "o: {type: Object}", [look()], {}),
        (HOLED, N, [look("default: {y: 9}")], {}),
        (HOLED, N, [look("optional: true")], {}),
        (HOLED + "-,9\n", N, [look()], {}),
        (HOLED, N, [look(when="n > 30")], {}),
        (HOLED, N, [rule("n < 21", "{stop: true}"), look()], {}),
        (HOLED, N, [rule("n < 21", "{fail: no}"), look()], {}),
        (HOLED, "n: {type: Number, min: 21, required: true}", [look()], {}),
        (HOLED, "n: {type: Number, values: [1, 21], required: true}", [look()], {}),
        (HOLED, N, [look(more="enabled: false")], {}),
        (HOLED, N, [rule("", "{stop: true}", "effective: 2026-01-01"), look()], {}),
        (HOLED, N, [rule("", "{stop: true}", "expires: 2027-01-01"), look()], {GAP: {"n": 20}}),
        (HOLED, "n: {type: Number, min: 21, required: true}", [rule("", "{human: h}"), look()], {}),
        ("m,set.y\n<= 1,0\n>= 2,1\n", N, [rule("", "{set: {m: {expr: floor(n)}}}"), look()], {}),
        (TIERS, N, [rule("", "{set: {t: gold}}, {human: h}"), look()], {}),
        (TIERS, N, [rule("n > 0", "{set: {t: gold}}"), look()], {GAP: {"n": 0}}),
        (TIERS, "t: {type: String, values: [gold, silver], required: true}", [look()], {}),
        (TIERS, "t: {type: String, required: true}", [look()], {GAP: {"t": "other"}}),
        (DAYS, "d: {type: Date, required: true}", [look("hit: unique")], {}),
        (DAYS, "", [look("hit: unique")], {}),
        ("b,set.y\ntrue,1\n", "b: {type: Boolean, required: true}", [look()], {GAP: {"b": False}}),
        ("n,set.y\n< m,0\n>= m,1\n", "", [look("hit: unique")], {}),
        (TWICE, N, [look("hit: unique")], {OVERLAP: {"n": 20}}),
        (TWICE, N, [look("hit: unique, default: {y: 9}")], {OVERLAP: {"n": 20}}),
        (TWICE, N, [look("hit: any")], {OVERLAP: {"n": 20}}),
        (TWICE.replace(",1", ",0"), N, [look("hit: any")], {}),
        (TWICE.replace(",0", ",{expr: n}").replace(",1", ",{expr: n}"), N, [look("hit: any")], {}),
        (TWICE, N, [look()], {}),
        (TWICE, N, [look("hit: collect")], {}),
        (TWICE, N, [look("hit: priority, order: {y: [2, 1, 0]}")], {}),
        (TWICE, N, [look("hit: unique", "n != 20")], {}),
        (
            HOLED.replace(",0", ",{expr: n}"),
            N,
            [look("hit: collect, aggregate: sum")],
            {GAP: {"n": 20}},
        ),
    ],
)
def test_what_is_a_fault(size, table, inputs, rules, expected):
    assert faults(table, inputs, *rules) == expected


def test_there_are_moments_between_two_days(size):
    (witness,) = faults(DAYS, "d: {type: DateTime, required: true}", look()).values()
    assert f"{witness['d']:%F}" == "2026-01-31"


def test_a_hole_is_found_in_inference_mode(size):
    assert faults(HOLED, N, look(when="n > 1"), mode="inference") == {GAP: {"n": 20}}


@pytest.mark.parametrize("seed", range(40))
def test_a_random_table_has_the_faults_that_running_every_input_shows(size, seed):
    pick = random.Random(seed).choice
    numbers = ["-", "-", "< 2", "<= 2", "> 2", ">= 3", "[1..3)", "(2..4]", "!= 3", "2", "not(< 1)"]
    texts = ["-", "-", "a", "b", "!= a", "{expr: null}"]
    rows = [f"{pick(numbers)},{pick(texts)},{pick(numbers)},{pick('12')}" for _ in range(7)]
    hit = pick(["first", "unique", "any"])
    inputs = "n: {type: Number, min: 1, required: true}, t: {type: String}, m: {type: Number}"
    report, project = verified("\n".join(["n,t,m,set.y", *rows]), inputs, look(f"hit: {hit}"))
    halves = [Decimal(each) / 2 for each in range(10)]
    seen, fired = set(), set()
    for n, t, m in product(halves[2:], ["a", "b", "c", None], [*halves, None]):
        ran = play(project, project.rulesets["r"], Scenario({"n": n, "t": t, "m": m}, NOW), True)
        seen |= {GAP if each.startswith("No row") else OVERLAP for each in ran.errors}
        fired |= {each.rule for each in ran.trace if each.outcome == "matched"}
    dead = {row.name for row in project.rulesets["r"].tables["t.csv"].rows} - fired
    assert {f.code for f in report.findings} & {GAP, OVERLAP} == seen and not report.unchecked
    assert {f.subject for f in report.findings if f.code == "never-fires"} == dead


def test_the_missing_row_of_a_long_list_is_shown_before_any_fraction():
    table = "n,set.y\n" + "".join(f"{n},1\n" for n in range(1, 1201) if n != 777)
    inputs = "n: {type: Number, min: 1, max: 1200, required: true}"
    assert faults(table, inputs, look()) == {GAP: {"n": 777}}


@pytest.mark.parametrize(("zones", "expected"), [("AB", {}), ("ABC", {GAP: {"n": 2}})])
def test_a_table_owes_a_row_to_each_result_of_a_large_one_before_it(zones, expected):
    bands = "".join(f"[{n}..{n + 1}),{zones[n % len(zones)]}\n" for n in range(600))
    more = {"rulesets/r/zones.csv": f"n,set.zone\n{bands}>= 600,A\n"}
    rules = rule("", "{lookup: zones.csv}"), look()
    assert faults("zone,set.y\nA,1\nB,2\n", N, *rules, more=more) == expected


def test_a_table_that_is_skipped_is_listed_and_costs_the_ten():
    rows = "".join(f"{{expr: ? * 2 = {n}}},1\n" for n in range(600))
    report, _ = verified(f"n,set.y\n{rows}", N, look("hit: unique, optional: true"))
    (skipped,) = report.unchecked
    assert not report.findings and (skipped.subject, report.score) == ("t.csv", Decimal("9.5"))
    assert "not checked for overlaps or rows that never fire: it has 600 rows" in skipped.message


def test_a_rule_set_that_the_solver_cannot_follow_is_listed_and_its_table_is_still_checked():
    inputs = f"{N}, items: {{type: List}}"
    unusual = rule("count(items) > 0", "{set: {items.0.x: 1}}")
    report, _ = verified(HOLED, inputs, unusual, look())
    assert GAP in [each.code for each in report.findings]
    assert "does not follow one of its steps" in report.unchecked[0].message
