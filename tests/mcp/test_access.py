"""Every tool against every role and kind of key. A tool that is not in the table fails."""

import pytest

from tests.fixtures.archive import EXPORT, SHIPPED
from tests.fixtures.greeter import GREETER
from tests.fixtures.greeter import SCRIPT as SAID
from tests.fixtures.lender import upload
from tests.fixtures.notifier import NOTIFIER, SCRIPT
from tests.fixtures.shop import RULES, SHIPPING_RULES, SHOP
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.projects.queries import open_draft
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.core.language.codec import to_json
from workbench.mcp.catalogue import TOOLS, call, offered

OK, NO, UNSEEN = "ok", "forbidden", "not-found"
CALLERS = {
    "owner": ("owner", {}),
    "editor": ("teammate", {}),
    "ai-key": ("owner", {"is_ai": True}),
    "scoped-key": ("owner", {"automation_id": "discount"}),
    "reviewer": ("reviewer", {}),
    "viewer": ("viewer", {}),
    "read-only-key": ("owner", {"access": KeyAccess.READ_ONLY}),
    "execute-only-key": ("owner", {"access": KeyAccess.EXECUTE_ONLY}),
    "key-of-another-item": ("owner", {"automation_id": "shipping"}),
    "outsider": ("outsider", {}),
}
# In the order of CALLERS, but for the last two, which each row gives.
READS = (OK, OK, OK, OK, OK, OK, OK, NO)
WRITES = (OK, OK, OK, OK, NO, NO, NO, NO)
OF_THE_PROJECT = (OK, OK, OK, NO, OK, OK, OK, NO, NO, UNSEEN)
OF_ANOTHER = (OK, OK, OK, UNSEEN, NO, NO, NO, NO, UNSEEN, UNSEEN)
SHOP_ = {"project": "shop"}
ANALYSED = SHOP_ | {"name": "discount", "wait": 0}
TABLE = {
    "list_transcripts": (SHOP_, OF_THE_PROJECT),
    "get_transcript": (SHOP_ | {"id": SHIPPED}, OF_THE_PROJECT),
    "summarize_transcripts": (SHOP_, OF_THE_PROJECT),
    "tests_from_transcripts": (SHOP_, OF_THE_PROJECT),
    "list_items": (SHOP_, (*READS, OK, UNSEEN)),
    "get_item": (SHOP_ | {"name": "discount"}, (*READS, UNSEEN, UNSEEN)),
    "get_schema": ({"type": "ruleset"}, (*READS, OK, OK)),
    "validate": (SHOP_, (*READS, OK, UNSEEN)),
    "get_run": ({"wait": 0}, (*READS, NO, UNSEEN)),
    "upsert_item": (SHOP_ | {"path": RULES, "content": "rules: []\n"}, (*WRITES, NO, UNSEEN)),
    "what_if": (SHOP_ | {"name": "discount", "case": "gold"}, (*WRITES, UNSEEN, UNSEEN)),
    "ruleset_run_tests": (SHOP_ | {"ruleSetId": "discount", "wait": 0}, (*WRITES, UNSEEN, UNSEEN)),
    "assistant_chat": (SHOP_ | {"name": "greeter", "message": "Hi", "mocks": SAID}, OF_ANOTHER),
    "assistant_run_tests": (SHOP_ | {"name": "greeter", "wait": 0}, OF_ANOTHER),
    "assistant_compare": (SHOP_ | {"name": "greeter", "wait": 0}, OF_ANOTHER),
    "verify": (ANALYSED, (*READS, UNSEEN, UNSEEN)),
    "mutate": (ANALYSED, (*WRITES, UNSEEN, UNSEEN)),
    "generate_tests": (ANALYSED, (*WRITES, UNSEEN, UNSEEN)),
    "check_safety": (ANALYSED, (*WRITES, UNSEEN, UNSEEN)),
    "list_datasets": (SHOP_, OF_THE_PROJECT),
    "backtest": (
        ANALYSED | {"dataset": "orders.csv", "against": "revision:1"},
        (OK, OK, OK, NO, NO, NO, NO, NO, UNSEEN, UNSEEN),
    ),
    "suggest_test": (SHOP_ | {"type": "ruleset", "name": "discount"}, (*WRITES, NO, UNSEEN)),
}


