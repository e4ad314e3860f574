import pytest

from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP, shipping_table
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid, NotFound
from workbench.apps.projects.errors import EditConflict, StaleDraft
from workbench.apps.projects.models import Case, Mock
from workbench.apps.projects.queries import draft_problems, get_case, list_automations, open_draft
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.edit_files import check_files, edit_files, replace_draft
from workbench.apps.projects.services.rebuild_index import rebuild_index
from workbench.apps.projects.services.save_files import save_files

BROKEN = SHOP[RULES].replace(b"equals: gold", b"equls: gold")


def files_of(actor, project):
    return open_draft(actor, project).files.read_all()


def test_files_come_back_byte_for_byte_and_old_revisions_stay(project, owner):
    odd = {"rulesets/discount/notes.txt": b"\xff\xfe\0\r\n", RULES: SHOP[RULES] + b"# more\r\n"}
    assert save_files(owner, project, 1, odd).revision == 2
    assert files_of(owner, project) == SHOP | odd
    assert dict(open_draft(owner, project, 1).files) == SHOP


def test_saving_the_same_bytes_makes_no_revision_and_still_tells_of_problems(project, owner):
    save_files(owner, project, 1, {RULES: BROKEN})
    again = save_files(owner, project, 1, {RULES: BROKEN})
    assert (again.revision, again.changed) == (2, ())
    assert again.problems


def test_two_people_editing_different_files_both_keep_their_work(project, owner, teammate):
    save_files(owner, project, 1, {RULES: SHOP[RULES] + b"# olga\n"})
    save_files(teammate, project, 1, {CASES: SHOP[CASES] + b"# ted\n"})
    files = files_of(owner, project)
    assert files[RULES].endswith(b"# olga\n") and files[CASES].endswith(b"# ted\n")


@pytest.mark.parametrize("first", [SHOP[CASES] + b"# olga\n", None])
def test_a_second_save_of_the_same_file_is_refused_with_both_sides(project, owner, teammate, first):
    save_files(owner, project, 1, {CASES: first})
    mine = {CASES: SHOP[CASES] + b"# ted\n", RULES: SHOP[RULES] + b"# ted\n"}
    with pytest.raises(EditConflict) as refusal:
        save_files(teammate, project, 1, mine)
    (clash,) = refusal.value.clashes
    assert (clash.base, clash.theirs, clash.yours) == (SHOP[CASES], first, mine[CASES])
    assert clash.author == "olga" and "+# ted" in clash.diff()
    assert files_of(owner, project)[RULES] == SHOP[RULES]
    assert save_files(teammate, project, refusal.value.revision, mine).revision == 3


def test_an_edit_that_is_overtaken_is_applied_again_to_the_newer_draft(project, owner, teammate):
    def append(draft):
        if draft.number == 1:
            save_files(teammate, project, 1, {CASES: SHOP[CASES] + b"# ted\n"})
        return {CASES: draft.files[CASES] + b"# olga\n"}

    edit_files(owner, project, append)
    assert files_of(owner, project)[CASES] == SHOP[CASES] + b"# ted\n# olga\n"


def test_replacing_the_draft_needs_the_newest_revision_and_removes_the_rest(project, owner):
    save_files(owner, project, 1, shipping_table(1))
    with pytest.raises(StaleDraft):
        replace_draft(owner, project, 1, SHOP)
    replace_draft(owner, project, 2, SHOP)
    assert files_of(owner, project) == SHOP


def test_only_an_owner_changes_project_yaml(project, owner, teammate, with_key):
    changed = {"project.yaml": b"format: 1\nname: shop\ntimeZone: Europe/Helsinki\n"}
    for actor in (teammate, with_key(owner, is_ai=True)):
        for changes in (changed, {"project.yaml": None}):
            with pytest.raises(Forbidden):
                save_files(actor, project, 1, changes)
    assert replace_draft(teammate, project, 1, SHOP | shipping_table(1)).revision == 2
    assert save_files(owner, project, 2, changed).revision == 3


def test_a_scoped_key_edits_only_its_own_automation(project, owner, automation, with_key):
    scoped = with_key(owner, automation_id=automation.pk)
    with pytest.raises(Forbidden):
        save_files(scoped, project, 1, {SHIPPING_RULES: None})
    assert save_files(scoped, project, 1, {RULES: SHOP[RULES] + b"# x\n"}).revision == 2


