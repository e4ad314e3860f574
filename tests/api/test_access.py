"""Every route against every role and every kind of key."""

import hashlib

import pytest
from django.db import transaction

from tests.fixtures.analyses import broken, checked, generated
from tests.fixtures.archive import EXPORT, GIFT_CARDS, SHIPPED, UPLOAD, with_archive
from tests.fixtures.greeter import EVIDENCE, GREETER, SCRIPT
from tests.fixtures.lender import upload
from tests.fixtures.orders import waiting_execution
from tests.fixtures.played import played_run
from tests.fixtures.shipping import release_all
from tests.fixtures.shop import SHOP, shipping_table
from workbench.api.urls import urlpatterns
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.notifications.services.deliveries import send_test
from workbench.apps.notifications.services.webhooks import add_webhook
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_comparison import start_comparison
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.apps.transcripts.services.pull_transcripts import pull_transcripts

# "scoped" is the owner's key for `discount`, "elsewhere" for `shipping`, and "abroad" for an
# automation in another project.
MEMBERS = {"owner", "editor", "reviewer", "viewer", "ai", "read-only", "execute-only"}
MEMBERS |= {"scoped", "elsewhere", "viewer-ai"}
STRANGERS = {"outsider", "abroad"}
ANY_KEY = MEMBERS | STRANGERS
READERS = MEMBERS - {"execute-only"}
READ_ONE = READERS - {"elsewhere"}
READ_ALL = READ_ONE - {"scoped"}
WRITE_ALL = {"owner", "editor", "ai"}
WRITE_ONE = WRITE_ALL | {"scoped"}
CALLERS = WRITE_ONE - {"ai"}
COMMENTERS = {"owner", "reviewer", "scoped"}
KEEPERS = {"owner", "editor"}

ORDERS = b"tier,total\ngold,100\n"
DRAFT = {
    "revision": 1,
    "files": {p: d.decode() for p, d in (SHOP | GREETER | shipping_table(1)).items()},
}
TRY = {"context": {"tier": "gold", "total": 1}}
TO_DEV = {"environment": "dev"}
CONFIRMED = {"confirmRed": True}
SUGGESTION = {"type": "ruleset", "name": "discount", "inputs": {"tier": "gold"}}
REVIEW = {
    "path": EVIDENCE,
    "digest": hashlib.sha256(GREETER[EVIDENCE]).hexdigest(),
    "state": "disabled",
}
IMPORT = {"files": {"more.csv": "caseId,weight,expected.fee\nb,2,4\n"}, "automation": "shipping"}
ASSISTANT = {"name": "new", "settings": {"type": "command", "command": ["python3"]}}

