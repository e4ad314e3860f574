"""The snippets are taken from docs/ci.md and run by bash against a real server."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.fixtures.server import CASEWRIGHT, clean_environment
from tests.fixtures.shop import CASES
from workbench.web.accounts.snippets import ci_snippets

DOC = (Path(__file__).parents[2] / "docs/ci.md").read_text()
SNIPPETS = dict(re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?```sh\n(.*?)```", DOC, re.S | re.M))
URL, FOLDER, ID = "https://casewright.example.com", "rulesets/refund-policy", "RULESET_ID"
HAS_TOOLS = bool(os.environ.get("CI") or (shutil.which("curl") and shutil.which("jq")))
NEEDS_TOOLS = pytest.mark.skipif(not HAS_TOOLS, reason="It needs curl and jq.")


@pytest.fixture
def bash(signed_out, server, folder):
    def run(script, **variables):
        path = f"{Path(CASEWRIGHT).parent}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "no_proxy": "*", "CASEWRIGHT_API_KEY": server.admin_key}
        return subprocess.run(
            ["bash", "-c", script],
            cwd=folder,
            env=clean_environment() | env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


def test_the_settings_page_has_the_text_of_the_manual():
    shown = ci_snippets(f"{URL}/", SimpleNamespace(pk=ID, folder=FOLDER, kind="ruleset"))
    assert len(shown) == 2
    assert shown == {title: SNIPPETS[title] for title in shown}
    assistant = SimpleNamespace(pk=ID, folder="assistants/desk", kind="assistant")
    assert list(ci_snippets(URL, assistant)) == ["With the casewright command"]


@pytest.mark.parametrize(
    "title", ["With the casewright command", pytest.param("With curl", marks=NEEDS_TOOLS)]
)
def test_a_snippet_passes_only_on_a_green_suite(
    title, bash, signed_in, command, server, folder, name, edit_on_server
):
    command("upload", folder)
    discount = server.api("GET", f"projects/{name}/automations")[1]["results"][0]["id"]
    script = SNIPPETS[title].replace(FOLDER, "rulesets/discount").replace(ID, discount)
    job = script.replace(URL, server.url)

    def fails(done, saying):
        assert done.returncode != 0 and saying in done.stdout, done.stdout

    fails(bash(job), "discount was 20, expected 25")

    edit_on_server({CASES: (folder / CASES).read_text().replace("equals: 25", "equals: 20")})
    green = bash(job)
    assert green.returncode == 0 and f"{server.url}/runs/" in green.stdout, green.stdout

    fails(bash(job, CASEWRIGHT_API_KEY="cw_wrong"), "key")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert bash(script.replace(URL, f"http://127.0.0.1:{unheard.getsockname()[1]}")).returncode

    edit_on_server({CASES: None})
    fails(bash(job), "No cases" if "curl" in title else "No proof")


def test_a_commit_goes_to_production_only_when_it_is_green(bash, server, folder, name):
    def served():
        found = server.api("GET", f"projects/{name}/environments")[1]["results"]
        return [each["release"] for each in found]

    job = SNIPPETS["From a commit to production"]
    assert bash(job, CASEWRIGHT_URL=server.url).returncode == 1
    assert served() == [None, None, None]

    shutil.rmtree(folder / ".casewright")
    (folder / CASES).write_text((folder / CASES).read_text().replace("equals: 25", "equals: 20"))
    done = bash(job, CASEWRIGHT_URL=server.url)
    assert done.returncode == 0, done.stdout
    assert served() == [1, 1, None]
