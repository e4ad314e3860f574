"""A key is renamed wherever it is that key, and nowhere else; or nothing is, with the reason."""

import codecs
from textwrap import dedent

import pytest

from tests.core.projects import CASES, PAY, RULESET, files_of
from tests.core.rules.generating import KEYS, World
from workbench.core.formats.loading import load_project
from workbench.core.formats.validation import validate
from workbench.core.language.keys import flatten
from workbench.core.model.problems import ProblemsError
from workbench.core.renaming import documents
from workbench.core.renaming.keys import rename_key
from workbench.core.testing.runner import RunOptions, run_case

TABLE, SHEET = "rulesets/r/t.csv", "rulesets/r/tests/rows.csv"
INPUTS = """
inputs:
  «total»: {type: Number}
  lines: {type: List, items: {total: {type: Number}, qty: {type: Number}}}
  loose: {type: List}
"""
LINES = """
inputs:
  price: {type: Number}
  lines: {type: List, items: {«price»: {type: Number}, qty: {type: Number}}}
"""


def spelt(files, old, new):
    """Each «marked» name as `new`."""
    return {path: data.replace(f"«{old}»".encode(), new.encode()) for path, data in files.items()}


def check(marked, old, new, written=None):
    """The marked names change and no other byte does, and renaming back gives the first bytes."""
    holder, dot, name = old.rpartition(".")
    before, after = spelt(marked, name, name), spelt(marked, name, written or new)
    assert validate(before).problems == []
    plan = rename_key(before, "r", old, new)
    assert {p: data.decode() for p, data in plan.apply(before).items()} == {
        p: data.decode() for p, data in after.items()
    }
    assert rename_key(after, "r", holder + dot + new, name).apply(after) == before
    return plan


def refusal(files, old, new):
    files = spelt(files, name := old.rpartition(".")[2], name)
    with pytest.raises(ProblemsError) as caught:
        rename_key(files, "r", old, new)
    return str(caught.value)


def with_formula(source, inputs=INPUTS):
    return files_of(
        f"{inputs}rules:\n  - name: a\n    then:\n      - set: {{x: {{expr: '{source}'}}}}"
    )


def test_a_key_changes_in_every_part_of_a_rule_set_and_its_cases():
    ruleset = """
        # total is what they paid
        inputs:
          "«total»": {type: Number, description: the total}   # kept
          limit: {type: Number}
        assume:
          - «total» >= 0
          - {name: total, that: {key: limit, greaterThan: {key: «total»}}}
        invariants:
          - name: total
            when: {key: «total», greaterThan: 9}
            expected: {calls: {name: pay, with: {amount: {key: «total»}}}}
        rules:
          - name: total
            when:
              any:
                - not: {key: '«total»', in: [1, {key: «total»}]}
                - {key: limit, between: [0, {expr: «total» * 2}]}
                - {key: limit, equals: {value: {key: total}}}
                - {condition: big}
            then:
              - {call: pay, with: {amount: {key: «total»}, to: total}}
              - do: shared
              - warn: {expr: "\\"total \\" + string(«total»)"}
              - set:
                  «total»: &twice
                    expr: >
                      «total» +
                        «total»   *  2
                  other: *twice
              - set:
                  note:
                    expr: «total»
                      + 1
    """
    cases = """
        caseId: one  # total
        input: {context: &given {«total»: 10, limit: 20}}
        metadata: {total: 1}
        mocks: [{action: pay, outputs: {receipt: total}}]
        expected:
          assertions: [{key: «total», equals: 30}]
          facts: {context.«total»: 30, calls.0.inputs.amount: 10, derived: {notContains: «total»}}
          prohibited: [context.«total».x]
        ---
        caseId: two
        steps:
          - input: {context: {<<: {«total»: {DataType: Number, Value: 1}}}}
            expected: {facts: {context.limit: {notEquals: {key: «total»}}}}
    """
    more = PAY | {
        "conditions.yaml": "big: {expr: «total» > 5}\nunused: {key: total, equals: 1}",
        "action-sets.yaml": "shared: [{append: {seen: {key: «total»}}}]",
        "rulesets/r/tests/_defaults.yaml": "input: {context: {«total»: 3}}",
        SHEET: 'caseId;"«total»";expected.«total»;Notes\ntotal;1,5;4,5;total\n',
        "rulesets/other/ruleset.yaml": "rules: [{name: a, then: [{set: {total: 1}}]}]",
    }
    plan = check(files_of(ruleset, cases, more), "total", "paid")
    notes = "\n".join(map(str, plan.to_check))
    assert f'{RULESET}:3: Live callers and datasets send "total". They must send "paid"' in notes
    assert 'conditions.yaml:2: "total" stays here' in notes


