import shutil

import pytest

from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP
from workbench.core.formats.folder import read_folder

pytestmark = pytest.mark.usefixtures("signed_in")

THEIRS = SHOP[RULES].decode() + "# theirs\n"
MINE = SHOP[RULES] + b"# mine\n"


@pytest.fixture
def on_server(server, name):
    return lambda path: server.api("GET", f"projects/{name}/files")[1]["files"].get(path)


def test_an_upload_makes_the_project_and_downloads_as_the_same_bytes(
    command, folder, name, tmp_path
):
    (folder / RULES).write_bytes(SHOP[RULES].decode().replace("\n", "\r\n").encode("utf-16"))
    assert not command("upload", folder, "--dry-run", "--json")["uploaded"]
    command("download", name, expect=3)
    assert command("upload", folder / CASES, "--json")["created"]
    command("download", name)
    assert read_folder(tmp_path / name) == read_folder(folder)
    assert "up to date" in command("upload", tmp_path / name)


def test_a_folder_with_problems_is_not_uploaded(command, folder, name, server):
    (folder / RULES).write_bytes(SHOP[RULES] + b"mdoe: inference\n")
    assert command("upload", folder, "--json", expect=3)["problems"][0]["file"] == RULES
    assert server.api("GET", f"projects/{name}")[0] == 404


def test_drift_is_overwritten_only_by_force(command, folder, edit_on_server, on_server):
    command("upload", folder)
    edit_on_server({RULES: THEIRS})
    (folder / CASES).unlink()
    refused = command("upload", folder, "--json", expect=1)
    assert refused["drift"] == [{"path": RULES, "change": "changed"}]
    assert on_server(RULES) == THEIRS and on_server(CASES)
    command("upload", folder, "--force")
    assert (on_server(RULES), on_server(CASES)) == (SHOP[RULES].decode(), None)


def test_a_folder_that_never_synced_cannot_overwrite_or_be_overwritten(command, folder, name):
    command("upload", folder)
    shutil.rmtree(folder / ".casewright")
    (folder / RULES).write_bytes(MINE)
    command("upload", folder, expect=1)
    command("download", name, folder, expect=1)
    assert (folder / RULES).read_bytes() == MINE


def test_changes_to_different_files_meet_through_a_download(
    command, folder, name, edit_on_server, on_server
):
    command("upload", folder)
    edit_on_server({SHIPPING_RULES: None, "rulesets/shipping/tests/fees.csv": None})
    (folder / RULES).write_bytes(MINE)
    assert command("download", name, folder, "--json")["kept"] == [RULES]
    assert not (folder / "rulesets/shipping").exists()
    command("upload", folder)
    assert on_server(RULES) == MINE.decode()


def test_a_clash_writes_nothing_until_forced(command, folder, name, edit_on_server):
    command("upload", folder)
    edit_on_server({RULES: THEIRS, CASES: None})
    (folder / RULES).write_bytes(MINE)
    before = read_folder(folder)
    assert RULES in command("download", name, folder, expect=1)
    command("download", name, folder, "--force", "--dry-run")
    assert read_folder(folder) == before
    command("download", name, folder, "--force")
    assert (folder / RULES).read_text() == THEIRS and not (folder / CASES).exists()


def test_a_download_does_not_follow_a_link_out_of_its_folder(command, folder, name, tmp_path):
    command("upload", folder)
    target, outside = tmp_path / "target", tmp_path / "outside"
    target.mkdir(), outside.mkdir()
    (target / "rulesets").symlink_to(outside)
    assert "outside" in command("download", name, target, "--force", expect=3)
    assert not list(outside.iterdir()) and not (target / "project.yaml").exists()


def test_a_download_names_what_an_ai_changed(command, folder, name, server):
    command("upload", folder)
    draft = server.api("GET", f"projects/{name}/files")[1]
    draft["files"][RULES] = THEIRS
    server.request(
        "PUT", f"projects/{name}/files", draft, {"X-API-KEY": server.key("admin", "--ai")}
    )
    assert command("download", name, "--json")["unaccepted"] == [RULES]
    assert f"before you run them:\n  {RULES}" in command("download", name)


def test_what_git_ignores_stays_here_and_is_named(command, folder, name, on_server, tmp_path):
    nested = "rulesets/shipping/local/notes.txt"
    (folder / nested).parent.mkdir()
    for path in ("secrets.env", "sample.env", nested):
        (folder / path).write_text("TOKEN=1")
    command("upload", folder)
    command("download", name, tmp_path / "clone")

    (tmp_path / ".gitignore").write_text("*.env\n")
    (folder / ".gitignore").write_text("!sample.env\n")
    (folder / "rulesets/.gitignore").write_text("local/\n")
    left_out = command("upload", folder, "--dry-run", "--json")["leftOut"]
    assert left_out == ["rulesets/shipping/local/", "secrets.env"]
    said = command("upload", folder)
    assert "Left out" in said and "Earlier revisions still hold" in said
    assert [on_server(p) for p in ("secrets.env", nested, "sample.env")] == [None, None, "TOKEN=1"]
    assert "up to date" in command("upload", folder)
    command("download", name, tmp_path / "clone", "--force")
    assert (tmp_path / "clone/secrets.env").exists()

    differences = command("publish", folder, "--json", expect=1)["differences"]
    assert differences == []

    (folder / ".gitignore").write_text("project.yaml\n")
    assert "!project.yaml" in command("upload", folder, expect=3)


def test_an_ignored_file_of_the_servers_own_stays_there_and_takes_no_secret_back(
    command, folder, name, edit_on_server, on_server
):
    (folder / ".gitignore").write_text("*.env\n")
    command("upload", folder)
    edit_on_server({"made.env": "TOKEN="})
    command("download", name, folder)
    for _ in range(2):
        assert "up to date" in command("upload", folder)
    (folder / "made.env").write_text("TOKEN=real")
    assert command("upload", folder, "--json")["leftOut"] == ["made.env"]
    assert on_server("made.env") is None