@pytest.fixture
def project(make_project):
    return make_project("shop", SHOP | GREETER | {p: text.encode() for p, text in NOTIFIER.items()})


@pytest.fixture
def actors(request, project, with_key):
    def make(user, limits):
        if scope := limits.get("automation_id"):
            limits = {"automation_id": project.automations.get(name=scope).pk}
        return with_key(request.getfixturevalue(user), **limits)

    return {name: make(*how) for name, how in CALLERS.items()}


def outcome(answer):
    return answer.data["code"] if answer.is_error else OK


def test_the_table_knows_every_tool():
    assert set(TABLE) == set(TOOLS)


@pytest.mark.parametrize("name", TABLE)
def test_who_may_call_it(name, actors, owner, project, automation):
    arguments, expected = TABLE[name]
    import_transcripts(owner, project, [("day.json", EXPORT)])
    if name == "backtest":
        upload(owner, project, b"tier,total\ngold,1\n", "orders.csv")
    if name == "get_run":
        arguments = arguments | {"id": str(start_run(owner, project, automation).pk)}
    found = {who: outcome(call(actor, name, arguments)) for who, actor in actors.items()}
    assert found == dict(zip(CALLERS, expected, strict=True))


def test_a_key_is_offered_only_what_it_may_call(actors):
    for who in "owner", "read-only-key", "execute-only-key":
        column = list(CALLERS).index(who)
        allowed = {name for name, (_, row) in TABLE.items() if row[column] == OK}
        assert {tool.name for tool in offered(actors[who])} == allowed


def test_not_even_an_owner_changes_the_project_file(actors, owner, project):
    change = SHOP_ | {"path": "project.yaml", "content": "format: 1\nname: mine\n"}
    assert {outcome(call(actor, "upsert_item", change)) for actor in actors.values()} == {
        NO,
        UNSEEN,
    }
    assert open_draft(owner, project).number == 1


def test_an_outsider_cannot_tell_a_project_from_none(actors):
    for name, (arguments, _) in TABLE.items():
        if "project" in arguments:
            absent = call(actors["outsider"], name, arguments | {"project": "absent"})
            assert call(actors["outsider"], name, arguments) == absent


@pytest.mark.parametrize("who", ["outsider", "scoped-key"])
def test_nothing_out_of_reach_is_named_or_shown(who, actors, owner, project):
    suggestion = suggest_test(owner, project, "tool", "notify", {"customer": "Ada"})
    ran = run_action(owner, project.automations.get(name="notify"), {"customer": "Ada"})
    call(owner, "upsert_item", SHOP_ | {"path": SHIPPING_RULES, "content": "rulez: []\n"})
    calls = [
        ("list_items", {}),
        ("validate", {}),
        ("get_item", {"name": "notif"}),
        ("get_item", {"name": "discount"}),
        ("get_item", {"path": "actions/notif/notif.py"}),
        ("ruleset_run_tests", {"ruleSetId": "shippin"}),
        ("suggest_test", {"type": "tool", "name": "notif"}),
        ("suggest_test", SHOP_ | {"type": "tool", "name": "notif"}),
        ("get_run", {"id": str(suggestion.pk)}),
        ("get_run", {"id": str(ran.pk), "wait": 0}),
        ("upsert_item", SHOP_ | {"path": RULES, "content": SHOP[RULES].decode() + "# new\n"}),
    ]
    for name, arguments in calls:
        told = to_json(call(actors[who], name, arguments)).decode()
        assert [word for word in ("notify", "shipping", "Ada") if word in told] == [], name
    assert call(actors[who], "get_item", SHOP_ | {"path": SCRIPT}).is_error


def test_a_scoped_key_cannot_confirm_a_guess_at_another_file(actors):
    same = SHOP_ | {"path": SHIPPING_RULES, "content": SHOP[SHIPPING_RULES].decode()}
    assert outcome(call(actors["scoped-key"], "upsert_item", same)) == NO
