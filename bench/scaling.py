"""The Procfile's processes on a PostgreSQL and a Redis of the benchmark's own.

CASEWRIGHT_BENCH_SCALING_CASES is the size of the run that pages watch, 10,000 unless given. The
suite that the workers race on is two fifths of that.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from playwright.sync_api import TimeoutError as PageTimeout

from bench.large_suite import Layout, suite_files
from bench.measuring import Ratio
from bench.served import Served, browser_page
from tests.fixtures.cluster import Cluster
from tests.fixtures.heavy import heavy_suite
from tests.fixtures.many_pages import open_pages, session_cookie
from tests.fixtures.services import Postgres, Redis

_RULES = 10
_ROUNDS = 2
_PAGES = 50
_CATCH_UP_SECONDS = 20


def measure() -> Iterator[Ratio]:
    cases = int(os.environ.get("CASEWRIGHT_BENCH_SCALING_CASES", "10000"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = Postgres(folder, "fsync=on", "synchronous_commit=on", "full_page_writes=on")
        stack.callback(postgres.stop)
        redis = Redis(folder)
        stack.callback(redis.stop)
        cluster = Cluster(folder, postgres.new_database(migrated=False), redis.url, webs=2)
        stack.callback(cluster.stop)
        yield _second_worker(cluster, cases * 2 // 5)
        yield _pages(cluster, cases)


def _second_worker(cluster: Any, cases: int) -> Ratio:
    project = cluster.new_project(heavy_suite(cases, _RULES))

    def seconds() -> float:
        runs = (_finished(cluster, _start(cluster, project), cases) for _ in range(_ROUNDS))
        return statistics.mean(map(_duration, runs))

    one = seconds()
    cluster.start_worker()
    two = seconds()
    return Ratio(
        "scaling, the speed of 2 workers over 1",
        one / two,
        f"{two:.1f} s against {one:.1f} s for {cases:,} cases of {_RULES} rules",
        at_least=1.4,
    )


def _pages(cluster: Any, cases: int) -> Ratio:
    project = cluster.new_project(suite_files(cases, Layout.FILES))
    cookie, errors = session_cookie(cluster.signin_link()), []
    served = Served(cluster.data, cluster.webs[0].pid, cluster.url, cluster.signin_link(), "")
    with browser_page(served) as browser, ExitStack() as stack:
        browser.on(
            "console", lambda said: errors.append(said.text) if said.type == "error" else None
        )
        browser.on("pageerror", lambda thrown: errors.append(str(thrown)))
        # The run waits for the workers until every page is open, so that they see all of it.
        with cluster.workers_paused():
            run = _start(cluster, project)
            places = [(cluster.webs[n % 2].url, f"/runs/{run}") for n in range(_PAGES - 1)]
            pages = stack.enter_context(open_pages(places, project, cookie))
            browser.goto(f"{cluster.url}/runs/{run}")
            browser.wait_for_selector("[data-transport=socket]", state="attached")
        began = time.monotonic()
        _finished(cluster, run, cases)
        ended = time.monotonic()
        while time.monotonic() < ended + _CATCH_UP_SECONDS and not all(
            _shows_the_end(page.html, cases) for page in pages
        ):
            time.sleep(0.05)
        try:
            browser.wait_for_selector("#download-menu", state="attached")
        except PageTimeout:
            errors.append("Chromium never showed the end")
        caught_up = time.monotonic() - ended
        shown = [(page.html, page.errors) for page in pages] + [(browser.content(), errors)]
        sound = sum(_shows_the_end(html, cases) and not faults for html, faults in shown)
        faults = [fault for _, each in shown for fault in each]
        if "Traceback" in cluster.log:
            raise SystemExit(f"A process logged an error:\n{cluster.log}")
    return Ratio(
        f"scaling, the share of {_PAGES} open pages that end up to date and met no error",
        sound / _PAGES,
        f"{cases:,} cases in {ended - began:.1f} s, {sum(page.fetches for page in pages):,} "
        f"refetches, all looked at {caught_up:.1f} s after the end, errors: {faults[:3] or 'none'}",
        at_least=1,
    )


def _shows_the_end(html: str, cases: int) -> bool:
    return 'id="download-menu"' in html and f"All <b>{cases:,}</b>" in html


def _start(cluster: Any, project: str) -> str:
    return str(cluster.api("POST", f"projects/{project}/test-runs", {})[1]["id"])


def _finished(cluster: Any, run: str, cases: int) -> Any:
    deadline = time.monotonic() + 600
    while not (state := cluster.api("GET", f"test-runs/{run}?results=false")[1])["finishedAt"]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.5)
    if not state["green"] or state["counts"]["passed"] != cases:
        raise SystemExit(f"The run of {cases:,} cases went wrong: {state}\n{cluster.log}")
    return state


def _duration(state: Any) -> float:
    began, ended = (datetime.fromisoformat(state[key]) for key in ("startedAt", "finishedAt"))
    return (ended - began).total_seconds()
