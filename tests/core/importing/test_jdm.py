import json
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest
import zen

from workbench import load
from workbench.core.importing.sources import import_files
from workbench.core.language.codec import to_json
from workbench.core.model.problems import ProblemsError

EXAMPLES = Path(__file__).parents[4] / "shared/data/gorules-graphs"
FAILS = "fails"


def node(name, kind, **content):
    return {"id": name, "name": name, "type": f"{kind}Node", "content": content}


def expressions(name, values, **more):
    entries = [{"id": key, "key": key, "value": value} for key, value in values.items()]
    return node(name, "expression", expressions=entries, **more)


def table(name, fields, outputs, rows, hitPolicy="first", **more):
    columns = [{"id": f"c{at}", "name": f, "field": f} for at, f in enumerate([*fields, *outputs])]
    rules = [{f"c{at}": cell for at, cell in enumerate(row)} for row in rows]
    sides = {"inputs": columns[: len(fields)], "outputs": columns[len(fields) :]}
    return node(name, "decisionTable", hitPolicy=hitPolicy, rules=rules, **sides, **more)


def switch(name, *conditions, **more):
    statements = [{"id": str(at), "condition": each} for at, each in enumerate(conditions)]
    return node(name, "switch", statements=statements, **more)


def graph(*nodes, edges=None, tests=(), schema=""):
    """A chain, unless there are edges such as "in>a" or "route:0>b"."""
    nodes = [node("in", "input", schema=schema), *nodes]
    chain = [f"{a['id']}>{b['id']}" for a, b in pairwise(nodes)]
    links = []
    for edge in edges or chain:
        source, target = edge.split(">")
        name, _, handle = source.partition(":")
        links.append({"id": edge, "sourceId": name, "targetId": target, "sourceHandle": handle})
    listed = [{"input": given, "output": wanted} for given, wanted in tests]
    return json.dumps({"nodes": nodes, "edges": links, "tests": listed}).encode()


@pytest.fixture
def imported(tmp_path):
    def bring(source, **others):
        made = import_files({"g.json": source, **{f"{k}.json": v for k, v in others.items()}}, {})
        assert made.problems == ()
        for path, data in made.files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(data)
        return made, load(tmp_path)

    return bring


def decided(project, given, key):
    observed = project.ruleset("g").evaluate(given)
    return FAILS if observed.errors else json.loads(to_json(observed.context)).get(key)


def verdicts(project):
    return [str(result.verdict) for result in project.test().results]


VALUES = [
    ("a ?? 2 * 3", {"a": 5}, 15),
    ("a ?? 7", {}, 7),
    ("a + 1", {}, FAILS),
    ("(a + 1) ?? 7", {}, FAILS),
    ("a / 0", {"a": 1}, None),
    ("-7 % a", {"a": 3}, -1),
    ("round(a) + trunc(-1.9)", {"a": 2.5}, 2),
    ("a != 'x'", {}, True),
    ("a == b", {}, True),
    ("a > 1 or true", {}, FAILS),
    ("false and a > 1", {}, False),
    ("a ? 1 : 2", {}, FAILS),
    ("a in (1..3] and a not in [1, 2]", {"a": 3}, True),
    ("`${a}: ${b}`", {"a": 2}, "2: null"),
    ("a[1:2]", {"a": [1, 2, 3, 4]}, [2, 3]),
    ("a[0] + a[3:]", {"a": "parcel"}, "pcel"),
    ("map(filter(a, #.n > least), #.n * 2)", {"a": [{"n": 1}, {"n": 4}], "least": 2}, [8]),
    ("some(a, # > 1)", {"a": [None, 2]}, FAILS),
    ("some(a, # > 1)", {"a": [2, None]}, True),
    ("count(a as x, one(a, # > x))", {"a": [1, 2, 3]}, 1),
    ("flatten([[1, [2]], 3])", {}, [1, [2], 3]),
    ("mergeDeep([{k: [1]}, null, {k: [2]}])", {}, {"k": [1, 2]}),
    ("{a: 1, b: a}", {"a": 9}, {"a": 1, "b": 9}),
    ("x = 2; y = x * 4; y + 1", {}, 9),
    ("split(trim(a), '.')", {"a": " x.y "}, ["x", "y"]),
    ("date(a) + duration('1h 30m') + time('00:01')", {"a": "1970-01-02"}, 91860),
    ("d(a).add(1, 'month').endOf('month').format('%d %b')", {"a": "2024-01-31"}, "29 Feb"),
    ("d(a).diff('2024-01-31', 'month')", {"a": "2024-02-29"}, 1),
    ("d(a).tz('Asia/Tokyo').hour()", {"a": "2024-07-01T01:00:00Z"}, 10),
    ("d(a).isValid()", {"a": "soon"}, False),
]


