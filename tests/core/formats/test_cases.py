from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest

from tests.core.projects import PAY, loaded, problems_of
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document
from workbench.core.formats.examples import example_files
from workbench.core.formats.validation import validate
from workbench.core.language.values import same

TESTS = "rulesets/r/tests/"
DECLARED = """
    inputs: {id: {type: String}, total: {type: Number}, vip: {type: Boolean}, day: {type: Date}}
    rules: [{name: r, then: [{set: {refundDue: 1}}]}]
"""


def contexts(content, ruleset="rules: []", name="a.csv"):
    _, cases = loaded(ruleset, more={TESTS + name: content})
    return [case.steps[0].input.context for case in cases]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_yaml_is_1_2_in_any_encoding(encoding, newline):
    text = (
        "caseId: c\nmetadata: &m {a: no, b: on, c: ä}\n"
        "input: {context: {<<: *m, b: 12:30, d: 1e3, e: 0o17, f: 1_000, g: ~, h: !!str 5}}\n---\n"
    )
    (context,) = contexts(text.replace("\n", newline).encode(encoding), name="a.yml")
    assert same(
        context,
        {
            "a": "no",
            "b": "12:30",
            "c": "ä",
            "d": D(1000),
            "e": D(15),
            "f": "1_000",
            "g": None,
            "h": "5",
        },
    )


@pytest.mark.parametrize(
    "saved",
    [
        "id,total,vip,day\n007,1234.5,true,2026-01-31\n",
        "Our cases, January;;;\r\n;;;\r\nID;Total;VIP;Day\r\n\r\n007;1.234,50;WAHR;31.1.2026\r\n;;;\r\n",
        'sep=,\nid, total, vip, day,\n="007","$1,234.50",Yes,1/31/2026,\n',
        "id\ttotal\tvip\tday\n'007\t1 234,5 €\t1\t31 Jan 2026",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_csv_reads_the_same_however_it_was_saved(saved, encoding):
    (context,) = contexts(saved.encode(encoding), DECLARED)
    assert same(context, {"id": "007", "total": D("1234.5"), "vip": True, "day": date(2026, 1, 31)})


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        (["1,234", "5,5"], D("1.234")),
        (["1,234", "5.5"], D(1234)),
        (["1.234", "5,5"], D(1234)),
        (["0,125"], D("0.125")),
        (["03/04/2026", "13/04/2026"], date(2026, 4, 3)),
        (["03/04/2026", "04/13/2026"], date(2026, 3, 4)),
        (["03/03/2026"], date(2026, 3, 3)),
        (["1/31/2026 12:05 AM"], datetime(2026, 1, 31, 0, 5, tzinfo=UTC)),
        (["NO"], "NO"),
        (["00170"], "00170"),
        (["1.2.3"], "1.2.3"),
    ],
)
def test_a_column_settles_how_its_cells_read(cells, right):
    assert same(contexts("x;y\n" + "".join(f"{cell};1\n" for cell in cells))[0]["x"], right)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ('total\n5\n"1,234"\n', 3, "two ways"),
        ("id;total\na;1.234\n", 2, "two ways"),
        ("day\n03/04/2026\n", 2, "two ways"),
        ("day\n31/01/26\n", 2, "century"),
        ("id,totl\na,1\n", 1, 'Did you mean "total"'),
        ("id,expcted.refundDue\na,1\n", 1, 'Did you mean "expected.refundDue"'),
        ("id,total,Total\na,1,2\n", 1, "twice"),
        ("id,total\na,12,5\n", 2, "no heading"),
        ('id,total\n"two\nlines",1\n"a,1\nb,2\n', 4, "never closes"),
        ('id,total\nx,0\n"a,1\n"b,2\nc,3\n', 3, "runs on to line 4"),
        ("caseId,id\nc,a\nc,b\n", 3, "already on line 2"),
        ("id,expected.a\nx,1\n\nid,expected.a,expected.b\ny,1,2\n", 1, "above the header"),
        ("a,1,true\nid,total,vip\nb,2,true\n", 1, "above the header"),
        ("id,Expected refundDue\na,1\n", 1, 'Did you mean "expected.refundDue"'),
        ("id,asOf\na,soon\n", 2, "not a date"),
    ],
)
def test_a_doubtful_csv_is_a_problem(content, line, words):
    (problem,) = problems_of(DECLARED, more={TESTS + "a.csv": content})
    assert (problem.line, words in problem.message) == (line, True), problem


