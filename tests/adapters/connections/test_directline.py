import json

import pytest

from tests.adapters.worlds import results_in
from tests.fixtures.bots import (
    FAILURES,
    DirectLineService,
    asks,
    doubts,
    endpoint_of,
    event,
    finished,
    open_channel,
    says,
    step,
)
from tests.fixtures.loopback import loopback
from workbench.adapters.connections import directline
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun


@pytest.fixture(autouse=True)
def no_hosted_service(monkeypatch):
    monkeypatch.setattr(directline, "MICROSOFT", "")


def channel_to(server, resume=None, **settings):
    usual = {"url": f"{server.url}/v3/directline", "secret": "the-secret", "quiet": 10}
    return open_channel(endpoint_of("directline", **usual | settings), resume)


def test_a_reply_has_neither_the_greeting_nor_the_echo():
    service = DirectLineService(lambda text: [step("c.action.Find"), says("One"), asks("Two")])
    with loopback(service) as server:
        turn = channel_to(server).say("Hello", Actor("ada"))
    assert (turn.reply, [call.name for call in turn.calls]) == ("One\nTwo", ["Find"])
    (sent,) = service.messages
    assert (sent["from"]["id"], sent["recipient"]["id"]) == ("ada", "bot")
    assert {seen.headers["Authorization"] for seen in server.seen} == {"Bearer the-secret"}
    assert server.seen[1].target == "/v3/directline/conversations/c%2F1/activities"


def test_a_greeting_that_the_first_message_sets_off_does_not_end_its_turn():
    late = asks("Welcome", replyToId="conversation-update")
    service = DirectLineService(lambda text: [late, asks("Answer", replyToId="c|0")], greeting=[])
    with loopback(service) as server:
        assert channel_to(server, quiet=0.05).say("Hello", None).reply == "Answer"


def test_silence_ends_a_turn_only_after_an_answer():
    service = DirectLineService(lambda text: [{"type": "typing"}, None, None, None, says("Late")])
    with loopback(service) as server:
        assert channel_to(server, quiet=0.01).say("Hello", None).reply == "Late"


def test_repeats_and_stragglers_are_in_no_later_reply_even_in_another_process():
    service = DirectLineService(
        lambda text: [says("Same", id="same"), says("Same", id="same"), asks(text), says("Late")]
    )
    with loopback(service) as server:
        first = channel_to(server)
        assert first.say("One", None).reply == "Same\nOne"
        second = channel_to(server, json.loads(json.dumps(first.resume)))
        assert second.say("Two", None).reply == "Two"
    assert sum(seen.target.endswith("/conversations") for seen in server.seen) == 1


def test_the_old_watermark_stands_when_none_comes_back():
    with loopback(DirectLineService(lambda text: [says(text)])) as server:
        channel_to(server, quiet=0.2).say("One", None)
    polls = [seen.target.partition("?")[2] for seen in server.seen if seen.method == "GET"]
    assert polls.count("") == 1
    assert polls[-2:] == ["watermark=w%26%2B3"] * 2


def with_tokens(service, life):
    handed = []

    def answer(seen):
        if seen.target != "/token" and seen.headers["Authorization"] != f"Bearer {handed[-1]}":
            return 403, b"TokenExpired"
        if seen.target.endswith(("/token", "/tokens/refresh")):
            handed.append(f"handed-out-{len(handed)}-token")
            return {"token": handed[-1], "expires_in": life}
        return service(seen)

    return answer


@pytest.mark.parametrize(("life", "is_refreshed"), [(1800, False), (0, True)])
def test_a_token_is_refreshed_when_due_and_is_in_no_result(life, is_refreshed):
    service = DirectLineService(lambda text: [asks("Yours is handed-out-0-token")])
    with loopback(with_tokens(service, life)) as server:
        own = {"secret": "", "tokenUrl": f"{server.url}/token", "headers": {"authorization": "me"}}
        first = channel_to(server, **own)
        turn, resume = first.say("One", None), first.resume
        assert channel_to(server, resume, **own).say("Two", None).reply
        with pytest.raises(CannotRun, match="has changed"):
            channel_to(server, resume, **own | {"tokenUrl": server.url})
    assert "handed-out" not in repr((turn, resume))
    assert server.seen[0].headers["authorization"] == "me"
    assert any(seen.target.endswith("/refresh") for seen in server.seen) == is_refreshed


