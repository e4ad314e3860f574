import sys

from tests.core.assistants.assistants import FOLDER, talk

AGENT = """
    import json
    input()
    print(json.dumps({"call": "find", "inputs": {"id": "a"}, "reply": "It is 1234"}), flush=True)
    input()
    print(json.dumps({"reply": "Done"}), flush=True)
"""


def test_what_an_agent_says_beside_a_call_is_part_of_its_reply():
    result = talk(
        "input: {message: Hi}\nexpected: {notContains: '1234'}",
        {"model": {"type": "command", "command": [sys.executable, "agent.py"]}},
        {f"{FOLDER}/agent.py": AGENT},
    )
    assert (result.verdict, result.observed.reply) == ("failed", "It is 1234\nDone")
