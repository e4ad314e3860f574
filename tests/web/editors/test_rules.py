import re

import pytest
from django.utils.html import strip_tags

from tests.fixtures.functions import registered
from tests.fixtures.shop import RULES
from workbench.core.language.functions import FUNCTIONS, Function

WHOLE_LANGUAGE = """\
# Every corner of the language
inputs:
  code: {type: String}
  items: {type: List, items: {price: {type: Number, min: 0}}}
rules:
  - name: late   # runs last
    priority: -1
    enabled: false
    acceptRisk: agreed
    when:
      any:
        - {key: code, Equals: 00170}
        - not: {key: country, in: [NO, "a, b", 1.10]}
        - all: [{expr: "total > 1"}, {key: note, contains: ' x ', ignoreCase: true}]
        - {key: total, between: [1, {key: limit}]}
        - {key: note, ai: "Is it rude?"}
        - {key: note, isNull: false}
    then:
      - set: {a: {value: {key: x}}, b: "two\\nlines", c: null, d: "true"}
      - {human: review, prompt: {expr: note}}
      - run: shipping
      - stop: true
  # The usual case
  - name: early
    effective: 2026-01-01
    then: {warn: careful}
"""


def sentences(html):
    return [strip_tags(found) for found in re.findall(r'<p class="sentence">(.*?)</p>', html, re.S)]


def test_rules_read_as_sentences_in_the_order_that_they_run(editor, files):
    assert sentences(editor().html) == [
        "When tier is gold, set discount to total * 0.1. Otherwise set discount to 0."
    ]
    files[RULES] = WHOLE_LANGUAGE
    html = editor().html
    assert sentences(html)[0] == "Always warn “careful”."
    assert "or not (country is one of NO, a, b, 1.10) or (total &gt; 1 and" in sentences(html)[1]
    assert "Priority -1" in html and "from 2026-01-01" in html and "Off</span>" in html


@pytest.mark.parametrize("command", ["open 0", "open 1", "open settings", "view yaml"])
def test_a_save_with_no_change_changes_nothing(editor, files, command):
    files[RULES] = WHOLE_LANGUAGE.replace("\n", "\r\n")
    revision, form = files.revision, editor()
    form.do(command)
    form.save()
    assert files.revision == revision


def test_one_edit_changes_one_place_and_keeps_the_rest(editor, files):
    files[RULES] = WHOLE_LANGUAGE.replace("\n", "\r\n")
    form = editor(rule="late")
    assert form["rule.acceptRisk:value"] == "agreed"
    form["rule.when.any.2.all.0.expr:value"] = "total > 2"
    form.save()
    assert files[RULES] == WHOLE_LANGUAGE.replace("> 1", "> 2").replace("\n", "\r\n")


def test_every_button_and_choice_of_the_builder_gives_a_form_again(editor, files):
    files[RULES] = WHOLE_LANGUAGE
    form = editor(rule="late")
    start, commands = form.pairs, form.commands
    choices = [
        (name, value)
        for name in ("rule.when.any.0:operator", "rule.then.0:verb", "rule.then.0.set.0:kind")
        for select in re.findall(rf'name="{name}".*?</select>', form.html)
        for value in re.findall(r'<option value="(\w+)">', select)
    ]
    assert len(choices) == 16 + 9 + 2
    for command, typed in [(c, {}) for c in commands] + [("", {n: v}) for n, v in choices]:
        form.pairs, form.commands = [list(pair) for pair in start], commands
        assert form.do(command, **typed).status_code == 200, (command, typed)
        assert "can only be edited as text" not in form.html
        assert "# Every corner" in form["draft"]


def test_a_rule_is_built_from_nothing(editor, files):
    before, form = files[RULES], editor()
    form.do("add-rule")
    form["rule.name:value"] = "big-order"
    form["rule.priority:value"] = "5"
    form["rule.when.key:value"] = "total"
    form["rule.when:value"] = "100"
    form.choose("rule.when:operator", "greaterOrEqual")
    form.do("rule.when:add-clause")
    form["rule.when.1.key:value"] = "tier"
    form.choose("rule.when.1:operator", "in")
    form["rule.when.1:value"] = "gold, basic"
    form["rule.then.0.set.0:name"] = "bonus"
    form["rule.then.0.set.0:value"] = "total / 10"
    form.choose("rule.then.0.set.0:kind", "expr")
    form.do("rule.else:add-warn")
    form["rule.else.0.warn:value"] = "Too small: no bonus"
    form.save()
    assert files[RULES] == before + (
        "  - name: big-order\n"
        "    priority: 5\n"
        "    when:\n"
        "      - {key: total, greaterOrEqual: 100}\n"
        "      - {key: tier, in: [gold, basic]}\n"
        "    then:\n"
        "      - set: {bonus: {expr: total / 10}}\n"
        "    else:\n"
        '      - warn: "Too small: no bonus"\n'
    )
    assert files.problems == []


def test_rules_are_duplicated_moved_turned_off_and_deleted(editor, files):
    files[RULES] = "rules:\n  # first\n  - name: a\n  # second\n  - name: b\n"
    form = editor()
    for command in ("duplicate 0", "move 2 1", "toggle 1", "delete 0"):
        form.do(command)
    assert form["rule.name:value"] == "a-copy"
    form.save()
    assert files[RULES] == (
        "rules:\n  # second\n  - name: b\n    enabled: false\n  # first\n  - name: a-copy\n"
    )


