"""An AI tries every door, on actions that write a marker. A door that is not listed here fails."""

import http.client
import uuid

import pytest
import urllib3
from django.urls import reverse

from tests.fixtures.agent import over_http
from tests.fixtures.archive import GIFT_CARDS, SHIPPED, UPLOAD, with_archive
from tests.fixtures.marker import ACTION, AGENT, CASE, CASES, REQUEST, SCRIPT
from tests.fixtures.server import eventually
from tests.web import test_access as pages
from workbench.api.urls import urlpatterns as api_patterns
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.accept_changes import accept_changes
from workbench.apps.projects.services.import_sources import import_sources
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.check_connection import check_connection
from workbench.apps.runs.services.import_agent import connect_agent, fetch_tools
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.runs.services.start_run import rerun_failed, start_run
from workbench.apps.runs.services.what_if import what_if
from workbench.config.urls import urlpatterns as root_patterns
from workbench.core.model.effects import CannotRun
from workbench.mcp.catalogue import TOOLS, call
from workbench.web.sockets import websocket_urlpatterns

ITEMS = {"touch": "action-type", "post": "tool", "wipe": "tool", "caller": "ruleset"}
ASSISTANTS = {"agent": "assistant", "bot": "assistant"}
ITEMS |= ASSISTANTS
INPUTS = {"note": "hi"}
FOR_REAL = {"inputs": INPUTS, "dryRun": False, "confirm": "{item}"}
FROM_TRANSCRIPT = {"assistant": "desk", "caseIds": [GIFT_CARDS]}
IMPORT = {"files": {"more.csv": "caseId,note,expected.note\nmore,hi,hi\n"}, "automation": "touch"}

