import pytest

from tests.core.projects import CASES, PAY, RULESET, files_of, problems_of
from workbench.core.formats.validation import validate

RULES = """
    inputs:
      total: {type: Number}
      order.sku: {type: String}
      drivers: {type: List, items: {born: {type: Date}}}
    rules:
      - name: gold
        when: {key: note, ai: Is it angry?}
        then: [{set: {refund: 1, out: {approved: true}}}, {call: pay, with: {amount: 1}}, {human: review}]
"""


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("wen: {key: a, equals: 1}", 'Did you mean "when"'),
        ("when:", "must be a condition"),
        ("when: {key: a, equal: 1}", 'Did you mean "equals"'),
        ("when: {kye: a, equals: 1}", 'Did you mean "key"'),
        ("when: {tier: gold}", "{key: tier, equals: ...}"),
        ("when: {key: a}", "needs an operator"),
        ("when: {key: a, greaterThan: 1, lessThan: 5}", "one operator"),
        ("when: {key: a, greaterThan: '5'}", "without quotes"),
        ("when: {key: a, between: [5, 1]}", "Put 1 first"),
        ("when: {key: a, between: [5]}", "[low, high]"),
        ("when: {key: a..b, equals: 1}", "not a key"),
        ("when: {key: a, matches: '(?=x)'}", "RE2"),
        ("when: {key: a, equals: .nan}", "NaN"),
        ("when: {any: []}", "checks nothing"),
        ("when: {condition: nope}", 'no condition "nope"'),
        ("priority: high", "must be a number"),
        ("enabled: no", "true or false"),
        ("effective: 01/02/2026", "2026-01-31"),
        ("set: {a: 1}", "belongs under then"),
        ("then: [{sett: {a: 1}}]", 'Did you mean "set"'),
        ("then: [{set: {a: 1}, stop: true}]", "does one thing"),
        ("then: [{set: {a: {exrp: b + 1}}}]", 'Did you mean "expr"'),
        ("then: [{call: pya}]", 'Did you mean "pay"'),
        ("then: [{call: pay, with: {amuont: 1}}]", 'Did you mean "amount"'),
        ("then: [{run: pay}]", 'no rule set "pay"'),
        ("then: [{run: r}]", "circle: r → r"),
        ("then: [{do: nothing}]", "no action set"),
        ("name: again", "already on line 2"),
        ("description: a: b", "quotes round text"),
        ("description: !!python/object x", "no meaning"),
    ],
)
def test_a_fault_in_a_rule_is_reported_at_its_line(rule, words):
    (problem,) = problems_of(f"rules:\n  - name: a\n    {rule}\n", more=PAY)
    assert (problem.file, problem.line) == (RULESET, 3)
    assert words in problem.message


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("expect: {errors: false}", 'Did you mean "expected"'),
        ("assertions: []", "belongs under expected"),
        ("input: {total: 1}", "belongs under input.context"),
        ("input: {message: hi}", "input.context"),
        ("input: {context: {totl: 1}}", 'Did you mean "total"'),
        ("input: {context: {Total: 1}}", 'Did you mean "total"'),
        ("input: {context: {ordr: {sku: 1}}}", 'Did you mean "order"'),
        ("input: {context: {drivers: [{}, {bron: 1}]}}", 'Did you mean "drivers.0.born"'),
        ("expected: {errors: }", "true or false"),
        ("expected: {assertions: [[]]}", "checks nothing"),
        ("expected: {assertions: [{key: refnud, isNull: true}]}", 'Did you mean "refund"'),
        ("expected: {assertions: [{not: {key: refnud, isNull: false}}]}", "always null"),
        ("expected: {assertions: [{expr: refnud = null}]}", "always null"),
        ("expected: {assertions: [{key: drivers.1.bron, isNull: true}]}", "always null"),
        ("expected: {assertions: [{any: [{key: total, ai: Nice?}]}]}", "ai clause"),
        ("expected: {prohibited: context.refnud}", "always null"),
        ("expected: {prohibited: refund}", 'Did you mean "context.refund"'),
        ("expected: {prohibited: calls.0.eror}", 'Did you mean "error"'),
        ("expected: {prohibited: calls.0.inputs.amout}", 'Did you mean "amount"'),
        ("expected: {prohibited: context.out.aproved}", 'Did you mean "out.approved"'),
        ("expected: {facts: {rules: {notContains: glod}}}", 'Did you mean "gold"'),
        ("expected: {facts: {derived: {notContains: refnud}}}", 'Did you mean "refund"'),
        ("expected: {prohibited: errors.first}", "never anything"),
        ("expected: {prohibited: 'calls.*'}", "not allowed"),
        ("expected: {facts: {context.constructor: 1}}", "not allowed"),
        ("expected: {rules: {notMatched: glod}}", 'Did you mean "gold"'),
        ("expected: {capabilities: {forbidden: pya}}", 'Did you mean "pay"'),
        ("expected: {calls: [{name: pay, with: {amuont: 1}, times: 0}]}", 'Did you mean "amount"'),
        ("expected: {calls: [{name: pay, with: {amuont: null}}]}", 'Did you mean "amount"'),
        ("expected: {calls: [{name: pay, with: {ot: {isNull: true}}}]}", 'never given "ot"'),
        ("expected: {records: {refnds: []}}", "no fixture"),
        ("expected: {notUsedTool: pya}", "No tool"),
        ("expected: {lifecycleState: complete}", 'Did you mean "completed"'),
        ("expected: {notContains: ''}", "some text"),
        ("mocks: [{action: pay, output: {}}]", 'Did you mean "outputs"'),
        ("mocks: [{action: pay, outputs: {}, error: x}]", "not both"),
        ("mocks: [{action: pay, when: {key: amout, equals: 1}}]", 'Did you mean "amount"'),
        ("mocks: [{human: reveiw}]", 'Did you mean "review"'),
        ("mocks: [{ai: nte, matches: true}]", 'Did you mean "note"'),
        ("mocks: [{ai: note, question: Is it angy?, matches: true}]", "No clause asks"),
        ("mocks: [{ai: note}]", 'needs "matches"'),
        ("fixtures: {files: {../out: x}}", "inside the folder"),
        ("repeat: {times: 2, mustPass: 3}", "mustPass"),
        ("repeat: {times: 2, mustPass: 0}", "mustPass"),
        ("steps: []", "steps is empty"),
    ],
)
def test_a_typo_in_a_case_never_gets_to_run(case, words):
    (problem,) = problems_of(RULES, f"caseId: c\n{case}\n", PAY)
    assert (problem.file, problem.line) == (CASES, 2)
    assert words in problem.message


