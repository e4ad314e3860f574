import json

import pytest

from tests.fixtures.helpdesk import helpdesk

PATH = "assistants/helper/evidence/ask.json"
EVIDENCE = '{"key": "ask", "title": "Ask", "when": "w", "expectedBehavior": "b", "weight": 1.10}'


@pytest.fixture
def evidence(editor, files):
    for path, text in helpdesk("http://127.0.0.1").items():
        files[path] = text

    def open_with(text):
        files[PATH] = text
        return editor("helper", tab="definition", file=PATH)

    return open_with


def test_evidence_is_edited_in_a_form_and_stays_json(evidence, files):
    form = evidence(EVIDENCE)
    form["f.when:value"] = 'Someone says "hyvää: päivää"\ntwice'
    form.save()
    assert json.loads(files[PATH]) == {**json.loads(EVIDENCE), "when": form["f.when:value"]}
    assert "1.10" in files[PATH] and "hyvää" in files[PATH] and files.problems == []


@pytest.mark.parametrize("text", ["", "[]", "{", EVIDENCE.replace('"w"', '{"intent": "w"}')])
def test_what_the_form_would_flatten_opens_as_text(evidence, text):
    form = evidence(text)
    assert "can only be edited as text" in form.html and form["source"] == text


def test_an_edit_changes_only_its_own_characters(evidence, files):
    text = EVIDENCE.replace("{", '{\n    "more": [{"when": "x"}, "\\"when\\": {"],\n    ')
    form = evidence(text)
    form["f.when:value"] = "Always"
    form.save()
    assert files[PATH] == text.replace('"w"', '"Always"')


def test_a_missing_key_is_added(evidence, files):
    form = evidence(EVIDENCE.replace('"when": "w", ', ""))
    form["f.when:value"] = "w"
    form.save()
    assert json.loads(files[PATH]) == json.loads(EVIDENCE)
