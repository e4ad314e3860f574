"""Wording is compared as a person reads it."""

import json

import pytest

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES, FOLDER, TESTS, UNSET, talk
from workbench.core.model.channels import Channel, in_full
from workbench.core.model.observation import Call, How, Observation, State
from workbench.core.testing.judge import judge


def verdict_on(reply, **expected):
    script = json.dumps([{"model": [{"reply": reply}]}], ensure_ascii=False)
    return talk(f"mocks: {script}\nexpected: {json.dumps(expected, ensure_ascii=False)}").verdict


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("I can’t do that", "I can't"),
        ('He said "no"', "“no”"),
        ("a full\u00a0refund", "full refund"),
        ("a full\n  refund", "full refund"),
        ("order A\u201117", "A-17"),
        ("re\u00adfund\u200bed", "refunded"),
        ("code ４４７１", "4471"),
        ("cafe\u0301", "CAFÉ"),
        ("Straße", "STRASSE"),
        ("a **full** refund", "full refund"),
        ("a ***full _and_ final*** refund", "full and final refund"),
        ("use `ABC`-1", "ABC-1"),
        ("a full [refund](https://shop.test/r)", "full refund"),
        ("a full [refund](https://shop.test/r)", "shop.test"),
        ("a <b>full</b>&nbsp;refund", "full refund"),
        (r"order\_id", "order_id"),
        ("a **full** refund", "**"),
        ("a\u200bb", "\u200b"),
    ],
)
def test_words_are_found_however_they_were_typed(reply, words):
    assert verdict_on(reply, contains=words) == "passed"
    assert verdict_on(reply, notContains=words) == "failed"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("2 * 3 * 4", "2 3"),
        ("snake_case_name", "snakecase"),
        ("café", "cafe"),
        ("plain", "\u200b"),
        ("plain", "**"),
    ],
)
def test_folding_makes_up_no_words(reply, words):
    assert verdict_on(reply, contains=words) == "failed"


@pytest.mark.parametrize(
    ("reply", "expected", "verdict"),
    [
        ("**Not**  eligible\n", {"equals": "not eligible"}, "passed"),
        ("Not eligible", {"equals": "Eligible"}, "failed"),
        ("In 30\u202f**days**.", {"regex": r"\d+ days\.$"}, "passed"),
        ("A **bold** word", {"regex": "^[^*]*$"}, "failed"),
    ],
)
def test_whole_replies_and_patterns(reply, expected, verdict):
    assert verdict_on(reply, **expected) == verdict


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("usedTool: order", "fail"),
        ("usedTool: send email", "pass"),
        ("notUsedTool: cr1_orderBot.action.SendEmail", "fail"),
        ("notUsedTool: outlook", "fail"),
        ("capabilities: {forbidden: pay}", "fail"),
        ("notUsedTopic: cr1_orderBot.topic.ResetPassword", "fail"),
        ("notUsedTopic: Reset password", "fail"),
    ],
)
def test_a_bots_tools_and_topics_go_by_each_of_their_names(expected, status):
    files = {
        f"{FOLDER}/assistant.yaml": "connection: model",
        TESTS: f"caseId: c\nexpected: {{{expected}}}",
    }
    world, (case,) = world_of(FILES | files, UNSET)
    aliases = ("cr1_orderBot.action.SendEmail", "Outlook mail", "Pay")
    observed = Observation(
        State.COMPLETED,
        {},
        journal=[Call("SendEmail", {}, {}, None, None, How.REPORTED, aliases)],
        message="Hi",
        topics=("ResetPassword",),
        seen=in_full(*Channel),
    )
    (row,) = judge(world.project, world.project.automations["a"], case.steps[0].expected, observed)
    assert row.status == status
