"""minPassRate from a terminal to a promotion, on a real server."""

from pathlib import Path

from tests.fixtures.code_agent import write
from tests.fixtures.rated import TESTS, rated


def test_a_remote_run_is_green_only_where_a_local_one_is(signed_in, command, name):
    write(Path(), rated() | {"project.yaml": f"name: {name}"})
    command("upload")
    here, there = (command("test", "--json", *more) for more in ([], ["--remote"]))
    assert there["green"] and there["rates"] == here["rates"]
    assert "Green by a pass rate" in command("test", "--remote", f"{TESTS}main")
    assert "accepts 1 failed case" in command("publish")
    for part in ["--tag", "t"], ["--fail-fast"], [f"{TESTS}main/all.yaml"]:
        assert "Green" not in command("test", "--remote", *part, expect=1)
