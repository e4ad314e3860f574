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


def expected_of(heading, cell, method=""):
    quoted = cell.replace('"', '""')
    _, (case,), problems = read(f'Question,{heading},Testing method\nhi,"{quoted}",{method}\n')
    assert problems == []
    return case.skip or case_document(case)["expected"]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("refund, days", ["refund", "days"]),
        ("1,000 euros", ["1,000 euros"]),
        ("1,000 euros, 4,90 €", ["1,000 euros", "4,90 €"]),
        ("[refund,days, 1,000 euros]", ["refund", "days", "1,000 euros"]),
        ("""["No, thanks", 'b, c', it's, 007]""", ["No, thanks", "b, c", "it's", "007"]),
        ("[1] and [2]", ["[1] and [2]"]),
        ("yes; no", ["yes; no"]),
    ],
)
def test_a_list_has_brackets_or_a_comma_and_a_space(cell, meant):
    for key in ("contains", "notContains", "containsAny"):
        assert expected_of(f"expected.{key}", cell) == {key: meant}
    assert expected_of("Expected response", cell, "Keyword match") == {"contains": meant}


def test_words_that_must_be_absent_are_not_run_together():
    (problem,) = read('message,expected.notContains\nhi,"sorry,error"\n').problems
    assert "one phrase or a list" in problem.message


@pytest.mark.parametrize("method", ["Capability use", "Custom", "Does not contain", "Exact mtach"])
def test_a_method_with_no_equal_skips_its_case(method):
    assert method in expected_of("Expected response", "a", method)


def test_a_method_with_nothing_to_compare_skips_its_case():
    assert "no expected response" in expected_of("Expected response", "", "Keyword match")


def test_text_similarity_says_that_it_is_judged_by_meaning():
    expected = expected_of("Expected response", "a", "TextSimilarity")
    assert expected["rubric"] == ["a"] and "not to its wording" in expected["notes"][0]


@pytest.mark.parametrize("cell", ["No, not eligible", "007", "1,50", "[a]", "Status: null"])
def test_an_exact_match_is_the_whole_cell_as_typed(cell):
    assert expected_of("Expected response", cell, "Exact match") == {"equals": cell}
    assert expected_of("expected.equals", cell) == {"equals": cell}