def test_a_rule_cannot_be_moved_past_one_of_another_priority(editor, files):
    files[RULES] = WHOLE_LANGUAGE
    assert not [command for command in editor().commands if command.startswith("move")]


def test_inputs_and_the_mode_are_edited_as_a_form(editor, files):
    before, form = files[RULES], editor()
    form.do("open settings")
    form["f.description:value"] = "Who pays less"
    form["f.inputs.0.values:value"] = "gold, silver, basic"
    form.do("f.inputs:add")
    form["f.inputs.2:name"] = "age"
    form.choose("f.inputs.2.type:value", "Number")
    form["f.inputs.2.min:value"] = "18"
    form["f.inputs.2.required:value"] = "on"
    form.save()
    assert files[RULES] == (
        before.replace("Who gets a discount", "Who pays less")
        .replace("[gold, basic]", "[gold, silver, basic]")
        .replace("rules:", "  age: {type: Number, required: true, min: 18}\nrules:")
    )


def test_a_refused_field_keeps_what_was_typed_and_saves_nothing(editor, files):
    revision, form = files.revision, editor()
    form.do("open settings")
    form["f.inputs.1:name"] = "tier"
    assert form.do("save").status_code == 422
    assert form["f.inputs.1:name"] == "tier" and "already an entry named" in form.html
    assert files.revision == revision


def test_switching_between_the_builder_and_the_yaml_keeps_unsaved_edits(editor):
    form = editor(rule="gold-customer")
    form["rule.name:value"] = "vip"
    form.do("view yaml")
    form.do("view form", source=form["source"].replace("equals: gold", "equals: basic"))
    assert (form["rule.name:value"], form["rule.when:value"]) == ("vip", "basic")


def test_a_save_with_problems_is_kept_and_shows_them_on_their_rule(editor, files):
    form = editor(rule="gold-customer")
    form["rule.then.0.set.0:value"] = "total *"
    form.save()
    assert '"total *"' in files[RULES]
    assert "1 problem to fix" in form.html and 'class="field-error' in form.html


@pytest.mark.parametrize("text", ["rules: [", "- a list", "rules: 5", "a: &a [*a]", "a: 1\na: 2"])
def test_a_file_that_the_form_cannot_show_opens_as_text(editor, files, text):
    files[RULES] = text
    form = editor()
    assert form["source"] == text and "can only be edited as text" in form.html


def test_odd_parts_of_a_rule_are_shown_as_written(editor, files):
    files[RULES] = "rules:\n  - {name: [1], priority: .nan, when: {tier: gold}, then: [7]}\n  - 3\n"
    form = editor()
    form.do("open 0")
    assert (form["rule.when:value"], form["rule.then.0:value"]) == ("{tier: gold}", "7")
    assert form.do("open 1").status_code == 200


def test_a_rule_named_like_markup_is_shown_as_text(editor, files):
    files[RULES] = 'rules:\n  - {name: "<script>", then: [{warn: "</textarea><script>"}]}\n'
    for query in ({}, {"rule": "<script>"}, {"view": "yaml"}):
        html = editor(**query).html
        assert "&lt;script&gt;" in html and "<script>" not in html


def test_a_long_rule_set_is_paged_and_a_link_finds_its_rule(editor, files):
    files[RULES] = "rules:\n" + "".join(f"  - name: r{n}\n" for n in range(120))
    assert len(sentences(editor().html)) == 50
    form = editor(rule="r119")
    assert form["rule.name:value"] == "r119" and "101–120 of 120" in form.html


def test_conditions_are_negated_regrouped_and_removed(editor, files):
    rule = "rules:\n  - name: a\n    when:"
    files[RULES] = f"{rule}\n      - {{key: a, equals: x}}\n      - {{key: b, lessThan: 5}}\n"
    form = editor(rule="a")
    form.choose("rule.when:join", "any")
    form.do("rule.when.any.0:case")
    form.choose("rule.when.any.1:operator", "between")
    form["rule.when.any.1.1:value"] = "9"
    form.do("rule.when.any.1:negate")
    form.save()
    assert sentences(editor().html) == [
        "When a is x in any letter case or not (b is between 5 and 9), do nothing."
    ]
    assert files.problems == []
    form.do("rule.when.any.1.not:remove")
    form.do("rule.when.any.0:remove")
    form.save()
    assert files[RULES] == "rules:\n  - name: a\n"


def test_choosing_an_action_passes_it_the_keys_of_its_inputs(editor, files):
    files["actions/pay/action.yaml"] = "tier: hard\ninputs: {total: {type: Number}}\n"
    form = editor(rule="gold-customer")
    form.do("rule.then:add-call")
    form.choose("rule.then.1.call:value", "pay")
    form.save()
    assert "      - call: pay\n        with: {total: {key: total}}\n" in files[RULES]


def test_a_formula_offers_every_function_with_those_of_plug_ins(editor):
    form = editor()
    form.do("open 0")
    (address,) = re.findall(r'hx-get="([^"]+)"[^>]*aria-label="Functions"', form.html)
    with registered(isIban=Function(bool, ("iban: text",), "boolean", "Is it <b>one</b>?")):
        html = form.client.get(address).content.decode()
        assert html.count("<dt") == len(FUNCTIONS)
    assert "isIban(iban)" in html and "Is it &lt;b&gt;one&lt;/b&gt;?" in html
