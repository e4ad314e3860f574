"""Microsoft's client, unchanged, beside Casewright's channel on one local server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fixtures.bots import copilot_service, endpoint_of, open_channel, says, step
from tests.fixtures.loopback import loopback


def through_microsofts(url):
    from microsoft_agents.copilotstudio.client import ConnectionSettings, CopilotClient

    async def chat():
        client = CopilotClient(ConnectionSettings("", "", direct_connect_url=url), "the-token")
        assert [each.text async for each in client.start_conversation()] == ["Welcome"]
        return [
            each.model_dump(mode="json", by_alias=True, exclude_unset=True)
            async for each in client.ask_question("Hyvää päivää")
        ]

    with ThreadPoolExecutor() as pool:  # a browser test may have left a loop on this thread
        return pool.submit(asyncio.run, chat()).result()


def through_ours(url):
    channel = open_channel(endpoint_of("copilotstudio", url=url, token="the-token"))
    return channel.say("Hyvää päivää", None).activities


def test_both_send_the_same_requests_and_hear_the_same_activities():
    with loopback(copilot_service(lambda text: [step("c.action.Find"), says(text)])) as server:
        theirs, ours = (chat(f"{server.url}/bots/b") for chat in (through_microsofts, through_ours))
    assert ours == theirs
    assert ours[1]["text"] == "Hyvää päivää"
    requests = [
        (seen.target, seen.json, seen.headers["Authorization"], seen.headers["Accept"])
        for seen in server.seen
    ]
    assert (len(requests), requests[:2]) == (4, requests[2:])


def test_an_activity_too_large_for_microsofts_transport_arrives_whole():
    from aiohttp.http_exceptions import LineTooLong

    with loopback(copilot_service(lambda text: [says("x" * 600_000)])) as server:
        with pytest.raises(LineTooLong):
            through_microsofts(server.url)
        assert len(through_ours(server.url)[0]["text"]) == 600_000