def test_viewers_and_outsiders_cannot_save(project, viewer, outsider):
    with pytest.raises(Forbidden):
        save_files(viewer, project, 1, {RULES: BROKEN})
    with pytest.raises(NotFound):
        save_files(outsider, project, 1, {RULES: BROKEN})


def test_a_revision_records_whether_an_ai_made_it(project, teammate, with_key):
    save_files(with_key(teammate, is_ai=True), project, 1, {RULES: BROKEN})
    found = project.revisions.order_by("number").values_list("author__username", "by_ai")
    assert list(found) == [("olga", False), ("ted", True)]
    assert project.revisions.get(number=2).changed == [RULES]


@pytest.mark.parametrize(
    "path",
    [
        "../x.yaml",
        "/etc/x",
        ".casewright/sync.json",
        "rulesets/../project.yaml",
        "",
        "a\0b",
        f"{RULES}/inner.yaml",
    ],
)
def test_a_path_that_would_not_fit_in_a_folder_is_refused(project, owner, path):
    with pytest.raises(Invalid):
        save_files(owner, project, 1, {path: b"x"})


def test_an_oversized_file_is_refused_with_the_limit(project, owner):
    with pytest.raises(Invalid, match="20 MB"):
        save_files(owner, project, 1, {CASES: b"#" * 21_000_000})


def test_a_save_with_problems_is_kept_and_marks_only_what_it_touches(project, owner):
    checked = check_files(owner, project, {RULES: BROKEN})
    assert files_of(owner, project) == SHOP
    saved = save_files(owner, project, 1, {RULES: BROKEN})
    assert saved.problems == checked == draft_problems(owner, project)
    assert (RULES, 8) in {(p.file, p.line) for p in saved.problems}
    assert files_of(owner, project)[RULES] == BROKEN
    marked = {a.name: bool(a.problems) for a in list_automations(owner, project)}
    assert marked == {"discount": True, "shipping": False}


def test_a_save_leaves_the_rows_of_other_automations_alone(project, owner, automation):
    before = list(automation.cases.values_list("pk", flat=True))
    save_files(owner, project, 1, shipping_table(3))
    assert list(automation.cases.values_list("pk", flat=True)) == before
    assert project.automations.get(name="shipping").case_count == 4


def test_an_automation_gets_its_id_back_with_its_folder(project, owner, automation):
    save_files(owner, project, 1, {RULES: None, CASES: None})
    assert [a.name for a in list_automations(owner, project)] == ["shipping"]
    replace_draft(owner, project, 2, SHOP)
    assert list_automations(owner, project)[0].pk == automation.pk


def test_a_case_is_read_back_with_its_folders_defaults(project, owner, automation):
    save_files(owner, project, 1, {"rulesets/discount/tests/_defaults.yaml": b"tags: [all]\n"})
    assert get_case(owner, automation, "basic").tags == ("all",)
    with pytest.raises(NotFound):
        get_case(owner, automation, "light")


def test_the_index_after_each_save_equals_one_built_from_nothing(example, owner):
    def index():
        automations = example.automations.present().order_by("name")
        return (
            list(automations.values_list("name", "content_hash", "case_count", "packed_problems")),
            sorted(Case.objects.values_list("automation__name", "position", "case_id", "file")),
            sorted(Mock.objects.values_list("automation__name", "case_id", "kind", "target")),
        )

    files = files_of(owner, example)
    assert all(index())
    for path, data in files.items():
        for content in (None, data):
            save_files(owner, example, example.revision, {path: content})
            incremental = index()
            rebuild_index(example)
            assert incremental == index(), path


def test_a_new_project_is_sound_and_carries_its_own_name(owner):
    for name, example in ("blank", None), ("1.10", "support-desk"):
        project = create_project(owner, name, example=example)
        assert open_draft(owner, project).definitions.name == name
        assert draft_problems(owner, project) == ()


def test_a_project_needs_a_free_and_plain_name(project, outsider):
    with pytest.raises(Conflict):
        create_project(outsider, "shop")
    for name in ("", "..", "a/b", "a b", "a\n", "x" * 101):
        with pytest.raises(Invalid):
            create_project(outsider, name)
