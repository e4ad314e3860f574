"""Plants a text on a real server, erases it, and looks for it everywhere."""

import json
import sqlite3
import uuid
import zipfile
import zlib
from contextlib import closing, suppress

import pytest
import urllib3

from tests.fixtures.claims import RULES, serve_claims
from tests.fixtures.erasable import ECHOES
from tests.fixtures.held import HeldProject, held_model
from tests.fixtures.many_pages import session_cookie
from tests.fixtures.server import eventually

pytestmark = pytest.mark.scaled


class Search:
    def __init__(self, server, folder):
        self.server, self.backup = server, folder / "backup.zip"
        self.cookie = session_cookie(server.signin_link())
        self.pages, self.answers = ["/", "/inbox"], []

    def ask(self, method, path, body=None, **headers):
        answer = self.server.request(method, path, body, headers)
        assert answer.status < 300, answer.data
        return answer.json()

    def places_with(self, *texts):
        found = list(self._all())
        return {text: {place for place, data in found if text.encode() in data} for text in texts}

    def _all(self):
        for path in self.pages:
            page = urllib3.request("GET", self.server.url + path, headers={"Cookie": self.cookie})
            assert page.status in (200, 404), path
            yield "page", page.data
        for path in self.answers:
            answer = self.server.request("GET", path)
            assert answer.status in (200, 404), (path, answer.data)
            yield "answer", answer.data
        self.server.manage("backup", str(self.backup))
        with zipfile.ZipFile(self.backup) as archive:
            for member in map(archive.read, archive.namelist()):
                yield "backup", member
                if member.startswith(b"SQLite format"):
                    yield from (("compressed", each) for each in self._inflated(member))
        yield from (("file", each.read_bytes()) for each in self.server.data.glob("*.sqlite3*"))
        yield "log", self.server.log.encode()

    def _inflated(self, database):
        (file := self.backup.with_name("unpacked")).write_bytes(database)
        with closing(sqlite3.connect(file)) as opened:
            for (table,) in opened.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                for row in opened.execute(f'SELECT * FROM "{table}"'):
                    for cell in row:
                        with suppress(zlib.error, TypeError):
                            yield zlib.decompress(cell)


