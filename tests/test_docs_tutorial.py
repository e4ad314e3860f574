"""Follows the tutorials as a reader would: their files, changes and commands, in order.

Only their `sh` blocks are not run. They install and serve, for which the tests have their own.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.model_server import model_server
from tests.fixtures.server import CASEWRIGHT

DOCS = Path(__file__).parents[1] / "docs"
ADDRESS = "http://127.0.0.1:8000"
HAS_TOOLS = bool(os.environ.get("CI") or (shutil.which("curl") and shutil.which("jq")))
DONE = "--- exit"


class Terminal:
    """One bash for the whole tutorial, so that `cd`, `export` and `$?` carry over."""

    def __init__(self, process):
        self.process = process

    def type(self, command):
        self.process.stdin.write(
            f'{{ {command}\n}} </dev/null; code=$?; echo "{DONE} $code"; (exit $code)\n'
        )
        self.process.stdin.flush()
        said = ""
        for line in self.process.stdout:
            text, done, code = line.partition(DONE)
            said += text
            if done:
                return said.strip(), int(code)
        raise AssertionError(f"The shell ended at {command}:\n{said}")

    def file(self, heading):
        return Path(self.type("pwd")[0]) / heading.removeprefix("# ")


@pytest.fixture
def terminal(server, tmp_path):
    variables = {
        "PATH": f"{Path(CASEWRIGHT).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "COLUMNS": "200",
        "no_proxy": "*",
    }
    with subprocess.Popen(
        ["bash"],
        cwd=tmp_path,
        env=server.env | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        yield Terminal(process)


def change(file, lines):
    before, after = (
        "".join(line[1:] for line in lines.splitlines(True) if line[0] != sign) for sign in "+-"
    )
    assert file.read_text().count(before) == 1, lines
    file.write_text(file.read_text().replace(before, after))


def converse(terminal, session):
    exchanges = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    assert exchanges
    following = [command for command, _ in exchanges[1:]] + [""]
    for (command, shown), then in zip(exchanges, following, strict=True):
        said, code = terminal.type(command)
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("…"))
        assert re.fullmatch(pattern, said, re.DOTALL), f"$ {command}\n{said}"
        assert code == 0 or then == "echo $?", f"$ {command}\n{said}"


def follow(terminal, text):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        heading, _, rest = block.partition("\n")
        if language in ("yaml", "python"):
            terminal.file(heading).parent.mkdir(parents=True, exist_ok=True)
            terminal.file(heading).write_text(rest)
        elif language == "diff":
            change(terminal.file(heading), rest)
        elif language == "console":
            converse(terminal, block)
        else:
            assert language == "sh"


def shop_model(asked):
    if asked.results:
        return f"I was told {asked.results[0]}."
    if "Refund" in asked.said:
        return [("refund_order", {"order_id": "A-1042", "amount": 80})]
    return [("track_parcel", {"order_id": "A-1042"})]


@pytest.mark.long
def test_the_tutorial_for_agents_goes_as_it_is_written(terminal, tmp_path):
    (tmp_path / ".venv").symlink_to(Path(sys.prefix, "agents/pydantic-ai"))
    terminal.type("unset VIRTUAL_ENV PYTEST_ADDOPTS DJANGO_SETTINGS_MODULE")
    before, after = (DOCS / "agent-tutorial.md").read_text().split("## 5. Replay")
    with model_server(shop_model) as model:
        follow(terminal, before.replace("https://api.openai.com", model.url))
    assert len(model.seen) == 4
    follow(terminal, after)


@pytest.mark.skipif(not HAS_TOOLS, reason="It needs curl and jq.")
def test_the_tutorial_goes_as_it_is_written(terminal, server):
    follow(terminal, (DOCS / "tutorial.md").read_text().replace(ADDRESS, server.url))
    _, executions = server.api("GET", "projects/returns/executions")
    assert [each["status"] for each in executions["results"]] == ["completed"]
