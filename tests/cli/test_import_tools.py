"""`import --agent` and `import tools.json`. tests/frameworks imports real agents."""

import json
from pathlib import Path

import pytest
import yaml

from workbench.adapters.connections import python

SCHEMA = {"type": "object", "properties": {"id": {"type": "string", "enum": ["no", "007", "1e3"]}}}
WIDER = {"type": "object", "properties": {"why": {"type": "string"}, **SCHEMA["properties"]}}
AGENT = ("import", "--agent", "shop.agent:agent", "--into", "qa")


def tool(name, schema=SCHEMA, **more):
    return {"name": name, "description": f"Does {name}", "inputSchema": schema, **more}


def read(path):
    return yaml.load(Path("qa", path).read_text(), yaml.BaseLoader)


def edit(path, old, new):
    file = Path("qa", path)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    Path("src").mkdir()


@pytest.fixture
def tools(monkeypatch):
    listed = [tool("track", annotations={"readOnlyHint": True}), tool("refund")]
    monkeypatch.setattr(python, "describe", lambda endpoint: {"ready": "x", "tools": listed})
    return listed


def test_an_agent_becomes_a_connection_an_assistant_and_actions(cli, tools, monkeypatch):
    monkeypatch.setenv("DB", "secret")
    flags = "--path src --python env/bin/python --deps shop.qa:deps --env DB"
    done = cli(*AGENT, *flags.split(), "--model-url", "http://localhost:1/v1")
    assert done.code == 0
    assert read("project.yaml")["connections"] == {
        "shop": {
            "type": "python",
            "agent": "shop.agent:agent",
            "path": "../src",
            "python": "../env/bin/python",
            "deps": "shop.qa:deps",
            "env": {"DB": "${DB}"},
            "model": "model",
        },
        "model": {"type": "openai", "url": "http://localhost:1/v1", "key": "${MODEL_KEY:-}"},
    }
    assistant = read("assistants/shop/assistant.yaml")
    assert assistant == {"connection": "shop", "maxCalls": "100", "tools": ["track", "refund"]}
    assert read("actions/track/action.yaml")["tier"] == "read-only"
    assert read("actions/refund/action.yaml")["tier"] == "irreversible"
    assert done.out.endswith("casewright test qa/assistants/shop --record\n")
    assert cli("test", "qa").code == 2  # no case was written

    shown = done.out.partition("first.yaml:\n")[2].partition("\nThen")[0]
    Path("qa/assistants/shop/tests").mkdir()
    Path("qa/assistants/shop/tests/first.yaml").write_text(shown)
    assert cli("test", "qa", "--list-cases").out == "shop / first / first\n"


def test_defaults_and_a_virtualenvs_link(cli, tools):
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").symlink_to(__file__)
    assert "--model-url" in cli(*AGENT).out
    (shop,) = read("project.yaml")["connections"].values()
    assert (shop["path"], shop["python"]) == ("..", "../.venv/bin/python")
    cli(*AGENT, "--path", Path.cwd(), "--model-url", "https://api.anthropic.com", "--model", "m")
    shop, model = read("project.yaml")["connections"].values()
    assert (shop["path"], model["type"], model["model"]) == (str(Path.cwd()), "anthropic", "m")


def test_importing_again_keeps_what_a_person_wrote(cli, tools):
    cli(*AGENT, "--path", "src", "--model-url", "http://localhost:1/v1")
    edit("project.yaml", "MODEL_KEY:-", "OURS")
    edit("project.yaml", "connections:", "connections:  # ours")
    edit("actions/refund/action.yaml", "tier: irreversible", "tier: hard  # can be undone")
    edit("assistants/shop/assistant.yaml", "track, ", "")
    settings = Path("qa/project.yaml").read_text()
    tools[1:] = [tool("refund", WIDER), tool("ask_billing", delegates=True)]
    done = cli(*AGENT, "--model-url", "http://localhost:1/v1")
    assert done.code == 0 and "delegates: [ask_billing]" in done.out
    assert Path("qa/project.yaml").read_text() == settings
    assert "tier: hard  # can be undone" in Path("qa/actions/refund/action.yaml").read_text()
    assert json.dumps(read("actions/refund/action.yaml")["inputSchema"]) == json.dumps(WIDER)
    assert read("assistants/shop/assistant.yaml")["tools"] == ["refund", "ask_billing"]
    assert {each["change"] for each in cli(*AGENT, "--json").json["files"]} == {"same"}


