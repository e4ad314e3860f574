import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.fixtures.archive import EXPORT, GIFT_CARDS, SHIPPED, with_archive
from tests.fixtures.loopback import completion, loopback
from tests.fixtures.model_logs import used
from tests.fixtures.shop import RULES, SHOP
from tests.fixtures.transcripts import (
    DAY,
    FALLBACK,
    as_csv,
    as_json,
    as_lines,
    bot,
    chat,
    row,
    user,
)
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.executions.references import case_from
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.transcripts import queries
from workbench.apps.transcripts.queries import read_filter
from workbench.apps.transcripts.services.delete_transcript import delete_transcript
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.apps.transcripts.services.pull_transcripts import pull_transcripts
from workbench.apps.transcripts.services.save_tests import save_tests
from workbench.core.assistants.transcripts import read_transcripts, summarize
from workbench.core.assistants.transcripts.masking import CARD, IBAN
from workbench.mcp.catalogue import call

SUITE = "assistants/desk/tests/from-transcripts.yaml"


@pytest.fixture
def project(make_project):
    return make_project("shop", with_archive(SHOP))


@pytest.fixture
def bring(owner, project):
    return lambda data, name="day.json": import_transcripts(owner, project, [(name, data)])


def counts(imported):
    return imported.added, imported.extended, imported.known


def test_importing_twice_adds_nothing_even_from_another_format(bring, owner, project):
    assert counts(bring(EXPORT)) == (4, 0, 0)
    assert counts(bring(as_csv(DAY))) == (0, 0, 4)
    read = read_transcripts([("day.json", EXPORT)]).transcripts
    assert tuple(queries.get_transcript(owner, project, each.id) for each in read) == read
    assert queries.summarize_transcripts(owner, project) == summarize(read)


def test_a_conversation_that_went_on_replaces_its_beginning_and_never_the_reverse(
    bring, owner, project
):
    first = row("long", user("Hello"), bot("Hi"))
    bring(as_json([first]))
    assert counts(bring(as_json([first, row("long", user("More"), bot("Yes"), batch=1)])))[1] == 1
    assert counts(bring(as_json([first]))) == (0, 0, 1)
    assert queries.list_transcripts(owner, project).get().heading.turns == 2


def test_a_broken_line_is_named_and_spoils_no_other(bring):
    imported = bring(as_lines([chat("A", "B")]) + b"{oops\n" + as_lines([chat("C\0", "D")]), "log")
    assert imported.added == 2
    assert [(each.file, each.line) for each in imported.problems] == [("log", 2)]


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"outcome": "escalated"}, 1),
        ({"wentWrong": "false", "topic": "Orders"}, 1),
        ({"topic": "Order"}, 0),
        ({"tool": "LookupOrder"}, 1),
        ({"search": "MALMÖ"}, 1),
        ({"search": "%"}, 0),
        ({"search": "\0"}, 0),
        ({"bot": "other"}, 0),
        ({"since": "2026-03-31", "before": "2026-04-02"}, 4),
        ({"since": "2026-04-02"}, 0),
    ],
)
def test_filters(bring, owner, project, query, count):
    bring(EXPORT)
    assert queries.list_transcripts(owner, project, read_filter(query)).count() == count


@pytest.mark.parametrize("query", [{"outcome": "sad"}, {"since": "soon"}, {"wentWrong": "1"}])
def test_a_filter_that_makes_no_sense_is_refused(query):
    with pytest.raises(Invalid, match=next(iter(query))):
        read_filter(query)


def test_each_project_has_its_own(bring, owner, project, make_project):
    bring(EXPORT)
    other = make_project("other", SHOP)
    assert import_transcripts(owner, other, [("day.json", EXPORT)]).added == 4
    delete_transcript(owner, other, SHIPPED)
    assert queries.get_transcript(owner, project, SHIPPED).tools == ("LookupOrder",)
    with pytest.raises(NotFound):
        queries.get_transcript(owner, other, SHIPPED)


