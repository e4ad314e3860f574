"""Every page and socket against every role. A route that is not listed here fails the build."""

from uuid import UUID

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.layers import get_channel_layer
from channels.routing import URLRouter
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import AnonymousUser
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import URLResolver, reverse
from django.utils import timezone

from tests.fixtures.archive import EXPORT, GIFT_CARDS, SHIPPED, with_archive
from tests.fixtures.claims import go_live
from tests.fixtures.helpdesk import SCRIPTED
from tests.fixtures.lender import upload
from tests.fixtures.played import played_run
from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES, SHOP
from tests.fixtures.tools import TOOLS
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.executions.services.execute import execute
from workbench.apps.notifications.services.deliveries import send_test
from workbench.apps.notifications.services.webhooks import add_webhook
from workbench.apps.projects.events import group_name
from workbench.apps.projects.evidence import list_evidence
from workbench.apps.projects.services.invitations import invite
from workbench.apps.projects.services.members import remove_member
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_comparison import start_comparison
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.generated import store_generated
from workbench.apps.suggestions.models import Asking
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.core.analysis.reports import CheckStatus, GeneratedCase, Safety, SafetyCheck
from workbench.core.language.codec import pack
from workbench.web import sockets, urls
from workbench.web.editors.drafts import EditorDraft, Subject, View

ROLES = ("owner", "teammate", "reviewer", "viewer")
READERS, EDITORS, OWNERS = set(ROLES), {"owner", "teammate"}, {"owner"}
GOLD = {"input": {"context": {"tier": "gold", "total": 100}}}
EDITED = EditorDraft(Subject.RULES, RULES, 1, "rules: []", view=View.YAML).packed()
OPEN_CASE = EditorDraft(Subject.CASE, CASES, 1, "", part=0, opened="gold").packed()
EVIDENCE = "assistants/greeter/evidence/wave.json"

