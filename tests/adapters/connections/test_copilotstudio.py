import asyncio
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.fixtures.bots import (
    FAILURES,
    copilot_service,
    endpoint_of,
    open_channel,
    says,
    step,
    stream,
)
from tests.fixtures.loopback import loopback
from workbench.adapters.outgoing import Outgoing
from workbench.adapters.policy import Policy
from workbench.core.model.effects import CannotRun

HOST = "https://abcd.ef.environment.api.powerplatform.com"
UNFRAMED = b"HTTP/1.1 200 OK\r\n\r\n"
BROKEN = FAILURES | {
    "cut between events": (
        lambda sock: sock.sendall(UNFRAMED + stream(says("One"), end=False)),
        "broke off",
    ),
    "cut in an event": ((200, stream(says("One"), end=False)[:-9]), "broken activity"),
    "error event": ((200, b"event: error\ndata: Throttled\n\n"), "reported an error: Throttled"),
    "no answer": ([step("c.action.Find")], "without answering"),
    "a page": ((200, b"<html>"), "not a stream of events"),
}


def channel_to(server, resume=None, **settings):
    usual = {"url": f"{server.url}/bots/b/conversations", "token": "the-token"}
    return open_channel(endpoint_of("copilotstudio", **usual | settings), resume)


def test_a_conversation_goes_on_in_another_process_without_its_greeting():
    agent = copilot_service(lambda text: [step("c.action.Find"), says(f"{text}\u2028!")])
    with loopback(agent) as server:
        first = channel_to(server, headers={"X-Team": "a"})
        turn = channel_to(server, first.resume).say("Hi", None)
    assert (turn.reply, turn.calls[0].name) == ("Hi\u2028!", "Find")
    start, message = server.seen
    assert message.target.startswith("/bots/b/conversations/conv-1?")
    assert (start.headers["X-Team"], message.headers["Authorization"]) == ("a", "Bearer the-token")


@pytest.mark.parametrize("failure", BROKEN)
def test_a_failure_names_its_cause_and_the_message_is_sent_once(failure):
    answer, cause = BROKEN[failure]
    agent = copilot_service(lambda text: answer)
    with loopback(agent) as server, pytest.raises(CannotRun, match=cause):
        channel_to(server, timeout=1.5 if failure == "hang" else 20).say("Pay", None)
    assert sum(b"Pay" in seen.body for seen in server.seen) == 1


def test_its_address_is_checked():
    with loopback() as server, pytest.raises(CannotRun, match="private address"):
        channel_to(server, policy=Policy(private_addresses=False))
    assert server.seen == []


def test_it_may_be_called_inside_an_event_loop():
    async def chat(server):
        return channel_to(server).say("Hi", None).reply

    with (
        loopback(copilot_service(lambda text: [says(text)])) as server,
        ThreadPoolExecutor() as pool,
    ):
        assert pool.submit(asyncio.run, chat(server)).result() == "Hi"


def discovering(server, asked):
    """What is meant for Microsoft is noted in `asked`, and goes to the server."""

    class ToLoopback(Outgoing):
        def request(self, method, url, *args, **kwargs):
            asked.append(url)
            return super().request(method, server.url + urlsplit(url).path, *args, **kwargs)

    endpoint = endpoint_of("copilotstudio", environmentId="AB-CDEF", schemaName="cr1_a", token="t")
    endpoint.outgoing = ToLoopback(Policy())
    return endpoint


def environment(turns_at):
    agent = copilot_service(lambda text: [says(text)])
    found = {"createConversation": f"{HOST}/new", "executeTurn": turns_at}
    return loopback(lambda seen: found if seen.method == "GET" else agent(seen))


def test_an_environment_and_a_schema_name_lead_to_the_discovered_addresses():
    asked = []
    with environment(HOST + "/turn/{conversationId}") as server:
        assert open_channel(discovering(server, asked)).say("Hi", None).reply == "Hi"
    discovery = f"{HOST}/copilotstudio/agents/cr1_a/conversation-endpoints"
    assert asked == [discovery, f"{HOST}/new", f"{HOST}/turn/conv-1"]


@pytest.mark.parametrize(
    "turns_at",
    [
        None,
        f"{HOST}/turn",
        HOST.replace("https", "http") + "/{conversationId}",
        HOST + ":8443/{conversationId}",
        HOST + ".example.com/{conversationId}",
        HOST + "@example.com/{conversationId}",
        "https://example.com/.environment.api.powerplatform.com/{conversationId}",
    ],
)
def test_a_discovered_address_elsewhere_is_not_sent_the_token(turns_at):
    asked = []
    with environment(turns_at) as server, pytest.raises(CannotRun, match="no secure address"):
        open_channel(discovering(server, asked)).say("Hi", None)
    assert asked[1:] == [f"{HOST}/new"]


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, '"environmentId" and "schemaName"'),
        ({"environmentId": "not an id", "schemaName": "cr1_a"}, '"environmentId"'),
        ({"environmentId": "abcdef", "schemaName": "cr1_a"}, '"token", or'),
        ({"url": "nowhere"}, "absolute URL"),
    ],
)
def test_an_incomplete_connection_says_what_it_needs(settings, remedy):
    with pytest.raises(CannotRun, match=remedy):
        open_channel(endpoint_of("copilotstudio", **settings))
