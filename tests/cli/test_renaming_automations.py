from workbench.core.formats.folder import read_folder


def first_action(desk):
    return min((desk / "actions").iterdir())


def test_a_dry_run_shows_what_the_rename_then_writes(cli, desk):
    folder, before = first_action(desk), read_folder(desk)
    (folder / ".env").write_text("A=1")
    shown = cli("rename", folder, "other", "--dry-run", "--json").json
    assert read_folder(desk) == before
    assert cli("rename", folder, "other", "--json").json == shown | {"written": True}
    after = read_folder(desk)
    changed = {path for path, data in after.items() if before.get(path) != data}
    assert changed == {each["newPath"] for each in shown["files"]}
    assert (desk / "actions/other/.env").exists() and not folder.exists()
    assert cli("validate").code == 0


def test_if_the_folder_cannot_move_every_file_is_put_back(cli, desk):
    (desk / "actions/other").mkdir()
    before = read_folder(desk)
    assert cli("rename", first_action(desk), "other").code == 3
    assert read_folder(desk) == before


def test_a_file_is_not_taken_for_its_automation(cli, desk):
    assert cli("rename", first_action(desk) / "action.yaml", "other").code == 3


def test_a_back_test_compares_with_a_copy_from_before_the_rename(cli, tmp_path):
    for copy in "old", "new":
        folder = tmp_path / copy / "rulesets/fee"
        folder.mkdir(parents=True)
        (tmp_path / copy / "project.yaml").write_text("name: p")
        (folder / "ruleset.yaml").write_text("rules: [{name: a, then: [{set: {fee: {key: n}}}]}]")
    (tmp_path / "rows.csv").write_text("n\n1\n2\n")
    assert cli("rename", folder, "levy").code == 0
    rows = "--rows", tmp_path / "rows.csv", "--against", tmp_path / "old"
    done = cli("what-if", folder.with_name("levy"), *rows)
    assert done.code == 0 and "2 rows" in done.out