OPEN = {"signin", "signin-link", "signout", "invitation", "sso-start", "sso-callback"}
PERSONAL = {"home", "account", "password", "create-key", "revoke-key", "new-project"}
PERSONAL |= {"inbox", "inbox-count", "choose-mail", "sso-link", "sso-unlink"}
# Name: who may, the method, and a request that is otherwise sound.
OF_A_PROJECT = {
    "jump": (READERS, "get", {"project": "shop", "q": "gold"}),
    "events": (READERS, "get", {}),
    "project": (READERS, "get", {}),
    "runs": (READERS, "get", {}),
    "history": (READERS, "get", {}),
    "backtest-form": (EDITORS, "get", {}),
    "upload-dataset": (EDITORS, "post", {}),
    "delete-dataset": (EDITORS, "post", {"dataset": "{dataset}"}),
    "start-backtest": (EDITORS, "post", {"rows": "{dataset}"}),
    "backtest-again": (EDITORS, "post", {}),
    "backtest-review": (EDITORS | {"reviewer"}, "post", {}),
    "backtest": (READERS, "get", {}),
    "cancel-backtest": (EDITORS, "post", {}),
    "backtest-rows": (EDITORS, "get", {}),
    "backtest-row": (EDITORS, "get", {}),
    "backtest-csv": (EDITORS, "get", {}),
    "save-backtest-row": (EDITORS, "post", {"name": "row", "expects": "after"}),
    "execution": (READERS, "get", {}),
    "answer-execution": (EDITORS, "post", {"step": "1"}),
    "cancel-execution": (EDITORS, "post", {}),
    "resume-execution": (EDITORS, "post", {}),
    "save-execution": (EDITORS, "post", {}),
    "erase-execution": (EDITORS, "post", {}),
    "erase-reference": (EDITORS, "post", {"reference": "order-7"}),
    "count-overdue": (OWNERS, "get", {"execution_days": "30"}),
    "set-retention": (OWNERS, "post", {"execution_days": "30"}),
    "delete-project": (OWNERS, "post", {"confirm": "shop"}),
    "workbench": (READERS, "get", {"tab": "tests", "case": "wrong"}),
    "regions": (READERS, "get", {"case": "wrong"}),
    "run": (READERS, "get", {}),
    "result": (READERS, "get", {}),
    "comment-on-result": ({"owner", "reviewer"}, "post", {"text": "Too low.", "layer": "rules"}),
    "comment-on-review": ({"owner", "reviewer"}, "post", {"text": "Why a tenth?"}),
    "compare-runs": (READERS, "get", {"with": "{run}"}),
    "compare-variants": (EDITORS, "post", {"repeat": "2"}),
    "side-by-side": (READERS, "get", {}),
    "releases": (READERS, "get", {"automation": "discount"}),
    "review": (READERS, "get", {}),
    "ask-review": (EDITORS | {"reviewer"}, "post", {}),
    "ask-promotion": (EDITORS | {"reviewer"}, "post", {"release": "1", "env": "dev"}),
    "decide-review": ({"owner", "reviewer"}, "post", {"decision": "reject"}),
    "publish": (EDITORS, "post", {}),
    "publish-ready": (EDITORS, "post", {"ready": " discount"}),
    "make-release": (EDITORS, "post", {}),
    "run-release": (EDITORS, "post", {"release": "1", "env": "dev"}),
    "audit-report": (READERS, "get", {"release": "1"}),
    "promote": (EDITORS, "post", {"release": "1", "env": "dev"}),
    "start-project-run": (EDITORS, "post", {}),
    "start-run": (EDITORS, "post", {}),
    "cancel-run": (EDITORS, "post", {}),
    "run-failed-again": (EDITORS, "post", {}),
    "run-once": (EDITORS, "post", {}),
    "what-if": (EDITORS, "post", {"case": "gold"}),
    "what-if-form": (EDITORS, "get", {"case": "gold"}),
    "save-test": (
        EDITORS,
        "post",
        {"document": pack(GOLD), "revision": "1", "case-id": "new", "key": "discount"},
    ),
    "say": (EDITORS, "post", {"chat": "{chat}", "message": "Hello"}),
    "save-chat": (EDITORS, "post", {"chat": "{chat}", "case-id": "hello", "contains": "Hi"}),
    "keep-test": (
        EDITORS,
        "post",
        {"case": "greets", "name": "kept", "document": pack({"input": {"message": "Hi"}})},
    ),
    "keep-variant": (EDITORS, "post", {"name": "kept", "instructions": "Be brief."}),
    "renew-identity": (READERS, "post", {}),
    "test-dialog": (EDITORS, "get", {"suggestion": "{suggestion}"}),
    "run-test": (EDITORS, "post", {"suggestion": "{suggestion}", "tier": "irreversible"}),
    "rehearsal": (EDITORS, "get", {"run": "{dry-run}"}),
    "open-suggestion": (EDITORS, "get", {"suggestion": "{suggestion}"}),
    "dismiss-suggestion": (EDITORS, "post", {"suggestion": "{suggestion}"}),
    "dismiss-asking": (EDITORS, "post", {"asking": "{asking}"}),
    "mark-seen": (READERS, "post", {"suggestion": "{suggestion}"}),
    "suggest-tests": (EDITORS, "post", {}),
    "start-analysis": (EDITORS, "post", {"kind": "mutate"}),
    "cancel-analysis": (EDITORS, "post", {"analysis": "{analysis}"}),
    "save-counterexample": (EDITORS, "post", {"analysis": "{analysis}", "check": "chaos"}),
    "save-suggestion": (EDITORS, "post", {"suggestion": "{generated}"}),
    "save-generated": (EDITORS, "post", {}),
    "add-member": (OWNERS, "post", {"username": "oscar", "role": "viewer"}),
    "change-role": (OWNERS, "post", {"username": "ted", "role": "viewer"}),
    "remove-member": (OWNERS, "post", {"username": "ted"}),
    "editors:edit": (EDITORS, "post", {"draft": EDITED, "do": "save", "source": "rules: []"}),
    "editors:newer": (READERS, "get", {"file": RULES, "revision": "0"}),
    "editors:check": (READERS, "post", {"draft": EDITED}),
    "editors:freeze-case": (EDITORS, "post", {"run": "{played}", "case": "played", "case-id": "a"}),
    "editors:accept-actual": (EDITORS, "post", {"run": "{run}", "case": "wrong", "row": "0"}),
    "editors:duplicate-case": (EDITORS, "post", {"draft": OPEN_CASE}),
    "editors:delete-case": (EDITORS, "post", {"draft": OPEN_CASE}),
    "editors:delete-file": (EDITORS, "post", {"file": CASES}),
    "editors:delete": (EDITORS, "post", {}),
    "editors:new-table": (EDITORS, "post", {"name": "rates", "columns": "tier, set.rate"}),
    "editors:rename": (EDITORS, "post", {"name": "rebate"}),
    "editors:fetch-tools": (EDITORS, "post", {}),
    "editors:new-file": (EDITORS, "post", {"name": "notes.md"}),
    "editors:new-action": (EDITORS, "post", {"name": "ship", "tier": "soft", "way": "script"}),
    "transcripts": (READERS, "get", {"tab": "tests"}),
    "transcript": (READERS, "get", {"id": SHIPPED}),
    "import-transcripts": (EDITORS, "post", {}),
    "pull-transcripts": (EDITORS, "post", {"source": "dev/crm"}),
    "delete-transcript": (EDITORS, "post", {"id": SHIPPED}),
    "save-transcript-tests": (EDITORS, "post", {"assistant": "desk", "case": GIFT_CARDS}),
    "import-files": (EDITORS, "post", {"automation": "shipping", "revision": "1"}),
    "unaccepted": (READERS, "get", {}),
    "accept-changes": (EDITORS, "post", {"seen": "{}"}),
    "settings": (OWNERS, "get", {}),
    "invite": (OWNERS, "post", {"role": "viewer"}),
    "map-group": (OWNERS, "post", {"group": "auditors", "role": "viewer"}),
    "unmap-group": (OWNERS, "post", {"group": "staff"}),
    "revoke-invitation": (OWNERS, "post", {"invitation": "{invitation}"}),
    "switch-gate": (OWNERS, "post", {"switch": "require_tests", "state": "on"}),
    "rename-project": (OWNERS, "post", {"name": "store"}),
    "choose-plan": (set(), "post", {"plan": "free"}),
    "edit-connection": (OWNERS, "post", {"type": "http", "name": "erp", "url:value": "${CRM_URL}"}),
    "remove-connection": (OWNERS, "post", {"name": "spare"}),
    "choose-ai": (OWNERS, "post", {"name": ""}),
    "set-secret": (OWNERS, "post", {"name": "CRM_URL", "value": "http://127.0.0.1"}),
    "remove-secret": (OWNERS, "post", {"name": "SPARE"}),
    "edit-webhook": (
        OWNERS,
        "post",
        {"name": "new", "url": "http://127.0.0.1", "format": "json", "events": "run.red"},
    ),
    "remove-webhook": (OWNERS, "post", {"webhook": "{webhook}"}),
    "send-test": (OWNERS, "post", {"webhook": "{webhook}"}),
    "retry-delivery": (OWNERS, "post", {"delivery": "{delivery}"}),
    "test-connection": (OWNERS, "post", {"name": "model"}),
    "editors:test-assistant": (OWNERS, "post", {"type": "existing", "connection": "model"}),
    "editors:new-assistant": (
        EDITORS,
        "post",
        {"name": "waver", "type": "existing", "connection": "model"},
    ),
    "editors:functions": (READERS, "get", {}),
    "editors:export": (READERS, "get", {}),
    "editors:review-evidence": (
        {"owner", "reviewer"},
        "post",
        {"path": EVIDENCE, "digest": "{evidence}", "state": "disabled"},
    ),
    "editors:new-ruleset": (EDITORS, "post", {"name": "returns"}),
}
# A GET of these draws their form.
DIALOGS = ("save-chat", "editors:new-", "edit-connection", "set-secret", "import-files")
DIALOGS += ("editors:rename",)
DIALOGS += (
    "edit-webhook",
    "compare-variants",
)
ON_A_RELEASE = {
    "publish",
    "publish-ready",
    "make-release",
    "run-release",
    "promote",
    "audit-report",
    "ask-promotion",
}
# The state that each needs its execution to be in.
ON_AN_EXECUTION = {
    "execution": {},
    "save-execution": {},
    "erase-execution": {},
    "answer-execution": {"status": "waiting", "waiting_step": 1, "waiting_name": "manager"},
    "cancel-execution": {"status": "waiting"},
    "resume-execution": {"status": "stalled"},
}
ON_A_BACKTEST = {name for name in OF_A_PROJECT if "backtest" in name} | {"delete-dataset"}
ORDERS = b"tier,total\ngold,100\n"
ON_AN_ACTION = {"test-dialog", "run-test", "rehearsal"}
ON_AN_ASSISTANT = {"say", "save-chat", "editors:export", "editors:review-evidence"}
ON_AN_ASSISTANT |= {"keep-test", "keep-variant"}
ON_AN_ASSISTANT |= {"editors:fetch-tools", "compare-variants", "editors:freeze-case"}


