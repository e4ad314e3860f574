from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.core.projects import PAY, loaded
from workbench.core.language.codec import BadValue, from_json, pack, to_json, unpack
from workbench.core.language.values import same
from workbench.core.model.cases import Case
from workbench.core.model.results import CaseResult
from workbench.core.testing.runner import RunOptions, run_case


def test_numbers_cross_json_exactly():
    text = b'{"n":1234567890123456789012345.678,"m":1.10,"i":123456789012345678901234567890}'
    assert to_json(from_json(text)) == text


@pytest.mark.parametrize(
    "text", ["NaN", "[Infinity]", "1e99999", "{", "[" * 70 + "]" * 70, "[" * 10**5]
)
def test_what_is_not_sound_json_is_refused(text):
    with pytest.raises(BadValue):
        from_json(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b'{\n"url": "http://a\\"//", // hi\n"b": 1}', "line 2 has a comment"),
        ('/* hi */ {"a": null}', "line 1 has a comment"),
        ('\n```json\n{"a": 1}\n```', "remove the ``` lines"),
        ("<a href=http://a.test>", "malformed"),
    ],
)
def test_a_comment_or_a_fence_is_named(text, words):
    with pytest.raises(BadValue, match=words):
        from_json(text)


def test_stored_values_keep_their_types_even_when_they_look_like_tags():
    values = [date(2026, 1, 1), "2026-01-01", datetime(2026, 1, 1, tzinfo=UTC), Decimal(1), True]
    values += [{"$date": "x"}, {"$object": {"$number": Decimal("1.10")}}, "\0"]
    assert same(unpack(pack(values), list), values)


def test_a_case_and_its_result_come_back_equal():
    project, (case,) = loaded(
        "rules: [{name: r, when: {key: d, ai: So?}, then: [{call: pay, with: {amount: 1}}]}]",
        """
        caseId: c
        input: {context: {d: {DataType: Date, Value: 2026-01-01}}}
        mocks: [{ai: d, matches: true}, {action: pay, when: {not: {key: amount, in: [{expr: 1 + 1}]}}}]
        expected: {assertions: [{key: d, equals: 1}], calls: [{name: pay, times: 1}], exitCode: 0}
        """,
        PAY,
    )
    result = run_case(project, case, RunOptions(trace=True))
    assert unpack(pack(case), Case) == case
    assert unpack(pack(result), CaseResult) == result
