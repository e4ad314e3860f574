"""Saves, live calls and a run beside a large table, on a real `casewright serve`."""

import html
import re
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import urllib3

from bench.measuring import Ratio
from bench.served import Served, browser_page, serving

_FEW, _SOME, _MANY = 50, 5_000, 50_000
_SAVES, _CALLS, _CASES = 30, 200, 200
_RULES = "inputs:\n  sku: {type: String}\nrules:\n- {name: rate, then: [{lookup: rates.csv}]}\n"
_EDITED = {"tests": "rulesets/r/tests/own.yaml", "definition": "rulesets/r/ruleset.yaml"}


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        with browser_page(server) as page:
            cookies = {each["name"]: each["value"] for each in page.context.cookies()}
        call = _released(server)
        small, large = (_saver(server, _create(server, rows), cookies) for rows in (_FEW, _MANY))
        rounds = [(small(), large()) for _ in range(_SAVES)]
        few, many = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
        name = f"tables, a save beside {_MANY:,} rows over {_FEW}"
        yield Ratio(name, many / few, f"{many:.0f} ms against {few:.0f} ms", at_most=2)

        usual, meanwhile = [call() for _ in range(_CALLS)], []
        with ThreadPoolExecutor(1) as pool:
            saving = pool.submit(lambda: [large() for _ in range(_SAVES)])
            while not saving.done():
                meanwhile.append(call())
            saving.result()
        before, during = (statistics.quantiles(t, n=20)[-1] * 1000 for t in (usual, meanwhile))
        detail = f"{during:.0f} ms of {len(meanwhile)} calls, against {before:.0f} ms"
        yield Ratio("tables, live calls' p95 during saves", during / before, detail, at_most=3)
        yield _stored(server)


def _create(server: Served, rows: int, cases: int = 2) -> str:
    spread = range(rows - 1, -1, -rows // cases)
    files = {
        "project.yaml": f"format: 1\nname: p{rows}\n",
        "rulesets/r/ruleset.yaml": _RULES,
        "rulesets/r/rates.csv": "sku,set.price,set.zone\n"
        + "".join(f"SKU-{n},{n}.5,Z{n % 9}\n" for n in range(rows))
        + "-,0,none\n",
        "rulesets/r/tests/own.yaml": "---\n".join(
            f"caseId: c{n}\ninput: {{context: {{sku: SKU-{n}}}}}\n"
            f"expected: {{assertions: [{{key: price, equals: {n}.5}}]}}\n"
            for n in spread
        ),
    }
    return str(server.api("POST", "projects", {"name": f"p{rows}", "files": files})["name"])


def _saver(server: Served, project: str, cookies: dict[str, str]) -> Callable[[], float]:
    """Each call saves from the editor, the cases and the rules in turn, and gives the time."""
    url, numbers = f"{server.url}/p/{project}/r/", count()
    token = next(value for name, value in cookies.items() if "csrf" in name)
    headers = {"Cookie": "; ".join(map("=".join, cookies.items())), "X-CSRFToken": token}
    ask = partial(urllib3.PoolManager().request, headers=headers, timeout=600)

    def save() -> float:
        tab = list(_EDITED)[(number := next(numbers)) % 2]
        opened = ask("GET", f"{url}?tab={tab}&file={_EDITED[tab]}&view=yaml").data.decode()
        draft = re.findall(r'name="draft" value="([^"]*)"', opened)[0]
        source = re.findall(r'(?s)name="source"[^>]*>\n(.*?)</textarea>', opened)[0]
        form = {"draft": html.unescape(draft), "source": f"{html.unescape(source)}# {number}\n"}
        start = time.perf_counter()
        answer = ask("POST", f"{url}edit/draft", fields=form | {"do": "save"})
        if '"Saved"' not in answer.headers.get("HX-Trigger-After-Settle", ""):
            raise SystemExit(f"A save answered {answer.status}: {answer.data[:300]!r}")
        return time.perf_counter() - start

    return save


def _released(server: Served) -> Callable[[], float]:
    """Each call executes another project's release, and gives the time."""
    project = _create(server, 10)
    _run(server, project)
    [ruleset] = server.api("GET", f"projects/{project}/automations")["results"]
    automation, deadline = f"automations/{ruleset['id']}", time.monotonic() + 120
    while not server.api("GET", f"{automation}/gate")["open"] and time.monotonic() < deadline:
        time.sleep(0.1)
    server.api("POST", f"{automation}/versions", {})
    server.api("POST", f"projects/{project}/releases", {})
    server.api("POST", f"projects/{project}/releases/1/promote", {"environment": "dev"})

    def call() -> float:
        start, body = time.perf_counter(), {"environment": "dev", "context": {"sku": "SKU-7"}}
        server.api("POST", f"rulesets/{ruleset['id']}/executions", body)
        return time.perf_counter() - start

    return call


def _run(server: Served, project: str) -> None:
    run = server.api("POST", f"projects/{project}/test-runs", {})["id"]
    while not (state := server.api("GET", f"test-runs/{run}?results=false"))["finishedAt"]:
        time.sleep(0.1)
    if not state["green"]:
        raise SystemExit(f"The run of {project} went wrong: {state}")


def _stored(server: Served) -> Ratio:
    def size() -> int:
        with closing(sqlite3.connect(server.data / "casewright.sqlite3")) as database:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(database.execute(query).fetchone()[0])

    project = _create(server, _SOME, _CASES)
    before, start = size(), time.perf_counter()
    _run(server, project)
    seconds, megabytes = time.perf_counter() - start, (size() - before) / 1e6
    name = f"tables, what {_CASES} cases on {_SOME:,} rows store over 5 MB"
    return Ratio(name, megabytes / 5, f"{megabytes:.2f} MB, in {seconds:.1f} s", at_most=1)