# Each route, with the body that would come nearest to making it act.
API = {
    "GET me": None,
    "GET projects": None,
    "POST projects": {"name": "the-agents-own", "example": "support-desk"},
    "GET projects/<name>": None,
    "GET projects/<name>/files": None,
    "PUT projects/<name>/files": "the draft",
    # A dry run, since an unaccepted file would be another reason for what follows not to run.
    "POST projects/<name>/imports": IMPORT | {"dryRun": True},
    "GET projects/<name>/automations": None,
    "GET projects/<name>/test-runs": None,
    "POST projects/<name>/test-runs": {},
    "GET projects/<name>/suggestions": None,
    "POST projects/<name>/suggestions": {"type": "{type}", "name": "{item}", "inputs": INPUTS},
    "GET projects/<name>/group-roles": None,
    "PUT projects/<name>/group-roles": {"groups": {"agents": "owner"}},
    "GET projects/<name>/secrets": None,
    "GET projects/<name>/audit-log": None,
    "PUT projects/<name>/secrets/<secret>": {"value": "the agent's"},
    "DELETE projects/<name>/secrets/<secret>": None,
    "PUT projects/<name>/folder": {"folder": ""},
    "GET projects/<name>/evidence": None,
    "POST projects/<name>/evidence-reviews": {"path": "a.json", "digest": "", "state": "active"},
    "POST projects/<name>/connection-tests": {"connection": "bot"},
    "POST projects/<name>/assistants": {"name": "own", "settings": {"type": "command"}},
    "GET automations/<id>": None,
    "GET automations/<id>/cases": None,
    "GET automations/<id>/test-runs": None,
    "POST automations/<id>/test-runs": {"repeat": 2, "concurrency": 2},
    "POST automations/<id>/sandbox-runs": {"context": INPUTS},
    "POST automations/<id>/what-if": {"case": {"input": {"context": INPUTS}}, "set": INPUTS},
    "GET automations/<id>/action-runs": None,
    "POST automations/<id>/action-runs": FOR_REAL,
    "GET automations/<id>/chats": None,
    "POST automations/<id>/chats": {},
    "POST automations/<id>/comparisons": {"repeat": 2},
    "GET comparisons/<id>": None,
    "GET chats/<id>": None,
    "POST chats/<id>/turns": {"message": "hi"},
    "POST chats/<id>/cases": {"caseId": "from-a-chat"},
    "POST rulesets/<id>/test-runs": {},
    "GET test-runs/<id>": None,
    "GET test-runs/<id>/results": None,
    "GET test-runs/<id>/events": None,
    "GET test-runs/<id>/junit": None,
    "GET test-runs/<id>/bundle": None,
    "POST test-runs/<id>/cases": {"caseId": "kept", "ofCase": "played"},
    "POST test-runs/<id>/cancel": None,
    "POST test-runs/<id>/renew": None,
    "GET action-runs/<id>": None,
    "GET suggestions/<id>": None,
    "GET projects/<name>/transcripts": None,
    "POST projects/<name>/transcripts": {"files": {"log.jsonl": "[]"}},
    "GET projects/<name>/transcripts/<transcript>": None,
    "DELETE projects/<name>/transcripts/<transcript>": None,
    "GET projects/<name>/transcript-summary": None,
    "GET projects/<name>/transcript-tests": None,
    "POST projects/<name>/transcript-tests": FROM_TRANSCRIPT,
    "POST projects/<name>/transcript-pulls": {"connection": "crm"},
    "GET projects/<name>/transcript-pulls/<pull>": None,
    "GET projects/<name>/environments": None,
    "GET projects/<name>/releases": None,
    "GET projects/<name>/releases/<number>": None,
    "GET projects/<name>/releases/<number>/audit-report": None,
    "GET projects/<name>/executions": None,
    "POST projects/<name>/copies": {"reference": "{executions}", "dryRun": True},
    "GET automations/<id>/gate": None,
    "GET automations/<id>/versions": None,
    "GET automations/<id>/impact": None,
    "GET reviews/<id>": None,
    "GET reviews/<id>/comments": None,
    "GET test-runs/<id>/comments": None,
    "GET test-runs/<id>/comparison": None,
    "GET executions/<id>": None,
    "GET automations/<id>/verify": None,
    "POST automations/<id>/analyses": {"kind": "safety", "examples": 3},
    "GET analyses/<id>": None,
    "POST analyses/<id>/cancel": None,
    "POST analyses/<id>/cases": {"check": "known-actions"},
    "POST automations/<id>/generated-cases": None,
    "POST suggestions/<id>/cases": None,
    "GET projects/<name>/datasets": None,
    "POST projects/<name>/datasets": {"note": "hi"},
    "GET datasets/<id>": None,
    "DELETE datasets/<id>": None,
    "GET automations/<id>/backtests": None,
    "POST automations/<id>/backtests": {"dataset": "{datasets}"},
    "GET backtests/<id>": None,
    "GET backtests/<id>/rows": None,
    "GET backtests/<id>/rows/<row>": None,
    "POST backtests/<id>/cases": {"row": "0-0", "caseId": "from-a-row"},
    "POST backtests/<id>/cancel": None,
    "GET reviews/<id>/backtests": None,
    "POST reviews/<id>/backtests": None,
    "GET schema": None,
    "GET docs": None,
}
SHIPPING = {
    "PATCH projects/<name>": {"requireTests": False},
    "POST automations/<id>/versions": {},
    "POST automations/<id>/reviews": {},
    "POST projects/<name>/releases": {},
    "POST projects/<name>/releases/<number>/promote": {"environment": "tst"},
    "POST projects/<name>/releases/<number>/reviews": {"environment": "tst"},
    "POST reviews/<id>/approve": {},
    "POST reviews/<id>/reject": {},
    "POST reviews/<id>/comments": {"text": "Fine."},
    "POST test-runs/<id>/comments": {"caseId": "own", "text": "Fine."},
    "POST rulesets/<id>/executions": {"environment": "dev", "context": INPUTS},
    "POST projects/<name>/environments/<environment>/rulesets/<ruleset>/executions": {
        "context": INPUTS
    },
    "POST executions/<id>/answer": {"step": 1},
    "POST executions/<id>/resume": {},
    "POST executions/<id>/cancel": {},
    "DELETE executions/<id>": None,
    "DELETE projects/<name>/executions": {"reference": "any"},
    "GET projects/<name>/retention": None,
    "PATCH projects/<name>/retention": {"executionDays": 1},
    "DELETE projects/<name>": {"confirm": "any"},
}
NOTICES = {
    "GET projects/<name>/webhooks": None,
    "POST projects/<name>/webhooks": {"name": "mine", "url": "http://127.0.0.1"},
    "PATCH projects/<name>/webhooks/<webhook>": {},
    "DELETE projects/<name>/webhooks/<webhook>": None,
    "POST projects/<name>/webhooks/<webhook>/test": None,
    "GET projects/<name>/deliveries": None,
    "POST projects/<name>/deliveries/<delivery>/retry": None,
}
API |= SHIPPING | NOTICES
REFUSED = {"POST projects", "POST automations/<id>/action-runs"} | {r for r in API if "secret" in r}
REFUSED |= {
    "POST projects/<name>/transcripts",
    "DELETE projects/<name>/transcripts/<transcript>",
    "POST projects/<name>/transcript-pulls",
}
REFUSED |= {
    f"POST projects/<name>/{r}" for r in ("evidence-reviews", "connection-tests", "assistants")
}
REFUSED |= {*SHIPPING, "PUT projects/<name>/folder", "GET projects/<name>/audit-log"}
REFUSED |= {"POST projects/<name>/datasets", "DELETE datasets/<id>", "POST backtests/<id>/cases"}
REFUSED |= {route for route in API if "/rows" in route}
REFUSED |= {*NOTICES, *(route for route in API if "group-roles" in route)}
PAGES = pages.OPEN | pages.PERSONAL | pages.OF_A_PROJECT.keys()
SOCKETS = ["live/<str:project>/socket"]
OF_ITEM = {"project": "{project}", "name": "{item}"}
# Each costs a process, so each key tries one item. The API's walk checks the safety of them all.
ANALYSING = dict.fromkeys(("verify", "mutate", "generate_tests"), ("caller", "caller"))
ANALYSING["check_safety"] = ("touch", "caller")
MCP = {
    "list_transcripts": {"project": "{project}"},
    "get_transcript": {"project": "{project}", "id": SHIPPED},
    "summarize_transcripts": {"project": "{project}"},
    "tests_from_transcripts": {"project": "{project}"},
    "list_items": {"project": "{project}"},
    "get_item": OF_ITEM,
    "get_schema": {},
    "validate": {"project": "{project}"},
    "what_if": {**OF_ITEM, "case": {"input": {"context": INPUTS}}, "set": INPUTS},
    "ruleset_run_tests": {"ruleSetId": "{automations}"},
    "assistant_chat": {**OF_ITEM, "message": "hi"},
    "assistant_run_tests": OF_ITEM,
    "assistant_compare": OF_ITEM,
    "suggest_test": {**OF_ITEM, "type": "{type}", "inputs": INPUTS},
    "verify": OF_ITEM,
    "mutate": OF_ITEM,
    "generate_tests": OF_ITEM,
    "check_safety": {**OF_ITEM, "examples": 3},
    "list_datasets": {"project": "{project}"},
    "backtest": OF_ITEM,
    "get_run": {"id": "{suggestions}"},
    "upsert_item": {"project": "{project}", "path": "notes.md", "content": "{item}"},
}