def test_a_saved_case_fails_on_the_bad_answer_and_passes_on_a_good_one(bring, owner, project, work):
    bring(EXPORT)
    assert save_tests(owner, project, "desk", [GIFT_CARDS]).saved == (GIFT_CARDS,)
    for reply, verdict in (FALLBACK, "failed"), ("Yes, from 10 euros.", "passed"):
        with loopback(lambda seen, reply=reply: completion(reply)) as model:
            set_secret(owner, project, "DESK_URL", model.url)
            run = start_run(owner, project, project.automations.get(name="desk"))
            work()
        assert run.results.get().verdict == verdict


def test_saving_again_writes_each_case_once(bring, owner, project):
    bring(EXPORT)
    every = [case.case_id for case in queries.suggested_tests(owner, project).cases]
    save_tests(owner, project, "desk", [GIFT_CARDS])
    assert list(save_tests(owner, project, "desk", every * 2).saved) == every[1:]
    assert save_tests(owner, project, "desk", every).saved == ()
    suite = open_draft(owner, project).files[SUITE].decode()
    assert suite.count("caseId") == len(every) > 1
    assert "ada@aalto.test" not in suite
    with pytest.raises(Conflict):
        save_tests(owner, project, "desk", ["made-up"])
    with pytest.raises(Invalid):
        save_tests(owner, project, "discount", every)


def test_a_pull_that_breaks_off_keeps_what_came_and_the_next_adds_the_rest(
    make_project, owner, ai, work
):
    def answer(seen):
        if "second" not in seen.target:
            return {"value": DAY[:3], "@odata.nextLink": f"{crm.url}/second"}
        return last_page

    with loopback(answer) as crm:
        project = make_project("shop", with_archive(SHOP, crm.url))
        set_secret(owner, project, "CRM_TOKEN", "a-long-token")
        # An AI's unaccepted edit cannot reach a connection, so it is no reason to refuse.
        save_files(ai, project, 1, {RULES: SHOP[RULES] + b"# edited\n"})
        for last_page, expected in [  # noqa: B007
            ((403, {}), ("error", 3, 0)),
            ({"value": DAY[3:]}, ("finished", 1, 3)),
        ]:
            before = len(crm.seen)
            pull = pull_transcripts(owner, project, "crm")
            assert pull_transcripts(owner, project, "crm") == pull and len(crm.seen) == before
            work()
            pull.refresh_from_db()
            assert (pull.status, pull.added, pull.known) == expected, pull.message
            assert ("403" in pull.message) is (pull.status == "error")
    assert crm.seen[0].headers["Authorization"] == "Bearer a-long-token"
    with pytest.raises(Invalid, match="no dataverse connection"):
        pull_transcripts(owner, project, "desk-model")


def test_the_tools_read_what_a_person_imported(bring, ai):
    bring(EXPORT)
    assert call(ai, "list_transcripts", {"outcome": "escalated"}).data["total"] == 1
    assert "LookupOrder" in call(ai, "get_transcript", {"id": SHIPPED}).text
    assert call(ai, "summarize_transcripts", {}).data["escalationRate"] == 0.25
    suite = call(ai, "tests_from_transcripts", {}).data["yaml"]
    saved = call(ai, "upsert_item", {"project": "shop", "path": SUITE, "content": suite})
    assert GIFT_CARDS in suite and not saved.is_error and not saved.data["problems"]


PAGES = [f"/p/shop/transcripts?tab={tab}" for tab in ("summary", "conversations", "tests")]


@pytest.mark.parametrize("url", [*PAGES, "/api/v1/projects/shop/transcripts"])
def test_as_many_queries_for_300_as_for_3(client, bring, owner, url):
    client.force_login(owner.user)

    def queries_with(count):
        bring(as_lines(chat(f"Do you sell item {n}?", FALLBACK) for n in range(count)))
        client.get(url)
        with CaptureQueriesContext(connection) as asked:
            assert "Do you sell item" in client.get(url).text
        return len(asked)

    assert queries_with(3) == queries_with(300)


def test_what_users_wrote_stays_text(client, owner, project):
    client.force_login(owner.user)
    data = as_lines([chat("<b>bold</b> move", f"<b>bold</b> {FALLBACK}")]) + b"{oops\n"
    files = {"files": SimpleUploadedFile("<b>bold.jsonl", data)}
    pages = [client.post("/p/shop/import-transcripts", files).text]
    assert "bold.jsonl:2" in pages[0]
    key = queries.list_transcripts(owner, project).get().key
    pages += [client.get(url).text for url in (*PAGES, f"/p/shop/transcript?id={key}")]
    assert all("&lt;b&gt;bold" in page and "<b>bold" not in page for page in pages)


