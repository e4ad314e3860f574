import pytest

from tests.core.projects import result_of
from workbench.core.formats.loading import load_project
from workbench.core.language.values import show
from workbench.core.model.outside import MASK
from workbench.core.testing.secret_inputs import Masker

INPUTS = """\
inputs:
  card.number: {type: String, secret: true}
  pin: {type: Number, secret: true}
  people: {type: List, items: {ssn: {type: String, secret: true}}}
rules: [{name: copy, then: [{set: {code: {key: pin}}}]}]
"""


def loaded(path, text):
    return load_project({"project.yaml": b"format: 1\nname: a\n", path: text.encode()})


@pytest.fixture
def masker():
    return Masker(loaded("rulesets/a/ruleset.yaml", INPUTS), "a")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"card": {"number": "1", "n": "1"}}, {"card": {"number": MASK, "n": "1"}}),
        ({"card.number": "1"}, {"card.number": MASK}),
        ({"card": '{"number": "1"}'}, {"card": MASK}),
        ({"people": [{"ssn": "1", "age": 1}]}, {"people": [{"ssn": MASK, "age": 1}]}),
        ({"people.0.ssn": "1"}, {"people.0.ssn": MASK}),
        ({"pin": 12, "amount": 12, "code": 12}, {"pin": MASK, "amount": 12, "code": MASK}),
        ({"pin": 12345678, "note": "No12345678."}, {"pin": MASK, "note": f"No{MASK}."}),
        ({"pin": None}, {"pin": None}),
    ],
)
def test_a_secret_is_masked_however_it_is_given_and_a_chance_equal_is_not(masker, given, kept):
    assert masker.input(given) == kept


def test_a_message_keeps_no_spelling_of_it_and_no_start(masker):
    secret = 'a "b"/é ' + "x" * 300
    masker.input({"card": {"number": secret}, "pin": 12})
    assert masker.mask(f"{show(secret, 400)} or {show(secret, 30)}") == f'"{MASK}" or "{MASK}…'
    assert masker.mask("12 is below 120") == f"{MASK} is below 120"


@pytest.mark.parametrize(
    ("path", "kind", "words"),
    [
        ("rulesets/a/ruleset.yaml", "Boolean", "A Boolean cannot be secret"),
        ("assistants/a/assistant.yaml", "String", "go to its model"),
    ],
)
def test_what_cannot_be_kept_secret_is_refused(path, kind, words):
    problems = loaded(path, f"inputs:\n  x: {{type: {kind}, secret: true}}\n").problems
    assert [each.line for each in problems if words in each.message] == [2]


def test_what_a_failed_case_expected_in_place_of_a_secret_is_masked_too():
    rules = "inputs: {card: {type: String, secret: true}}\nrules: []"
    case = "input: {context: {card: A-11112222}}\nexpected: {assertions: [{key: card, equals: B-33334444}]}"
    result = result_of(rules, case)
    assert result.verdict == "failed" and "33334444" not in repr(result)