@pytest.mark.parametrize(("source", "given", "wanted"), VALUES)
def test_an_expression_gives_its_value_or_fails(imported, source, given, wanted):
    made, project = imported(graph(expressions("e", {"r": source})))
    assert not made.left_out
    assert decided(project, given, "r") == wanted


@pytest.mark.parametrize(("source", "given", "wanted"), VALUES)
def test_zen_gives_the_same_values(source, given, wanted):
    if wanted == FAILS:
        with pytest.raises(RuntimeError):
            zen.evaluate_expression(source, given)
    else:
        assert zen.evaluate_expression(source, given) == wanted


def test_a_table_has_ordinary_cells_and_typed_inputs(imported):
    rows = [["'DE', 'FR'", "weight >= 2 and weight < 5", "4.5"], ["", "", "9"]]
    made, project = imported(graph(table("parcelRate", ["country", ""], ["rate"], rows)))
    assert made.files["rulesets/g/parcel-rate.csv"].decode().splitlines() == [
        "country,weight,set.rate",
        '"""DE"", ""FR""",[2..5),4.5',
        "-,-,9",
    ]
    assert b"weight: {type: Number}" in made.files["rulesets/g/ruleset.yaml"]
    answers = [decided(project, {"country": "FR", "weight": w}, "rate") for w in (2, 5, None)]
    assert answers == [4.5, 9, 9]


def test_a_row_with_an_error_is_passed_over_and_null_differs_from_a_value(imported):
    rows = [["!= 'gold'", "base * 2"], ["", "1"]]
    _, project = imported(graph(table("t", ["tier"], ["fee"], rows)))
    givens = [{"base": 4}, {}, {"tier": "gold", "base": 4}]
    assert [decided(project, given, "fee") for given in givens] == [8, 1, 1]


def test_tables_collect_rows_and_columns_and_loop(imported):
    rows = [["> 1", "'a'"], ["> 2", "'b'"]]
    looping = {"executionMode": "loop", "inputField": "lines", "outputPath": "lines"}
    _, project = imported(
        graph(
            table("t", ["n"], ["tag"], rows, "collect", outputPath="found", passThrough=True),
            table("u", ["n"], ["tags[]"], rows, passThrough=True),
            table("v", ["n"], ["tag"], rows, passThrough=True, **looping),
        )
    )
    given = {"n": 3, "lines": [{"n": 0}, {"n": 5}]}
    assert decided(project, given, "found") == [{"tag": "a"}, {"tag": "b"}]
    assert decided(project, given, "tags") == ["a", "b"]
    assert decided(project, given, "lines") == [{"n": 0}, {"n": 5, "tag": "a"}]


def test_a_node_sees_only_its_parents_and_the_first_edge_wins(imported):
    nodes = [
        expressions("a", {"n": "n + 1", "old": "n", "new": "$.n"}),
        expressions("b", {"n": "n * 10", "hidden": "old"}),
        expressions("c", {"r": "[n, old, new, hidden, $nodes.b.n]"}),
    ]
    _, project = imported(graph(*nodes, edges=["in>a", "in>b", "a>c", "b>c"]))
    assert decided(project, {"n": 2}, "r") == [3, 2, 3, None, 20]


@pytest.mark.parametrize(("policy", "wanted"), [("first", [1, None]), ("collect", [1, 2])])
def test_a_switch_takes_its_first_branch_or_all(imported, policy, wanted):
    nodes = [switch("s", "n > 1", "", hitPolicy=policy), expressions("a", {"x": "1"})]
    nodes += [expressions("b", {"y": "2"}), expressions("c", {"r": "[x, y]"})]
    _, project = imported(graph(*nodes, edges=["in>s", "s:0>a", "s:1>b", "a>c", "b>c"]))
    assert decided(project, {"n": 2}, "r") == wanted
    assert decided(project, {}, "r") == [None, 2]


def test_a_key_that_is_set_to_null_is_gone_with_all_that_it_held(imported):
    drops = expressions("a", {"person": "null", "age": "person.age"}, passThrough=True)
    source = graph(drops, expressions("b", {"r": "[age, person.age]"}))
    assert decided(imported(source)[1], {"person": {"age": 7}}, "r") == [7, None]


def test_an_output_node_that_races_another_branch_is_listed(imported):
    nodes = [switch("s", "n > 1"), node("out", "output"), expressions("e", {"r": "1"})]
    made, _ = imported(graph(*nodes, edges=["in>s", "s:0>out", "in>e"]))
    assert [each.what for each in made.left_out] == ['The node "out"']


