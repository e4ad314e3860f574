import copy

import pytest

from tests.fixtures.bots import card, doubts, event, finished, nodes, says, step
from workbench.core.assistants.activity import is_from_bot, reply_text
from workbench.core.assistants.attribution import attribute

CITED = {"citation": [{"appearance": {"name": "Returns.pdf"}}, {"appearance": {"url": "x.test/a"}}]}
EVERYTHING = [
    step("cr1.action.Get.Weather"),
    step("MCP:cr1.topic.Docs:search_docs", "LlmSkill", "s2"),
    step("P:UniversalSearchTool", "KnowledgeSource", "s3"),
    step("cr1.topic.Refunds", "CustomTopic", "s4"),
    event("DynamicPlanStepFinished", stepId="s2", state="failed", error={"message": "No."}),
    event("DynamicPlanStepBindUpdate", stepId="s1", arguments={"city": "Oulu"}),
    event("DynamicPlanStepFinished", stepId="s1", observation={"degrees": -3}),
    event("IntentRecognition", intentTitle="Greeting"),
    nodes("Fallback", "SendActivity"),
    event("KnowledgeTraceData", citedKnowledgeSources=["cr1.file.Manual"]),
    says("Cold.", entities=[CITED]),
]


@pytest.mark.parametrize("absent", ["name", "valueType"])
def test_events_are_told_by_either_key_and_joined_on_their_step(absent):
    told = attribute([{k: v for k, v in each.items() if k != absent} for each in EVERYTHING])
    assert [(call.name, call.inputs, call.outputs, call.error) for call in told.calls] == [
        ("Get.Weather", {"city": "Oulu"}, {"degrees": -3}, None),
        ("search_docs", {}, None, "No."),
    ]
    assert told.topics == ("Refunds", "Greeting", "Fallback")
    assert told.citations == ("cr1.file.Manual", "Returns.pdf", "x.test/a")
    assert (doubts(told), told.sign_in) == ({}, False)


def test_channel_data_is_read_and_a_tool_told_both_ways_counts_once():
    told = attribute(
        [
            step("cr1.action.A"),
            says("", channelData={"actionName": "A", "ActionName": "B", "topicName": "T"}),
            says("", channelData={"toolName": "C", "ToolName": "D", "TopicName": "U"}),
            says("", channelData={"enclosingScope": {"topicName": "V"}}),
            says("", channelData={"citations": ["one", {"title": "two"}, {"position": 3}]}),
        ]
    )
    assert [call.name for call in told.calls] == ["A", "B", "C", "D"]
    assert (told.topics, told.citations) == (("T", "U", "V"), ("one", "two", "unnamed source"))


def test_a_tool_called_twice_is_two_calls_and_one_that_only_finishes_here_is_a_call():
    finished = event("DynamicPlanStepFinished", stepId="s0", taskDialogId="cr1.action.Late")
    told = attribute([finished, step("cr1.action.A"), step("cr1.action.A", step_id="s2")])
    assert [call.name for call in told.calls] == ["Late", "A", "A"]


def traced(state, **value):
    return event(f"ToolCallTrace:{state}", toolCallId="1", **value)


def typed(status, **more):
    entity = {"type": "toolCall", "toolCallId": "1", "toolName": "find", "status": status}
    return {"type": "typing", "entities": [entity | more]}


TOOLS, OTHERS = ("calls", "callResults"), ("topics", "citations")
SEND, TOPIC = step("cr1.action.Send"), step("cr1.topic.Orders", "CustomTopic")
SEARCH = step("P:UniversalSearchTool", "KnowledgeSource")
STARTED = traced("Started", toolName="find", toolKind="tool", filledParameters={"city": "Oulu"})


@pytest.mark.parametrize(
    ("activities", "untold"),
    [
        ([says("Hi")], TOOLS + OTHERS),
        ([event("DialogTracing", actions=[{}]), event("DynamicPlanStepTriggered")], TOOLS + OTHERS),
        ([says("Hi", channelData={"toolName": "A"}) | {"from": {"role": "user"}}], TOOLS + OTHERS),
        ([says("Hi", entities=[CITED])], (*TOOLS, "topics")),
        ([event("KnowledgeTraceData", citedKnowledgeSources=[])], (*TOOLS, "topics")),
        ([says("Hi", channelData={"topicName": "T"})], TOOLS),
        ([SEARCH], ()),
    ],
)
def test_what_is_not_spoken_of_is_not_seen(activities, untold):
    assert doubts(attribute(activities)) == dict.fromkeys(untold, "none")


