import json
import random
from datetime import UTC, datetime

import pytest

from tests.fixtures.transcripts import (
    DAY,
    FALLBACK,
    START,
    as_csv,
    as_json,
    as_lines,
    bot,
    chat,
    ended,
    row,
    topic,
    trace,
    user,
)
from workbench.core.assistants.transcripts import (
    Transcript,
    read_rows,
    read_transcripts,
    suggest_cases,
    summarize,
)
from workbench.core.language.codec import from_json, pack, to_json, unpack


def read(*files):
    return read_transcripts((f"file{n}", data) for n, data in enumerate(files))


def only(*files):
    reading = read(*files)
    assert reading.problems == ()
    (transcript,) = reading.transcripts
    return transcript


def test_a_stored_conversation_has_turns_tools_topics_and_times():
    found = only(as_json(DAY[:1]))
    assert [(turn.message, turn.reply, turn.tools) for turn in found.turns] == [
        ("", "Hello! How can I help?", ()),
        ("Where is order A-17?", "It left Malmö today.", ("LookupOrder",)),
    ]
    assert (found.topics, found.bot, found.is_guess) == (("Orders",), "cr_desk", False)
    assert found.started_at == datetime.fromtimestamp(START, UTC)
    assert unpack(pack(found), Transcript) == found


def test_an_id_never_changes():
    assert only(as_json(DAY[:1])).id == "14cafc09f05d49aa"


@pytest.mark.parametrize(
    "data",
    [
        as_json(DAY),
        as_json(DAY).decode().replace("\n", "\r\n").encode("utf-16"),
        json.dumps(DAY).encode("utf-8-sig"),
        as_lines(DAY),
        as_csv(DAY),
        b"Transcripts\r\n\r\n" + as_csv(DAY, ";", "cp1252"),
        as_csv([{key.title(): cell for key, cell in each.items()} for each in DAY], "\t", "utf-16"),
        b"```jsonl\n" + as_lines(DAY) + b"```\n",
        b"```\r\n" + as_csv(DAY) + b"```",
    ],
    ids=range(9),
)
def test_every_export_reads_as_the_pulled_rows_do_and_adds_nothing_to_them(data):
    pulled = read_rows(DAY).transcripts
    assert len(pulled) == 4
    assert read(data).transcripts == pulled
    both = read(data, as_lines(DAY))
    assert (both.transcripts, both.duplicates, both.problems) == (pulled, 4, ())


def test_batches_are_joined_by_number_across_files():
    rows = [row("long", user(f"q{n}"), bot(f"a{n}"), batch=n) for n in range(12)]
    found = only(as_csv(rows[6:][::-1]), as_json(rows[:6]))
    assert [turn.message for turn in found.turns] == [f"q{n}" for n in range(12)]
    assert found.id == only(as_json(rows[:1])).id


def test_a_document_cut_into_batches_is_joined_with_its_spaces():
    content = DAY[0]["content"]
    cut = content.index(" is order")
    rows = [
        row("shipped", batch=n) | {"content": c}
        for n, c in enumerate([content[:cut], content[cut:]])
    ]
    assert only(as_csv(rows)) == only(as_json(DAY[:1]))


def test_a_user_who_comes_back_has_another_session():
    later = row("gift", user("Hi"), bot("Hello"), at=START + 9000)
    assert len(read_rows([DAY[1], later]).transcripts) == 2


def test_a_test_pane_export_names_its_roles_and_may_repeat_an_activity():
    cited = [{"citation": [{"appearance": {"name": "returns.md"}}]}]
    reply = bot("30 days.", id="2", entities=cited) | {"from": {"role": "bot"}}
    asked = user("Returns?", timestamp="2026-01-31T09:00:00.1234567+02:00") | {"from": {"id": "me"}}
    found = only(json.dumps({"activities": [asked, reply, reply]}).encode())
    assert (found.question, found.turns[0].replies) == ("Returns?", ("30 days.",))
    assert (found.citations, found.started_at.hour) == (("returns.md",), 7)
    assert only(as_lines([asked, reply])).id == found.id


