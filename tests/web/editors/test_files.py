import pytest

from tests.fixtures.shop import RULES, SHIPPING_RULES


def test_a_new_rule_set_has_no_problems_and_invites_a_rule(editor, files):
    response = editor().client.post(
        "/p/shop/new/ruleset", {"name": "tax", "description": "VAT: 24"}
    )
    assert response["HX-Redirect"].startswith("/p/shop/tax/")
    assert files["rulesets/tax/ruleset.yaml"] == 'description: "VAT: 24"\nrules: []\n'
    assert files.problems == [] and "No rules yet" in editor("tax").html


@pytest.mark.parametrize("name", ["Discount", "../up", "two words", "", "<b>"])
def test_a_taken_or_impossible_name_is_explained(editor, files, name):
    revision = files.revision
    response = editor().client.post("/p/shop/new/ruleset", {"name": name})
    assert response.status_code == 422 and b"field-error" in response.content
    assert b"<b>" not in response.content and files.revision == revision


def test_a_viewer_cannot_add_a_rule_set(editor, viewer):
    assert editor(actor=viewer).client.post("/p/shop/new/ruleset", {"name": "x"}).status_code == 403


def test_a_rule_set_is_deleted_with_its_cases_unless_another_runs_it(editor, files):
    files[RULES] += "  - {name: ship, then: [{run: shipping}]}\n"
    assert b"is used by discount" in editor("shipping").post("delete").content
    assert editor().post("delete")["HX-Redirect"] == "/p/shop/"
    assert RULES not in files and "rulesets/discount/tests/tiers.yaml" not in files
    assert SHIPPING_RULES in files


def test_a_rule_set_that_got_a_case_meanwhile_is_not_deleted(editor, files):
    form = editor()
    files["rulesets/discount/tests/new.yaml"] = "caseId: new\n"
    assert form.post("delete").status_code == 409
    assert RULES in files


def test_a_table_is_made_filled_in_looked_up_and_deleted(editor, files):
    path = "rulesets/discount/rates.csv"
    assert editor().post("new-table", name="rates", columns="tier, set.rate").status_code == 204
    grid = editor(file=path)
    grid["cell 1 0"], grid["cell 1 1"] = '"gold", "basic"', "0.1"
    grid.save()
    assert files[path] == 'tier,set.rate\n"""gold"", ""basic""",0.1\n'
    form = editor(rule="gold-customer")
    form.do("rule.then:add-lookup")
    form.choose("rule.then.1.lookup:value", "rates.csv")
    form.save()
    assert "      - lookup: rates.csv\n" in files[RULES] and files.problems == []
    assert editor(file=path).post("delete-file").status_code == 204
    assert path not in files


def test_a_file_that_is_absent_or_not_text_says_so(editor, files):
    files["rulesets/discount/logo.png"] = "PNG\0\0"
    assert "There is no file nope.yaml" in editor(file="nope.yaml").html
    assert "binary file" in editor(file="rulesets/discount/logo.png").html


def test_a_definition_that_is_not_text_can_be_deleted_and_written_again(editor, files):
    files[RULES] = "\0\0\0"
    form = editor()
    assert "Delete it" in form.html
    assert form.post("delete-file", file=RULES).status_code == 204
    form = editor()
    form.do("add-rule")
    form.save()
    assert files[RULES].startswith("rules:\n  - name: new-rule\n")


def test_a_tables_name_is_taken_in_any_letter_case(editor, files):
    form = editor()
    answers = [form.post("new-table", name=name, columns="a, set.b") for name in ("fees", "Fees")]
    assert [answer.status_code for answer in answers] == [204, 422]