def test_a_switch_of_many_statements_joins_again(imported):
    nodes = [expressions(f"e{n}", {"r": str(n)}) for n in range(40)]
    edges = ["in>s", *(f"s:{n}>e{n}" for n in range(40)), *(f"e{n}>out" for n in range(40))]
    route = switch("s", *(f"n == {n}" for n in range(40)))
    _, project = imported(graph(route, *nodes, node("out", "output"), edges=edges))
    assert [decided(project, {"n": n}, "r") for n in (0, 39, 40)] == [0, 39, None]


def test_a_decision_node_runs_the_graph_that_came_with_it(imported):
    runs = node("d", "decision", key="tax.json", inputField="order", outputPath="due")
    _, project = imported(graph(runs), tax=graph(expressions("e", {"vat": "net * 0.2"})))
    assert decided(project, {"order": {"net": 50}}, "due") == {"vat": 10}


def test_the_schema_is_declared_and_the_rest_of_it_listed(imported):
    fields = {"n": {"type": "integer", "minimum": 1}, "id": {"type": "string", "pattern": "^A"}}
    schema = json.dumps({"type": "object", "properties": fields, "required": ["n"]})
    made, project = imported(graph(expressions("e", {"r": "n"}), schema=schema))
    assert [decided(project, given, "r") for given in ({"n": 1}, {"n": 0}, {})] == [1, FAILS, FAILS]
    assert "not checked: pattern." in made.left_out[0].why


def test_a_case_checks_the_whole_output(imported):
    right = {"n": 1, "a": float(Decimal(1) / 3), "b": {"c": 2}}
    outputs = [right, right | {"a": 0.33}, right | {"b": {}}, right | {"z": 1}]
    outputs.append({key: right[key] for key in "ab"})
    values = expressions("e", {"a": "n / 3", "b.c": "2"}, passThrough=True)
    _, project = imported(graph(values, tests=[({"n": 1}, each) for each in outputs]))
    assert verdicts(project) == ["passed", *["failed"] * 4]


def test_only_the_cases_that_reach_javascript_are_skipped(imported):
    nodes = [switch("s", "n > 1", ""), node("js", "function", source="")]
    tests = [({"n": 2}, {}), ({"n": 0}, {"r": 1})]
    edges = ["in>s", "s:0>js", "s:1>e"]
    made, project = imported(graph(*nodes, expressions("e", {"r": "1"}), edges=edges, tests=tests))
    assert made.left_out[0].what == 'The node "js"'
    assert verdicts(project) == ["skipped", "passed"]
    assert decided(project, {"n": 2}, "r") == FAILS


def test_a_cell_that_is_left_out_is_named_and_its_node_fails(imported):
    made, project = imported(graph(table("t", ["n"], ["r"], [["1", "1"], ["", "rand(5)"]])))
    assert made.left_out[0].what == 'The node "t", row 2, column "r"'
    assert decided(project, {"n": 1}, "r") == FAILS


def test_a_test_that_was_written_for_another_day_is_skipped(imported):
    values = expressions("e", {"r": "d().year() > 2001"})
    _, project = imported(graph(values, tests=[({}, {"r": True}), ({}, {"r": False})]))
    assert verdicts(project) == ["passed", "skipped"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (graph(switch("a"), switch("b"), edges=["in>a", "a>b", "b>a"]), "form a cycle"),
        (graph(edges=["in>gone"]), 'names the node "gone"'),
        (graph(node("again", "input")), "exactly one input node"),
        (graph(*(switch(f"s{n}") for n in range(500))), "up to 500 nodes"),
        (graph(switch("a"))[:-9], "cannot be read as a GoRules graph"),
        (graph(table("t", [], [], [], "unique")), "hitPolicy"),
    ],
    ids=range(6),
)
def test_a_bad_graph_is_refused_with_its_cause(source, message):
    with pytest.raises(ProblemsError, match=message):
        import_files({"g.json": source}, {})


def test_the_examples_of_gorules_pass(imported):
    if not EXAMPLES.is_dir():
        pytest.skip("GoRules' graphs are not here")
    sources = {path.stem: path.read_bytes() for path in EXAMPLES.glob("*.json")}
    found = verdicts(imported(graph(), **sources)[1])
    assert len(found) == 53 and set(found) <= {"passed", "skipped"}
    assert found.count("passed") >= 50


@pytest.mark.parametrize(
    ("row", "why"),
    [
        (["]1..5[", "1"], "faces outward"),
        (["[1..5[", "1"], "faces outward"),
        (["> 1", "$"], "$ is"),
    ],
)
def test_what_zen_reads_otherwise_than_it_looks_decides_nothing(imported, row, why):
    made, project = imported(graph(table("t", ["a"], ["r"], [row, ["", "2"]])))
    assert why in made.left_out[0].why and decided(project, {"a": 3}, "r") == FAILS
