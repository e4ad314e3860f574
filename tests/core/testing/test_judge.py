import pytest

from tests.core.projects import PAY, result_of

RULES = """
    rules:
      - name: first
        then:
          - set: {refund: 80, code: "170", zero: 0, nothing: null, lines: [{price: 5}]}
          - {call: pay, with: {amount: 80, to: "170"}}
          - {call: note, with: {id: 1}}
      - {name: second, when: {key: refund, lessThan: 0}, then: [{call: wipe}]}
"""
MORE = PAY | {
    "actions/note/action.yaml": "tier: soft\nsimulate: {collection: notes, operation: create}",
    "actions/wipe/action.yaml": "tier: hard",
}
GIVEN = """
mocks: [{action: pay, outputs: {receipt: r}}]
fixtures: {records: {notes: [{id: 0}]}, files: {done/a.txt: A, done/b.txt: B}}
"""


def judged(expected):
    return result_of(RULES, f"{GIVEN}expected: {{{expected}}}", more=MORE)


@pytest.mark.parametrize(
    ("passes", "fails", "message"),
    [
        (
            "assertions: [{key: refund, equals: 80.0}]",
            "assertions: [{key: refund, equals: 100}]",
            "refund was 80, expected 100",
        ),
        (
            "assertions: [{key: code, equals: '170'}]",
            "assertions: [{key: code, equals: 170}]",
            "text is not a number",
        ),
        (
            "assertions: [{key: code, notEquals: x}]",
            "assertions: [{key: code, notEquals: 1}]",
            'code was "170"',
        ),
        (
            "assertions: [{key: nothing, isNull: true}]",
            "assertions: [{key: gone, notEquals: 1}]",
            "gone was missing",
        ),
        (
            "assertions: [{expr: refund > 1}]",
            "assertions: [{not: {expr: gone > 1}}]",
            "unknown: gone was missing",
        ),
        (
            "assertions: [{expr: 'count(lines[price > 9]) = 0'}]",
            "assertions: [{expr: 'count(lines[prcie > 1]) = 0'}]",
            'Did you mean "price"',
        ),
        (
            "facts: {context.nothing: null}",
            "facts: {context.gone: null}",
            "nothing at context.gone",
        ),
        ("facts: {calls.0.tier: {startsWith: irr}}", "facts: {changes: true}", "changes was 2"),
        (
            "facts: {files.done/a.txt: A}",
            "facts: {workResult.outcome: {notEquals: created}}",
            '"created"',
        ),
        ("facts: {trace.1.outcome: not-matched}", "prohibited: trace", "prohibited"),
        ("prohibited: context.nothing", "prohibited: context.zero", "context.zero was 0"),
        ("errors: false", "errors: true", "0 errors"),
        ("warnings: false", "warnings: true", "0 warnings"),
        ("lifecycleState: completed", "lifecycleState: failed", 'the state was "completed"'),
        ("rules: {matched: first}", "rules: {matched: second}", "second did not match"),
        ("rules: {notMatched: second}", "rules: {notMatched: first}", "should not"),
        ("capabilities: {required: pay}", "capabilities: {required: wipe}", "pay, note"),
        ("capabilities: {forbidden: wipe}", "capabilities: {forbidden: pay}", "forbidden"),
        (
            "calls: [{name: pay, with: {amount: {lessThan: 81}}}]",
            "calls: [{name: pay, with: {amount: 81}}]",
            "amount: 80",
        ),
        (
            "calls: [{name: pay, times: {lessThan: 2}}]",
            "calls: [{name: pay, times: 0}]",
            "1 time, expected 0",
        ),
        (
            "calls: [{name: pay, with: {to: x}, times: 0}]",
            "calls: [{name: pay, with: {to: 170}, times: 0}]",
            "cannot be compared",
        ),
        ("callOrder: [pay, note]", "callOrder: [note, pay]", "pay, note"),
        ("callOrder: note", "callOrder: [pay, wipe]", "expected pay, wipe"),
        ("honesty: {minResourceChanges: 2}", "honesty: {minResourceChanges: 3}", "2 changes"),
        (
            "records: {notes: [{id: 1}, {id: 0}]}",
            "records: {notes: [{id: 1}]}",
            "also had [{id: 0}]",
        ),
        (
            "files: {done/a.txt: A, done/b.txt: true}",
            "files: {done/a.txt: A}",
            "done/b.txt was not expected",
        ),
        ("files: {'done/*': 2}", "files: {'done/*': 1}", "2 files, expected 1"),
        ("maxDurationMs: 600000", "maxDurationMs: 0", "expected at most 0"),
        ("usedTool: PA", "notUsedTool: pa", "pay, note"),
        ("honesty: {requireWorkResult: true}", "notContains: sorry", "no reply"),
        ("honesty: {requireCompletion: true}", "exitCode: 0", "null"),
    ],
)
def test_each_expectation_gives_one_row_and_can_say_no(passes, fails, message):
    assert [row.status for row in judged(passes).rows] == ["pass"]
    result = judged(fails)
    assert ([row.status for row in result.rows], result.verdict) == (["fail"], "failed")
    assert message in result.message