@pytest.mark.parametrize(
    ("activities", "in_part"),
    [
        ([SEND, finished()], ()),
        ([TOPIC, nodes("Orders", "SetVariable", "ConditionGroup", "Question")], ()),
        ([nodes("Orders", "BeginDialog"), nodes("Thanks", "SendActivity")], ()),
        ([nodes("Orders", "BeginDialog", "SendActivity")], TOOLS),
        *(
            ([TOPIC, nodes("Orders", "SendActivity", kind), finished()], TOOLS)
            for kind in ("InvokeFlowAction", "InvokeConnectorAction", "HttpRequestAction", "New")
        ),
        ([TOPIC, finished()], TOOLS),
        ([event("IntentRecognition", intentTitle="Greeting")], TOOLS),
        (
            [event("DialogRedirect", targetDialogId="11111111-2222-3333-4444-555555555555")],
            (*TOOLS, "topics"),
        ),
        ([step("cr1.InvokeConnectedAgentTaskAction.Billing"), finished()], TOOLS + OTHERS),
        ([step("cr1.agent.Billing"), finished()], TOOLS + OTHERS),
        ([SEARCH, event("ConnectedAgentInitializeTraceData")], TOOLS + OTHERS),
        ([traced("Completed", toolName="Billing", toolKind="agent")], TOOLS + OTHERS),
        ([step("cr1.action.Send", "Novel"), finished()], TOOLS + OTHERS),
        ([SEARCH, step("", step_id="s2")], TOOLS),
        ([SEARCH, traced("Completed")], TOOLS),
        ([SEND], ["callResults"]),
        ([SEND, finished(state="cancelled", observation={})], ["callResults"]),
        ([SEARCH, event("turn.awaitConsent")], ["callResults"]),
        (
            [STARTED, traced("Completed", result='{"status":"suspended_for_consent"}')],
            ["callResults"],
        ),
        ([SEARCH, says("It is so [1].")], ["citations"]),
        ([SEARCH, says("", attachments=[{"contentType": "image/png"}])], ["reply"]),
        (
            [SEARCH, says("", attachments=[card("adaptive", body=[{"type": "Chart.Pie"}])])],
            ["reply"],
        ),
        ([SEARCH, says("It", type="typing", channelData={"streamType": "streaming"})], ["reply"]),
    ],
)
def test_what_may_hide_more_is_seen_in_part(activities, in_part):
    assert doubts(attribute(activities)) == dict.fromkeys(in_part, "part")


@pytest.mark.parametrize(
    "activities",
    [
        [STARTED, event("ToolCallTrace", status="Calling"), traced("Completed", result='{"n":3}')],
        [
            typed("started", filledParameters={"city": '"Oulu"'}),
            typed("completed", result='{"n":3}'),
        ],
    ],
)
def test_tool_call_traces_and_entities_are_calls(activities):
    told = attribute(activities)
    (call,) = told.calls
    assert (call.name, call.inputs, call.outputs) == ("find", {"city": "Oulu"}, {"n": 3})
    assert doubts(told) == {}


def test_only_a_call_that_finished_has_outputs():
    assert attribute([SEND]).calls[0].outputs is None
    assert attribute([SEND, finished(observation=None)]).calls[0].outputs == {}


def test_a_tool_is_known_by_its_whole_id_its_server_and_its_display_name():
    shown = {"schemaName": "cr1.action.Send", "displayName": "Mail a customer"}
    plan = event("DynamicPlanReceived", toolDefinitions=[shown])
    told = attribute([plan, SEND, step("MCP:cr1.topic.Books:add_line", "LlmSkill", "s2")])
    assert {call.name: call.aliases for call in told.calls} == {
        "Send": ("cr1.action.Send", "Mail a customer"),
        "add_line": ("MCP:cr1.topic.Books:add_line", "cr1.topic.Books", "Books"),
    }


@pytest.mark.parametrize(
    ("shown", "topics"), [("orders", ["Orders"]), ("Mail", ["Orders", "Mail"])]
)
def test_a_renamed_topic_is_listed_under_both_names(shown, topics):
    defined = [{"schemaName": "cr1.topic.Orders", "displayName": shown}]
    plan = event("DynamicPlanReceived", toolDefinitions=defined)
    assert list(attribute([plan, TOPIC]).topics) == topics


@pytest.mark.parametrize(("flag", "error"), [(True, "It is full."), (False, None)])
def test_is_error_fails_the_call_and_not_the_run(flag, error):
    result = {"isError": flag, "content": [{"type": "text", "text": "It is full."}]}
    told = attribute([SEND, finished(observation=result)])
    assert (told.calls[0].error, told.errors) == (error, ())


BLANK = {"userErrorCode": "flowActionBadRequest", "message": "A value is blank."}