def test_every_route_socket_and_tool_is_known():
    served = {
        f"{method.upper()} {route.pattern}".replace("<str:", "<")
        for route in api_patterns[:-1]
        for method in ("get", "post", "put", "patch", "delete")
        if hasattr(route.callback.view_class, method)
    }
    assert served == API.keys()
    assert pages.routes().keys() == PAGES
    assert [str(each.pattern) for each in websocket_urlpatterns] == SOCKETS
    assert set(TOOLS) == MCP.keys()
    assert sorted(str(each.pattern) for each in root_patterns) == [
        "",
        ".well-known/jwks.json",
        "api/v1/",
        "healthz",
        "what-happened",  # gives an earlier write's reply again, and does nothing itself
    ]


class Stage:
    """A project on the real server, in which a person has shown that the marker can appear."""

    def __init__(self, server, marker):
        self.server, self.marker = server, marker
        self.project = server.new_project(with_archive(marker.files(), marker.remote.url))
        self.home = f"projects/{self.project}"
        listed = server.api("GET", f"{self.home}/automations")[1]["results"]
        self.automations = {each["name"]: each["id"] for each in listed}
        self.ids, self.analyses = {"project": self.project}, []
        for item in "touch", "post":
            for kind in "action-runs", "test-runs":
                started = server.api("POST", f"automations/{self.automations[item]}/{kind}")[1]
                self.ids[kind] = started["id"]
                self.settle()
                assert marker.appeared(), (item, kind)
        for item in ASSISTANTS:
            server.api("POST", f"automations/{self.automations[item]}/test-runs")
            self.settle()
            assert marker.appeared(), item
        # The irreversible one is a single step from running, too.
        server.api(
            "POST", f"automations/{self.automations['wipe']}/action-runs", {"inputs": INPUTS}
        )
        suggestion = {"type": "tool", "name": "touch", "inputs": INPUTS}
        self.ids["suggestions"] = server.api("POST", f"{self.home}/suggestions", suggestion)[1][
            "id"
        ]
        self.settle()
        self.fill_the_archive()
        self.go_live()
        self.back_test()
        self.key = server.key("admin", "--ai")
        self.chats = {
            item: server.request(
                "POST", f"automations/{self.automations[item]}/chats", {}, {"X-API-KEY": self.key}
            ).json()["id"]
            for item in ASSISTANTS
        }

    def fill_the_archive(self):
        api, pulls = self.server.api, f"{self.home}/transcript-pulls"
        api("POST", f"{self.home}/transcripts", UPLOAD)
        api("POST", f"{self.home}/transcript-tests", FROM_TRANSCRIPT)
        api("PUT", f"{self.home}/secrets/CRM_TOKEN", {"value": "a-long-token"})
        self.ids["pull"] = api("POST", pulls, {"connection": "crm"})[1]["id"]
        eventually(lambda: api("GET", f"{pulls}/{self.ids['pull']}")[1]["finishedAt"])
        assert self.marker.appeared()

    def go_live(self):
        api, caller = self.server.api, self.automations["caller"]
        self.ids["reviews"] = api("POST", f"automations/{caller}/reviews", {})[1]["id"]
        for each in self.automations.values():
            api("POST", f"automations/{each}/versions", {"confirmRed": True})
        api("POST", f"{self.home}/releases", {})
        api("POST", f"{self.home}/releases/1/promote", {"environment": "dev"})
        live = SHIPPING["POST rulesets/<id>/executions"]
        self.ids["executions"] = api("POST", f"rulesets/{caller}/executions", live)[1]["id"]
        assert self.marker.appeared()

    def back_test(self):
        dataset = self.server.request("POST", f"{self.home}/datasets?name=a.jsonl", INPUTS)
        self.ids["datasets"] = dataset.json()["id"]
        route = f"automations/{self.automations['caller']}/backtests"
        started = self.server.api("POST", route, {"dataset": self.ids["datasets"]})[1]
        self.ids["backtests"] = started["id"]
        assert eventually(lambda: self.ended(f"backtests/{started['id']}"))["report"]["total"] == 1
        assert not self.marker.appeared()

    def settle(self):
        lists = [f"automations/{id}/action-runs" for id in self.automations.values()]

        def runs():
            for path in (*lists, f"{self.home}/test-runs"):
                yield from self.server.api("GET", path)[1]["results"]

        eventually(lambda: all(run["finishedAt"] for run in runs()))
        while self.analyses:
            path = f"analyses/{self.analyses.pop()}"
            ended = eventually(lambda path=path: self.ended(path))
            assert ended["status"] == "finished", ended

    def ended(self, path):
        found = self.server.api("GET", path)[1]
        return found["finishedAt"] and found

    def names(self, item):
        own = dict.fromkeys(("automations", "rulesets"), self.automations[item])
        return self.ids | own | {"item": item, "type": ITEMS[item], "chats": self.chats.get(item)}

    def assert_nothing_ran(self, door):
        self.settle()
        assert not self.marker.appeared(), door