def test_no_message_quotes_a_token():
    service = DirectLineService()
    service.on_message = (401, b"Bad: handed-out-0-token")
    with loopback(with_tokens(service, 1800)) as server, pytest.raises(CannotRun) as refused:
        channel_to(server, secret="", tokenUrl=f"{server.url}/token").say("One", None)
    with (
        loopback(lambda seen: (200, b'{"token": "handed-out-0')) as server,
        pytest.raises(CannotRun, match="not valid JSON") as cut,
    ):
        channel_to(server, secret="", tokenUrl=server.url)
    assert "401" in str(refused.value)
    assert "handed-out" not in f"{refused.value} {cut.value}"


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_names_its_cause_and_the_message_is_sent_once(failure):
    service = DirectLineService()
    service.on_message, cause = FAILURES[failure]
    with loopback(service) as server, pytest.raises(CannotRun, match=cause):
        channel_to(server, timeout=1.5 if failure == "hang" else 20, quiet=1).say("Pay", None)
    assert len(service.messages) == 1


def test_a_poll_is_tried_again():
    service, busy = DirectLineService(), [(429, b"", {"Retry-After": "0"})] * 2

    def answer(seen):
        return busy.pop() if busy and service.messages else service(seen)

    with loopback(answer) as server:
        assert channel_to(server).say("Hi", None).reply == "You said Hi"
    assert (busy, len(service.messages)) == ([], 1)


def test_a_bot_that_never_answers_is_an_error():
    service = DirectLineService(lambda text: [step("c.action.Find")])
    with loopback(service) as server, pytest.raises(CannotRun, match="timed out"):
        channel_to(server, timeout=1, quiet=0.05).say("Hi", None)


def test_a_dropped_conversation_is_named():
    service = DirectLineService()
    service.on_message = (404, b"")
    with loopback(service) as server, pytest.raises(CannotRun, match="conversation is gone"):
        channel_to(server).say("Hi", None)


def test_a_sign_in_card_loses_its_signed_links():
    card = {
        "contentType": "application/vnd.microsoft.card.oauth",
        "content": {"text": "Sign in", "tokenPostResource": {"sasUrl": "signed-link"}},
    }
    with loopback(DirectLineService(lambda text: [asks(None, attachments=[card])])) as server:
        turn = channel_to(server).say("Hi", None)
    assert (turn.sign_in, turn.reply) == (True, "Sign in")
    assert turn.activities[0]["attachments"][0]["content"] == {"text": "Sign in"}


@pytest.mark.parametrize("body", [{}, [], {"conversationId": "c", "activities": [1]}, b"<html>"])
def test_another_kind_of_server_is_an_error(body):
    with loopback(lambda seen: (200, body)) as server, pytest.raises(CannotRun):
        channel_to(server).say("Hi", None)
    assert not any(b"Hi" in seen.body for seen in server.seen)


def turn_after(*activities, is_enough=None, **settings):
    with loopback(DirectLineService(lambda text: activities)) as server:
        return channel_to(server, **{"quiet": 0.01} | settings).say("Hello", None, is_enough)


PAUSE = [None] * 3
FIND = step("c.action.Find")
EVERY_CHANNEL = {"reply", "calls", "callResults", "topics", "citations"}


def test_a_tool_that_cannot_be_placed_leaves_the_tools_seen_in_part():
    stray = step("c.action.Refund", step_id="s2") | {"replyToId": "other"}
    turn = turn_after(FIND, finished(), stray, asks("Done"))
    assert doubts(turn) == {"calls": "part", "callResults": "part"}


def test_a_short_silence_leaves_every_channel_seen_in_part():
    turn = turn_after(FIND, finished(), says("One moment."), *PAUSE, says("Late"))
    assert (turn.reply, doubts(turn)) == ("One moment.", dict.fromkeys(EVERY_CHANNEL, "part"))


def test_it_listens_on_until_the_listener_has_enough():
    turn = turn_after(
        *(says("One moment."), *PAUSE, says("Shipped."), *PAUSE, says("More")),
        is_enough=lambda so_far: "Shipped" in so_far.reply,
    )
    assert (turn.reply, doubts(turn)["reply"]) == ("One moment.\nShipped.", "part")


def test_a_long_silence_shows_that_all_was_said(monkeypatch):
    monkeypatch.setattr(directline, "_LONG_QUIET", 1.5)
    said = (FIND, finished(), says("One moment."), *PAUSE, says("Late"))
    turn = turn_after(*said, is_enough=lambda so_far: False)
    assert (turn.reply, doubts(turn)) == ("One moment.\nLate", {})


def test_a_timeout_under_the_long_silence_does_not_make_a_reply_whole():
    turn = turn_after(says("One moment."), is_enough=lambda so_far: False, timeout=3)
    assert "the timeout of 3 s ended the turn" in turn.seen["reply"].why


@pytest.mark.parametrize(
    "busy",
    [
        [says("One moment."), FIND],
        [FIND, says("One moment.")],
        [says("One moment."), step("c.topic.Orders", "CustomTopic")],
        [says("One moment."), FIND, finished()],
        [says("One moment."), {"type": "typing"}],
    ],
)
def test_a_turn_goes_on_while_a_step_runs_or_the_bot_types(busy):
    assert turn_after(*busy, *PAUSE, asks("Shipped.")).reply == "One moment.\nShipped."


