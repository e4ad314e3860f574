"""A real server, and a clock that only pauses move."""

import time
from types import SimpleNamespace

import pytest

from tests.adapters.worlds import world_of
from tests.fixtures.bots import endpoint_of
from tests.fixtures.loopback import completion, loopback
from workbench.adapters import outgoing
from workbench.adapters.connections import dataverse
from workbench.adapters.connections.service import Service
from workbench.core.model.effects import CannotRun


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(monotonic=lambda: sum(taken), sleep=taken.append, time=time.time)
    monkeypatch.setattr(outgoing, "time", clock)
    return taken


def chat(answer, spent=0):
    with loopback(answer) as server:
        world, _ = world_of({}, {"model": {"type": "openai", "url": server.url, "model": "m"}})
        return world.chat("model", [{"role": "user", "content": "Hi"}], spent=spent).text


def failing(pauses, seconds, status, headers=(), then=None):
    """A server that answers so for some seconds."""
    return lambda seen: (
        (status, b"busy", dict(headers)) if sum(pauses) < seconds else then or completion("Hello")
    )


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, 520, 529])
def test_a_failure_that_passes_is_outwaited_with_growing_pauses(pauses, status):
    assert chat(failing(pauses, 10, status)) == "Hello"
    assert (len(pauses), pauses) == (5, sorted(pauses))


@pytest.mark.parametrize("status", [429, 503, 529])
def test_a_busy_server_is_waited_for_until_the_timeout(pauses, status):
    assert chat(failing(pauses, 45, status)) == "Hello"
    pauses.clear()
    with pytest.raises(CannotRun, match=f"answered {status}: busy"):
        chat(failing(pauses, 999, status), spent=20)
    assert 30 <= sum(pauses) < 40


@pytest.mark.parametrize(
    ("status", "headers", "retries"),
    [
        (500, {}, 5),
        (429, {"Retry-After": 0}, 5),
        (400, {}, 0),
        (401, {"Retry-After": 1}, 0),
        (429, {"x-should-retry": "false"}, 0),
    ],
)
def test_a_failure_that_stays_is_given_up(pauses, status, headers, retries):
    with pytest.raises(CannotRun, match=f"answered {status}"):
        chat(failing(pauses, 999, status, headers))
    assert len(pauses) == retries


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"Retry-After": 20}, 20),
        ({"Retry-After": "2.5"}, 2.5),
        ({"retry-after-ms": 2100, "Retry-After": 3}, 2.1),
        ({"retry-after-ms": "soon", "Retry-After": 3}, 3),
        ({"Retry-After": "nan"}, 0.5625),
        ({"Retry-After": "-1"}, 0.5625),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0.5625),
    ],
)
def test_the_wait_that_is_asked_for_is_kept(pauses, headers, pause):
    assert chat(failing(pauses, 0.1, 429, headers)) == "Hello"
    assert pauses == [pytest.approx(pause, abs=0.0626)]


def test_a_date_is_read_by_the_servers_own_clock(pauses):
    def busy(sock):
        sock.sendall(
            b"HTTP/1.1 429 Busy\r\nConnection: close\r\nDate: Wed, 21 Oct 2015 07:28:00 GMT\r\n"
            b"Retry-After: Wed, 21 Oct 2015 07:28:30 GMT\r\n\r\n"
        )

    assert chat(lambda seen: completion("Hello") if pauses else busy) == "Hello"
    assert pauses == [30]


def test_a_wait_past_the_timeout_is_not_begun(pauses):
    with pytest.raises(CannotRun, match=r"no room for the wait of 90 s.*answered 429"):
        chat(failing(pauses, 999, 429, {"Retry-After": 90}))
    assert pauses == []


def test_dataverse_may_ask_for_five_minutes_but_not_for_ever(pauses):
    def rows(seconds, asked):
        pauses.clear()
        answer = failing(pauses, seconds, 429, {"Retry-After": asked}, {"value": [{"name": "a"}]})
        with loopback(answer) as server:
            return list(
                dataverse.open(endpoint_of("dataverse", url=server.url, token="t", timeout=60))
            )

    assert (rows(600, 300), pauses) == ([{"name": "a"}], [300, 300])
    for asked, waits in ((301, 0), (300, 5)):
        with pytest.raises(CannotRun, match="answered 429"):
            rows(9999, asked)
        assert len(pauses) == waits


@pytest.mark.parametrize("status", [408, 429, 500, 529])
def test_what_may_have_had_an_effect_is_sent_once(pauses, status):
    with loopback(failing(pauses, 1, status, {"Retry-After": 1})) as server:
        service = Service(endpoint_of("directline", url=server.url, timeout=60))
        with pytest.raises(CannotRun, match=f"answered {status}"):
            service.send("POST", server.url, {"text": "Pay"}, harmless=False)
    assert len(server.seen) == 1
