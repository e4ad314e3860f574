from tests.fixtures.claims import serve_claims

SUITE = "rulesets/claims/tests/real.yaml"


def test_a_copy_lands_in_the_folder_and_outside_one_in_the_draft(
    signed_in, server, command, tmp_path
):
    name, execute = serve_claims(server)
    copy, folder = ("copy", "--reference", execute(49.95), "--suite", "real"), tmp_path / name

    def draft():
        return server.api("GET", f"projects/{name}/files")[1]["files"]

    command("download", name)
    assert "dry run" in command(*copy, folder, "--dry-run")
    assert not (folder / SUITE).exists()

    made = command(*copy, folder, "--json")
    assert (folder / made["path"]).read_text() == made["yaml"]
    assert command("test", folder / SUITE, "--json")["counts"]["passed"] == 1
    assert SUITE not in draft()
    assert "is taken" in command(*copy, folder, expect=3)

    assert "server's draft" in command(*copy)
    assert draft()[SUITE] == made["yaml"]
    command(*copy, folder, "--remote", "--case", "again")
    assert "again" in draft()[SUITE] and "again" not in (folder / SUITE).read_text()

    assert "waiting for a person" in command("copy", "--reference", execute(900), expect=3)
    assert "with the id nothing" in command("copy", "--reference", "nothing", expect=3)
