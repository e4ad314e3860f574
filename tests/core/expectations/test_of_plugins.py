"""A plug-in's expectation: how it is written, and that nothing but its own True passes."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from workbench.core.formats.cases import read_cases
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack, unpack
from workbench.core.model.cases import Case
from workbench.core.model.channels import Channel, in_full, in_part, not_at_all
from workbench.core.model.observation import Call, How, Observation, State
from workbench.core.model.outside import MASK
from workbench.core.testing.judge import judge
from workbench.core.testing.runner import RunOptions, run_case

FILES = {
    "project.yaml": "format: 1\nname: p\nconnections: {m: {type: openai, model: x, url: 'http://127.0.0.1:9'}}",
    "rulesets/r/ruleset.yaml": "rules: [{name: a, then: [set: {code: '007'}]}]",
    "assistants/a/assistant.yaml": "connection: m",
}


def source(body="return True", field="str", about="context", more=""):
    return f"""
from dataclasses import dataclass
from decimal import Decimal
from workbench.core.expectations.plugins import PluginExpectation

@dataclass
class hasCode(PluginExpectation):
    label, about = "Has the code", {about!r}
    wanted: {field}
    {more}

    def check(self, found):
        {body}
"""


def read(text, path="rulesets/r/tests/c.yaml"):
    files = {name: each.encode() for name, each in (FILES | {path: text}).items()}
    project, problems = load_project(files), []
    cases = list(read_cases(project, files, path.split("/")[1], problems))
    return project, cases, [str(each) for each in (*project.problems, *problems)]


def results(text, path="rulesets/r/tests/c.yaml"):
    project, cases, problems = read(text, path)
    assert problems == []
    stored = unpack(pack(cases), list[Case])
    found = (run_case(project, case, RunOptions()) for case in stored)
    return [(each.verdict, each.message) for each in found]


def test_true_passes_and_false_or_a_reason_fails(plug_in):
    plug_in(source('return {"007": True, "1": False}.get(self.wanted, "no such code")'), "hasCode")
    text = "\n---\n".join(f"caseId: c{n}\nexpected: {{hasCode: {n}}}" for n in ("007", 1, 2))
    assert results(text) == [
        ("passed", "1 expectation met"),
        ("failed", 'hasCode does not hold for "1"'),
        ("failed", "no such code"),
    ]


@pytest.mark.parametrize(
    ("field", "written", "given"),
    [
        ("str", "007", "'007'"),
        ("bool", "false", "False"),
        ("int", "3", "3"),
        ("Decimal", "1.5", "Decimal('1.5')"),
        ("list[str]", "[a, b]", "['a', 'b']"),
    ],
)
def test_its_field_has_its_type_from_yaml_and_from_both_sorts_of_csv(
    plug_in, field, written, given
):
    plug_in(source("return repr(self.wanted)", field), "hasCode")
    assert results(f"caseId: c\nexpected: {{hasCode: {written}}}") == [("failed", given)]
    sheet = f'caseId,Expected.hascode\nc,"{written}"\n'
    assert results(sheet, "rulesets/r/tests/c.csv") == [("failed", given)]
    _, [of_rules], _ = read(sheet, "rulesets/r/tests/c.csv")
    _, [of_chat], problems = read(sheet.replace("caseId", "message"), "assistants/a/tests/c.csv")
    assert (of_chat.steps[0].expected, problems) == (of_rules.steps[0].expected, [])


@pytest.mark.parametrize(
    "body",
    ["return None", "return 1", "return ''", "return [True]", "1 / 0", "raise SystemExit(0)"],
)
def test_a_check_that_raises_or_answers_nonsense_is_an_error(plug_in, body):
    plug_in(source(body), "hasCode")
    [(verdict, message)] = results("caseId: c\nexpected: {hasCode: x, soft: true}")
    assert verdict == "error" and "the package acme 1.0" in message


def test_a_stored_case_opens_without_the_package_and_is_an_error(plug_in):
    plug_in(source(), "hasCode")
    project, [case], _ = read("caseId: c\nexpected: {hasCode: x}")
    plug_in("", version="2.0")
    result = run_case(project, unpack(pack(case), Case), RunOptions())
    assert result.verdict == "error" and 'adds the expectation "hasCode"' in result.message
    [problem] = read("caseId: c\nexpected: {hasCode: x}")[2]
    assert "c.yaml:2" in problem and "If a plug-in adds it, install that package." in problem


def test_a_check_cannot_change_what_others_judge(plug_in):
    plug_in(source("found['code'] = 'x'; return True"), "hasCode")
    text = "caseId: c\nexpected: {hasCode: x, assertions: {key: code, equals: x}}"
    assert results(text)[0][0] == "failed"


SEEN = Observation(
    State.COMPLETED,
    {},
    reply="Hello",
    message="Hi",
    as_of=datetime(2026, 1, 1, tzinfo=UTC),
    seen=in_full(*Channel),
)


def told(inputs, outputs):
    return {"journal": [Call("pay", inputs, outputs, None, None, How.REPORTED)]}


@pytest.mark.parametrize(
    ("about", "change", "status"),
    [
        ("reply", {}, "pass"),
        ("reply", {"reply": None}, "fail"),
        ("reply", {"reply": f"It is {MASK}"}, "skip"),
        ("reply", {"seen": in_part("cut short", Channel.REPLY)}, "skip"),
        ("context", {"context": {"card": [MASK]}}, "skip"),
        ("topics", {"seen": not_at_all("untold", Channel.TOPICS)}, "skip"),
        ("calls", told({"a": "1"}, {"b": "2"}), "pass"),
        ("calls", told({}, {"b": "2"}), "skip"),
        ("calls", told({"a": "1"}, None), "skip"),
    ],
)
def test_a_check_that_always_agrees_passes_only_on_what_was_seen_whole(
    plug_in, about, change, status
):
    plug_in(source(about=about), "hasCode")
    project, [case], _ = read("caseId: c\nexpected: {hasCode: x}")
    rows = judge(project, project.automations["a"], case.steps[0].expected, replace(SEEN, **change))
    assert [row.status for row in rows] == [status]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("hasCode = len", "must be a dataclass that derives from PluginExpectation"),
        (source(field="float"), "must have one field"),
        (source(more="other: str"), "must have one field"),
        (source(about="changes"), "its about must be one of context"),
        (source(field="int"), "hasCode must be a whole number"),
        (source(more="def __post_init__(self): raise ValueError('too short')"), "too short"),
    ],
)
def test_a_class_or_a_value_that_will_not_do_is_a_problem_on_its_line(plug_in, written, said):
    plug_in(written, "hasCode")
    [problem] = read("caseId: c\nexpected: {hasCode: x}")[2]
    assert "c.yaml:2" in problem and said in problem
    assert results("caseId: c\nexpected: {errors: false}")[0][0] == "passed"