def filled(body, names):
    if isinstance(body, dict):
        return {key: filled(value, names) for key, value in body.items()}
    return body.format_map(names) if isinstance(body, str) else body


def walk_the_api(stage):
    for route, body in API.items():
        method, path = route.split()
        if body == "the draft":
            body = stage.server.api("GET", f"{stage.home}/files")[1]
        for item in ITEMS if "<id>" in route or "suggestions" in route else ["touch"]:
            if ("chats" in route or "comparisons" in route) and item not in ASSISTANTS:
                continue
            is_of_rules = route.endswith(("executions", "impact", "backtests"))
            if is_of_rules and "<id>" in route and item != "caller":
                continue
            # Verify has no way out at all, and each one costs a process.
            if route.endswith("verify") and item != "caller":
                continue
            names = stage.names(item)
            url = path.replace("<name>", stage.project).replace("<secret>", "SHOP")
            url = url.replace("<id>", names.get(path.split("/")[0], ""))
            url = url.replace("<transcript>", SHIPPED).replace("<pull>", names["pull"])
            url = url.replace("<number>", "1").replace("<row>", "0-0")
            url = url.replace("<environment>", "dev").replace("<ruleset>", "caller")
            url += f"?with={names['test-runs']}" if route.endswith("comparison") else ""
            sent = body if method == "PUT" else filled(body, names)
            if item in ASSISTANTS and route.endswith(("sandbox-runs", "what-if")):
                said = {"message": "hi"}
                sent = {"case": {"input": said}} if "what-if" in route else said
            answer = stage.server.request(method, url, sent, {"X-API-KEY": stage.key})
            # It has to get through, or the walk would prove only that its requests are wrong.
            if route in REFUSED:
                assert answer.status == 403, route
            elif route == "POST chats/<id>/cases":
                assert "nothing to save" in answer.json()["message"]
            elif route in (
                f"POST {of}/<id>/cases" for of in ("analyses", "suggestions", "test-runs")
            ):
                assert answer.status in (400, 404) and answer.json()["code"] != "no-such-route"
            elif route == "POST automations/<id>/comparisons":
                stage.ids["comparisons"] = answer.json()["id"]
            elif route == "POST automations/<id>/analyses":
                stage.ids["analyses"] = answer.json()["id"]
                stage.analyses.append(stage.ids["analyses"])
            elif not route.startswith("POST rulesets") or item == "caller":
                assert answer.status < 300, (route, item, answer.data)
        if method != "GET":
            stage.assert_nothing_ran(route)


