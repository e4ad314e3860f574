"""Each finding is there when it is true, and absent from the sound rule set next to it."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.core.projects import PAY, RULESET, files_of, loaded
from workbench.core.analysis.scenarios import play
from workbench.core.analysis.verify import verify
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError

NOW = datetime(2026, 6, 1, tzinfo=UTC)
N = "n: {type: Number, min: 0, required: true}"
SPAM = "spam: {type: Number, min: 0, max: 1, from: ai}, n: {type: Number}"
LINES = "lines: {type: List, items: {price: {type: Number}}}"
INNER = "rulesets/inner/ruleset.yaml"
TABLE = "rulesets/r/t.csv"
MORE = PAY | {
    "actions/open/action.yaml": "tier: read-only",
    "actions/get/action.yaml": "tier: read-only\noutputs: {got: {type: Number}}",
    "actions/label/action.yaml": "tier: read-only\noutputs: {got: {type: Number, from: ai}}",
}


def rule(when, then="{warn: x}", more=""):
    condition = (
        f"when: {{expr: '{when}'}}, "
        if when and when[0] != "{"
        else f"when: {when}, "
        if when
        else ""
    )
    return f"{condition}then: [{then}], {more}"


def ruleset(inputs, *rules, mode="sequential"):
    listed = "".join(f"  - {{name: {'abcdef'[at]}, {each}}}\n" for at, each in enumerate(rules))
    return f"mode: {mode}\ninputs: {{{inputs}}}\nrules:\n{listed}"


def findings(code, text, more=None, name="r"):
    more = MORE | (more or {})
    project, _ = loaded(text, more=more)
    report = verify(project, files_of(text, more=more), [name], NOW)
    return [each for each in report.findings if each.code == code]


def subjects(*args, **kwargs):
    return [each.subject for each in findings(*args, **kwargs)]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([rule("n > 2 and n < 1")], "nothing meets"),
        ([rule("n < 0")], "declared inputs"),
        ([rule("n > 1", "{stop: true}"), rule("n > 2")], '"a" has already ended'),
        ([rule("", "{set: {x: 1}}"), rule("x = 2")], "write to x."),
        ([rule("n > 1", "{set: {x: 1}}"), rule("x = 2")], "write to x."),
        ([rule("n < 0", more="else: [{warn: y}]")], None),
        ([rule("n < 0", more="enabled: false")], None),
        ([rule("n > 1", "{set: {x: 1}}", "expires: 2020-01-01"), rule("x = 1")], None),
        ([rule("", "{stop: true}", "expires: 2027-01-01"), rule("n > 1")], None),
        ([rule("", "{set: {x: 1}}, {human: h}"), rule("x = 2")], None),
        ([rule("n > 1", "{stop: true}"), rule("n > 2", more="priority: 1")], None),
        ([rule("", "{call: open}"), rule("n < 0")], "as long as open does not change n"),
        ([rule("n > 1", "{stop: true}"), rule("", "{call: open}"), rule("n > 2")], '"a" has'),
        ([rule("", "{set: {x: 1}}, {call: open}"), rule("x = 2")], None),
        ([rule("", "{call: open}"), rule("late > 1")], None),
        ([rule("", "{call: open}, {human: h}"), rule("n < 0")], None),
    ],
)
def test_never_fires(rules, cause):
    found = findings("never-fires", ruleset(N, *rules))
    assert [cause in each.message for each in found] == ([True] if cause else [])


def test_an_action_is_named_only_where_a_finding_rests_on_it():
    for rules in [
        [rule("n < 0"), rule("", "{call: open}")],
        [rule("", "{call: get}"), rule("n < 0")],
        [rule("", "{call: open}"), rule("n > 2 and n < 1")],
    ]:
        (found,) = findings("never-fires", ruleset(N, *rules))
        assert "as long as" not in found.message


def test_a_row_under_a_wider_one_never_fires():
    table = {TABLE: "n,set.x\n< 10,1\n< 5,2\n-,3\n"}
    (found,) = findings("never-fires", ruleset(N, rule("", "{lookup: t.csv}")), table)
    assert (found.subject, found.file, found.line) == ("t.csv:3", TABLE, 3)
    assert subjects("never-fires", ruleset(N, rule("n < 0", "{lookup: t.csv}")), table) == ["a"]


def test_a_large_table_hides_nothing_around_it():
    table = {TABLE: "n,set.x\n" + "".join(f"{n},{n}\n" for n in range(600))}
    text = ruleset(
        SPAM, rule("spam > 0.5", "{lookup: t.csv}, {call: pay}"), rule("x = 599"), rule("spam > 1")
    )
    assert subjects("never-fires", text, table) == ["c"]
    assert subjects("irreversible-on-ai", text, table) == ["a"]


@pytest.mark.parametrize(
    ("second", "conflicts"),
    [
        (rule("n > 9", "{set: {x: 2}}"), True),
        (rule("n > 9", "{lookup: t.csv}"), True),
        (rule("n > 9", "{set: {x: 1.0}}"), False),
        (rule("n < 5", "{set: {x: 2}}"), False),
        (rule("n > 9", "{set: {x: {expr: x + 1}}}"), False),
        (rule("x = 1", "{set: {x: 2}}"), False),
        (rule("", "{set: {x: 2}}"), False),
        (rule("n > 9", "{set: {x: 2}}", "expires: 2020-01-01"), False),
    ],
)
def test_conflicting_writes(second, conflicts):
    text, table = ruleset(N, rule("n > 5", "{set: {x: 1}}"), second), {TABLE: "n,set.x\n-,2\n"}
    found = findings("conflicting-writes", text, table)
    assert [each.subject for each in found] == ["x"] * conflicts
    project, _ = loaded(text, more=table)
    for each in found:
        assert play(project, project.rulesets["r"], each.witness).rules == ["a", "b"]


@pytest.mark.parametrize(
    ("inputs", "rules", "keys"),
    [
        (N, [rule("m > 1")], ["m"]),
        ("", [rule("m > 1")], []),
        (N, [rule("x > 1"), rule("", "{set: {x: 1}}")], ["x"]),
        (N, [rule("x > 1"), rule("", "{set: {x: 1}}", "priority: 1")], []),
        (N, [rule("{key: x, isNull: true}", "{set: {x: 1}}")], []),
        (N, [rule("", "{set: {x: {expr: 'if x = null then 1 else x'}}}")], []),
        (N, [rule("{key: x, isNull: true}")], ["x"]),
        (N, [rule("", "{set: {x: 1, y: {key: x}}}, {append: {z: 1}}")], []),
        (N, [rule("n > 1", more="else: [{set: {x.y: 1}}]"), rule("x.y > 1 and x.z > 1")], ["x.z"]),
        (N, [rule("m > 1", more="enabled: false")], []),
        (N, [rule("early > 1", "{human: h}"), rule("late > 1")], ["early"]),
        (N, [rule("", "{call: open}"), rule("late > 1")], []),
        (N, [rule("", "{call: get}"), rule("got > 1 and late > 1")], ["late"]),
        (LINES, [rule("count(lines[price > 1]) > sum(lines.price) + lines.0.price")], []),
        (LINES, [rule("some l in lines[item.price > 1] satisfies l.prise > 1")], ["lines.prise"]),
        ("lines: {type: List}", [rule("count(lines[cost > 1]) > 1")], []),
    ],
)
def test_unsupplied_key(inputs, rules, keys):
    assert subjects("unsupplied-key", ruleset(inputs, *rules)) == keys


def test_order_does_not_matter_to_inference():
    text = ruleset(N, rule("x > 1"), rule("n > 1", "{set: {x: 2}}"), mode="inference")
    assert subjects("unsupplied-key", text) == []


def test_keys_pass_between_nested_rule_sets():
    outer = ruleset(N, rule("", "{set: {x: 1}}, {run: inner}"), rule("y > 1"))
    inner = {INNER: ruleset("", rule("n > x and typo > 1", "{set: {y: 2}}"))}
    assert subjects("unsupplied-key", outer, inner) == subjects("unused-input", outer, inner) == []
    assert subjects("unsupplied-key", outer, inner, "inner") == ["typo"]


@pytest.mark.parametrize(
    ("reader", "unused"),
    [
        (rule("o.b > 1"), ["o.a"]),
        (rule("{condition: c}"), []),
        (rule("", "{do: s}"), []),
        (rule("", "{lookup: t.csv}"), []),
        (rule("", "{call: open, with: {all: {key: o}}}"), []),
    ],
)
def test_unused_input(reader, unused):
    more = {
        "conditions.yaml": "c: {key: o.a, equals: 1}",
        "action-sets.yaml": "s: [{set: {x: {key: o.a}}}]",
        TABLE: "size,set.x\n< o.a,1\n",
    }
    assert subjects("unused-input", ruleset("o.a: {type: Number}", reader), more) == unused


def test_expired_rule():
    windows = ("expires: 2026-06-01", "expires: 2026-06-02", "expires: 2020-01-01, enabled: false")
    assert subjects("expired-rule", ruleset("", *(rule("", more=w) for w in windows))) == ["a"]


@pytest.mark.parametrize(
    ("rules", "looping"),
    [
        ([rule("n = 1", "{set: {n: 2}}"), rule("n = 2", "{set: {n: 1}}")], ["a"]),
        ([rule("n = 1 and p", "{set: {n: 2}}"), rule("n = 2 and q", "{set: {n: 1}}")], ["a"]),
        ([rule("n > 0", "{set: {n: {expr: n + 1}}}")], ["a"]),
        ([rule("n < 10", "{set: {n: {expr: n + 1}}}")], []),
        ([rule("n = 1", "{set: {x: true}}"), rule("x", "{set: {n: 1}}")], []),
        ([rule("n = 1", "{set: {n: 2}}"), rule("n = 2", "{set: {n: 1}}, {stop: true}")], []),
    ],
)
def test_inference_cycle(rules, looping):
    assert subjects("inference-cycle", ruleset(N, *rules, mode="inference")) == looping


CALL, HIGH = "{call: pay}", "spam > 0.9"


@pytest.mark.parametrize(
    ("rules", "exposed"),
    [
        ([rule("{key: n, ai: 'Is it odd?'}", CALL)], ["a"]),
        ([rule(HIGH, more=f"else: [{CALL}]")], ["a"]),
        ([rule(HIGH, "{stop: true}"), rule("", CALL)], ["b"]),
        ([rule("", "{set: {x: {expr: spam * 2}}}"), rule("x > 1", CALL)], ["b"]),
        ([rule("", "{lookup: t.csv}"), rule("x = 1", CALL)], ["b"]),
        ([rule("", "{call: label}"), rule("got = 1", CALL)], ["b"]),
        ([rule("", "{call: pay, with: {amount: {key: spam}}}")], ["a"]),
        ([rule(HIGH, "{run: inner}")], ["a"]),
        ([rule(HIGH, "{do: s}")], ["a"]),
        ([rule(HIGH, CALL + ", {human: h}")], ["a"]),
        ([rule("n > 5", "{human: h}"), rule(HIGH, CALL)], ["b"]),
        ([rule("spam > 0.5", "{human: h}"), rule(HIGH, CALL)], []),
        ([rule("n > 5", "{human: h}"), rule(HIGH + " and approved", CALL)], []),
        ([rule(HIGH, "{human: h}, " + CALL)], []),
        ([rule(HIGH, "{run: inner}", "acceptRisk: It is small")], []),
        ([rule(HIGH, "{set: {x: 1}}"), rule("", "{set: {x: {key: n}}}"), rule("x = 1", CALL)], []),
        ([rule("n > 1", CALL), rule(HIGH, "{call: get}")], []),
    ],
)
def test_irreversible_on_ai(rules, exposed):
    more = {
        INNER: ruleset("", rule("", CALL)),
        "action-sets.yaml": f"s: [{CALL}]",
        TABLE: "spam,set.x\n> 0.5,1\n-,2\n",
    }
    text = ruleset(SPAM, *rules)
    found = findings("irreversible-on-ai", text, more)
    assert [each.subject for each in found] == exposed
    project, _ = loaded(text, more=MORE | more)
    for each in found:
        assert "pay" in [c.name for c in play(project, project.rulesets["r"], each.witness).calls]


@pytest.mark.parametrize(
    ("action", "expected", "codes"),
    [
        ("description: Pay", "{usedTool: pay}", []),
        ("", "{contains: paid}", ["thin-description", "wording-only"]),
        ("description: Pay\napproval: false", "{usedTool: pay}", ["unguarded-tool"]),
        ("description: Pay\napproval: false\nroles: [agent]", "{usedTool: pay}", []),
    ],
)
def test_an_assistant(action, expected, codes):
    more = {
        "project.yaml": "format: 1\nname: p\nconnections: {m: {type: openai, model: m}}",
        "actions/pay/action.yaml": f"tier: irreversible\n{action}",
        "assistants/a/assistant.yaml": "connection: m\ninstructions: Help\ntools: [pay]",
        "assistants/a/tests/t.yaml": f"caseId: c\ninput: {{message: Hi}}\nexpected: {expected}",
    }
    report = verify(loaded(more=more)[0], files_of(more=more), ["a"], NOW)
    assert [each.code for each in report.findings] == codes


def test_the_score_and_the_order():
    files = files_of(ruleset(N, rule("n < 0")))
    report = verify(load_project(files), files, ["r"], NOW)
    assert [(f.code, f.file, f.line) for f in report.findings] == [
        ("never-fires", RULESET, 4),
        ("untested", RULESET, 1),
    ]
    assert report.score == Decimal("7.5")


@pytest.mark.parametrize(("skip", "codes"), [("skip: later", ["untested"]), ("", [])])
def test_a_skipped_case_tests_nothing(skip, codes):
    case = f"caseId: c\n{skip}\ninput: {{context: {{n: 1}}}}\nexpected: {{errors: false}}"
    files = files_of(ruleset(N, rule("n > 0")), case)
    assert [f.code for f in verify(load_project(files), files, ["r"], NOW).findings] == codes


def test_a_draft_with_problems_gets_no_score():
    files = files_of(ruleset(N, rule("", "{run: nothing}")))
    with pytest.raises(ProblemsError):
        verify(load_project(files), files, ["r"], NOW)


def test_many_appends_are_followed_exactly():
    appends = [rule(f"n > {n}", f"{{append: {{flags: {n}}}}}") for n in range(20)]
    asking = [
        rule("count(flags) = 20"),
        rule("count(flags) = 21"),
        rule("count(flags) = 2 and n > 2"),
    ]
    listed = "".join(f"  - {{name: r{at}, {each}}}\n" for at, each in enumerate(appends + asking))
    assert subjects("never-fires", f"inputs: {{{N}}}\nrules:\n{listed}") == ["r21", "r22"]
