"""A key that is added to a file format needs a field, or only YAML could edit it."""

import pytest

from tests.fixtures.shop import RULES
from workbench.core.formats.case_shapes import CASE
from workbench.core.formats.definition_shapes import ACTION, ASSISTANT, RULESET
from workbench.core.formats.expectation_shapes import EXPECTED_FORM
from workbench.core.formats.project_shapes import PROJECT
from workbench.core.yaml.outline import read
from workbench.web.editors import action_editor, assistant_editor, project_editor
from workbench.web.editors.forms import case, declarations
from workbench.web.editors.forms.expectations import OF_ASSISTANTS, OF_AUTOMATIONS

EXPECTATIONS = {"assertions", "calls", "facts", "files", "records"} | {
    kind.path[0] for kind in (*OF_ASSISTANTS, *OF_AUTOMATIONS)
}


@pytest.mark.parametrize(
    ("form", "shown"),
    [
        (RULESET, declarations.ORDER),
        (ACTION, action_editor.ORDER),
        (ASSISTANT, assistant_editor.ORDER),
        (CASE, case.ORDER),
        (PROJECT, project_editor.ORDER),
        (EXPECTED_FORM, EXPECTATIONS),
    ],
    ids=["ruleset", "action", "assistant", "case", "project", "expected"],
)
def test_the_form_knows_each_key_of_its_file(form, shown):
    assert set(form.shapes) == set(shown)


def test_a_list_takes_a_type_for_its_members_and_limits_on_them(editor, files):
    files[RULES] = "inputs:\n  a: {type: List}\n  b: {type: List, items: String}\nrules: []\n"
    form = editor(settings=1)
    form["f.inputs.0.items:type"] = "Integer"
    form.do("f.inputs.1.items:limit")
    form["f.inputs.0.items.min:value"], form["f.inputs.1.items.values:value"] = "1", "x, y"
    form.save()
    assert read(files[RULES])["inputs"] == read(
        "a: {type: List, items: {type: Integer, min: 1}}\n"
        "b: {type: List, items: {type: String, values: [x, y]}}\n"
    )


def test_assumptions_are_added_named_and_removed(editor, files):
    files[RULES] = "inputs: {n: {type: Integer}}\nassume: [n > 0, n < 5]\nrules: []\n"
    form = editor(settings=1)
    form.do("f.assume.1:remove")
    form.do("f.assume.0:label")
    form.do("f.assume:add-formula")
    form["f.assume.0.name:value"], form["f.assume.1.that.expr:value"] = "some", "n < 9"
    form.save()
    assert read(files[RULES])["assume"] == read(
        "[{name: some, that: n > 0}, {that: {expr: n < 9}}]"
    )


def test_a_rule_sets_outputs_are_declared_in_its_settings(editor, files):
    files[RULES] = "outputs: {x: {type: String}}\nrules: [{name: a, then: [{set: {x: 1}}]}]\n"
    form = editor(settings=1)
    form["f.outputs.0.type:value"] = "Number"
    form.save()
    assert read(files[RULES])["outputs"] == read("x: {type: Number}")


def test_a_declaration_takes_a_description_values_and_a_range_of_dates(editor, files):
    files[RULES] = "inputs:\n  size: {type: Number}\n  day: {type: Date}\nrules: []\n"
    form = editor(settings=1)
    form["f.inputs.1.min:value"], form["f.maxCalls:value"] = "2026-01-01", "5"
    form.do("f.inputs.0:add-description")
    form["f.inputs.0.description:value"], form["f.inputs.0.values:value"] = "In litres", "1, 2.5"
    form.save()
    assert read(files[RULES]) == read(
        "maxCalls: 5\nrules: []\ninputs:\n  day: {type: Date, min: 2026-01-01}\n"
        "  size: {type: Number, description: In litres, values: [1, 2.5]}\n"
    )
