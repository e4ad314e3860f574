import shlex
from pathlib import Path

import pytest

from tests.fixtures.parcels import (
    DEARER,
    FAULTY_SHEET,
    MODEL,
    PARCELS,
    ROLE,
    SHEET,
    SHEET_FILE,
    zipped,
)
from tests.fixtures.shop import RULES, SHOP
from workbench.cli.import_files import write_all
from workbench.core.importing import sources


def put(folder, files):
    for path, data in files.items():
        (Path(folder) / path).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / path).write_bytes(data)


def everything(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("given", PARCELS)
    put("shop", SHOP)


@pytest.mark.parametrize(
    "given", [["given"], ["given.zip"], [f"given/{name}" for name in PARCELS]], ids=str
)
def test_it_ends_with_the_command_that_runs_green(cli, given):
    put(".", {"given.zip": zipped(PARCELS)})
    done = cli("import", *given, "--into", "new project")
    assert done.code == 0 and "beside" not in done.out
    _, *command = shlex.split(done.out.splitlines()[-1])
    run = cli(*command, "--json")
    assert run.code == 0 and run.json["counts"]["passed"] == 2


def test_the_current_folder_is_called_so(cli):
    assert " files to this folder. Next:" in cli("import", "given/parcels.dmn").out


def test_a_role_assistant_and_a_model_come_in_together_and_only_once(cli):
    put("given", ROLE)
    for change in "added", "same":
        done = cli("import", "given", "--into", "out", "--json")
        assert done.code == 0 and {each["change"] for each in done.json["files"]} == {change}
    assert list(Path("out/assistants").glob("*/knowledge/hours.md"))
    assert cli("test", "out", "--json").json["counts"]["passed"] == 2


def test_a_model_alone_only_points_at_its_tests(cli):
    done = cli("import", "given/parcels.dmn", "--into", "out", "--json").json
    assert done["testsBeside"] == ["given/parcels-test-01.xml"]
    assert not [each for each in done["files"] if "/tests/" in each["path"]]


def test_importing_again_changes_nothing_even_from_around_the_project(cli):
    assert cli("import", "given", "--into", "given/out").code == 0
    before = everything()
    again = cli("import", "given", "--into", "given/out", "--json")
    assert again.code == 0 and {each["change"] for each in again.json["files"]} == {"same"}
    assert everything() == before and again.json["leftOut"] == []


def test_a_dry_run_writes_nothing(cli):
    before = everything()
    done = cli("import", "given", "--into", "out", "--dry-run", "--json")
    assert done.code == 0 and done.json["made"] and not done.json["written"]
    assert everything() == before


def test_a_file_that_differs_is_replaced_only_by_force(cli):
    cli("import", "given/parcels.dmn", "--into", "out")
    put("given", {"parcels.dmn": DEARER})
    before = everything()
    refused = cli("import", "given", "--into", "out", "--json")
    (table,) = refused.json["conflicts"]
    assert refused.code == 3 and everything() == before
    assert "--force" in cli("import", "given", "--into", "out").err
    assert cli("import", "given", "--into", "out", "--force").code == 0
    assert "44" in Path("out", table).read_text() and not list(Path("out").rglob(".*"))


def test_a_file_that_nothing_reads_is_listed(cli):
    put("given", {"diagram.png": b"\x89PNG", "old.xls": b"\xd0\xcf"})
    done = cli("import", "given", "--into", "out", "--json")
    assert done.code == 0
    assert [each["file"] for each in done.json["leftOut"]] == ["given/diagram.png", "given/old.xls"]


@pytest.mark.parametrize(
    ("name", "data"),
    [("cut.dmn", MODEL[:400]), ("cut.zip", b"PK\3\4"), ("a.pdf", b"%PDF"), ("empty.dmn", b"")],
    ids=["model", "zip", "other", "empty"],
)
def test_an_unreadable_source_is_a_problem_and_makes_no_project(cli, name, data):
    put(".", {name: data})
    done = cli("import", name, "--into", "out", "--json")
    assert done.code == 3 and done.json["problems"][0]["file"] == name
    assert not Path("out").exists()


@pytest.mark.parametrize("to", [["shop", "--automation", "shipping"], ["shop/rulesets/shipping"]])
def test_cases_join_an_automation_whatever_is_wrong_elsewhere(cli, to):
    put(".", {"more.csv": SHEET, f"shop/{RULES}": b"rules: ["})
    assert cli("import", "more.csv", "--into", *to).code == 0
    assert cli("test", "shop/rulesets/shipping", "--json").json["counts"]["passed"] == 2


def test_a_result_with_problems_is_written_only_by_force(cli):
    put(".", {"more.csv": FAULTY_SHEET})
    words = ["import", "more.csv", "--into", "shop", "--automation", "shipping"]
    done = cli(*words)
    assert done.code == 3 and "someday" in done.out and not Path("shop", SHEET_FILE).exists()
    assert cli(*words, "--force").code == 3 and Path("shop", SHEET_FILE).exists()


def test_names_in_a_source_stay_inside_the_project(cli):
    odd = MODEL.replace(b'name="parcels"', b'name="../../../up"')
    put(".", {"odd.dmn": odd.replace(b'id="postage" name="postage"', b'id="p" name="../../../x"')})
    before = everything()
    assert cli("import", "odd.dmn", "--into", "out/deep", "--force").code == 0
    assert all(p.is_relative_to("out/deep") for p in everything().keys() - before - {Path("out")})


def test_a_link_out_of_the_project_is_not_followed(cli, tmp_path):
    Path("out").mkdir()
    Path("elsewhere").mkdir()
    Path("out/rulesets").symlink_to(tmp_path / "elsewhere")
    done = cli("import", "given", "--into", "out")
    assert done.code == 3 and "outside" in done.out and not everything("elsewhere")


def test_too_much_is_refused_with_the_limit(cli, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SOURCES", 1)
    done = cli("import", "given", "--into", "out")
    assert done.code == 3 and "Import them in parts" in done.out


@pytest.mark.parametrize("failing", range(4))
def test_a_write_that_fails_half_way_is_undone(monkeypatch, failing):
    before, replace, calls = everything(), Path.replace, iter(range(99))

    def faulty(self, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", faulty)
    with pytest.raises(OSError, match="No space"):
        write_all(Path("shop"), {"a/b/new.csv": b"1", RULES: b"2", "last.csv": b"3"})
    assert everything() == before