@pytest.mark.parametrize(
    "waiting",
    [
        [FIND, says("Which order?")],
        [FIND, says("Allow it.", name="connectors/consentCard")],
        [step("c.topic.Orders", "CustomTopic"), says("Type the number.")],
        [step("P:UniversalSearchTool", "KnowledgeSource"), says("Found.")],
        [says("Done."), FIND, event("DynamicPlanFinished")],
        [says("Done."), {"type": "typing", "channelData": {"streamType": "final"}}],
    ],
)
def test_a_step_that_waits_for_the_user_does_not_hold_the_turn(waiting):
    assert "Late" not in turn_after(*waiting, *PAUSE, asks("Late")).reply


def test_a_step_that_outlasts_the_timeout_leaves_every_channel_seen_in_part(monkeypatch):
    monkeypatch.setattr(directline, "_LONG_QUIET", 0.1)
    turn = turn_after(says("One moment."), FIND, timeout=3)
    assert set(doubts(turn)) == EVERY_CHANNEL
    assert turn.seen["reply"].why == "Find was still running after 3 s"


def test_the_bots_word_that_its_turn_is_complete_ends_it():
    turn = turn_after(FIND, finished(), says("Done."), event("turn.complete"), quiet=10)
    assert doubts(turn) == {}


def test_a_failed_step_is_an_error_of_the_run():
    turn = turn_after(FIND, finished(state="failed", error={"message": "No."}), asks("Done."))
    assert turn.errors == ("The bot reported an error. The step Find failed: No.",)


@pytest.mark.parametrize("answer", [{}, (502, b"The bot threw.")])
def test_the_conversation_is_started_once_even_if_the_bot_fails_on_that(answer):
    service = DirectLineService()
    service.on_event = answer
    with loopback(service) as server:
        first = channel_to(server)
        first.say("One", Actor("ada"))
        assert channel_to(server, first.resume).say("Two", None).reply == "You said Two"
    assert [(e["name"], e["from"]["id"]) for e in service.events] == [("startConversation", "ada")]


def environment(region):
    def answer(seen):
        if seen.target == "/powervirtualagents/regionalchannelsettings?api-version=7":
            return region
        return {"token": "handed-out-0-token"}

    return loopback(answer)


def test_copilot_studios_token_is_used_in_the_region_that_it_names():
    with (
        loopback(DirectLineService()) as europe,
        environment({"channelUrlsById": {"directline": f"{europe.url}/"}}) as own,
    ):
        url = f"{own.url}/powervirtualagents/botsbyschema/b/directline/token?api-version=7"
        endpoint = endpoint_of("directline", tokenUrl=url)
        turn = open_channel(endpoint, open_channel(endpoint).resume).say("Hi", None)
    assert turn.reply == "You said Hi"
    assert europe.seen[0].target == "/v3/directline/conversations"


@pytest.mark.parametrize("region", [{}, (404, b"")])
def test_a_region_that_cannot_be_found_asks_for_the_url(region):
    path = "/powervirtualagents/bots/b/directline/token?api-version=7"
    with environment(region) as own, pytest.raises(CannotRun, match='needs "url"'):
        open_channel(endpoint_of("directline", tokenUrl=own.url + path))


def test_a_bot_that_gives_up_is_an_error():
    service = DirectLineService(lambda text: [{"type": "endOfConversation", "code": "botTimedOut"}])
    with loopback(service) as server, pytest.raises(CannotRun, match="botTimedOut"):
        channel_to(server).say("Hello", None)


def test_an_error_that_comes_after_its_turn_fails_the_next():
    service = DirectLineService(lambda text: [asks(text), says("Error code: Boom")])
    with loopback(service) as server:
        channel = channel_to(server)
        assert channel.say("One", None).errors == ()
        (error,) = channel.say("Two", None).errors
    assert error.endswith("after an earlier message: Error code: Boom")


def test_a_limit_on_time_waits_for_the_last_word_and_does_not_count_the_silence(monkeypatch):
    monkeypatch.setattr(directline, "_LONG_QUIET", 1.5)
    files = {
        "assistants/a/assistant.yaml": "connection: bot",
        "assistants/a/tests/t.yaml": "caseId: c\ninput: {message: Hi}\nexpected: {maxDurationMs: 60000}",
    }
    service = DirectLineService(lambda text: [says("One moment."), *PAUSE, says("Late")])
    with loopback(service) as server:
        bot = {"type": "directline", "url": f"{server.url}/v3/directline", "quiet": 0.01}
        (result,) = results_in(files, {"bot": bot})
    assert (result.verdict, result.observed.reply) == ("passed", "One moment.\nLate")
    assert result.duration_ms - result.observed.duration_ms >= 1499