def test_only_editors_and_owners_read_or_find_payment_details(
    bring, project, owner, teammate, reviewer, viewer, client
):
    card, iban = "4111 1111 1111 1111", "DE89370400440532013000"
    form = user("") | {"value": {"pan": 4111111111111111, "mail": "ann@corp.test"}}
    said = [user(f"Pay account {card} or {iban} now"), bot(f"{FALLBACK} {iban}"), form, bot(card)]
    bring(as_json([row("paid", *said)]))
    key = queries.list_transcripts(owner, project).get().key
    api = "/api/v1/projects/shop/transcript"
    doors = [f"{api}{rest}" for rest in ("s", f"s/{key}", "-summary", "-tests")]
    doors += [f"/p/shop/transcripts?tab={tab}" for tab in ("summary", "conversations", "tests")]
    doors.append(f"{reverse('transcript', args=['shop'])}?id={key}")

    def leaks(text):
        return [each for each in (card, "4111111111111111", iban, "ann@") if each in text]

    def finds(actor, search):
        return queries.list_transcripts(actor, project, read_filter({"search": search})).count()

    for actor, is_raw in (owner, True), (teammate, True), (reviewer, False), (viewer, False):
        client.force_login(actor.user)
        answers = [client.get(door) for door in doors]
        assert {answer.status_code for answer in answers} == {200}
        assert len(leaks("".join(answer.text for answer in answers))) == 4 * is_raw
        assert [finds(actor, each) for each in ("pay account", "account 4", "de893")] == [
            1,
            is_raw,
            is_raw,
        ]
    agent = Actor(owner.user, through_mcp=True)
    for tool in ("list_transcripts", "summarize_transcripts", "tests_from_transcripts"):
        told = repr(call(agent, tool, {}))
        assert "Pay account" in told and not leaks(told)
    told = repr(call(agent, "get_transcript", {"id": key, "activities": True}))
    assert "Pay account" in told and not leaks(told)
    copied = case_from(agent, project, key, None, "desk").case
    assert copied.steps[0].input.message == f"Pay account {CARD} or {IBAN} now"


def test_the_page_the_api_and_mcp_all_make_mocks_of_a_conversations_results(
    bring, owner, project, client
):
    files = {
        "actions/trace-parcel/action.yaml": b"tier: read-only",
        "assistants/parcels/assistant.yaml": b"connection: desk-model\ntools: [trace-parcel]",
    }
    save_files(owner, project, 1, files)
    call_made = "trace-parcel", {}, "Lost so tell ada@aalto.test"
    bring(as_lines([used(call_made), used(call_made, message="Well?", reply="It is lost.")]))
    mock = "returns: Lost so tell user@example.com"
    fine = queries.list_transcripts(owner, project).get(went_wrong=False).key
    agent = Actor(owner.user, through_mcp=True)
    for given in {}, {"id": fine}:
        assert mock in repr(call(agent, "tests_from_transcripts", given | {"assistant": "parcels"}))
    client.force_login(owner.user)
    (case,) = client.get("/api/v1/projects/shop/transcript-tests?assistant=parcels").json()["cases"]
    assert case["document"]["mocks"][0]["action"] == "trace-parcel"
    assert "Save as test" in client.get(reverse("transcript", args=["shop"]), {"id": fine}).text
    for given in {"id": fine}, {"case": case["caseId"]}:
        client.post(
            reverse("save-transcript-tests", args=["shop"]), given | {"assistant": "parcels"}
        )
    suite = open_draft(owner, project).files["assistants/parcels/tests/from-transcripts.yaml"]
    assert suite.decode().count(mock) == 2
    broken = {"assistants/parcels/assistant.yaml": b"connection: gone\ntools: [gone]"}
    save_files(owner, project, open_draft(owner, project).number, broken)
    tab = client.get(
        reverse("transcripts", args=["shop"]), {"tab": "tests", "assistant": "parcels"}
    )
    assert "something went wrong" in tab.text
