import pytest

from tests.core.projects import files_of
from workbench.core.formats.documents import case_document
from workbench.core.formats.validation import validate


def read(content):
    more = {
        "project.yaml": "name: p\nconnections: {m: {type: openai, model: x}}",
        "assistants/a/assistant.yaml": "connection: m",
        "assistants/a/tests/a.csv": content,
    }
    return validate(files_of(more=more))


@pytest.mark.parametrize(
    "headings",
    [
        "expected.citedKnowledge,expected.citedKnowledge",
        "expected.facts.reply,Expected.Facts.reply",
        "expected.facts.reply,expected.facts",
        "expected.facts,expected.facts.reply",
        "expected.rules,expected.rules.matched",
        "expected.rules.matched,expected.rules",
        "context.tier,context.tier",
    ],
)
def test_no_cell_takes_the_place_of_another(headings):
    (problem,) = read(f"message,{headings}\nhi,a,b\n").problems
    assert (problem.line, "Two cells" in problem.message) == (2, True), problem


def test_columns_of_phrases_and_names_add_up():
    _, (case,), problems = read(
        "message,expected.contains,expected.contains,expected.usedTopic,expected.usedTopic\n"
        "hi,a,b,c;d,e\n"
    )
    assert problems == []
    assert case_document(case)["expected"] == {"contains": ["a", "b"], "usedTopic": ["c", "d", "e"]}


def test_a_phrase_has_no_inside():
    (problem,) = read("message,expected.rubric.1,Expected response\nhi,a,b\n").problems
    assert 'Did you mean "expected.rubric"' in problem.message


def test_a_row_whose_skip_says_no_is_run():
    cases = read("message,skip\na,FALSE\nb,too slow\n").cases
    assert [case.skip for case in cases] == [None, "too slow"]
