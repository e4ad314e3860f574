"""A code such as 00170 keeps its zeros, except where only a number makes sense."""

from decimal import Decimal

import pytest

from tests.core.projects import PAY, observe, result_of


@pytest.mark.parametrize("inputs", ["", "inputs: {code: {type: String}}\n"])
@pytest.mark.parametrize(
    ("test", "code", "holds"),
    [
        ("equals: 00170", "00170", True),
        ("equals: 00170", '"0170"', False),
        ("equals: {value: 00170}", "00170", True),
        ("notEquals: 00170", "00170", False),
        ("in: [00170, 00180]", "00180", True),
        ("in: [00170, 10115]", '"10115"', True),
        ("notIn: [00170, 10115]", '"10115"', False),
        ("contains: 001", "00170", True),
    ],
)
def test_in_a_condition(inputs, test, code, holds):
    seen = observe(
        f"{inputs}rules: [{{name: a, when: {{key: code, {test}}}}}]", f"{{code: {code}}}"
    )
    assert (seen.rules, seen.warnings) == (["a"] * holds, [])


def test_a_declared_string_takes_codes_of_any_length():
    rules = "inputs: {code: {type: String}}\nrules: [{name: a, when: {key: code, in: [0170, 99]}}]"
    assert observe(rules, "{code: 99}").rules == ["a"]


def test_in_steps_mocks_and_expectations():
    result = result_of(
        """
        rules:
          - name: a
            then:
              - set: {depot: 00510, all: [007, 120, 12], plain: [0, 0.5, 10]}
              - {call: pay, with: {to: 0042}}
              - human: boss
        """,
        """
        mocks:
          - {action: pay, when: {key: to, equals: 0042}, outputs: {receipt: 0099}}
          - {human: boss, outputs: {desk: 01}}
        expected:
          assertions: [{key: depot, equals: 00510}]
          facts: {context.desk: 01}
        """,
        more=PAY,
    )
    assert result.verdict == "passed"
    assert result.observed.context == {
        "depot": "00510",
        "all": ["007", "120", 12],
        "plain": [0, Decimal("0.5"), 10],
        "receipt": "0099",
        "desk": "01",
    }


def test_it_is_a_number_where_one_is_called_for():
    seen = observe(
        """
        rules:
          - {name: a, when: [{key: month, in: [07, 10]}, {condition: july}], then: [{set: {month: 08}}]}
          - {name: b, priority: 01, when: [{key: hour, between: [08, 09]}, {key: hour, lessThan: 010}]}
        maxCalls: 05
        inputs: {month: {type: Number, min: 01}}
        """,
        "{month: 07, hour: 9}",
        more={"conditions.yaml": "july: {key: month, equals: 07}"},
    )
    assert (seen.rules, seen.context["month"], seen.warnings) == (["b", "a"], 8, [])
