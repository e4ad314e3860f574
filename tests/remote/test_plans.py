import pytest

from tests.fixtures.shop import CASES, SHOP

pytestmark = pytest.mark.usefixtures("signed_in")


def test_an_upload_over_the_plan_says_so_and_changes_neither_side(command, folder, name, server):
    command("upload", folder)
    server.manage("set_plan", name, "free")
    more = b"".join(b"---\ncaseId: c%d\ninput: {context: {tier: gold}}\n" % n for n in range(3))
    (folder / CASES).write_bytes(SHOP[CASES] + more)
    assert "6 cases, and the free plan allows 5" in command("upload", folder, expect=3)
    assert (folder / CASES).read_bytes() == SHOP[CASES] + more
    assert server.api("GET", f"projects/{name}/files")[1]["revision"] == 1


def test_a_key_for_one_automation_is_enough_for_ci(command, folder, name, server, monkeypatch):
    files = {"project.yaml": (folder / "project.yaml").read_text()}
    files = {path: data.decode() for path, data in SHOP.items()} | files
    server.api("POST", "projects", {"name": name, "files": files})
    shipping = server.api("GET", f"projects/{name}/automations")[1]["results"][1]["id"]
    monkeypatch.setenv("CASEWRIGHT_API_KEY", server.key("admin", "--automation", shipping))
    assert "1 passed" in command("test", folder / "rulesets/shipping", "--remote")
