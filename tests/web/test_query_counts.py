"""A list page makes as many queries for a few rows as for many."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures.helpdesk import SCRIPTED, helpdesk
from tests.fixtures.shop import SHIPPING_RULES, SHOP, shipping_table
from tests.fixtures.tools import TOOLS
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.accounts.services.users import ensure_user
from workbench.apps.projects.services.accept_changes import accept_changes
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.members import add_member
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.services.suggest_test import suggest_test

WIPE = {path: text.encode() for path, text in TOOLS.items() if "/wipe/" in path}
HELPER = {
    path: text.encode()
    for path, text in helpdesk("${MODEL_URL}").items()
    if not path.startswith("assistants/far/")
}
PAGES = [
    "/",
    "/account",
    "/jump?project=shop&q=w",
    "/p/shop/",
    "/p/shop/runs",
    "/p/shop/shipping/",
    "/p/shop/shipping/?tab=tests",
    "/p/shop/shipping/?tab=history",
    "/p/shop/shipping/regions?q=s:failed",
    "/p/shop/shipping/regions?case=w1",
    "/p/shop/wipe/regions",
    "/p/shop/helper/?tab=runner",
    "/p/shop/helper/?tab=tests&case=greets",
    "/runs/{last}",
    "/runs/{last}/results/1",
    "/runs/{last}/compare?with={first}&show=still-failing",
]


def count_queries(client, url):
    assert client.get(url).status_code == 200, url
    with CaptureQueriesContext(connection) as queries:
        client.get(url)
    return len(queries)


@pytest.fixture
def grow(owner, ai, project, work):
    """Gives the project that many failing cases, and a few more of everything else."""

    def to(cases, more):
        names = [f"more-{cases}-{number}" for number in range(more)]
        rulesets = {f"rulesets/{name}/ruleset.yaml": SHOP[SHIPPING_RULES] for name in names}
        project.refresh_from_db()
        table = shipping_table(cases, failing=range(cases + 1))
        scripted = {
            f"assistants/helper/tests/{name}.yaml": SCRIPTED.replace("greets", name).encode()
            for name in names
        }
        save_files(owner, project, project.revision, table | rulesets | WIPE | HELPER | scripted)
        runs, wipe = [], project.automations.get(name="wipe")
        accept_changes(owner, project, {e.path: e.digest for e in list_unaccepted(owner, project)})
        for name in names:
            add_member(owner, project, ensure_user(name).username, "viewer")
            create_key(owner, name)
            suggest_test(ai, project, "ruleset", name, {})
            run_action(owner, wipe, {"text": name})
            create_project(owner, name)
            runs.append(start_run(owner, project))
            work()
        project.refresh_from_db()
        notes = {f"actions/wipe/{name}.txt": name.encode() for name in names}
        save_files(ai, project, project.revision, notes)
        script = Opening(mocks=[{"model": [{"reply": name} for name in names]}])
        chat = start_chat(owner, project.automations.get(name="helper"), script)
        for name in names:
            assert say(owner, chat, name).observed.reply == name
        return {"first": runs[0].pk, "last": runs[-1].pk}

    return to


def test_list_pages_make_as_many_queries_for_300_rows_as_for_3(client, owner, grow):
    client.force_login(owner.user)
    counts = []
    for cases, more in (3, 2), (300, 5):
        runs = grow(cases, more)
        counts.append({page: count_queries(client, page.format(**runs)) for page in PAGES})
    assert counts[1] == counts[0]