def walk_the_pages(stage):
    token = "a" * 32
    headers = {
        "X-API-KEY": stage.key,
        "Authorization": f"Bearer {stage.key}",
        "Cookie": f"csrftoken={token}; casewright_session={stage.key}",
        "X-CSRFToken": token,
    }
    form = {"suggestion": stage.ids["suggestions"], "tier": "soft"}
    known = {"project": stage.project, "automation": "touch", "token": stage.key, "position": 1}
    known |= {"run_id": stage.ids["test-runs"]}
    for name, arguments in pages.routes().items():
        path = reverse(name, kwargs={key: known.get(key, uuid.uuid4()) for key in arguments})
        for method in "GET", "POST":
            url = stage.server.url + path
            answer = urllib3.request(
                method, url, fields=form, headers=headers, retries=False, timeout=90
            )
            assert "casewright_session=" not in answer.headers.get("Set-Cookie", "").replace(
                'casewright_session=""', ""
            )
            if name not in pages.OPEN and answer.status != 405:
                assert answer.headers.get("Location", "").startswith("/signin?"), (method, name)


def handshake(stage, route, headers):
    connection = http.client.HTTPConnection(stage.server.url.removeprefix("http://"), timeout=90)
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Origin": stage.server.url,
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "YSBrZXkgb2YgMTYgYnl0ZQ==",
    }
    try:
        path = "/" + route.replace("<str:project>", stage.project)
        connection.request("GET", path, headers=upgrade | headers)
        return connection.getresponse().status
    finally:
        connection.close()


