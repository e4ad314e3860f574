from decimal import Decimal

import pytest

from tests.core.projects import problems_of
from workbench.core.language.values import same
from workbench.core.yaml.nodes import parse_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[a, 1]", ["a", Decimal(1)]),
        (" {a: true} ", {"a": True}),
        ('"1"', "1"),
        ("'a # b'", "a # b"),
    ],
)
def test_a_typed_value_is_read_as_yaml(text, value):
    assert same(parse_value(text), value)


@pytest.mark.parametrize(
    "text",
    [
        "[URGENT] Server down",
        "[URGENT] see [1]",
        "[bug] #12",
        '"Hello" he said',
        '"Hello", or "Hi"',
        "'tis the 'season'",
        "{name} is late",
        "[a]\n---\n[b]",
    ],
)
def test_text_that_only_starts_like_a_value_is_kept_whole(text):
    assert parse_value(text) == text


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("```yaml\ncaseId: c\n```\n", 1),
        ("Here it is\n\n```yaml\ncaseId: c\n```\n", 3),
        ("caseId: c\n```\n", 2),
        (b"  ```\n  caseId: c\n  ```\n", 1),
    ],
)
def test_a_fence_from_a_chat_is_named(text, line):
    (problem,) = problems_of(cases=text)
    assert (problem.line, "Remove the ``` lines" in problem.message) == (line, True), problem


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('// hi\n{"caseId": "c"}', 1),
        ('{\n  // hi\n\n  "caseId": "c"\n}', 2),
        ('{"caseId": "c", // hi\n "tags": []}', 1),
        ('{"caseId": "c" // hi\n}', 1),
        ('/* hi\n there */\n{"caseId": "c"}', 1),
        ("// hi\ncaseId: c", 1),
    ],
)
def test_a_comment_of_another_language_is_named(text, line):
    (problem,) = problems_of(cases=text)
    assert (problem.line, "Start each comment with #" in problem.message) == (line, True), problem


@pytest.mark.parametrize(
    "above",
    [
        "description: |\n  ```js\n  // code\n  ```",
        "description: see http://a.test or done/*",
        'description: "a, // b"',
        "description: x # a, // b",
    ],
)
def test_text_that_holds_a_fence_or_slashes_is_not_blamed(above):
    (problem,) = problems_of(cases=f"caseId: c\n{above}\nskip: a: b\n")
    assert "quotes round text" in problem.message