@pytest.mark.parametrize(
    "source",
    [
        '«total» + stringLength("total") + subtotal',
        "(for total in [«total»] return total)[1] + «total»",
        "some n in [1] satisfies n < «total»",
        "{a: «total», total: 2, b: total}.total",
        "(function(total) total + 1)(total: «total»)",
        "count(lines[total > 1]) + sum(lines.total) + «total»",
        "lines[item.total = «total»]",
        "loose[item.qty > «total»]",
        "«total» between 1 and `«total»` or «total» in (< 1, [2..«total»])",
    ],
)
def test_only_the_names_that_are_the_key_change_in_a_formula(source):
    check(with_formula(source), "total", "paid")


def test_a_key_with_the_name_of_a_function_leaves_the_function():
    check(with_formula("count([«count»]) + «count»", ""), "count", "number")


def test_a_name_that_needs_backticks_or_quotes_gets_them():
    files = files_of("rules: [{name: a, when: {expr: total > 1}, then: [{set: {total: 1}}]}]")
    after = rename_key(files, "r", "total", "net, paid").written[RULESET].decode()
    assert after == (
        'rules: [{name: a, when: {expr: "`net, paid` > 1"}, then: [{set: {"net, paid": 1}}]}]'
    )


@pytest.mark.parametrize(
    "source",
    [
        "sum(lines.«price») + lines.0.«price» + lines[1].«price» + price",
        "count(lines[«price» > 1 and qty > 1]) + price",
        "lines[item.«price» = price].qty",
        "for l in lines return l.«price» * price",
        "sort(lines, function(a, b) a.«price» < b.«price»)[1].«price»",
        "if lines = null then 0 else {price: 1}.price + `lines.«price»`[1]",
    ],
)
def test_a_field_of_a_lists_items_is_followed_through_loops_and_filters(source):
    check(with_formula(source, LINES), "lines.price", "cost")


def test_a_key_inside_an_object_changes_however_it_is_spelt():
    ruleset = """
        inputs: {order.«total»: {type: Number}, total: {type: Number}, lines: {type: List}}
        rules:
          - name: a
            when: {key: order, notEquals: {«total»: 0}}
            then:
              - set: {order: {expr: "{«total»: order.«total» + total, tax: «total» / 2}"}}
              - {human: check, outputs: {order.«total»: {type: Number}}}
    """
    cases = """
        caseId: nested
        input: {context: {order: {«total»: 1}, total: 1, lines: [{total: 1}]}}
        mocks: [{human: check, outputs: {order.«total»: 4}}]
        expected: {facts: {context.order: {«total»: 4, tax: 1}}}
    """
    sheet = {SHEET: "order.«total»,total,expected.order.«total»\n0,1,0\n"}
    check(files_of(ruleset, cases, sheet), "order.total", "net")


def test_items_in_a_cell_of_a_sheet_change():
    sheet = {SHEET: 'lines,lines.0.«price»,expected.x\n"[{«price»: 2}]",,2\n,3,3\n'}
    check(files_of(more=sheet) | with_formula("sum(lines.«price»)", LINES), "lines.price", "cost")


def test_a_table_changes_in_its_headings_and_formulas():
    table = """
        Fees by total
        «total» , n,set.fee,set.`«total»`,Notes
        "< 1, > 9",< «total»,total,{expr: «total» * 2},total
        {expr: ? > «total» - n},[«total»..{expr: «total» + 1}],"{expr: ""«total» + 1""}",1,
        «total» , n,set.fee,set.`«total»`,Notes
        -,"not(<= `«total»`, 3)","{expr: ""total"" + string(«total»)}",2,
    """
    ruleset = """
        inputs: {«total»: {type: Number}}
        rules: [{name: a, then: [{lookup: t.csv, default: {«total»: 0}}]}]
    """
    check(files_of(ruleset, more={TABLE: table}), "total", "paid")


def test_outputs_under_into_are_fields_of_that_key():
    ruleset = """
        rules:
          - name: a
            then:
              - lookup: t.csv
                into: offer
                hit: priority
                order: {«rate»: [2, 1]}
                default: {«rate»: 1}
              - set: {rate: {key: offer.«rate»}}
    """
    files = files_of(ruleset, more={TABLE: "rate,set.«rate»\n1,2\n"})
    check(files, "offer.rate", "apr")
    whole = spelt(files, "rate", "rate")
    assert b"into: deal" in rename_key(whole, "r", "offer", "deal").written[RULESET]