def routes(patterns=urls.urlpatterns, namespace="", arguments=()):
    found = {}
    for each in patterns:
        names = (*arguments, *each.pattern.converters)
        if isinstance(each, URLResolver):
            inner = f"{each.namespace}:" if each.namespace else namespace
            found |= routes(each.url_patterns, inner, names)
        else:
            found[f"{namespace}{each.name}"] = names
    return found


@pytest.fixture
def project(make_project, owner):
    wipe = {path: text.encode() for path, text in TOOLS.items() if "/wipe/" in path}
    spare = SHOP["project.yaml"] + (
        b"connections:\n  spare: {type: http, url: '${SPARE}'}\n"
        b"  model: {type: openai, url: '${MODEL_URL}', model: small}\n"
    )
    greeter = {"assistants/greeter/assistant.yaml": b"connection: model\ninstructions: Greet.\n"}
    greeter["assistants/greeter/tests/own.yaml"] = SCRIPTED.encode()
    greeter[EVIDENCE] = b'{"key": "wave", "title": "Wave", "when": "a", "expectedBehavior": "b"}'
    made = make_project("shop", with_archive(SHOP | wipe | greeter | {"project.yaml": spare}))
    import_transcripts(owner, made, [("day.json", EXPORT)])
    set_secret(owner, made, "SPARE", "http://127.0.0.1")
    made.group_roles.create(group="staff", role="viewer")
    return made


