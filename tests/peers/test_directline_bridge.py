"""Direct Line against parts that others wrote: offline-directline before an Agents SDK bot."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from tests.adapters.worlds import results_in
from tests.fixtures.bots import doubts, endpoint_of, open_channel
from workbench.core.model.cases import Actor

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / ".venv/peers/node_modules/offline-directline"


@contextmanager
def serving(*command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), f"{command} did not start"
            yield url
        finally:
            process.kill()


@pytest.fixture(scope="module")
def bridge():
    if not (shutil.which("node") and PACKAGE.is_dir()):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("offline-directline is not installed. Install Node and npm, and run `make test`.")
    with (
        serving(sys.executable, HERE / "bot.py") as bot,
        serving("node", HERE / "bridge.js", PACKAGE, bot) as url,
    ):
        yield {"url": f"{url}/directline", "quiet": 0.1}


def test_a_conversation_with_a_real_bot(bridge):
    endpoint = endpoint_of("directline", **bridge)
    channel = open_channel(endpoint)
    turn = channel.say("Where is my order?", None)
    assert turn.reply == "One moment.\nA-17 has shipped."
    assert [(call.name, call.inputs) for call in turn.calls] == [("LookupOrder", {"id": "A-17"})]

    turn = open_channel(endpoint, channel.resume).say("Thanks", Actor("ada"))
    assert (turn.reply, doubts(turn)["calls"]) == ("Turn 2 of ada.", "none")
    assert open_channel(endpoint).say("My payslip", None).sign_in


def test_a_copilot_studio_test_file_is_judged_against_a_real_bot(bridge, monkeypatch):
    monkeypatch.setattr("workbench.adapters.connections.directline._LONG_QUIET", 0.5)
    tests = """
        tests:
          - {name: used, utterance: My order, expect: {usedTool: lookup, contains: shipped}}
          - {name: goes on, utterance: Thanks, continueConversation: true, expect: {contains: Turn 2}}
          - {name: misused, utterance: My order, expect: {notUsedTool: lookup}}
          - {name: untold, utterance: Hello, expect: {notUsedTool: lookup}}
          - {name: card, utterance: My payslip, expect: {contains: Sign in}}
    """
    files = {
        "assistants/shop/assistant.yaml": "connection: bot",
        "assistants/shop/tests/t.yaml": dedent(tests),
    }
    results = results_in(files, {"bot": {"type": "directline"} | bridge})
    verdicts = {result.case_id: result.verdict for result in results}
    assert verdicts.pop("untold") not in ("passed", "failed", "error")
    assert verdicts == {
        "used": "passed",
        "goes on": "passed",
        "misused": "failed",
        "card": "failed",
    }
