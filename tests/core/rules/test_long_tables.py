"""The index, and the source that searches a table, against the reading of each row in turn."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.core.projects import loaded
from tests.core.rules.test_hit_policies import POLICIES
from workbench.core.formats.table_cells import table_bytes
from workbench.core.rules import index
from workbench.core.rules.compiler import Compiler, lookups, tables
from workbench.core.rules.engine import Clock, execute_ruleset
from workbench.core.rules.execution import ENDINGS, RuleExecution
from workbench.core.rules.program import program_of

CLOCK = Clock(datetime(2026, 1, 1, tzinfo=UTC))
DAYS = ["0001-01-01", "2026-01-01", "2026-01-02", "2026-01-03", "2026-02-01", "9999-12-31"]
MOMENTS = ["0001-01-01T00:00:00Z", "2026-01-01T00:00:00Z", "2026-01-01T00:00:00.000001Z"]
NAMES = ["a", "b", "c", "d", "é", "e\u0301", "f", "g"]
CONSTANTS = {"n": list("0123456"), "o.day": DAYS, "at": MOMENTS}
ORDERED = ["{0}", "[{0}..{1}]", "({0}..{1})", "< {0}", ">= {1}", "!= {0}", "{1}, {0}", "not({0})"]
ORDERED += ["< {0}, > {1}", "not([{0}..{1}])", "{0}, > {1}", "{1}, < {0}", "-", "-"]
TEXTS = ['"{0}"', '"{0}"', '"{0}"', '"{0}", "{1}"', '"{0}", "{0}"']
ODD = ["> m", "< {{expr: m * 2}}", "{{expr: ? / m > 1}}", "[1..{{expr: count([m, 1])}}]", '"a"']
VALUES = {
    "s": [*NAMES, "z", None, Decimal(1)],
    "n": [*map(Decimal, "0123456"), Decimal("2.5"), Decimal(-1), None, "a"],
    "code": ["007", "10115", "20", "21", "2026-01-01", Decimal(20), Decimal(10115), None],
    "m": [Decimal(0), Decimal(2), None, "a"],
    "o": [*({"day": date.fromisoformat(day)} for day in [*DAYS, "2026-01-15"]), None],
    "at": [*map(datetime.fromisoformat, [*MOMENTS, "0001-01-01T00:00:00+02:00"]), None],
}


def project_of(rng, hit, how):
    keys = rng.sample(["s", "s", "n", "n", "o.day", "at", "code"], rng.randint(1, 3))
    odd = rng.sample(ODD, rng.choice([0, 0, 1, 1, 3]))
    gives = ["1", "2", "3", *rng.choice([[], [], [], ["-"], ["{expr: n / m}"], ["{expr: [n]}"]])]

    def cell(key):
        if key == "s":
            others = ['not("{0}")', "-", "{{expr: null}}"] * (rng.random() < 0.2)
            return rng.choice(TEXTS + others).format(*rng.sample(NAMES, 2))
        if key == "code":
            return rng.choice(["007", "10115", "20", "007, 20", "!= 20", "-"])
        forms = ORDERED + odd * 9 * (key == "n")
        ends = sorted(rng.sample(CONSTANTS[key], 2), key=CONSTANTS[key].index)
        return rng.choice(forms).format(*ends)

    rows = [[*map(cell, keys), *rng.choices(gives, k=2), "row"] for _ in range(rng.randint(1, 14))]
    step = {"lookup": "t.csv", "hit": hit}
    step |= {"aggregate": how} if how else {}
    step |= {"order": {"x": [2, 1, 3]}} if hit in ("priority", "output-order") else {}
    step |= rng.choice([{}, {"optional": True}, {"into": "out"}, {"into": "out", "optional": True}])
    rules = [{"name": "r", "then": [step, {"set": {"sum": {"expr": "[x + 1, out.x]"}}}]}]
    table = table_bytes([[*keys, "set.x", rng.choice(["set.y", "set.y.z"]), "notes"], *rows])
    return loaded(json.dumps({"rules": rules}), more={"rulesets/r/t.csv": table})[0]


def work_of(program, project, given):
    run = RuleExecution(dict(given), UTC, project, CLOCK, 0)
    try:
        program(run)
    except ENDINGS:
        return None
    return run.work


@pytest.mark.parametrize(("hit", "how"), POLICIES)
def test_a_table_in_several_blocks_gives_what_its_rows_give_in_turn(monkeypatch, hit, how):
    for seed in range(30):
        rng = random.Random(f"{seed} {hit} {how}")
        monkeypatch.setattr(index, "MOST_RULES", rng.choice([2, 5, 4096]))
        monkeypatch.setattr(lookups, "MOST_ROWS_SPELT_OUT", rng.choice([0, 16]))
        monkeypatch.setattr(tables, "FEWEST_SIFTED", 0)
        project = project_of(rng, hit, how)
        ruleset = project.rulesets["r"]
        programs = Compiler(project, ruleset).of_a_run(""), program_of(project, ruleset)
        for _ in range(20):
            given = {key: rng.choice(values) for key, values in VALUES.items()}
            compiled, read = (
                execute_ruleset(project, ruleset, given, CLOCK, trace) for trace in (False, True)
            )
            assert repr(compiled) == repr(replace(read, trace=None)), (seed, given)
            assert len({work_of(each, project, given) for each in programs}) == 1, (seed, given)


def test_only_the_blocks_that_name_a_value_are_asked(monkeypatch):
    asked = []

    def search(run, blocks, *options):
        asked.append([block.end for block in blocks])
        return []

    monkeypatch.setattr(index, "MOST_RULES", 10)
    monkeypatch.setattr(lookups, "search", search)
    rows = [["kind", "code", "set.x"], *(["a", f"C{n}", "1"] for n in range(49)), ["-", "-", "2"]]
    text = "rules: [{name: r, then: [{lookup: t.csv}]}]"
    project, _ = loaded(text, more={"rulesets/r/t.csv": table_bytes(rows)})
    for code in ("C25", "other"):
        execute_ruleset(project, project.rulesets["r"], {"kind": "a", "code": code}, CLOCK)
    assert asked == [[30, 50], [50]]
