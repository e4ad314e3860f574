import pytest

from tests.fixtures.shop import CASES, RULES

NAMING = "caseId: named\ninput: {context: {tier: gold}}\nexpected: {rules: {matched: %s}}\n"
NAMED = "rulesets/discount/tests/named.yaml"


@pytest.fixture
def named(files):
    files[NAMED] = NAMING % "gold-customer"


def test_a_rules_new_name_in_its_form_reaches_its_cases_in_one_revision(editor, files, named):
    form = editor(rule="gold-customer")
    form.choose("rule.name:value", "vi")
    form.choose("rule.name:value", "vip")
    files[CASES] = "caseId: later\nexpected: {rules: {notMatched: gold-customer}}\n"
    revision = files.revision
    form.save()
    assert files.revision == revision + 1
    assert "- name: vip\n" in files[RULES]
    assert files[NAMED] == NAMING % "vip"
    assert "notMatched: vip" in files[CASES]


def test_a_rule_that_replaces_a_deleted_one_gets_none_of_its_cases(editor, files, named):
    form = editor(rule="gold-customer")
    form.choose("rule.name:value", "vip")
    form.do("delete 0")
    form.do("add-rule")
    form.choose("rule.name:value", "vip")
    form.save()
    assert files[NAMED] == NAMING % "gold-customer"


def test_cases_keep_to_their_rule_when_a_new_one_takes_its_old_name(editor, files, named):
    form = editor(rule="gold-customer")
    form.choose("rule.name:value", "vip")
    form.do("add-rule")
    form.choose("rule.name:value", "gold-customer")
    form.save()
    assert files[NAMED] == NAMING % "vip"
    assert "name: gold-customer" in files[RULES]


def test_the_dialog_saves_only_the_key_that_it_previewed(editor, files):
    form, revision = editor(), files.revision
    address = f"{form.base}edit/rename?key="
    confirming = {"name": "paid", "confirmed": "paid", "old": "total", "revision": revision}
    other = form.client.post(address, confirming | {"key": "tier"})
    assert "+  paid: {type: String" in other.text
    assert files.revision == revision
    form.client.post(address, confirming | {"key": "total"})
    assert '"paid * 0.1"' in files[RULES]
    assert "{tier: gold, paid: 100}" in files[CASES]