def test_a_quoted_cell_may_span_lines():
    found = contexts('x;y\n"a\n""b"" c" ;"1" 2\n')
    assert found == [{"x": 'a\n"b" c', "y": "1 2"}]


def test_a_misspelt_input_of_a_nested_rule_set_is_a_problem_in_a_csv_too():
    more = {"rulesets/inner/ruleset.yaml": DECLARED, TESTS + "a.csv": "totl,other\n1,2\n"}
    (problem,) = problems_of("rules: [{name: r, then: [{run: inner}]}]", more=more)
    assert (problem.line, 'Did you mean "total"' in problem.message) == (1, True), problem


@pytest.mark.parametrize(("first", "is_case"), [("S,-", True), ("-,kg", False)])
def test_a_dash_is_no_evidence_of_a_row_of_units(first, is_case):
    assert len(contexts(f"size,weight\n{first}\nL,5\n")) == 1 + is_case


def test_a_row_whose_skip_says_no_is_run():
    _, cases = loaded(more={TESTS + "a.csv": "x,skip\n1,FALSE\n2,no\n3,TRUE\n4,not yet\n"})
    assert [case.skip for case in cases] == [None, None, "TRUE", "not yet"]


def test_a_csv_row_has_an_id_tags_and_assertions():
    content = 'Tags,ID,EXPECTED.REFUNDDUE\n\n"a, b",x,1\n,y,\n'
    _, (first, second) = loaded(DECLARED, more={TESTS + "deep/er/list.csv": content})
    assert (first.case_id, first.suite, first.tags, first.line) == ("list-3", "deep", ("a", "b"), 3)
    assert case_document(first)["expected"] == {"assertions": [{"key": "refundDue", "equals": 1}]}
    assert second.steps[0].expected.expectations == ()


def test_defaults_merge_downwards_and_the_case_wins():
    more = PAY | {
        TESTS + "_defaults.yaml": """
            asOf: 2026-01-01
            tags: top
            input: {context: {o: {a: 1, b: 1}, list: [1, 2]}}
            mocks: [{action: pay, error: top}]
        """,
        TESTS + "sub/_defaults.yaml": "input: {context: {o.b: 2, c: 2}}",
        TESTS + "sub/a.yaml": """
            caseId: own
            tags: [mine]
            input: {context: {list: [3], c: null}}
            mocks: [{action: pay, error: own}]
            ---
            {caseId: alone, useDefaults: false}
        """,
        TESTS + "z.yaml": "caseId: stepped\nsteps: [{input: {context: {o.a: 5}}}, {}]",
    }
    _, (own, alone, stepped) = loaded(more=more)
    assert own.steps[0].input.context == {"o": {"a": 1, "b": 2}, "list": [3], "c": None}
    assert ([mock.error for mock in own.mocks], own.tags, own.as_of.year) == (
        ["own", "top"],
        ("top", "mine"),
        2026,
    )
    assert case_document(alone) == {"caseId": "alone"}
    assert [step.input.context["o"] for step in stepped.steps] == [
        {"a": 5, "b": 1},
        {"a": 1, "b": 1},
    ]


def test_a_case_written_as_a_document_reads_back_the_same():
    project, cases, _ = validate(example_files("support-desk"))
    for case in cases:
        document = case_document(case)
        assert case_document(read_case(project, case.automation, document)) == document
