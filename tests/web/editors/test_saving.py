import pytest

from tests.fixtures.shop import CASES, RULES
from workbench.apps.projects.services.save_files import save_files


def retyped(editor, old, new, **query):
    form = editor(view="yaml", **query)
    form["source"] = form["source"].replace(old, new)
    return form


def test_the_second_of_two_saves_is_refused_and_then_both_are_kept(editor, files, teammate):
    before = files[RULES]
    first = retyped(editor, "Who gets", "Who earns", actor=teammate)
    second = retyped(editor, "0.1", "0.2")
    first.save()
    assert second.do("save").status_code == 409
    assert "0.2" in second["source"] and "0.2" not in files[RULES]
    assert "ted changed ruleset.yaml" in second.html and "+description: Who earns" in second.html
    second.do(f"keep-both {files.revision}")
    assert files[RULES] == before.replace("Who gets", "Who earns").replace("0.1", "0.2")
    assert second["source"] == files[RULES]


def test_keeping_mine_on_the_same_line_keeps_their_other_changes(editor, files):
    before, form = files[RULES], retyped(editor, "0.1", "0.2")
    files[RULES] = before.replace("0.1", "0.3").replace("Who gets", "Who earns")
    form.do("save")
    assert "You both changed the same lines" in form.html
    form.do(f"keep-both {files.revision}")
    assert files[RULES] == before.replace("0.1", "0.2").replace("Who gets", "Who earns")


def test_a_third_save_during_a_conflict_is_not_overwritten(editor, files):
    form = retyped(editor, "0.1", "0.2")
    files[RULES] += "# second\n"
    form.do("save")
    seen = files.revision
    files[RULES] += "# third\n"
    assert form.do(f"keep-mine {seen}").status_code == 409
    assert files[RULES].endswith("# third\n")


def test_a_case_is_found_again_after_someone_adds_one_above_it(editor, files):
    form = retyped(editor, "equals: 25", "equals: 20", tab="tests", case="wrong")
    files[CASES] = "caseId: first\n---\n" + files[CASES]
    expected = files[CASES].replace("equals: 25", "equals: 20")
    form.do("save")
    form.do(f"keep-both {files.revision}")
    assert files[CASES] == expected and form["source"].startswith("caseId: wrong")


def test_a_file_that_was_deleted_meanwhile_can_be_brought_back(editor, files, owner, project):
    form = retyped(editor, "equals: 25", "equals: 20", tab="tests", case="wrong")
    save_files(owner, project, files.revision, {CASES: None})
    assert form.do("save").status_code == 409
    form.do(f"keep-mine {files.revision}")
    assert "equals: 20" in files[CASES]


def test_a_change_to_another_file_is_no_conflict(editor, files):
    form = retyped(editor, "0.1", "0.2")
    files[CASES] += "# note\n"
    form.save()
    assert "0.2" in files[RULES]


def test_problems_of_unsaved_text_come_with_the_files_own_line(editor, files):
    revision = files.revision
    form = retyped(editor, "equals: 25", "equal: 25", tab="tests", case="wrong")
    (problem,) = form.post("check").json()["problems"]
    assert files[CASES].split("\n")[problem["line"] - 1].endswith("equals: 25}")
    assert "equal" in problem["message"] and files.revision == revision


def test_a_shared_file_can_be_started_and_a_broken_one_is_linked_to(editor, files):
    form = editor(file="conditions.yaml", view="yaml")
    form["source"] = "is-gold: {key: tier, equal: gold}\n"
    form.save()
    assert 'file=conditions.yaml">conditions.yaml</a> has 1 problem' in editor().html


def test_a_viewer_can_look_but_not_save(editor, files, viewer):
    revision, form = files.revision, editor(actor=viewer, rule="gold-customer")
    assert "Read only" in form.html and "rule.name:value" not in dict(form.pairs)
    assert "add-rule" not in form.commands
    form.do("view yaml")
    assert form.do("save", source="rules: []\n").status_code == 403
    for route in ("delete", "new-table"):
        assert form.post(route).status_code == 403
    assert files.revision == revision


def test_only_an_owner_saves_the_projects_own_file(editor, files, teammate):
    form = editor(actor=teammate, file="project.yaml", view="yaml")
    assert "Only owners edit this" in form.html
    assert form.do("save", source="format: 1\nname: mine\n").status_code == 403
    assert "shop" in files["project.yaml"]


ROUTES = ["draft", "check", "accept-actual", "duplicate-case", "delete-case", "new-table"]


@pytest.mark.parametrize("route", [*ROUTES, "delete-file", "delete"])
def test_an_outsider_finds_nothing(editor, outsider, route):
    assert editor(actor=outsider).client.post(f"/p/shop/discount/edit/{route}").status_code == 404


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"revision":', '"revision":9'),
        ('"file":"', '"file":"../'),
        ('"part":2', '"part":9'),
        ("{", ""),
    ],
)
def test_a_damaged_draft_is_a_message(editor, files, old, new):
    revision, form = files.revision, retyped(editor, "25", "20", tab="tests", case="wrong")
    response = form.do("save", draft=form["draft"].replace(old, new, 1))
    assert response.status_code in (400, 404) and response["Content-Type"].startswith("text/plain")
    assert files.revision == revision
