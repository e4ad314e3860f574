"""Large suites on a real `casewright serve`, watched in Chromium.

CASEWRIGHT_BENCH_CASES is the larger size, 100,000 unless given. The smaller is a tenth of it.
"""

import os
import sqlite3
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import urllib3

from bench.large_suite import AUTOMATION, Layout, suite_files
from bench.measuring import Ratio
from bench.served import Served, browser_page, serving

_PROJECT = "large"
_REQUESTS = 40
# Notes when the run page first shows each number of results, once that frame is being drawn.
_WATCH = """() => {
  window.shown = [];
  const filters = document.getElementById("filters");
  const note = () => {
    const count = Number(filters.querySelector("b").textContent.replaceAll(",", ""));
    requestAnimationFrame(() => shown.push([Date.now() / 1000, count]));
  };
  const everything = {subtree: true, childList: true, characterData: true};
  new MutationObserver(note).observe(filters, everything);
}"""


class _Cost(NamedTuple):
    storing: float
    running: float
    worker_bytes: int
    run_path: str

    def __str__(self) -> str:
        return f"{self.storing:.1f} s to store and {self.running:.1f} s to run"


def measure() -> Iterator[Ratio]:
    many = int(os.environ.get("CASEWRIGHT_BENCH_CASES", "100000"))
    few = many // 10
    with tempfile.TemporaryDirectory() as folder:
        with serving(Path(folder, "few")) as server:
            small = _store_and_run(server, few)
            yield from _pages(server, small.run_path, few)
        with serving(Path(folder, "many")) as server:
            large = _store_and_run(server, many)
    yield Ratio(
        f"server, time for {many:,} cases over {few:,}",
        (large.storing + large.running) / (small.storing + small.running),
        f"{large}, against {small}",
        at_most=12,
    )
    yield Ratio(
        f"server, the worker's peak memory for {many:,} cases over {few:,}",
        large.worker_bytes / small.worker_bytes,
        f"{large.worker_bytes / 1e6:.0f} MB against {small.worker_bytes / 1e6:.0f} MB",
        at_most=1.2,
    )


def _store_and_run(server: Served, cases: int) -> _Cost:
    files = suite_files(cases, Layout.FILES, fail_every=10)
    body = {"name": _PROJECT, "files": {path: data.decode() for path, data in files.items()}}
    start = time.perf_counter()
    server.api("POST", "projects", body)
    stored = time.perf_counter()
    run = _start(server)
    while not (state := server.api("GET", f"test-runs/{run}?results=false"))["finishedAt"]:
        time.sleep(0.1)
    if (state["counts"]["total"], state["counts"]["failed"]) != (cases, len(range(0, cases, 10))):
        raise SystemExit(f"The run of {cases:,} cases went wrong: {state}")
    running = time.perf_counter() - stored
    return _Cost(stored - start, running, server.worker_peak_bytes(), f"/runs/{run}")


def _start(server: Served) -> str:
    return str(server.api("POST", f"projects/{_PROJECT}/test-runs", {})["id"])


def _pages(server: Served, run_path: str, cases: int) -> Iterator[Ratio]:
    workbench, spread = f"/p/{_PROJECT}/{AUTOMATION}/", range(0, cases, max(cases // _REQUESTS, 1))
    paths = {
        "run page": [f"{run_path}?page={at // 50 + 1}" for at in spread],
        "workbench": [workbench] * len(spread),
        "workbench with a case open": [f"{workbench}?tab=tests&case=c{at}" for at in spread],
    }
    with browser_page(server) as page:
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
        page.goto("about:blank")
        for name, each in paths.items():
            times = [_seconds(server.url + path, cookie) for path in [each[0], *each]][1:]
            yield _within(f"server, the {name} at {cases:,} results", times, 150)
        yield _within("server, from a stored result to the screen", _delays(server, page), 250)


def _seconds(url: str, cookie: str) -> float:
    start = time.perf_counter()
    answer = urllib3.request("GET", url, headers={"Cookie": cookie}, retries=False, timeout=60)
    if answer.status != 200:
        raise SystemExit(f"{url} answered {answer.status}.")
    return time.perf_counter() - start


def _delays(server: Served, page: Any) -> list[float]:
    """For each batch of results that is committed while the run's page is open."""
    run = _start(server)
    page.goto(f"{server.url}/runs/{run}")
    page.wait_for_selector("[data-transport=socket]", state="attached")
    page.evaluate(_WATCH)
    with _watching_commits(server, run) as stored:
        page.wait_for_selector("#download-menu", state="attached", timeout=600_000)
        page.evaluate("new Promise(requestAnimationFrame)")
    shown = page.evaluate("shown")
    return [next(at for at, n in shown if n >= count) - when for when, count in stored[1:]]


@contextmanager
def _watching_commits(server: Served, run: str) -> Iterator[list[tuple[float, int]]]:
    """Each count of results, and the last moment at which the database did not yet have it."""
    stored: list[tuple[float, int]] = []
    over = threading.Event()

    def watch() -> None:
        query, before = "SELECT passed + failed FROM runs_testrun WHERE id = ?", time.time()
        with closing(sqlite3.connect(server.data / "casewright.sqlite3")) as database:
            while not over.wait(0.005):
                now = time.time()
                [(count,)] = database.execute(query, [run.replace("-", "")]).fetchall()
                if not stored or count > stored[-1][1]:
                    stored.append((before, count))
                before = now

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield stored
    finally:
        over.set()
        watcher.join()


def _within(name: str, seconds: list[float], bound_ms: int) -> Ratio:
    if len(seconds) < 2:
        raise SystemExit(f"{name}: too few samples. Raise CASEWRIGHT_BENCH_CASES.")
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1] * 1000
    detail = f"p95 {p95:.0f} ms, median {statistics.median(seconds) * 1000:.0f} ms"
    return Ratio(
        f"{name}, p95 over {bound_ms} ms", p95 / bound_ms, f"{detail} of {len(seconds)}", 1
    )