@pytest.mark.long
def test_what_is_erased_is_nowhere(start_server, tmp_path):
    server = start_server(env={"CASEWRIGHT_LOG_FORMAT": "json"})
    name, execute = serve_claims(server, ECHOES)
    search, home = Search(server, tmp_path), f"projects/{name}"
    ask, (live, said, row, filed) = search.ask, (f"x{uuid.uuid4().hex[:12]}" for _ in range(4))
    [rules] = (
        e["id"] for e in ask("GET", f"{home}/automations")["results"] if e["name"] == "claims"
    )

    def call(key, amount):
        context = {"amount": amount, "customer": live, "pin": f"pin-{key}", f"{live}-name": 1}
        body = {"environment": "dev", "context": context, "reference": f"{live}-reference"}
        headers = {"Idempotency-Key": f"{live}-{key}"}
        return server.request("POST", f"rulesets/{rules}/executions", body, headers)

    def finished(backtest):
        path = f"backtests/{backtest}"
        return eventually(lambda: (found := ask("GET", path))["finishedAt"] and found)

    done, waiting, answered = (call(at, n).json()["id"] for at, n in enumerate((5, 900, 900)))
    ask("POST", f"executions/{answered}/answer", {"step": 2, "outputs": {"note": live}})
    other = execute(5)
    draft = ask("GET", f"{home}/files")
    changed = ECHOES[RULES].replace(
        "{verdict: {key: customer}}", '{verdict: {expr: customer + "!"}}'
    )
    case = (
        "caseId: own\ndescription: %s\ninput: {context: {amount: 1}}\nexpected: {errors: false}\n"
    )
    files = draft["files"] | {RULES: changed, "rulesets/claims/tests/own.yaml": case % filed}
    ask("PUT", f"{home}/files", {"revision": draft["revision"], "files": files})
    figures = {"by": "verdict", "split": "customer"}
    over_live = finished(ask("POST", f"automations/{rules}/backtests", figures)["id"])["id"]
    dataset = ask("POST", f"{home}/datasets?name=a.jsonl", {"amount": 1, "customer": row})["id"]
    started = ask("POST", f"automations/{rules}/backtests", figures | {"dataset": dataset})
    over_rows = finished(started["id"])["id"]
    log = json.dumps(
        {"messages": [{"role": "user", "content": said}, {"role": "assistant", "content": "Yes"}]}
    )
    ask("POST", f"{home}/transcripts", {"files": {"log.jsonl": log}})
    [transcript] = (each["id"] for each in ask("GET", f"{home}/transcripts")["results"])
    run = ask("POST", f"{home}/test-runs", {})["id"]
    eventually(lambda: ask("GET", f"test-runs/{run}")["finishedAt"])

    executions = [f"executions/{each}" for each in (done, waiting, answered, other)]
    backtests = [
        f"backtests/{each}{end}"
        for each in (over_live, over_rows)
        for end in ("", "/rows", "/rows/0-0")
    ]
    search.pages += [f"/{each}" for each in (*executions, *backtests)]
    below = "", "history", "claims/?tab=history", "claims/?tab=tests&case=own", "releases"
    below += "settings?tab=audit", "settings?tab=erasure", "transcripts?tab=conversations"
    below += f"transcript?id={transcript}", "claims/?panel=whatif&over=dataset"
    search.pages += [f"/p/{name}/{each}" for each in below]
    below = "executions", "audit-log", "files", "datasets", "releases/1/audit-report"
    below += "transcripts", "transcript-summary", "transcript-tests", f"transcripts/{transcript}"
    search.answers += [*executions, *backtests, *(f"{home}/{each}" for each in below)]
    search.answers += [f"automations/{rules}/{each}" for each in ("impact", "backtests")]
    search.answers += [f"test-runs/{run}/bundle"]

    shown = {"page", "answer"}
    stored = {"backup"} if server.env.get("DATABASE_URL") else {"backup", "file"}
    before = search.places_with(live, said, row, filed)
    assert before[live] == shown | stored | {"compressed"}
    assert before[said] >= shown | stored and before[filed] >= shown | stored
    assert before[row] >= shown | {"compressed"}

    assert ask("DELETE", f"executions/{done}")["complete"]
    erased = ask("DELETE", f"{home}/executions?reference={live}-reference")
    assert (erased["erased"], erased["complete"]) == (2, True)
    assert ask("DELETE", f"{home}/transcripts/{transcript}")["complete"]
    assert ask("DELETE", f"datasets/{dataset}")["complete"]
    retried = call(0, 5)
    assert (retried.status, retried.json()["id"]) == (410, done)
    recounted = finished(over_live)
    assert (recounted["status"], recounted["report"]["total"]) == ("finished", 4)
    assert ask("GET", f"{home}/executions")["monthlyCount"] == 4
    after = search.places_with(live, said, row, filed)
    assert after == {live: set(), said: set(), row: set(), filed: before[filed]}

    assert ask("DELETE", home, {"confirm": name})["complete"]
    assert search.places_with(filed) == {filed: set()}
    assert f"admin deleted the project {name}." in server.log and "Traceback" not in server.log
    assert "rebuilt" in server.manage("compact")


def test_work_under_way_stops_quietly_when_its_project_is_deleted(start_server):
    server = start_server(env={"CASEWRIGHT_LEASE_SECONDS": "4"})
    count = "from workbench.apps.projects.models import Project; print(Project.objects.count())"
    with held_model() as held:
        project = HeldProject(server, held)
        project.half_run()
        status, answer = server.api("DELETE", f"projects/{project.name}", {"confirm": project.name})
        assert (status, answer["complete"]) == (200, False)
        assert server.api("GET", f"projects/{project.name}")[0] == 404
    eventually(lambda: server.manage("shell", "-v0", "-c", count) == "1", pause=2)
    assert "Traceback" not in server.log