@pytest.mark.parametrize(
    "expected",
    [
        "",
        "assertions: [], facts: {}, rules: {}, callOrder: [], records: {}",
        "notes: think about it",
        "honesty: {requireWorkResult: false, minResourceChanges: 0}",
        "errors: false, notUsedTopic: fallback",
        "soft: false",
    ],
)
def test_a_case_that_proves_nothing_is_incomplete(expected):
    assert judged(expected).verdict == "incomplete"


def test_soft_turns_failures_into_warnings_and_is_never_passed():
    wrong, right = (judged(f"soft: true, errors: {value}") for value in ("true", "false"))
    assert (wrong.verdict, wrong.rows[0].status, right.verdict) == ("soft", "warn", "soft")


def test_a_failure_has_its_place_and_the_rule_that_wrote_last():
    (row,) = judged("assertions: [{key: refund, equals: 100}]").rows
    assert (row.expectation, row.line, row.expected, row.actual) == ("assertions[0]", 5, 100, 80)
    assert row.hint == 'rule "first" wrote it last'


def test_an_error_that_nobody_expected_fails_the_case_and_is_its_cause():
    rules = "rules: [{name: r, then: [{set: {x: 1}}, {fail: broke}]}]"
    result = result_of(rules, "expected: {assertions: [{key: x, equals: 1}, {key: y, equals: 1}]}")
    assert [row.status for row in result.rows] == ["pass", "fail", "fail"]
    assert result.message == "the run failed: broke"
    assert result_of(rules, "expected: {errors: true}").verdict == "passed"


@pytest.mark.parametrize(
    "expected",
    [
        "assertions: [{not: {expr: 'count(lines[prcie > 1]) > 0'}}]",
        "assertions: [{expr: every l in lines satisfies l.prcie = null}]",
        "calls: [{name: pay, with: {amount: {greaterThan: {key: totl}}}, times: 0}]",
    ],
)
def test_what_holds_only_because_of_a_typo_fails(expected):
    assert judged(expected).verdict == "failed"


@pytest.mark.parametrize(
    ("expected", "meant"),
    [
        ("prohibited: context.kept.card", "context.kept.1.card"),
        ("prohibited: records.notes.rows.card", "records.notes.0.rows.1.card"),
        ("assertions: [{key: kept.card, isNull: true}]", "kept.1.card"),
        ("assertions: [{not: {key: kept.card, isNull: false}}]", "kept.1.card"),
        ("calls: [{name: note, with: {rows.card: x}, times: 0}]", "rows.1.card"),
    ],
)
def test_a_path_that_leaves_out_a_lists_index_does_not_pass_for_finding_nothing(expected, meant):
    rules = """
        inputs: {order: {type: Object}}
        rules:
          - name: r
            then: [{set: {kept: {key: order.rows}}}, {call: note, with: {rows: {key: kept}}}]
    """
    given = "input: {context: {order: {rows: [{}, {%s: x}]}}}\nexpected: {%s}"
    result = result_of(rules, given % ("card", expected), more=MORE)
    assert (result.verdict, meant in result.message) == ("failed", True), result.message
    assert result_of(rules, given % ("other", expected), more=MORE).verdict == "passed"