def test_a_heading_in_another_spelling_is_the_key():
    ruleset = "rules: [{name: a, then: [{lookup: t.csv}]}]"
    case = "caseId: c\ninput: {context: {creditScore: 1}}\nexpected: {facts: {context.x: 2}}"
    files = files_of(ruleset, case, {TABLE: "Credit Score,set.x\n1,2\n"})
    written = rename_key(files, "r", "creditScore", "rating").written
    assert written[TABLE] == b"rating,set.x\n1,2\n"
    assert b"{rating: 1}" in written[CASES]


@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "cp1252"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "utf-8")]
)
def test_encodings_and_line_endings_stay(mark, encoding):
    def saved(name):
        texts = {
            RULESET: f"# Größe €\r\nrules: [{{name: é, when: {{key: {name}, equals: é}}}}]\r\n",
            SHEET: f"sep=;\r\ncaseId;{name};expected.{name}\r\né;é;é",
        }
        return files_of() | {path: mark + text.encode(encoding) for path, text in texts.items()}

    assert rename_key(saved("a"), "r", "a", "größe").apply(saved("a")) == saved("größe")


def test_rule_sets_that_share_the_key_come_along_and_others_stay():
    def reading(name, *steps, when=None):
        rule = {"name": "a", "when": when or {"key": name, "equals": 1}, "then": list(steps)}
        return {"rules": [rule]}

    more = {
        "conditions.yaml": "one: {key: «n», equals: 1}",
        "rulesets/inner/ruleset.yaml": reading("«n»", when={"condition": "one"}),
        "rulesets/caller/ruleset.yaml": reading("m", {"run": "r"}),
        "rulesets/caller/tests/c.csv": "«n»,expected.«n»\n1,1\n",
        "rulesets/assuming/ruleset.yaml": (
            "inputs: {«n»: {type: Number}}\nassume: [{condition: one}]\nrules: []"
        ),
        "rulesets/helper/ruleset.yaml": reading("m"),
        "rulesets/apart/ruleset.yaml": reading("n", {"run": "helper"}),
    }
    files = files_of(reading("«n»", {"run": "inner"}, {"run": "helper"}), more=more)
    files = {path: data.replace('"«n»"'.encode(), "«n»".encode()) for path, data in files.items()}
    assert 'assuming shares "n" with r' in str(check(files, "n", "k").to_check)
    assert 'helper has a key "m" already' in refusal(files, "n", "m")


ASSISTANT = {
    "project.yaml": (
        "format: 1\nname: p\n"
        "connections: {m: {type: openai, url: 'http://127.0.0.1:9/v1', model: m}}"
    ),
    "assistants/desk/assistant.yaml": "connection: m\ntools: [r, pay]",
    **PAY,
}


def test_an_assistants_calls_of_the_rule_set_change():
    case = """
        caseId: c
        input: {message: hi, context: {amount: 1}}
        mocks:
          - model: [{call: r, with: {«amount»: 2}}, {call: pay, with: {amount: 2}}, {reply: ok}]
        approvals: [{value: true}]
        expected: {calls: [{name: r, with: {«amount»: 2}}, {name: pay, with: {amount: 2}}]}
    """
    ruleset = "inputs: {«amount»: {type: Number, required: true}}\nrules: []"
    path = "assistants/desk/tests/c.yaml"
    check(files_of(ruleset, more=ASSISTANT | {path: case}), "amount", "total")
    unsure = case.replace("expected: {", "expected: {prohibited: calls.0.outputs.amount, ")
    message = refusal(files_of(ruleset, more=ASSISTANT | {path: unsure}), "amount", "total")
    assert message.startswith(f'{path}:6: The tool pay has a key "amount" too')


def test_an_expected_message_of_the_engine_changes_and_one_of_the_rules_does_not():
    ruleset = """
        inputs: {«total»: {type: Number, required: true}}
        rules: [{name: a, then: [{fail: total is too large}]}]
    """
    cases = """
        caseId: missing
        expected: {errors: «total» is required}
        ---
        caseId: large
        input: {context: {«total»: 1}}
        expected: {errors: total is too large}
    """
    check(files_of(ruleset, cases), "total", "paid")


