import json
import socket
from urllib.parse import parse_qs, unquote

import pytest

from tests.adapters.worlds import own_case
from tests.fixtures.loopback import loopback
from workbench.adapters.outgoing import Outgoing
from workbench.adapters.policy import Policy
from workbench.core.model.effects import CannotRun

NASTY = "../a b/?x=1&y#'\"$(id)\r\nHost: evil"
EXPECTS_ERRORS = "expected: {errors: true}"


def request(
    server,
    context=None,
    method="POST",
    tier="soft",
    case="",
    path="/orders/{id}/refund",
    timeout=30,
    **kwargs,
):
    action = {"tier": tier, "http": {"connection": "shop", "method": method, "path": path}}
    shop = {
        "type": "http",
        "url": f"{server.url}/api/",
        "timeout": timeout,
        "headers": {"X-Token": "${SHOP}"},
    }
    kwargs.setdefault("secrets", {"SHOP": "s3cr/et"})
    case = f"input: {{context: {json.dumps(context or {'id': 1})}}}\n{case}"
    return own_case(action, case, connections={"shop": shop}, **kwargs)


def test_inputs_reach_the_url_and_the_body_as_data():
    with loopback(lambda seen: {"ok": True}) as server:
        observed = request(server, {"id": NASTY, "note": NASTY}).observed
        request(server, {"id": 1, "q": NASTY, "n": [1, 2]}, "GET", "read-only")
    post, get = server.seen
    _, api, orders, given, refund = post.target.split("/")
    assert (api, orders, unquote(given), refund, post.json) == (
        "api",
        "orders",
        NASTY,
        "refund",
        {"note": NASTY},
    )
    assert parse_qs(get.target.partition("?")[2]) == {"q": [NASTY], "n": ["1", "2"]}
    assert (observed.context, observed.changes, observed.calls[0].how) == ({"ok": True}, 1, "live")


@pytest.mark.parametrize("context", [{"id": ".."}, {"id": "."}, {"id": ""}, {"other": 1}])
def test_an_input_that_would_change_the_path_is_refused(context):
    with loopback() as server:
        assert request(server, context).observed.errors
    assert server.seen == []


@pytest.mark.parametrize(
    ("tier", "environment", "sent"),
    [
        ("read-only", "pro", 1),
        ("soft", "dev", 1),
        ("soft", "tst", 0),
        ("hard", "dev", 0),
        ("irreversible", "dev", 0),
    ],
)
def test_the_tier_decides_whether_a_case_sends_it(tier, environment, sent):
    with loopback() as server:
        observed = request(server, {"id": 7, "n": 1}, tier=tier, environment=environment).observed
    assert len(server.seen) == sent
    if not sent:
        assert observed.preview.startswith(f"POST {server.url}/api/orders/7/refund\n")
        assert observed.preview.endswith('X-Token: ••••••\n\n{"n":1}')


def test_a_secret_is_sent_but_never_comes_back():
    def echo(seen):
        return 400, json.dumps({"token": seen.headers["X-Token"]}).replace("/", "\\/").encode()

    with loopback(echo) as server:
        result = request(server)
    assert server.seen[0].headers["X-Token"] == "s3cr/et"
    assert "answered 400" in result.message
    assert "s3cr" not in repr(result)


@pytest.mark.parametrize(
    ("secrets", "words"), [({}, "needs SHOP"), ({"SHOP": "top\r\nEvil: 1"}, "does not allow")]
)
def test_an_unusable_secret_is_named_and_nothing_is_sent(secrets, words):
    with loopback() as server:
        result = request(server, secrets=secrets, case=EXPECTS_ERRORS)
    assert (result.verdict, words in result.message, server.seen) == ("error", True, [])


def test_a_redirect_is_not_followed_and_a_write_is_not_retried():
    for status in (302, 503):
        with loopback(
            lambda seen, status=status: (status, b"", {"Location": "/elsewhere", "Retry-After": 0})
        ) as server:
            assert str(status) in request(server).observed.errors[0]
        assert len(server.seen) == 1


@pytest.mark.parametrize(("tier", "sent"), [("read-only", 3), ("soft", 1)])
def test_a_get_is_retried_twice_unless_its_action_changes_something(tier, sent):
    with loopback(lambda seen: (503, b"", {"Retry-After": 0})) as server:
        assert "503" in request(server, method="GET", tier=tier).observed.errors[0]
    assert len(server.seen) == sent


