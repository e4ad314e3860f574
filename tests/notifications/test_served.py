"""Notices from a real server and its worker."""

import pytest

from tests.fixtures.loopback import loopback
from tests.fixtures.mail import dripping, mail_variables
from tests.fixtures.server import eventually
from tests.fixtures.shop import SHOP

pytestmark = pytest.mark.scaled


def ask(server, method, path, body=None):
    status, answer = server.api(method, path, body)
    assert status < 300, answer
    return answer


def test_receivers_that_hang_hold_up_no_request_no_run_and_no_other_receiver(start_server):
    with (
        dripping(b"220 ") as mail,
        dripping(b"HTTP/1.1 200 OK\r\nX: ") as slow,
        loopback() as quick,
    ):
        server = start_server(env=mail_variables(mail.port))
        name = server.new_project(SHOP)
        home = f"projects/{name}"
        server.manage("add_member", name, "ted", "--email", "ted@example.test")
        # More than the worker has threads, so all can hang at once only if none takes one.
        for number in range(6):
            hangs = {"name": f"slow {number}", "url": f"http://127.0.0.1:{slow.port}/T0KEN"}
            ask(server, "POST", f"{home}/webhooks", hangs)
        heard = ask(server, "POST", f"{home}/webhooks", {"name": "quick", "url": quick.url})
        discount = ask(server, "GET", f"{home}/automations")["results"][0]["id"]

        def run_red():
            forged = {"Host": "localhost:1"}
            assert (
                server.request("POST", f"rulesets/{discount}/test-runs", {}, forged).status == 200
            )

        run_red()
        eventually(lambda: (len(mail.callers), len(slow.callers)) == (1, 6))
        run_red()
        eventually(lambda: len(quick.seen) == 2)
        listed = ask(server, "GET", f"{home}/deliveries?status=sent")["results"]
        assert {each["webhook"] for each in listed} == {heard["id"]}
        assert quick.seen[0].json["data"]["url"].startswith(f"{server.url}/runs/")
    assert "T0KEN" not in server.log


def test_a_webhook_restored_under_another_key_posts_to_the_same_address(start_server, tmp_path):
    with loopback() as remote:
        old = start_server()
        name = old.new_project(SHOP)
        added = ask(
            old, "POST", f"projects/{name}/webhooks", {"name": "a", "url": f"{remote.url}/b"}
        )
        old.manage("backup", str(tmp_path / "all.zip"))
        old.stop()
        new = start_server()
        new.manage("restore", str(tmp_path / "all.zip"), "--noinput")
        ask(new, "POST", f"projects/{name}/webhooks/{added['id']}/test", {})
        assert eventually(lambda: remote.seen)[0].target == "/b"
