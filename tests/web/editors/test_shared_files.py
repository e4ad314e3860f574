import pytest

from tests.fixtures.shop import RULES
from workbench.core.yaml.outline import read

CONDITIONS, SETS, PROJECT = "conditions.yaml", "action-sets.yaml", "project.yaml"


def test_a_named_condition_is_begun_grown_and_deleted(editor, files):
    form = editor(file=CONDITIONS)
    form.do("add-entry")
    form["entry:name"] = "big-gold"
    form["entry.key:value"], form["entry:value"] = "tier", "gold"
    form.do("entry:add-clause")
    form["entry.1.key:value"], form["entry.1:value"] = "total", "100"
    form.choose("entry.1:operator", "greaterThan")
    form.save()
    assert read(files[CONDITIONS]) == read(
        "big-gold: [{key: tier, equals: gold}, {key: total, greaterThan: 100}]"
    )
    assert files.problems == []
    form.do("delete-entry 0")
    form.save()
    assert "big-gold" not in files[CONDITIONS] and files.problems == []


def test_an_action_set_is_edited_and_its_neighbours_stay(editor, files):
    files[SETS] = before = "# Ours.\nfree:\n  - set: {fee: 0}  # none\n"
    form = editor(file=SETS)
    form.do("add-entry")
    form["entry:name"], form["entry.0.set.0:name"] = "flag", "review"
    form["entry.0.set.0:value"] = "true"
    form.save()
    assert files[SETS].startswith(before) and files.problems == []
    assert read(files[SETS])["flag"] == read("[{set: {review: true}}]")


@pytest.mark.parametrize(
    ("file", "text", "button"),
    [
        (CONDITIONS, "gold: {key: tier, equals: gold}\n", "entry:remove"),
        (SETS, "free: [{set: {fee: 0}}]\n", "entry.0.step:remove"),
    ],
)
def test_removing_its_last_part_does_not_delete_an_entry(
    editor, files, press_every_button, file, text, button
):
    files[file] = text
    form = editor(file=file)
    form.do("open entry-0")
    assert form.do(button).status_code == 400
    press_every_button(form)


def test_a_new_environment_keeps_the_default_ones_around_it(editor, files):
    files[PROJECT] = "format: 1\nname: shop  # short\n"
    form = editor(file=PROJECT)
    form["f.timeZone:value"] = "Europe/Helsinki"
    form.do("f.environments.2:add-before")
    form["f.environments.2:name"], form["f.environments.2.disposable:value"] = "uat", "on"
    form.save()
    assert files[PROJECT].startswith("format: 1\nname: shop  # short\ntimeZone: Europe/Helsinki\n")
    environments = read(files[PROJECT])["environments"]
    assert list(environments) == ["dev", "tst", "uat", "pro"]
    assert [name for name, each in environments.items() if each] == ["dev", "uat"]
    assert files.problems == []


def test_a_default_environment_can_stop_being_disposable(editor, files, press_every_button):
    files[PROJECT] = "format: 1\nname: shop\n"
    form = editor(file=PROJECT)
    form["f.environments.0.disposable:value"] = ""
    form.save()
    assert read(files[PROJECT])["environments"] == {"dev": {}, "tst": {}, "pro": {}}
    press_every_button(form)


@pytest.mark.parametrize(
    ("file", "entry", "rule"),
    [
        (CONDITIONS, "{key: tier, equals: gold}", "when: {condition: old}, then: {set: {a: 1}}"),
        (SETS, "[{set: {fee: 0}}]", "then: [{do: 'old'}]"),
    ],
)
def test_a_rename_says_which_files_it_leaves_behind(editor, files, file, entry, rule):
    files[file] = f"old: {entry}\n"
    files[RULES] += f"  - {{name: user, {rule}}}\n"
    assert files.problems == []
    form = editor("shipping", file=file)
    form.do("open entry-0")
    assert f"Used in {RULES}. Renaming it here does not rename it there." in form.html
    notice, link = "“old” is gone from here", "/discount/?tab=definition&amp;file=rulesets"
    assert notice not in form.html
    form.choose("entry:name", "new")
    assert notice in form.html and link in form.html
    form.save()
    assert notice in form.html and link in form.html
    form.choose("entry:name", "old")
    assert notice not in form.html
    form.save()
    form.do("delete-entry 0")
    assert notice in form.html


def test_an_input_called_condition_is_no_missing_condition(editor, files):
    files["rulesets/discount/tests/worn.yaml"] = "caseId: w\ninput: {context: {condition: worn}}\n"
    assert "is gone from here" not in editor(file=CONDITIONS).html


def test_removing_an_environment_says_that_its_connections_go(editor, files):
    own = "{connections: {crm: {type: http, url: 'http://127.0.0.1'}}}"
    files[PROJECT] = f"format: 1\nname: shop\nenvironments:\n  dev: {{}}\n  pro: {own}\n"
    assert "Remove it, with its 1 connection" in editor(file=PROJECT).html


def test_an_editor_cannot_save_the_projects_form(editor, files, teammate):
    before = files[PROJECT]
    form = editor(actor=teammate, file=PROJECT)
    form.pairs.append(["f.environments.2.disposable:value", "on"])
    assert form.do("save").status_code == 403 and files[PROJECT] == before