@pytest.fixture
def ids(owner, ai, project):
    wipe = project.automations.get(name="wipe")
    asking = Asking.objects.create(
        project=project,
        automation=wipe,
        revision=project.revisions.get(),
        asked_by=owner.user,
        status="error",
    )
    discount = project.automations.get(name="discount")
    case = {"caseId": "found", **GOLD, "expected": {"errors": False}}
    broken = SafetyCheck("discount", "chaos", CheckStatus.BROKEN, "", case=case)
    analysis = start_analysis(owner, discount, "safety")
    analysis.status, analysis.packed_report = "finished", pack(Safety(1, (broken,), ()))
    analysis.save()
    store_generated(discount, owner.user, [GeneratedCase("discount", "", case)], timezone.now())
    webhook = add_webhook(owner, project, "ci", "http://127.0.0.1", "json", ["run.red"]).webhook
    delivery = send_test(owner, project, webhook.pk)
    project.deliveries.update(status="failed")
    return {
        "{webhook}": str(webhook.pk),
        "{delivery}": str(delivery.pk),
        "{analysis}": str(analysis.pk),
        "{generated}": str(project.suggestions.get().pk),
        "{suggestion}": str(suggest_test(ai, project, "tool", "wipe", {}).pk),
        "{dry-run}": str(run_action(owner, wipe, {}).pk),
        "{evidence}": list_evidence(owner, project)[0].digest,
        "{invitation}": str(invite(owner, project, "viewer").invitation.pk),
        "{asking}": str(asking.pk),
    }


@pytest.fixture
def ask(client, owner, teammate, project, automation, work, ids):
    run = start_run(owner, project, automation)
    work()
    known = {"project": "shop", "automation": "discount", "run_id": run.pk, "position": 1}
    known["review_id"] = ask_for_review(teammate, automation).pk

    editors = owner, teammate

    def greeted(actor):
        opening = Opening(mocks=[{"model": [{"reply": "Hi"}, {"reply": "Hi again"}]}])
        chat = start_chat(actor, project.automations.get(name="greeter"), opening)
        say(actor, chat, "Hello")
        return str(chat.pk)

    def backtested():
        """Of a draft that is under review and differs from what is released."""
        set_gate(owner, project, require_tests=False)
        release_all(owner, project)
        rewrite(teammate, project, RULES, b"0.1", b"0.2")
        dataset = upload(owner, project, ORDERS)
        ids["{dataset}"] = str(dataset.pk)
        started = start_backtest(owner, automation, dataset)
        work()
        review = ask_for_review(teammate, automation)
        return {"backtest_id": started.pk, "key": "0-0", "review_id": review.pk}

    def ask_as(actor, name, method, data):
        if name in ON_A_BACKTEST and "backtest_id" not in known:
            known.update(backtested())
        client.force_login(actor.user) if actor else client.logout()
        given = known | {"automation": "wipe"} if name in ON_AN_ACTION else known
        if name in ON_AN_ASSISTANT:
            given = known | {"automation": "greeter"}
            ids["{chat}"] = greeted(actor if actor in editors else owner)
        if name == "editors:freeze-case" and "{played}" not in ids:
            ids["{played}"] = str(played_run(owner, project, work).pk)
        if name == "side-by-side":
            greeter = project.automations.get(name="greeter")
            given = known | {"run_id": start_comparison(owner, project, greeter, RunRequest()).pk}
            work()
        given = given | {"execution_id": UUID(int=1)}
        url = reverse(name, kwargs={key: given[key] for key in routes()[name]})
        data = {key: ids.get(value, value) for key, value in data.items()}
        data = {key: value.replace("{run}", str(run.pk)) for key, value in data.items()}
        if (name, method) == ("import-transcripts", "post"):
            data = {"files": SimpleUploadedFile("day.json", EXPORT)}
        if (name, method) == ("upload-dataset", "post"):
            data = {"file": SimpleUploadedFile("orders.csv", ORDERS)}
        if (name, method) == ("import-files", "post"):
            data["files"] = SimpleUploadedFile("more.csv", b"caseId,weight,expected.fee\nb,2,4\n")
        with transaction.atomic():
            if name in ON_A_RELEASE:
                set_gate(owner, project, require_tests=False)
                release_all(owner, project)
            if name in ON_AN_EXECUTION:
                set_gate(owner, project, require_tests=False)
                go_live(owner, project)
                execute(owner, automation, "dev", GOLD["input"]["context"])
                project.executions.update(id=UUID(int=1), **ON_AN_EXECUTION[name])
            if name == "decide-review":
                # Nobody may decide on a change of their own.
                project.revisions.update(author=teammate.user)
            response = getattr(client, method)(url, data)
            transaction.set_rollback(True)
        return response

    return ask_as