@pytest.mark.parametrize(
    ("source", "old", "new", "reason"),
    [
        ("total + other", "total", "other", '"other" is already a key'),
        ("total", "total", "x", '"x" is already a key'),
        ("for n in [1] return n + total", "total", "n", "already means something else"),
        ("lines[qty > 1 and item != null and total > 1]", "total", "paid", "may be a field"),
        ("loose[size > total]", "total", "paid", "may be a field"),
        ("lines", "lines.qty", "n", '"lines" is used whole'),
        ('getValue(lines[1], "qty")', "lines.qty", "n", '"lines" is used whole'),
        ("other", "x.a", "b", '"x" gets a whole value'),
        ("born.year", "born.year", "y", "may be a part of a date"),
        ("count(lines[qty > 1])", "qty", "n", 'Did you mean "lines.qty"?'),
        ("1", "totl", "paid", 'r has no key "totl". Did you mean "total"?'),
        ("1", "lines.qty", "order.qty", "cannot move"),
        ("1", "total", "a..b", "is not a key"),
        ("1", "total", "total", "already"),
    ],
)
def test_a_rename_that_could_change_a_meaning_is_refused(source, old, new, reason):
    assert reason in refusal(spelt(with_formula(source), "total", "total"), old, new)


def test_a_key_that_an_action_gives_is_refused_as_old_name_and_as_new():
    ruleset = "rules: [{name: a, then: [{call: pay}, {set: {x: {key: receipt}}}]}]"
    assert "comes from the action pay" in refusal(files_of(ruleset, more=PAY), "receipt", "slip")
    only_calls = "rules: [{name: a, then: [{call: pay}, {set: {x: 1}}]}]"
    assert 'pay has a key "receipt"' in refusal(files_of(only_calls, more=PAY), "x", "receipt")
    undeclared = {"actions/pay/action.yaml": "tier: soft"}
    mocked = "caseId: c\nmocks: [{action: pay, outputs: {receipt: a}}]"
    message = refusal(files_of(ruleset, mocked, undeclared), "receipt", "slip")
    assert message.startswith(f"{CASES}:2: This mock shows")


def test_a_name_that_only_a_case_has_is_taken_too():
    files = files_of(
        "rules: [{name: a, then: [{set: {x: 1}}]}]", "caseId: c\ninput: {context: {y: 1}}"
    )
    assert refusal(files, "x", "y").startswith(f'{CASES}:1: "y" is already a key')


def test_a_file_that_cannot_be_read_whole_stops_the_rename_only_if_it_has_a_bearing():
    ruleset = "rules: [{name: a, then: [{set: {x: 1}}]}]"
    broken = "rulesets/other/ruleset.yaml"
    assert rename_key(files_of(ruleset, more={broken: "rules: [x"}), "r", "x", "y").written
    assert broken in refusal(files_of(ruleset, more={broken: "rules: [{run: r"}), "x", "y")


def test_an_anchor_that_stands_for_two_things_is_refused():
    ruleset = dedent("""\
        rules:
          - name: a
            then:
              - set: &both {amount: 1}
              - {call: pay, with: *both}
    """)
    assert refusal(files_of(ruleset, more=PAY), "amount", "n").startswith(
        f"{RULESET}:5: This would"
    )


def test_a_use_that_the_rewriting_misses_stops_the_rename(monkeypatch):
    monkeypatch.setattr(documents.Rewriter, "_expected", lambda self, spot: None)
    case = "caseId: c\nexpected:\n  assertions: {not: {key: x, isNull: true}}"
    files = files_of("rules: [{name: a, then: [{set: {x: 1}}]}]", case)
    with pytest.raises(ProblemsError) as caught:
        rename_key(files, "r", "x", "y")
    assert [(each.file, each.line) for each in caught.value.problems] == [(CASES, 3)]


def test_random_rule_sets_do_the_same_under_the_new_name_and_rename_back():
    refusals = []
    for seed in range(40):
        world = World(seed)
        old = world.random.choice([*KEYS, "o"])
        new = old[:-1] + "zz"
        files = world.files()
        files[CASES] = files_of(cases={"caseId": "c", **world.case(load_project(files))})[CASES]
        try:
            after = rename_key(files, "r", old, new).apply(files)
        except ProblemsError as refused:
            refusals.append(str(refused))
            continue
        assert rename_key(after, "r", new, old).apply(after) == files, seed
        was, now = (run_case(*first_case(each), RunOptions()).observed for each in (files, after))

        def named(key, old=old, new=new):
            return new + key[len(old) :] if f"{key}.".startswith(f"{old}.") else key

        assert flatten(now.context) == {named(k): v for k, v in flatten(was.context).items()}, seed
        assert sorted(now.derived) == sorted(map(named, was.derived)), seed
        assert (now.rules, now.calls, now.lifecycle_state, len(now.warnings)) == (
            was.rules,
            was.calls,
            was.lifecycle_state,
            len(was.warnings),
        ), seed
    assert len(refusals) <= 10
    assert all("comes from the action" in each or "has no key" in each for each in refusals)


def first_case(files):
    project, cases, problems = validate(files)
    assert problems == []
    return project, cases[0]