def drip(server):
    def write(sock):
        sock.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while not server.closing.wait(0.02):
            sock.sendall(b"x")

    return write


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda server: lambda sock: server.closing.wait(), "timed out"),
        (drip, "timed out"),
        (
            lambda server: (
                lambda sock: sock.sendall(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"a"')
            ),
            "broke off",
        ),
        (lambda server: (200, bytes(11 * 2**20)), "10 MB"),
    ],
)
def test_a_server_that_misbehaves_is_an_error_and_never_a_pass(answer, words):
    with loopback(lambda seen: answer(server)) as server:
        result = request(server, case=EXPECTS_ERRORS, timeout=0.3 if words == "timed out" else 30)
    assert (result.verdict, words in result.message, len(server.seen)) == ("error", True, 1), (
        result.message
    )


def resolving(*addresses):
    return lambda host, port, type: [
        (socket.AF_INET, type, 0, "", (each, port)) for each in addresses
    ]


# Only the check is called with these: nothing is ever sent to them.
@pytest.mark.parametrize(
    ("policy", "addresses", "refusal"),
    [
        (Policy(), ["169.254.0.9"], "link-local"),
        (Policy(allowed_hosts=("shop.test",)), ["127.0.0.1", "fe80::1%lo"], "link-local"),
        (Policy(), ["::ffff:169.254.0.9"], "link-local"),
        (Policy(), ["64:ff9b::a9fe:9"], "link-local"),
        (Policy(), ["10.0.0.1", "::1"], None),
        (Policy(False), ["127.0.0.1"], "CASEWRIGHT_ALLOW_HOSTS"),
        (Policy(False), ["0.0.0.0"], "private"),
        (Policy(False, ("other.test", "10.1.0.0/16")), ["10.0.0.1"], "private"),
        (Policy(False, ("10.0.0.0/8",)), ["10.0.0.1"], None),
        (Policy(False, ("shop.test",)), ["10.0.0.1"], None),
    ],
)
def test_every_resolved_address_is_checked(policy, addresses, refusal):
    outgoing = Outgoing(policy, resolving(*addresses))
    if refusal:
        with pytest.raises(CannotRun, match=refusal):
            outgoing.addresses("shop.test", 80)
    else:
        assert outgoing.addresses("shop.test", 80) == addresses


def test_the_address_that_was_checked_is_the_one_used():
    with loopback() as server:
        url = f"http://shop.test:{server.server_port}/"
        with pytest.raises(CannotRun, match="private"):
            Outgoing(Policy(False), resolving("127.0.0.1")).request(
                "GET", url, {}, None, timeout=30, harmless=False
            )
        Outgoing(Policy(), resolving("127.0.0.1")).request(
            "GET", url, {}, None, timeout=30, harmless=False
        )
    assert [seen.headers["Host"] for seen in server.seen] == [f"shop.test:{server.server_port}"]


def test_a_server_that_is_open_to_a_network_allows_nothing_by_default():
    assert Policy.for_server(False, {}) == Policy(False, (), False, personal=False)
    given = {"CASEWRIGHT_SCRIPTS": "1", "CASEWRIGHT_ALLOW_HOSTS": "A.test, 10.0.0.0/8"}
    assert Policy.for_server(False, given) == Policy(
        False, ("a.test", "10.0.0.0/8"), True, personal=False
    )
    assert not Policy.for_server(True, {"CASEWRIGHT_SCRIPTS": "0"}).scripts


def test_credentials_are_masked_wherever_they_were_written():
    shop = {
        "type": "http",
        "url": "${URL}",
        "headers": {"X-Api-Key": "literal-key", "X-Token": "Bearer ${T:-fallback}"},
    }
    action = {"tier": "hard", "http": {"connection": "shop", "path": "/x"}}
    secrets = {"URL": "http://bob:hunter2@127.0.0.1:1/?sig=signature&v=2"}
    preview = own_case(action, connections={"shop": shop}, secrets=secrets).observed.preview
    assert [
        word for word in ("hunter2", "signature", "literal-key", "fallback") if word in preview
    ] == []
    assert "v=2" in preview