def test_a_second_agent_takes_nothing_from_the_first(cli, tools):
    cli(*AGENT, "--model-url", "http://localhost:1/v1")
    tools[1:] = [tool("refund", WIDER), tool("Shop"), tool("a/b")]
    other = "--agent", "billing:agent", "--model-url", "http://localhost:2/v1"
    done = cli("import", *other, "--into", "qa", "--json").json
    assert [each["what"] for each in done["leftOut"]] == [
        f'The tool "{name}"' for name in ("Shop", "a/b", "refund")
    ]
    assert read("actions/refund/action.yaml")["inputSchema"] == SCHEMA
    assert list(read("project.yaml")["connections"]) == ["shop", "model", "billing", "model-2"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--agent shop/agent.py", "module:name"),
        ("--automation track", "is taken"),
        ("--automation a/b", "name is letters"),
        ("--path nowhere", "no folder nowhere"),
        ("--env KEY=secret", "name alone"),
        ("--env NOT_SET_ANYWHERE", "NOT_SET_ANYWHERE"),
        ("--model m", "needs --model-url"),
        ("--model-url localhost", "no address"),
        ("src", "either"),
    ],
)
def test_bad_options_write_nothing(cli, tools, flags, said):
    done = cli(*AGENT, *flags.split())
    assert (done.code, Path("qa").exists()) == (3, False) and said in done.out + done.err


def test_an_agent_is_loaded_with_a_stand_in_key_and_its_failure_is_shown(cli):
    Path("src/a.py").write_text("import os\nos.environ['OPENAI_API_KEY']\n1 / 0\n")
    done = cli("import", "--agent", "a:agent", "--path", "src", "--into", "qa")
    assert (done.code, Path("qa").exists()) == (3, False) and "ZeroDivisionError" in done.out


@pytest.mark.parametrize(
    "listing",
    [
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool("track")]}},
        {"tools": [tool("track")]},
        [{"type": "function", "function": {"name": "track", "parameters": SCHEMA}}],
        [{"type": "function", "name": "track", "parameters": SCHEMA}, {"type": "web_search"}],
        [{"name": "track", "input_schema": SCHEMA}, {"type": "bash_20250124", "name": "bash"}],
    ],
)
def test_each_kind_of_list_gives_the_same_action(cli, listing):
    Path("tools.json").write_text(json.dumps(listing))
    done = cli("import", "tools.json", "--into", "qa", "--json")
    assert (done.code, len(done.json["leftOut"])) == (
        0,
        len(listing) - 1 if type(listing) is list else 0,
    )
    assert [path.name for path in Path("qa/actions").iterdir()] == ["track"]
    assert read("actions/track/action.yaml")["inputSchema"] == SCHEMA


def test_a_list_updates_its_actions_and_keeps_one_that_was_declared(cli, desk):
    declared = Path("actions/refund-order/action.yaml").read_text()
    (assistant,) = (each.name for each in Path("assistants").iterdir() if "agent" not in each.name)
    for schema in (SCHEMA, WIDER):
        Path("tools.json").write_text(json.dumps([tool("find", schema), tool("refund-order")]))
        done = cli("import", "tools.json", "--automation", assistant)
        assert done.code == 0 and "refund-order/action.yaml is kept" in done.out
    assert "why" in Path("actions/find/action.yaml").read_text()
    assert (
        "find"
        in yaml.safe_load(Path(f"assistants/{assistant}/assistant.yaml").read_text())["tools"]
    )
    assert Path("actions/refund-order/action.yaml").read_text() == declared


def test_a_damaged_list_is_named(cli):
    Path("tools.json").write_text(json.dumps([tool("track")])[:-5])
    done = cli("import", "tools.json", "--into", "qa")
    assert done.code == 3 and "tools.json:1: Its tools cannot be read" in done.out