def test_a_late_reply_belongs_to_the_message_that_it_answers():
    said = [user("Gift cards?", id="1"), user("Hours?", id="2"), bot(FALLBACK, replyToId="1")]
    found = only(as_json([row("late", *said, bot("Nine to five.", replyToId="2"))]))
    assert [turn.trouble for turn in found.turns] == ["fallback", None]


def test_chat_completions_keep_their_calls_and_results():
    call = {"id": "c", "function": {"name": "lookup", "arguments": '{"id": "A-17"}'}}
    messages = [
        {"role": "system", "content": "Be kind"},
        {"role": "user", "content": [{"type": "text", "text": "Where is A-17?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": '{"state": "sent"}'},
        {"role": "assistant", "content": "Sent \ud83d"},
    ]
    (turn,) = only(as_lines([{"messages": messages}])).turns
    assert (turn.message, turn.reply) == ("Where is A-17?", "Sent \ufffd")
    assert (turn.calls[0].inputs, turn.calls[0].outputs) == ({"id": "A-17"}, {"state": "sent"})


def test_a_log_that_repeats_a_growing_conversation_gives_its_longest_form():
    lines = [chat("a", "b", id="1"), chat("a", "b", "c", "d", id="1"), chat("a", id="1")]
    assert len(only(as_lines(lines)).turns) == 2


def test_two_users_who_were_told_the_same_are_two_sessions_however_often_the_file_is_read():
    data = as_lines([chat("Gift cards?", FALLBACK)] * 2)
    reading = read(data, data)
    assert (len(reading.transcripts), reading.duplicates) == (2, 2)


def test_an_id_does_not_depend_on_how_the_file_was_saved():
    saved = json.dumps([bot("Ja"), user("Cafe\u0301?", extra=1)], sort_keys=True)
    assert only(saved.encode()).id == only(as_lines([bot("Ja"), user("Café?")])).id


def test_the_sessions_download_is_read():
    session = {
        "SessionId": "s1",
        "StartDateTime(UTC)": "3/4/2026 1:05:00 PM",
        "SessionOutcome": "Escalated",
        "ChatTranscript": "Agent says: Hi;User says: hours; Sunday?; Bot says: Closed.;",
        "TopicName": "Hours",
    }
    found = only(as_csv([session]))
    assert (found.question, found.turns[-1].reply) == ("hours; Sunday?", "Closed.")
    assert (found.outcome, found.topics) == ("escalated", ("Hours",))
    assert found.started_at == datetime(2026, 3, 4, 13, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("heading", "written"),
    [("StartDateTime(UTC)", "46053.5"), ("StartDateTime\uff08UTC\uff09", "2026-01-31 12:00")],
)
def test_a_session_keeps_its_start_through_a_spreadsheet(heading, written):
    found = only(as_csv([{heading: written, "ChatTranscript": "User says: Hi; Bot says: Hello;"}]))
    assert found.started_at == datetime(2026, 1, 31, 12, tzinfo=UTC)


GOOD = as_lines([chat("a", "b")])


@pytest.mark.parametrize(
    ("data", "line", "words", "kept"),
    [
        (b"", 1, "empty", 0),
        (b"PK\x03\x04", 1, "archive", 0),
        (b"a,b\n1,2\n", 1, "Content or ChatTranscript", 0),
        (b'{"messages": [\n' + GOOD, 1, "not valid JSON", 1),
        (GOOD + b'\n{"messages": "hi"}\n', 3, "must be a list", 1),
        (GOOD + b'{"prompt": "hi"}\n', 2, "no conversation", 1),
        (GOOD + b'{"messages": [{"role": "human"}]}', 2, "needs a role", 1),
        (GOOD + b"[" * 100_000, 2, "nested", 1),
        (as_lines([chat("a", "b", id=1), chat("a", "c", id=1)]), 2, "file0:1", 1),
        (as_json([DAY[0], DAY[1] | {"content": "{"}]), 11, "content is not valid JSON", 1),
        (as_json([DAY[0], DAY[1] | {"content": None}]), 11, "empty", 1),
        (as_csv(DAY[:2])[:-40], 3, "content is not valid JSON", 1),
        (as_csv([DAY[0] | {"content": '{"a": "'.ljust(32_767)}]), 2, "spreadsheet", 0),
        (as_csv([DAY[0], row("x", user("a")), row("x", bot("b"), batch=2)]), 3, "Batch 1", 1),
        (as_lines([row("x", user("a"), {"text": "b"})]), 1, "Activity 2", 0),
        (as_lines([row("x", user("a"), bot("b", type="message."))]), 1, "needs a type", 0),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_a_problem_at_its_line(data, line, words, kept):
    reading = read(data)
    (problem,) = reading.problems
    assert (problem.file, problem.line, len(reading.transcripts)) == ("file0", line, kept)
    assert words in problem.message


def test_a_value_of_any_type_anywhere_gives_a_transcript_or_a_problem():
    def spoiled(value):
        if chance.random() < 0.04:
            return chance.choice([None, 7, -1e300, 10**30, True, "", "x", [], [1], {}, {"a": []}])
        if isinstance(value, dict):
            return {key: spoiled(item) for key, item in value.items()}
        return [spoiled(item) for item in value] if isinstance(value, list) else value

    chance = random.Random(4)
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f"}}]}
    samples = [each | {"content": json.loads(each["content"])} for each in DAY]
    samples += [{"messages": [*chat("a", FALLBACK)["messages"], call], "created": START}] * 2
    for _ in range(600):
        reading = read(
            as_lines([{"n": 1} | {k: spoiled(v) for k, v in chance.choice(samples).items()}])
        )
        assert reading.transcripts or reading.problems
        assert to_json(
            (reading, summarize(reading.transcripts), suggest_cases(reading.transcripts))
        )


@pytest.mark.parametrize(
    ("activities", "outcome", "trouble"),
    [
        ([bot("Hello")], "abandoned", None),
        ([user("Hours?"), bot("Nine to five. Anything else?")], "resolved", None),
        ([user("Hours?"), bot("Nine to five."), user("Thanks!")], "resolved", None),
        ([user("Hours?"), bot("Which shop?")], "abandoned", None),
        ([user("Hours?")], "abandoned", "silence"),
        ([user("Hours?"), bot("")], "resolved", None),
        ([user("Hours?"), bot(FALLBACK), ended("None")], "unresolved", "fallback"),
        ([user("Hours?"), bot(FALLBACK), user("Open?"), bot("Yes.")], "resolved", "fallback"),
        ([user("Hours?"), topic("Fallback"), bot("En ymmärrä.")], "unresolved", "fallback"),
        ([user("Hours?"), bot("Sorry, something went wrong.")], "unresolved", "error"),
        ([user("Help?"), bot("If something went wrong, write to us.")], "resolved", None),
        ([user("Hours?"), bot("Nine. I can connect you to an agent too.")], "resolved", None),
        ([user("Hours?"), bot("Blue."), user("That's wrong")], "unresolved", "rejected"),
        ([user("Hours?"), bot("Wait."), trace("HandOff")], "escalated", "escalation"),
        ([user("Talk to a human"), bot("Wait."), trace("HandOff"), user("Hm")], "escalated", None),
        (
            [
                user("Hours?"),
                trace("UnknownIntent"),
                trace("GPTAnswer", gptAnswerState="Answered"),
                bot("9."),
            ],
            "resolved",
            None,
        ),
    ],
)
def test_an_outcome_that_was_not_recorded_is_a_guess_that_says_so(activities, outcome, trouble):
    found = only(as_json([row("one", *activities)]))
    assert (found.outcome, found.is_guess) == (outcome, True)
    assert found.outcome_reason.startswith("A guess: ")
    assert [turn.trouble for turn in found.turns if turn.trouble] == [trouble] * bool(trouble)


def test_the_summary_counts_sessions():
    transcripts = read_rows(DAY).transcripts
    ids = [each.id for each in transcripts]
    assert from_json(to_json(summarize(transcripts))) == {
        "sessions": 4,
        "window": {"from": "2026-03-31T23:33:20Z", "to": "2026-03-31T23:36:25Z"},
        "outcomes": {"resolved": 1, "escalated": 1, "abandoned": 1, "unresolved": 1},
        "escalationRate": 0.25,
        "topTopics": [{"name": "Orders", "count": 1}, {"name": "Refunds", "count": 1}],
        "topTools": [{"name": "LookupOrder", "count": 1}],
        "testsLeftOut": 0,
        "sessionsWithoutTopic": 2,
        "unansweredQuestions": [
            {"question": "Do you sell gift cards?", "count": 2, "transcripts": ids[1:3]},
            {"question": "I want a refund", "count": 1, "transcripts": ids[3:]},
        ],
    }


def conversation(*activities):
    return only(as_json([row("c1", *activities)]))


def hero(**content):
    return [{"contentType": "application/vnd.microsoft.card.hero", "content": content}]


def test_a_cards_words_are_a_reply_and_are_in_no_id():
    def log(**content):
        said = [user("Where is it?"), bot("Here.", attachments=hero(**content))]
        return only(json.dumps(said).encode())

    shown = log(title="Shipped", buttons=[{"title": "Transferring you"}])
    assert (shown.turns[0].replies, shown.went_wrong) == (("Here.\nShipped",), False)
    assert shown.id == log().id


def test_abandon_is_a_recorded_outcome():
    found = conversation(user("Where is it?"), bot("It has shipped."), ended("Abandon"))
    assert (found.outcome, found.is_guess) == ("abandoned", False)


def test_a_contact_centres_handoff_event_is_an_escalation():
    found = conversation(user("Where is it?"), bot("Hold on."), trace("GenesysHandoff"))
    assert (found.outcome, found.turns[0].trouble) == ("escalated", "escalation")


def test_an_error_code_in_a_reply_is_an_error():
    turn = conversation(user("Where is it?"), bot("Later.\nError code: RateLimit")).turns[0]
    assert (turn.trouble, turn.errors) == ("error", ("Error code: RateLimit",))


def test_the_test_panes_notes_are_no_reply_and_a_streamed_reply_is_no_silence():
    note = bot("Answer not found") | {"from": {"role": "debug"}}
    piece = {"type": "typing", "channelData": {"streamType": "streaming", "chunkType": "delta"}}
    (turn,) = conversation(user("Where is it?"), note, piece).turns
    assert (turn.replies, turn.wordless, turn.trouble) == ((), 1, None)


def test_a_child_agent_that_has_the_users_role_is_the_bot():
    asked = user("Where is it?") | {"from": {"id": "a", "role": 1, "aadObjectId": "7"}}
    (turn,) = conversation(asked, user("It has shipped.") | {"from": {"id": "b", "role": 1}}).turns
    assert (turn.message, turn.reply) == ("Where is it?", "It has shipped.")


def test_test_pane_chats_are_summed_up_only_where_there_are_no_others():
    trial, real = (
        conversation(trace("ConversationInfo", isDesignMode=flag), user("Where is it?"), end)
        for flag, end in ((True, ended("HandOff")), (False, ended("Resolved")))
    )
    mixed, alone = summarize([trial, real]), summarize([trial])
    assert (mixed.sessions, mixed.escalation_rate, mixed.tests_left_out) == (1, 0, 1)
    assert (alone.sessions, alone.escalation_rate, alone.tests_left_out) == (1, 1, 0)


def test_the_test_panes_own_export_is_known_by_its_messages():
    assert conversation(user("Where is it?", channelData={"testMode": "Text"})).is_test