@pytest.mark.parametrize(
    ("activities", "error"),
    [
        (
            [
                TOPIC,
                event("DialogTracing", actions=[{"exception": "A value is blank."}]),
                finished(state="failed", error=BLANK),
                nodes("OnError", "SendActivity"),
                says("Error Message: A value is blank.\nError Code: FlowActionBadRequest\nTime: 9"),
            ],
            "The step Orders failed: A value is blank. (flowActionBadRequest)",
        ),
        ([SEARCH, finished(state="failed")], "The step P:UniversalSearchTool failed."),
        ([STARTED, traced("Failed", errorMessage="403")], "The step find failed: 403"),
        (
            [SEND, event("DynamicPlanStepBlocked", stepId="s1", messageBlockedError={"code": "F"})],
            "The step Send failed: F",
        ),
        ([event("ErrorTraceData", errorCode="TooLong", errorMessage="Cut.")], "Cut. (TooLong)"),
        ([event("DynamicServerError", errorMessage="Down.")], "Down."),
        ([nodes("OnError", "SendActivity")], "The On Error topic ran."),
        ([says("Try later.\n\n**Error code:** RateLimit\nBye")], "Error code: RateLimit"),
        ([says("Sorry, error code: 2003. Conversation ID: c1.")], "Error code: 2003"),
        ([says("Fehlercode: RateLimit\nUnterhaltung: c1\nZeit (UTC): 9")], "Error code: RateLimit"),
        ([says("Error code: E04 means that the tray is empty.")], None),
        ([says("Your printer shows error code: E04")], None),
        ([nodes("Orders", "SendActivity"), says("Done.")], None),
    ],
)
def test_an_error_is_told_once(activities, error):
    assert attribute(activities).errors == ((error,) if error else ())


def test_footnotes_are_citations_where_nothing_else_lists_them():
    text = 'So [1][2].\n\n[1]: https://x.test/a "Returns.pdf"\n[2]: https://x.test/b'
    assert attribute([says(text)]).citations == ("Returns.pdf", "https://x.test/b")


def block(text, **more):
    return {"type": "TextBlock", "text": text} | more


CARDS = says(
    "Text",
    attachments=[
        card(
            "adaptive",
            speak="Spoken",
            body=[
                {"type": "ColumnSet", "columns": [{"items": [block("Column")]}], "rows": None},
                {"type": "Table", "rows": [{"cells": [{"items": [block(4471)]}]}]},
                {"type": "FactSet", "facts": [{"title": "State:", "value": "shipped"}]},
                {"type": "RichTextBlock", "inlines": ["Ri", {"type": "TextRun", "text": "ch"}]},
                {
                    "type": "Input.ChoiceSet",
                    "label": "Size",
                    "choices": [{"title": "Big", "value": "b"}],
                },
                {"type": "Image", "url": "https://x.test/logo.png"},
                block("Hidden", isVisible=False),
            ],
            actions=[
                {"type": "Action.Submit", "title": "Send", "data": {"text": "Data"}},
                {"type": "Action.ShowCard", "title": "More", "card": {"body": [block("Inner")]}},
            ],
        ),
        card("hero", title="Hero", subtitle="Sub", buttons=[{"title": "Open", "value": "link"}]),
        card("receipt", facts=[{"key": "No.", "value": "7"}], items=[{"title": "Tea"}], total="3"),
        {"contentType": "application/vnd.microsoft.card.thumbnail", "content": '{"text": "Small"}'},
    ],
    suggestedActions={"actions": [{"type": "imBack", "value": "Yes"}]},
)


def test_the_reply_is_what_a_person_sees_of_cards_and_buttons():
    assert reply_text([CARDS]).split("\n") == [
        *("Text", "Column", "4471", "State: shipped", "Rich", "Size", "Inner"),
        *("Hero", "Sub", "No. 7", "Tea", "3", "Small"),
        *("Big", "Send", "More", "Open", "Yes"),
    ]
    assert "reply" not in doubts(attribute([CARDS]))


def test_what_a_click_unfolds_is_in_the_reply():
    toggle = [{"type": "Action.ToggleVisibility"}]
    folded = card("adaptive", body=[block("Folded", isVisible=False)], actions=toggle)
    assert reply_text([says("", attachments=[folded])]) == "Folded"


@pytest.mark.parametrize("kind", ["oauth", "signin"])
def test_a_sign_in_card_is_noticed(kind):
    attachments = [{"contentType": f"application/vnd.microsoft.card.{kind}"}]
    assert attribute([says("", attachments=attachments)]).sign_in


def test_the_reply_is_the_bots_messages_alone():
    user, stored = says("Me") | {"from": {"role": 1}}, says("Two") | {"from": {"role": 0}}
    assert reply_text([user, says("One"), says("…", type="typing"), stored]) == "One\nTwo"
    note = says("Answer not found") | {"from": {"role": "debug"}}
    assert reply_text([user, says(" "), says(None), note]) is None
    assert not is_from_bot({"from": {"id": "me"}}, "me")


def test_any_part_of_an_activity_may_be_of_the_wrong_type():
    def spoiled(value):
        yield from (None, 7, "x", [], [None, [1]], {}, {"x": None}, True)
        keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
        for key in keys:
            for wrong in (
                spoiled(value[key]) if isinstance(value[key], dict | list) else spoiled({})
            ):
                changed = copy.copy(value)
                changed[key] = wrong
                yield changed

    for activity in (*EVERYTHING, CARDS, STARTED, typed("completed", result="{}")):
        for wrong in spoiled(activity):
            told = attribute([wrong, *EVERYTHING[:1]])
            assert "Get.Weather" in [call.name for call in told.calls]
            assert all(isinstance(name, str) for name in (*told.topics, *told.citations))
            assert isinstance(reply_text([wrong]), str | None)
