import shutil

import pytest

pytestmark = pytest.mark.usefixtures("signed_in")


def ids(server, name):
    return {
        a["name"]: a["id"] for a in server.api("GET", f"projects/{name}/automations")[1]["results"]
    }


def test_a_fresh_clone_uploads_two_renames_under_the_same_id(command, server, folder, name):
    command("upload", folder)
    before = ids(server, name)["discount"]
    command("rename", folder / "rulesets/discount", "rebate")
    command("rename", folder / "rulesets/rebate", "offer")
    shutil.rmtree(folder / ".casewright")
    command("upload", folder, "--force")
    assert ids(server, name)["offer"] == before


def test_a_project_is_renamed_from_either_side(command, server, folder, name):
    command("upload", folder)
    before = ids(server, name)
    command("rename", folder, f"{name}-b")
    assert "would be renamed" in command("upload", folder, "--dry-run")
    assert server.api("GET", f"projects/{name}-b")[0] == 404
    command("upload", folder)
    assert server.api("GET", f"projects/{name}")[1]["name"] == f"{name}-b"

    assert server.api("PATCH", f"projects/{name}", {"name": "x", "requireTests": False})[0] == 400
    assert server.api("PATCH", f"projects/{name}", {"name": f"{name}-c"})[0] == 200
    assert "now says" in command("upload", folder)
    assert f"name: {name}-c" in (folder / "project.yaml").read_text()

    command("rename", folder, name)
    command("upload", folder)
    assert server.api("GET", f"projects/{name}-c")[1]["name"] == name
    assert ids(server, name) == before


def test_a_project_is_not_renamed_onto_another(command, server, folder, name):
    command("upload", folder)
    server.api("POST", "projects", {"name": f"{name}-b"})
    command("rename", folder, f"{name}-b")
    assert "another project named" in command("upload", folder, "--force", expect=3)
    assert ids(server, f"{name}-b") == {}