# (method, route): (who gets through, the status that they get, a body)
ROUTES = {
    ("GET", "me"): (ANY_KEY, 200, None),
    ("GET", "projects"): (ANY_KEY - {"execute-only"}, 200, None),
    ("POST", "projects"): (
        {"owner", "editor", "reviewer", "viewer", "outsider"},
        201,
        {"name": "new"},
    ),
    ("GET", "projects/<name>"): (READERS, 200, None),
    ("PATCH", "projects/<name>"): ({"owner"}, 200, {"requireTests": True}),
    ("GET", "automations/<id>/gate"): (READ_ONE, 200, None),
    ("GET", "automations/<id>/versions"): (READ_ONE, 200, None),
    ("POST", "automations/<id>/versions"): ({"owner", "editor", "scoped"}, 201, CONFIRMED),
    ("POST", "automations/<id>/reviews"): ({"owner", "editor", "reviewer", "scoped"}, 201, None),
    ("GET", "reviews/<id>"): (READ_ONE, 200, None),
    ("POST", "reviews/<id>/approve"): ({"reviewer"}, 200, None),
    ("POST", "reviews/<id>/reject"): ({"reviewer"}, 200, None),
    ("GET", "projects/<name>/environments"): (READ_ALL, 200, None),
    ("GET", "projects/<name>/releases"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/releases"): ({"owner", "editor"}, 201, None),
    ("GET", "projects/<name>/releases/<number>"): (READ_ALL, 200, None),
    ("GET", "projects/<name>/releases/<number>/audit-report"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/releases/<number>/promote"): ({"owner", "editor"}, 200, TO_DEV),
    ("POST", "projects/<name>/releases/<number>/reviews"): (
        {"owner", "editor", "reviewer"},
        201,
        TO_DEV,
    ),
    ("GET", "projects/<name>/files"): (READ_ALL, 200, None),
    ("PUT", "projects/<name>/files"): (WRITE_ALL, 200, DRAFT),
    ("POST", "projects/<name>/imports"): (WRITE_ALL, 200, IMPORT),
    ("GET", "projects/<name>/automations"): (READERS, 200, None),
    ("GET", "projects/<name>/test-runs"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/test-runs"): (WRITE_ALL, 202, None),
    ("GET", "automations/<id>"): (READ_ONE, 200, None),
    ("GET", "automations/<id>/impact"): (READ_ONE, 200, None),
    ("POST", "projects/<name>/copies"): (WRITE_ALL, 201, {}),
    ("GET", "automations/<id>/verify"): (READ_ONE, 200, None),
    ("POST", "automations/<id>/analyses"): (WRITE_ONE, 202, {"kind": "safety"}),
    ("POST", "automations/<id>/generated-cases"): (WRITE_ONE, 201, None),
    ("GET", "analyses/<id>"): (READ_ONE, 200, None),
    ("POST", "analyses/<id>/cancel"): (WRITE_ONE, 200, None),
    ("POST", "analyses/<id>/cases"): (WRITE_ONE, 201, {"check": "capped"}),
    ("POST", "suggestions/<id>/cases"): (WRITE_ONE, 201, None),
    ("GET", "automations/<id>/cases"): (READ_ONE, 200, None),
    ("GET", "automations/<id>/test-runs"): (READ_ONE, 200, None),
    ("POST", "automations/<id>/test-runs"): (WRITE_ONE, 202, None),
    ("POST", "automations/<id>/sandbox-runs"): (WRITE_ONE, 200, TRY),
    ("POST", "automations/<id>/what-if"): (WRITE_ONE, 200, {"case": "gold", "set": {"total": 1}}),
    ("POST", "rulesets/<id>/test-runs"): (WRITE_ONE, 200, None),
    ("GET", "projects/<name>/suggestions"): (READERS, 200, None),
    ("POST", "projects/<name>/suggestions"): (WRITE_ONE, 201, SUGGESTION),
    ("GET", "suggestions/<id>"): (READ_ONE, 200, None),
    ("GET", "projects/<name>/audit-log"): ({"owner"}, 200, None),
    ("PUT", "projects/<name>/folder"): ({"owner"}, 200, {"folder": ""}),
    ("GET", "projects/<name>/group-roles"): ({"owner"}, 200, None),
    ("PUT", "projects/<name>/group-roles"): ({"owner"}, 200, {"groups": {"staff": "viewer"}}),
    ("GET", "projects/<name>/webhooks"): ({"owner"}, 200, None),
    ("POST", "projects/<name>/webhooks"): ({"owner"}, 201, {"name": "a", "url": "http://[::1]"}),
    ("PATCH", "projects/<name>/webhooks/<webhook>"): ({"owner"}, 200, {"format": "slack"}),
    ("DELETE", "projects/<name>/webhooks/<webhook>"): ({"owner"}, 200, None),
    ("POST", "projects/<name>/webhooks/<webhook>/test"): ({"owner"}, 202, None),
    ("GET", "projects/<name>/deliveries"): ({"owner"}, 200, None),
    ("POST", "projects/<name>/deliveries/<delivery>/retry"): ({"owner"}, 202, None),
    ("GET", "projects/<name>/secrets"): ({"owner"}, 200, None),
    ("PUT", "projects/<name>/secrets/<secret>"): ({"owner"}, 200, {"value": "another"}),
    ("DELETE", "projects/<name>/secrets/<secret>"): ({"owner"}, 200, None),
    ("GET", "automations/<id>/action-runs"): (READ_ALL, 200, None),
    ("POST", "automations/<id>/action-runs"): ({"owner", "editor"}, 202, None),
    ("GET", "action-runs/<id>"): (READ_ALL, 200, None),
    ("GET", "projects/<name>/transcripts"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/transcripts"): ({"owner", "editor"}, 200, UPLOAD),
    ("GET", "projects/<name>/transcripts/<transcript>"): (READ_ALL, 200, None),
    ("DELETE", "projects/<name>/transcripts/<transcript>"): ({"owner", "editor"}, 200, None),
    ("GET", "projects/<name>/transcript-summary"): (READ_ALL, 200, None),
    ("GET", "projects/<name>/transcript-tests"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/transcript-tests"): (
        WRITE_ALL,
        200,
        {"assistant": "desk", "caseIds": [GIFT_CARDS]},
    ),
    ("POST", "projects/<name>/transcript-pulls"): ({"owner", "editor"}, 202, {"connection": "crm"}),
    ("GET", "projects/<name>/transcript-pulls/<pull>"): (READ_ALL, 200, None),
    ("GET", "projects/<name>/evidence"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/evidence-reviews"): ({"owner", "reviewer"}, 200, REVIEW),
    ("POST", "projects/<name>/connection-tests"): ({"owner"}, 200, {"connection": "absent"}),
    ("POST", "projects/<name>/assistants"): ({"owner"}, 201, ASSISTANT),
    ("GET", "automations/<id>/chats"): (READ_ALL, 200, None),
    ("POST", "automations/<id>/chats"): (WRITE_ALL, 201, None),
    ("POST", "automations/<id>/comparisons"): (WRITE_ALL, 202, None),
    ("GET", "comparisons/<id>"): (READ_ALL, 200, None),
    ("GET", "chats/<id>"): (READ_ALL, 200, None),
    ("POST", "chats/<id>/turns"): ({"owner"}, 200, {"message": "Bye"}),
    ("POST", "chats/<id>/cases"): (WRITE_ALL, 201, {"caseId": "chat"}),
    ("POST", "test-runs/<id>/renew"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>/results"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>/events"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>/junit"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>/bundle"): (READ_ALL, 200, None),
    ("GET", "test-runs/<id>/comparison"): (READ_ONE, 200, None),
    ("GET", "test-runs/<id>/comments"): (READ_ONE, 200, None),
    ("POST", "test-runs/<id>/comments"): (COMMENTERS, 201, {"caseId": "wrong", "text": "Too low."}),
    ("GET", "reviews/<id>/comments"): (READ_ONE, 200, None),
    ("POST", "reviews/<id>/comments"): (COMMENTERS, 201, {"text": "Why a tenth?"}),
    ("POST", "test-runs/<id>/cases"): (WRITE_ALL, 201, {"caseId": "kept", "ofCase": "played"}),
    ("POST", "test-runs/<id>/cancel"): (WRITE_ONE, 200, None),
    ("POST", "rulesets/<id>/executions"): (CALLERS | {"execute-only"}, 202, {"environment": "dev"}),
    ("POST", "projects/<name>/environments/<environment>/rulesets/<ruleset>/executions"): (
        CALLERS | {"execute-only"},
        202,
        None,
    ),
    ("GET", "projects/<name>/executions"): (READERS, 200, None),
    ("GET", "executions/<id>"): (READ_ONE, 200, None),
    ("POST", "executions/<id>/answer"): (CALLERS, 200, {"step": 1}),
    ("POST", "executions/<id>/resume"): (CALLERS, 202, None),
    ("POST", "executions/<id>/cancel"): (CALLERS, 200, None),
    ("DELETE", "executions/<id>"): (CALLERS, 200, None),
    ("DELETE", "projects/<name>/executions"): (CALLERS | {"elsewhere"}, 200, {"reference": "a"}),
    ("GET", "projects/<name>/retention"): ({"owner"}, 200, None),
    ("PATCH", "projects/<name>/retention"): ({"owner"}, 200, {"executionDays": 30}),
    ("DELETE", "projects/<name>"): ({"owner"}, 200, {"confirm": "shop"}),
    ("GET", "projects/<name>/datasets"): (READ_ALL, 200, None),
    ("POST", "projects/<name>/datasets"): (KEEPERS, 201, ORDERS),
    ("GET", "datasets/<id>"): (READ_ALL, 200, None),
    ("DELETE", "datasets/<id>"): (KEEPERS, 200, None),
    ("GET", "automations/<id>/backtests"): (READ_ONE, 200, None),
    ("POST", "automations/<id>/backtests"): (WRITE_ALL, 202, None),
    ("GET", "backtests/<id>"): (READ_ONE, 200, None),
    ("POST", "backtests/<id>/cancel"): (WRITE_ONE, 200, None),
    ("GET", "backtests/<id>/rows"): (KEEPERS, 200, None),
    ("GET", "backtests/<id>/rows/<row>"): (KEEPERS, 200, None),
    ("POST", "backtests/<id>/cases"): (KEEPERS, 201, {"row": "0-0", "caseId": "from-a-row"}),
    ("GET", "reviews/<id>/backtests"): (READ_ONE, 200, None),
    ("POST", "reviews/<id>/backtests"): (WRITE_ONE | {"reviewer"}, 202, None),
}
PUBLIC = {("GET", "schema"), ("GET", "docs")}


def test_the_table_knows_every_route():
    *routes, catch_all = urlpatterns
    served = {
        (method.upper(), str(route.pattern).replace("<str:", "<"))
        for route in routes
        for method in ("get", "post", "put", "patch", "delete")
        if hasattr(route.callback.view_class, method)
    }
    assert catch_all.callback.__name__ == "no_such_route"
    assert served == ROUTES.keys() | PUBLIC


@pytest.fixture
def project(make_project):
    action = b"tier: hard\nscript: {command: [python3, -V]}\n"
    return make_project("shop", SHOP | GREETER | {"actions/ping/action.yaml": action})


@pytest.fixture
def callers(api_as, project, automation, make_project, owner, teammate, reviewer, viewer, outsider):
    abroad = make_project("other", SHOP).automations.first()
    return {
        "owner": api_as(owner),
        "editor": api_as(teammate),
        "reviewer": api_as(reviewer),
        "viewer": api_as(viewer),
        "outsider": api_as(outsider),
        "ai": api_as(owner, is_ai=True),
        "viewer-ai": api_as(viewer, is_ai=True),
        "read-only": api_as(owner, access=KeyAccess.READ_ONLY),
        "execute-only": api_as(owner, access=KeyAccess.EXECUTE_ONLY),
        "scoped": api_as(owner, automation_id=automation.pk),
        "elsewhere": api_as(owner, automation_id=project.automations.get(name="shipping").pk),
        "abroad": api_as(owner, automation_id=abroad.pk),
        "nobody": api_as(None),
    }


@pytest.mark.parametrize(("method", "route"), ROUTES)
def test_each_caller_gets_what_its_rights_allow(
    method, route, callers, owner, project, automation, work
):
    run = start_run(owner, project, automation)
    if route.endswith("/verify"):
        start_analysis(owner, automation, "verify")
    work()
    set_secret(owner, project, "TOKEN", "hunter2")
    action = project.automations.get(name="ping")
    greeter = project.automations.get(name="greeter")
    chat = start_chat(owner, greeter, Opening(mocks=SCRIPT))
    say(owner, chat, "Hi")
    automation = greeter if "chats" in route or "comparisons" in route else automation
    subject = {
        "chats": chat,
        "comparisons": route.startswith("comparisons")
        and start_comparison(owner, project, greeter, RunRequest()),
        "analyses": route.startswith("analyses") and checked(owner, automation, [broken()]),
        "test-runs": run,
        "reviews": route.startswith("reviews") and ask_for_review(owner, automation),
        "suggestions": suggest_test(owner, project, **SUGGESTION),
        "action-runs": run_action(owner, action, {}),
    }.get(route.split("/")[0], action if "action-runs" in route else automation)
    if "datasets" in route or "backtests" in route:
        dataset = upload(owner, project, ORDERS)
        backtest = start_backtest(owner, automation, dataset, against="revision:1")
        work()
        subject = {"datasets": dataset, "backtests": backtest}.get(route.split("/")[0], subject)
    if route == "test-runs/<id>/cases":
        subject = played_run(owner, project, work)
    if route == "suggestions/<id>/cases":
        generated(owner, automation, 10)
        subject = project.suggestions.get(author="solver")
    path = route.replace("<name>", "shop").replace("<id>", str(subject.pk))
    path = path.replace("<secret>", "TOKEN").replace("<row>", "0-0")
    path += "?name=orders.csv" if route.endswith("/datasets") else ""
    path = path.replace("<environment>", "dev").replace("<ruleset>", automation.name)
    path += f"?with={run.pk}" if route.endswith("/comparison") else ""
    if "<webhook>" in route or "<delivery>" in route:
        webhook = add_webhook(owner, project, "ci", "http://127.0.0.1", "json", ["run.red"]).webhook
        path = path.replace("<webhook>", str(webhook.pk))
        path = path.replace("<delivery>", str(send_test(owner, project, webhook.pk).pk))
        project.deliveries.update(status="failed")
    if "/releases" in route:
        path = path.replace("<number>", str(release_all(owner, project).number))
    if "transcript" in route:
        save_files(owner, project, 1, with_archive(SHOP))
        import_transcripts(owner, project, [("day.json", EXPORT)])
        pull = pull_transcripts(owner, project, "crm")
        path = path.replace("<transcript>", SHIPPED).replace("<pull>", str(pull.pk))
    if "executions" in route:
        waiting = waiting_execution(owner, automation)
        if route.startswith("executions"):
            path = route.replace("<id>", str(waiting.pk))
    allowed, success, body = ROUTES[method, route]
    body = {"reference": str(chat.pk)} if route.endswith("/copies") else body
    if route == "automations/<id>/backtests":
        body = {"dataset": str(dataset.pk), "against": "revision:1"}

    def expected(name):
        if name in allowed:
            return success
        if name == "nobody":
            return 401
        return 404 if name in STRANGERS and "<" in route else 403

    def status(caller):
        with transaction.atomic():
            found = caller.send(method, path, body).status_code
            transaction.set_rollback(True)
        return found

    assert callers.keys() == ANY_KEY | {"nobody"}
    assert {n: status(c) for n, c in callers.items()} == {n: expected(n) for n in callers}


def test_lists_hold_only_what_the_key_reaches(callers, owner, project):
    def names(caller, path):
        return [each["name"] for each in callers[caller]("GET", path)["results"]]

    assert names("owner", "projects") == ["other", "shop"]
    assert names("scoped", "projects") == ["shop"]
    assert names("outsider", "projects") == []
    assert names("scoped", "projects/shop/automations") == ["discount"]
    whole = start_run(owner, project)
    callers["scoped"]("GET", f"test-runs/{whole.pk}", expect=403)


def test_a_key_also_goes_in_the_bearer_header(client, api):
    def status(secret):
        return client.get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert (status(api.secret), status("cw_wrong")) == (200, 401)


def test_a_session_reads_but_never_writes(client, owner, project):
    client.force_login(owner.user)
    assert client.get("/api/v1/projects/shop").status_code == 200
    assert client.post("/api/v1/projects/shop/test-runs").status_code == 401
