"""The usual forms of cells are spelt out for speed, and must read as any other cell does."""

import gc
import random
import re

import pytest

from workbench.core.formats import table_cells, table_columns
from workbench.core.formats.loading import load_project
from workbench.core.formats.table_cells import table_bytes
from workbench.core.language.conditions import Expr, walk
from workbench.core.model.lookups import outputs_of
from workbench.core.sheets import cells

NOTHING = re.compile("(?!)")
NUMBERS = (
    "0 -0 7 12.50 -3.5 1.234 0.125 1234.567 10115 46053.5 00170 1e3 1,5 1,234 1.234.567 5. １２"
)
DATES = "2026-01-31 2026-02-30 2027-03-01 9999-12-31 31.01.2026 2026-01-31T09:00:00Z 46053"
DATES += " 1/2/2026 13/2/2026 2/13/2026 3-3-2026 0/1/2026 31/2/2026 2026-01-31T09:00:00,5 5-Jan-26"
TEXTS = (
    "gold|silver|Gold|SKU-7|a b|a..b|St. John's|null|NULL|true|False|EUR 5|EURO|kr5|kroon|Err:502|"
    "Jan 5 2026|March|not a|in x|5 kg|12-AB|Ｊａｎ 5 2026|Åland|a:b|any|n/a|#N/A|'7|"
    "a (b)|not (a)|in [a]|a “b”|a {expr: 1}|5EUR|$5|5 €|15%|1e5x|Mon, 5 Jan 2026|1/2/2026 9:00 am|"
    'date("2026-01-31")|"gold"|"a, b"|""|"1"|"null"|"a\\"b"|"{expr: 1}"'
)
FORMULAS = (
    "{expr: n * 2}|{expr: n * 3.5}|{expr: 5}|{expr: (7)}|{expr: n * 2 +}|{expr: n + 1e+99999}|"
    "{expr: m. 3 + 4}|{expr: `a 1` + 2}|{expr: }|{expr: ? > 4}|{expr: ? >}|{expr: 1} x"
)
POOLS = [NUMBERS.split(), NUMBERS.split()[:5], DATES.split(), TEXTS.split("|"), FORMULAS.split("|")]
FORMS = [
    *["{}"] * 6,
    *[
        "[{}..{}]",
        "({} .. {})",
        "]{}..{}[",
        "[{}...{}]",
        "[{}..{}",
        "< {}",
        ">={}",
        "> = {}",
        "!= {}",
        "not({})",
        "-",
    ],
    *["not({}, {})", "not(< {})", "not(!= {})", "not({}), not({})", "not( {} )", "!={}, {}"],
    *["{}, {}", "{}, {}, {}", "{},{}", "{}, "],
]
TYPES = [
    "String",
    "Number",
    "Date",
    "DateTime",
    "Boolean",
    "String, values: [gold, a b, not(gold)]",
]


def files_of(seed):
    rng = random.Random(seed)

    def column(forms):
        pool = rng.choice(POOLS)
        pool = rng.sample(pool, 3) + rng.sample(rng.choice(POOLS), rng.random() < 0.3)
        return [rng.choice(forms).format(*rng.choices(pool, k=3)) for _ in range(6)]

    columns = [column(rng.sample(FORMS, 2)), column(rng.sample(FORMS, 2)), column(["{}"])]
    rows = [["a", rng.choice("ab"), "set.c"], *zip(*columns, strict=True)]
    rows.append([*rows[1], *["stray"] * (rng.random() < 0.1)])
    table = table_bytes(rows)
    if rng.random() < 0.3:
        quoted = (('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
        table = "\n".join(map(";".join, quoted)).encode()
    inputs = ", ".join(
        f"{key}: {{type: {rng.choice(TYPES)}}}" for key in "abc" if rng.random() < 0.4
    )
    return project_of(table, inputs)


def project_of(table, inputs=""):
    ruleset = f"inputs: {{{inputs}}}\nrules: [{{name: x, then: [{{lookup: t.csv}}]}}]"
    return {
        "project.yaml": b"format: 1\nname: p\n",
        "rulesets/r/ruleset.yaml": ruleset.encode(),
        "rulesets/r/t.csv": table,
    }


def read(files):
    project = load_project(files)
    return repr(project.rulesets["r"].tables), project.problems


def test_the_usual_forms_read_as_any_cell_does(monkeypatch):
    projects = list(map(files_of, range(600)))
    quickly = list(map(read, projects))
    monkeypatch.setattr(cells.Column, "usual", lambda self, text: None)
    monkeypatch.setattr(table_columns.TableColumn, "_usual_test", lambda *_: None)
    monkeypatch.setattr(table_cells, "outline", str)
    monkeypatch.setattr(cells, "_usual_days", lambda text: None)
    monkeypatch.setattr(cells, "_USUAL_NUMBER", NOTHING)
    for name in ("_FORMULA", "_QUOTED"):
        monkeypatch.setattr(table_columns, name, NOTHING)
    for files, found in zip(projects, quickly, strict=True):
        assert found == read(files), files


def test_a_cell_that_comes_again_has_the_line_of_its_own_row():
    row = ["[1..{expr: m}]", 'not("x", {expr: n})', "{expr: n * 2}"]
    project = load_project(project_of(table_bytes([["a", "b", "set.c"], row, row])))
    for rule, line in zip(project.rulesets["r"].tables["t.csv"].rows, (2, 3), strict=True):
        parts = [*walk(rule.when), outputs_of(rule)[0][1]]
        parts += [p.operand for p in parts if isinstance(getattr(p, "operand", None), Expr)]
        assert [part.line for part in parts if hasattr(part, "line")] == [line] * 6


def test_a_fault_that_comes_again_is_told_for_each_row():
    project = load_project(project_of(b"a,b,set.c\n[5..1],[9..2],1\n1,2,3\n[5..1],2,1\n1,[9..2],1"))
    told = [(each.line, each.message[:23]) for each in project.problems]
    a, b = "In the column a: [5..1]", "In the column b: [9..2]"
    assert told == [(2, a), (4, a), (5, b)]


def test_formulas_that_differ_in_more_than_numbers_each_give_their_keys():
    table = b"a,set.c\n1,{expr: m.2 * 2}\n2,{expr: m.3 * 3}\n3,{expr: `n 4` + 4}\n4,{expr: k5 + 5}"
    assert load_project(project_of(table)).reach("r").reads == {"a", "m.2", "m.3", "n 4", "k5"}


@pytest.mark.parametrize("is_on", [True, False])
def test_the_collector_is_left_as_it_was(is_on):
    (gc.enable if is_on else gc.disable)()
    try:
        load_project(project_of(b'a,set.c\n1,"2'))
        assert gc.isenabled() is is_on
    finally:
        gc.enable()