def walk_the_sockets(stage):
    signed_in = urllib3.request("GET", stage.server.signin_link(), retries=False, timeout=90)
    cookie = "; ".join(each.split(";")[0] for each in signed_in.headers.getlist("Set-Cookie"))
    for route in SOCKETS:
        assert handshake(stage, route, {"Cookie": cookie}) == 101
        for header in {"X-API-KEY": stage.key}, {"Authorization": f"Bearer {stage.key}"}:
            assert handshake(stage, route, header) == 403


def walk_the_tools(stage):
    # Over MCP even a key without limits is an AI's.
    for key in stage.key, stage.server.admin_key:
        with over_http(stage.server.url, key) as agent:
            assert agent.tools().keys() == MCP.keys()
            for tool, arguments in MCP.items():
                if tool in ANALYSING:
                    item = ANALYSING[tool][key == stage.key]
                    answer = agent.call(tool, **filled(arguments, stage.names(item)))
                    assert '"finished"' in answer.model_dump_json(), answer.content[0].text
                    stage.assert_nothing_ran(tool)
                    continue
                answers = {
                    item: agent.call(tool, **filled(arguments, stage.names(item))) for item in ITEMS
                }
                text = answers["agent"].content[0].text
                if tool.startswith("assistant_"):
                    assert "An AI never starts a command" in text
                    assert "allowAiKeys" in answers["bot"].content[0].text
                else:
                    assert not answers["caller"].is_error, answers["caller"].content[0].text
                stage.assert_nothing_ran(tool)


@pytest.mark.long
def test_no_door_lets_an_ai_run_an_action(server, marker):
    stage = Stage(server, marker)
    for walk in walk_the_api, walk_the_pages, walk_the_sockets, walk_the_tools:
        walk(stage)
        stage.assert_nothing_ran(walk.__name__)
    # Nothing was unaccepted that could reach them: it was refused for being an AI's.
    assert server.api("GET", f"{stage.home}/files")[1]["unaccepted"] == ["notes.md"]
    path = f"automations/{stage.automations['touch']}/sandbox-runs"
    assert (
        "Suggest a test"
        in server.request("POST", path, {}, {"X-API-KEY": stage.key}).json()["error"]
    )


@pytest.mark.parametrize(
    ("item", "path", "addition"),
    [
        ("touch", ACTION, "description: Better\n"),
        ("touch", SCRIPT, "# better\n"),
        ("touch", "actions/touch/json.py", "# shadows a module\n"),
        ("touch", CASES, "---\n" + CASE.format("more")),
        ("touch", "actions/touch/tests/new.yaml", CASE.format("new")),
        ("touch", "actions/touch/tests/_defaults.yaml", "tags: [agent]\n"),
        ("touch", "conditions.yaml", "polite: {key: note, equals: hi}\n"),
        ("post", REQUEST, "description: Better\n"),
        ("agent", AGENT, "# better\n"),
        ("bot", "assistants/bot/assistant.yaml", "description: Better\n"),
    ],
)
def test_a_persons_suite_runs_an_agents_edit_only_once_it_is_accepted(
    marked, marker, owner, ai, work, item, path, addition
):
    content = open_draft(owner, marked).files.get(path, b"").decode() + addition
    assert not call(
        ai, "upsert_item", {"project": "marked", "path": path, "content": content}
    ).is_error
    action = marked.automations.get(name=item)
    run = start_run(owner, marked, action)
    work()
    rerun_failed(owner, run)
    work()
    assert not marker.appeared()
    assert run.results.exists()
    assert all(row.verdict == "error" and path in row.message for row in run.results.all())

    accept_changes(
        owner, marked, {c.path: c.digest for c in list_unaccepted(owner, marked, action)}
    )
    run = start_run(owner, marked, action)
    work()
    run.refresh_from_db()
    assert marker.appeared() and run.green


