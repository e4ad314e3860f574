from tests.fixtures.audit import Paper
from tests.fixtures.shop import RULES


def test_a_release_is_exported_from_the_server(signed_in, command, folder, server, name, tmp_path):
    command("upload", folder)
    server.api("PATCH", f"projects/{name}", {"requireTests": False})
    command("test", folder, "--remote", expect=1)
    command("publish", folder, "--confirm-red")
    command("release", folder)
    (folder / RULES).write_text("rules: []\n")
    export = ("export", folder, "--format", "html", "--out", tmp_path, "--release")
    file = tmp_path / f"{name}-release-1-audit.html"
    assert command(*export, 1, "--json", expect=1) == {"files": [str(file)], "conclusion": "failed"}
    assert "set discount to total * 0.1" in Paper(file.read_bytes()).text
    assert "has no release 2" in command(*export, 2, expect=3)