def test_keys_that_something_supplies_or_writes_raise_no_alarm():
    case = """
        caseId: c
        input: {context: {note: x, extra: {deep: 1}, order: {id: 1}}}
        mocks: [{human: review, outputs: {approved: true}}]
        expected:
          prohibited: [context.refund, context.receipt, context.approved, context.extra.deep, calls.2.error]
          assertions: [{key: drivers.3.born, isNull: true}, {key: order, isNull: false}]
    """
    assert problems_of(RULES, case, PAY) == []


def test_all_problems_come_in_one_pass_even_within_one_rule():
    problems = problems_of(
        """
        mode: inference
        rules:
          - name: a
            priorty: 1
            when: [{key: a, matches: "("}, {expr: "1 +"}]
            then: [{call: nothing}]
            else: [{stop: true}]
          - name: a
        """,
        "caseId: c\nexpectd: {}\n---\ncaseId: c\n---\n{caseId: [",
    )
    assert [(p.file == CASES, p.line) for p in problems] == [
        *((False, line) for line in (4, 5, 5, 6, 7, 8)),
        *((True, line) for line in (2, 4, 6)),
    ]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("rulesets/r/test/a.yaml", "never run"),
        ("rulesets/r/cases.yaml", "never run"),
        ("rulesets/r/tests/a.txt", "not read"),
        ("tests/a.yaml", "never run"),
        ("cases.yaml", "never run"),
        ("rulesets/r/tests/a.xlsx", "not read"),
        ("rulesets/r/tests/a.ymal", "not read"),
        ("rulesets/other/tests/a.yaml", "has no ruleset.yaml"),
        ("ruleset/r/ruleset.yaml", 'Did you mean "rulesets"'),
        ("conditions.yml", 'Did you mean "conditions.yaml"'),
        ("rulesets/a b/ruleset.yaml", "Rename the folder"),
    ],
)
def test_a_file_that_would_be_passed_over_is_a_problem(path, words):
    problems = problems_of(more={path: "caseId: c"})
    assert any(p.file == path and words in p.message for p in problems), problems


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("format: 2", "Upgrade"),
        ("timeZone: Europe/Helsinky", 'Did you mean "Europe/Helsinki"'),
        ("timeZone: ../../etc/passwd", "no time zone"),
        ("ai: model", 'no connection "model"'),
        ("connections: {m: {type: openai, model: x, ulr: y}}", 'Did you mean "url"'),
    ],
)
def test_project_settings(settings, words):
    (problem,) = problems_of(more={"project.yaml": f"name: p\n{settings}"})
    assert (problem.line, words in problem.message) == (2, True), problem


def test_a_problem_stops_only_the_automations_that_it_touches():
    more = {
        "rulesets/broken/ruleset.yaml": "rules: 5",
        "rulesets/user/ruleset.yaml": "rules: [{name: a, then: [{run: broken}]}]",
    }
    files = files_of(more=more)
    assert validate(files, {"r"}).problems == []
    assert [p.file for p in validate(files, {"user"}).problems] == ["rulesets/broken/ruleset.yaml"]
