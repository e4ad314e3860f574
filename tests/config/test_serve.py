"""The real command, its real worker and real sockets."""

import json
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator

from tests.fixtures.processes import is_alive, needs_proc, worker_of
from tests.fixtures.server import CASEWRIGHT, eventually
from tests.fixtures.shop import SHOP, shipping_table
from workbench.apps.runs.work.sweeper import sweep
from workbench.infra.origins import SameOrigin


def start_long_run(server):
    name = server.new_project(SHOP | shipping_table(2500))
    run = "test-runs/" + server.api("POST", f"projects/{name}/test-runs")[1]["id"]
    eventually(lambda: server.api("GET", f"{run}?results=false")[1]["counts"]["total"])
    return run


def assert_finishes_whole(server, run):
    eventually(lambda: server.api("GET", f"{run}?results=false")[1]["finishedAt"])
    found = server.api("GET", run)[1]
    assert (found["status"], found["counts"]["passed"]) == ("finished", 2503)
    assert len({each["caseId"] for each in found["results"]}) == len(found["results"]) == 2504


@pytest.mark.scaled
def test_the_first_start_gives_an_example_whose_suite_runs(server):
    automations = server.api("GET", "projects/support-desk/automations")[1]["results"]
    (refunds,) = (each for each in automations if each["name"] == "refund-policy")
    status, found = server.api("POST", f"rulesets/{refunds['id']}/test-runs")
    assert (status, found["Failed"]) == (200, 1) and found["Passed"]
    assert (server.data / "secret-key").stat().st_mode & 0o077 == 0


@pytest.mark.scaled
def test_a_run_streams_each_result_once_and_then_ends(server):
    name = server.new_project(SHOP | shipping_table(600))
    run = server.api("POST", f"projects/{name}/test-runs")[1]["id"]
    lines = server.request("GET", f"test-runs/{run}/events").data.decode().splitlines()
    data = [json.loads(line[6:]) for line in lines if line.startswith("data: ")]
    cases = [each["caseId"] for each in data if "caseId" in each]
    assert len(cases) == len(set(cases)) == 604
    assert data[-1]["status"] == "finished"


@pytest.mark.scaled
def test_saves_as_test_that_race_are_all_kept(server):
    name = server.new_project(SHOP)
    discount = server.api("GET", f"projects/{name}/automations")[1]["results"][0]["id"]

    def save(number):
        body = {"context": {"tier": "gold", "total": number}, "saveAs": f"race-{number}"}
        return server.api("POST", f"automations/{discount}/sandbox-runs", body)[0]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(save, range(8))) == {200}
    found = server.api("POST", f"rulesets/{discount}/test-runs", {"suites": "saved"})[1]
    assert (found["Total"], found["Passed"]) == (8, 8)


def test_a_port_that_is_taken_is_said_plainly(server):
    port = server.url.rpartition(":")[2]
    done = subprocess.run(
        [CASEWRIGHT, "serve", "--port", port], env=server.env, capture_output=True, text=True
    )
    assert done.returncode == 3
    assert f"Port {port} is in use" in done.stderr and "Traceback" not in done.stderr


def test_create_key_prints_only_a_key_with_the_limits_asked_for(server):
    key = server.manage("create_key", "admin", "--ai", "--read-only")
    found = server.request("GET", "me", headers={"X-API-KEY": key}).json()["key"]
    assert (found["ai"], found["access"]) == (True, "read-only")
    with pytest.raises(AssertionError, match="no user named nobody"):
        server.manage("create_key", "nobody")


@needs_proc
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.scaled
def test_the_server_stops_cleanly_and_takes_its_worker_along(start_server, stop):
    own = start_server()
    worker = worker_of(own)
    own.process.send_signal(stop)
    assert own.process.wait(60) == 0
    assert not is_alive(worker) and own.log == ""


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_with_redis_the_same_tasks_go_through_it(start_server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as store:
        try:
            server = start_server(env={"REDIS_URL": f"redis://127.0.0.1:{port}"})
            assert_finishes_whole(server, start_long_run(server))
            with redis.Redis(port=port, host="127.0.0.1") as client:
                assert client.info("commandstats")["cmdstat_lpush"]["calls"] > 10
            server.stop()
        finally:
            store.terminate()


@pytest.mark.parametrize(
    ("origin", "let_in"),
    [
        ("http://localhost:8000", True),
        ("http://localhost:3000", False),
        ("null", False),
        ("", False),
    ],
)
def test_only_our_own_pages_open_a_socket(origin, let_in):
    async def accept(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})

    async def connect():
        headers = [(b"host", b"localhost:8000"), (b"origin", origin.encode())]
        return (await WebsocketCommunicator(SameOrigin(accept), "/", headers).connect(60))[0]

    assert async_to_sync(connect)() is let_in


def test_health_needs_a_worker(client, db):
    assert client.get("/healthz").status_code == 503
    sweep()
    health = client.get("/healthz")
    assert health.status_code == 200
    assert health.json().items() >= {"web": True, "database": True, "worker": True}.items()
