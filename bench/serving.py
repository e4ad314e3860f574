"""A live call beside a bare Django view that makes one insert, and a list beside one call."""

import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import urllib3

from bench.measuring import CASEWRIGHT, Ratio
from bench.realistic import POLICIES, driver
from bench.served import Served, environment_for, serving
from workbench import load

ROUNDS, CALLS, LIST = 8, 60, 1000
_ROUTE = "projects/policies/environments/dev/rulesets/motor/executions"
_COMPARED = ("decision", "refusals", "referrals", "premium", "monthly")


class Caller:
    """Posts over one connection, and keeps what each request cost and what it answered."""

    def __init__(self, url: str, pid: int, key: str = "") -> None:
        self._url, self._pid = url, pid
        self._pool = urllib3.PoolManager(headers={"X-API-KEY": key}, retries=False)
        self.seconds: list[float] = []
        self.cpu_seconds = 0.0
        self.answers: list[Any] = []

    def post_all(self, bodies: list[Any], is_timed: bool) -> None:
        sent, before = [json.dumps(each).encode() for each in bodies], self._cpu_so_far()
        seconds, answers = [], []
        for body in sent:
            start = time.perf_counter()
            answers.append(self._pool.request("POST", self._url, body=body))
            seconds.append(time.perf_counter() - start)
        time.sleep(0.05)  # a request is cleared away after its answer, and that counts too
        if is_timed:
            self.cpu_seconds += self._cpu_so_far() - before
            self.seconds += seconds
        for answer in answers:
            if answer.status != 200:
                raise SystemExit(f"{self._url} answered {answer.status}: {answer.data[:300]!r}")
            self.answers.append(json.loads(answer.data, parse_float=Decimal))

    def costs(self) -> dict[str, float]:
        """Of one request, in milliseconds."""
        return {
            "time": statistics.median(self.seconds) * 1000,
            "server's CPU": self.cpu_seconds / len(self.seconds) * 1000,
        }

    def _cpu_so_far(self) -> float:
        """Of all its threads, as Linux counts it."""
        fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure() -> Iterator[Ratio]:
    rng, sent = random.Random(1), dict[str, Any]()

    def inputs(count: int) -> list[Any]:
        new = {f"Q-{len(sent) + n}": driver(rng) for n in range(count)}
        sent.update(new)
        return [{"context": context, "reference": name} for name, context in new.items()]

    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        key, url = _release(server), f"{server.url}/api/v1/{_ROUTE}"
        one, many = Caller(url, server.pid, key), Caller(url, server.pid, key)
        with _bare_view(server.data) as bare:
            # In turns, so that a busy machine slows them alike. The first round warms the caches.
            for turn in range(ROUNDS + 1):
                bodies = inputs(CALLS)
                bare.post_all(bodies, turn > 0)
                one.post_all(bodies, turn > 0)
                many.post_all([{"inputs": inputs(LIST)}], turn > 0)
        _check(server, sent, [*one.answers, *(r for a in many.answers for r in a["results"])])
    for name, ours, base, bound in (
        ("a live call / a bare view with one insert", one, bare, 3),
        (f"a list of {LIST:,} / one live call", many, one, 50),
    ):
        for what, cost in ours.costs().items():
            other = base.costs()[what]
            yield Ratio(f"{name}, {what}", cost / other, f"{cost:.1f} ms / {other:.1f} ms", bound)


def _release(server: Served) -> str:
    """Puts the policies in service, and gives a key such as a production caller has."""
    paths = (path for path in POLICIES.rglob("*") if path.is_file())
    files = {path.relative_to(POLICIES).as_posix(): path.read_text() for path in paths}
    server.api("POST", "projects", {"name": "policies", "files": files})
    server.api("PATCH", "projects/policies", {"requireTests": False})
    for automation in server.api("GET", "projects/policies/automations")["results"]:
        server.api("POST", f"automations/{automation['id']}/versions", {})
    server.api("POST", "projects/policies/releases", {})
    server.api("POST", "projects/policies/releases/1/promote", {"environment": "dev"})
    making = [CASEWRIGHT, "manage", "create_key", "admin", "--execute-only"]
    return subprocess.check_output(making, env=environment_for(server.data), text=True).strip()


@contextmanager
def _bare_view(data: Path) -> Iterator[Caller]:
    command = [
        sys.executable,
        str(Path(__file__).with_name("programs") / "bare_view.py"),
        str(data),
    ]
    with subprocess.Popen(command, env=environment_for(data), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Caller(f"http://127.0.0.1:{int(process.stdout.readline())}/", process.pid)
        finally:
            process.terminate()


def _check(server: Served, sent: dict[str, Any], answers: list[Any]) -> None:
    """Each answer is what the library decides for its input, and each is stored."""
    evaluate = load(POLICIES).ruleset("motor").evaluate
    for answer in answers:
        expected = evaluate(sent[answer["reference"]]).context
        if any(answer["context"].get(key) != expected.get(key) for key in _COMPARED):
            raise SystemExit(f"The answer for {answer['reference']} is not what the rules decide.")
    with closing(sqlite3.connect(server.data / "casewright.sqlite3")) as database:
        rows = "SELECT id, reference FROM executions_execution WHERE status = 'completed'"
        stored = dict(database.execute(rows))
    answered = {each["id"].replace("-", ""): each["reference"] for each in answers}
    if stored != answered or len(stored) != len(sent):
        raise SystemExit("What is stored is not what was sent and answered.")
    last = answers[-1]
    if server.api("GET", f"executions/{last['id']}")["rules"] != last["rules"]:
        raise SystemExit("A stored execution does not read back as it was answered.")
