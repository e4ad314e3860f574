import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import urllib3

from tests.api.test_executions import body, released_on
from tests.fixtures.loopback import loopback
from tests.fixtures.orders import counted, shop_answer
from tests.fixtures.server import eventually

CALLERS = 16


@pytest.mark.scaled
def test_sigterm_answers_every_live_caller_and_takes_no_new_one(start_server):
    arrived, go_on = [], threading.Event()

    def answer(seen):
        arrived.append(seen.target)
        go_on.wait(90)
        return shop_answer(seen)

    server = start_server()
    host, port = server.url.removeprefix("http://").split(":")
    headers = {"X-API-KEY": server.admin_key}

    def is_refusing():
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) != 0

    with (
        loopback(answer) as remote,
        ThreadPoolExecutor(CALLERS) as pool,
        closing(http.client.HTTPConnection(host, int(port), timeout=90)) as kept,
    ):
        path = f"/api/v1/{released_on(server, remote)['fulfil']}"

        def call(order):
            options = {"headers": headers, "retries": False, "timeout": 90}
            return urllib3.request("POST", server.url + path, json=body(order), **options)

        calls = [pool.submit(call, f"o{n}") for n in range(CALLERS)]
        try:
            eventually(lambda: len(arrived) == CALLERS)
            kept.request("GET", "/healthz")
            kept.getresponse().read()
            server.process.terminate()
            eventually(is_refusing)
            kept.request("POST", path, json.dumps(body("late")), headers)
            late = kept.getresponse()
            assert (late.status, json.load(late)["code"]) == (503, "stopping")
        finally:
            go_on.set()
        answers = [(each.result().status, each.result().json()["status"]) for each in calls]
        assert answers == [(200, "completed")] * CALLERS
        assert server.process.wait(60) == 0
        assert counted(remote) == {
            f"/{effect}/o{n}": 1 for effect in ("charge", "ship") for n in range(CALLERS)
        }