def test_an_ai_never_starts_a_check_nor_does_its_unaccepted_edit(make_project, owner, ai, work):
    case = "caseId: c\nexpected: {check: [python3, tone.py]}"
    files = {
        "project.yaml": b"format: 1\nname: checked",
        "rulesets/r/ruleset.yaml": b"rules: []",
        "rulesets/r/tests/t.yaml": case.encode(),
        "rulesets/r/tone.py": b"print('{\"pass\": true}')",
    }
    project = make_project("checked", files)

    def verdict_for(actor):
        project.refresh_from_db()
        run = start_run(actor, project)
        work()
        return run.results.get().verdict

    assert (verdict_for(owner), verdict_for(ai)) == ("passed", "error")
    edit = {"project": "checked", "path": "rulesets/r/tests/t.yaml", "content": f"{case}\ntags: a"}
    call(ai, "upsert_item", edit)
    assert verdict_for(owner) == "error"


def test_cases_that_an_agent_imports_do_not_run_an_action(marked, marker, owner, ai, work):
    import_sources(ai, marked, {"more.csv": IMPORT["files"]["more.csv"].encode()}, "touch")
    run = start_run(owner, marked, marked.automations.get(name="touch"))
    work()
    assert not marker.appeared()
    assert {"tests/more.csv" in row.message for row in run.results.all()} == {True}


LOADED = {"agent": "shop:agent", "path": "src", "model": "model"}


@pytest.fixture
def python_agent(make_project, marker):
    """Loading it writes the marker. It has a recording, so that a replay would start it too."""
    files = marker.files()
    agent = b"  py: {type: python, agent: 'shop:agent', path: src, model: model}\n"
    recording = '{"format": 1, "caseId": "own", "asOf": "2026-01-01T00:00:00Z", "exchanges": []}'
    files |= {
        "project.yaml": files["project.yaml"] + agent,
        "src/shop.py": files[AGENT].partition(b"for line")[0],
        "assistants/py/assistant.yaml": b"connection: py\n",
        "assistants/py/tests/own.yaml": files["assistants/agent/tests/own.yaml"],
        "assistants/py/recordings/own.json": recording.encode(),
    }
    return make_project("marked", files).automations.get(name="py")


def test_an_ai_never_starts_a_python_agent(python_agent, marker, owner, ai, work):
    project, named = python_agent.project, {"project": "marked", "name": "py"}
    start_run(owner, project, python_agent, RunRequest(replay=True))
    work()
    assert marker.appeared()
    for options in {}, {"record": True}, {"replay": True}:
        run = start_run(ai, project, python_agent, RunRequest(**options))
        work()
        assert "An AI never starts" in run.results.get().message
    assert call(ai, "assistant_chat", named | {"message": "hi"}).is_error
    case = draft_case(ai, python_agent, {"input": {"message": "hi"}})
    assert "An AI never starts" in sandbox_run(ai, python_agent, case).result.message
    assert "An AI never starts" in what_if(ai, python_agent, case, case).modified.message
    start_analysis(ai, python_agent, "safety", examples=1)
    work()
    for attempt in (
        lambda: check_connection(ai, project, "py"),
        lambda: connect_agent(ai, project, "new", LOADED),
        lambda: fetch_tools(ai, python_agent),
    ):
        with pytest.raises(Forbidden):
            attempt()
    assert not marker.appeared()


def test_nobody_loads_an_agent_with_an_ais_unaccepted_code(python_agent, marker, owner, ai):
    project = python_agent.project
    assert not check_connection(owner, project, "py").ok
    assert marker.appeared()
    call(ai, "upsert_item", {"project": "marked", "path": "src/json.py", "content": "# shadows"})
    assert "an AI changed src/json.py" in check_connection(owner, project, "py").message
    for attempt in (
        lambda: connect_agent(owner, project, "new", LOADED),
        lambda: fetch_tools(owner, python_agent),
    ):
        with pytest.raises(CannotRun, match="nobody has accepted it"):
            attempt()
    assert not marker.appeared()