def test_every_route_is_listed():
    assert routes().keys() == OPEN | PERSONAL | OF_A_PROJECT.keys()
    assert [str(each.pattern) for each in sockets.websocket_urlpatterns] == [
        "live/<str:project>/socket"
    ]


@pytest.mark.parametrize("name", OF_A_PROJECT)
def test_each_role_gets_what_it_may_and_no_more(request, ask, outsider, name):
    allowed, method, data = OF_A_PROJECT[name]
    for role in ROLES:
        status = ask(request.getfixturevalue(role), name, method, data).status_code
        assert status in ((200, 204, 302) if role in allowed else (403,)), role
    assert ask(outsider, name, method, data).status_code == 404
    assert ask(None, name, method, data).url.startswith("/signin?next=")


@pytest.mark.parametrize("name", sorted(PERSONAL))
def test_personal_pages_need_a_sign_in(client, db, name):
    for method in client.get, client.post:
        assert method(reverse(name)).url.startswith("/signin?next=")


def test_nothing_is_changed_by_a_get(ask, owner):
    for name, (_, method, data) in OF_A_PROJECT.items():
        if method == "post" and not name.startswith(DIALOGS):
            assert ask(owner, name, "get", data).status_code == 405, name


@pytest.mark.parametrize("query", ["", "?tab=tests&case=wrong", "?tab=runner&panel=whatif"])
def test_a_viewer_is_shown_no_control_that_writes(client, ask, viewer, teammate, query):
    url = f"/p/shop/discount/{query}"
    client.force_login(teammate.user)
    assert "/run" in client.get(url).text
    client.force_login(viewer.user)
    for page in client.get(url).text, client.get("/p/shop/").text:
        for control in ("Run all", "Run case", "Runner", "What if", "New case", "Accept actual"):
            assert control not in page
        assert "New rule set" not in page and "Add member" not in page


def test_a_viewer_sees_suggestions_but_nothing_that_runs_them(client, ask, viewer, teammate):
    for actor, offered in (teammate, True), (viewer, False):
        client.force_login(actor.user)
        page = client.get("/p/shop/wipe/").text
        assert "Suggested by AI" in page
        for control in ("Test…", "Run…", "Test again…", "Suggest tests", "New action"):
            assert (control in page) is offered, control
        assert "/p/shop/settings" not in page


def socket_of(user):
    socket = WebsocketCommunicator(URLRouter(sockets.websocket_urlpatterns), "/live/shop/socket")
    socket.scope["user"] = user
    return socket


@pytest.mark.django_db(transaction=True)
def test_only_members_may_open_the_socket(request, project, outsider):
    @async_to_sync
    async def opens(user):
        socket = socket_of(user)
        accepted, _ = await socket.connect(30)
        await socket.disconnect()
        return accepted

    assert all(opens(request.getfixturevalue(role).user) for role in ROLES)
    assert not opens(outsider.user)
    assert not opens(AnonymousUser())


@pytest.mark.django_db(transaction=True)
def test_a_removed_member_loses_the_socket(project, owner, viewer):
    @async_to_sync
    async def after_removal():
        socket = socket_of(viewer.user)
        await socket.connect(30)
        await sync_to_async(remove_member)(owner, project, viewer.name)
        event = {"type": "project.changed", "topics": ["members"], "runs": []}
        await get_channel_layer().group_send(group_name(project.pk), event)
        while (said := await socket.receive_output(30))["type"] != "websocket.close":
            assert "members" not in said["text"]
        return said

    assert after_removal()["type"] == "websocket.close"
