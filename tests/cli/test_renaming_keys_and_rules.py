from workbench.core.formats.folder import read_folder


def test_a_key_is_previewed_renamed_and_renamed_back(cli, desk):
    folder, before = desk / "rulesets/refund-policy", read_folder(desk)
    shown = cli("rename", folder, "paid", "--key", "total", "--dry-run", "--json").json
    assert read_folder(desk) == before
    assert (shown["renamed"], shown["old"], shown["new"]) == ("key", "total", "paid")
    assert any("Live callers" in each["message"] for each in shown["toCheck"])
    assert cli("rename", folder, "paid", "--key", "total").code == 0
    changed = {path for path, data in read_folder(desk).items() if data != before[path]}
    assert changed == {each["path"] for each in shown["files"]}
    assert cli("rename", folder, "total", "--key", "paid").code == 0
    assert read_folder(desk) == before


def test_a_rule_is_renamed_and_its_cases_are_judged_as_before(cli, desk):
    folder = desk / "rulesets/refund-policy"
    totals = cli("test", folder).out.splitlines()[-1]
    assert "10 passed" in totals
    assert cli("rename", folder, "past-the-deadline", "--rule", "too-late").code == 0
    assert "name: past-the-deadline" in (folder / "ruleset.yaml").read_text()
    assert cli("test", folder).out.splitlines()[-1] == totals


def test_a_collision_or_a_muddled_request_changes_nothing(cli, desk):
    folder, before = desk / "rulesets/refund-policy", read_folder(desk)
    assert cli("rename", folder, "tier", "--key", "total").code == 3
    assert cli("rename", folder, "pay", "--rule", "too-late").code == 3
    assert cli("rename", folder, "x", "--key", "total", "--rule", "pay").code == 3
    assert cli("rename", desk, "x", "--key", "total").code == 3
    assert read_folder(desk) == before
