"""The package of docs/plugins.md, really installed: in commands, on a server and in its pages."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import ServedProject
from tests.browser.test_editing import save
from tests.fixtures.loopback import loopback
from tests.fixtures.server import CASEWRIGHT, clean_environment, eventually
from tests.fixtures.shop import SHOP
from tests.manual.tables import DOCS

RULES, CASES = "rulesets/cards/ruleset.yaml", "rulesets/cards/tests/cards.yaml"
FILES = {
    "project.yaml": "format: 1\nname: shop\n",
    RULES: """\
inputs:
  card: {type: String, required: true}
rules:
  - name: accept
    when: {expr: isCard(card)}
    then: [set: {accepted: true, fee: 1}]
    else: [set: {accepted: false, fee: 0}]
""",
    CASES: """\
caseId: good
input: {context: {card: "4242424242424242"}}
expected:
  assertions: [{key: accepted, equals: true}]
  validCard: card
""",
    "rulesets/cards/tests/more.csv": "card,expected.accepted,expected.validCard\n"
    "4111111111111111,true,card\n4111111111111112,false,\n",
    **{path: data.decode() for path, data in SHOP.items() if "/shipping/" in path},
}
INVARIANTS = """\
invariants:
  - {name: decides, expected: {assertions: {key: accepted, isNull: false}}}
  - {name: agrees, expected: {assertions: {expr: "accepted = null or accepted = (fee = 1)"}}}
  - {name: refuses, when: {key: card, equals: "12"}, expected: {facts: {context.accepted: false}}}
  - {name: valid, when: {key: card, equals: "18"}, expected: {validCard: card}}
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """For each version, a folder that pip has installed it in."""
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL)

    def install(version):
        source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
        for path, text in blocks:
            (source / path).parent.mkdir(exist_ok=True)
            (source / path).write_text(text.replace('version = "1.0"', f'version = "{version}"'))
        flags = ["--no-index", "--no-build-isolation", "--no-deps", "--target", site]
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", *flags, source], check=True)
        return site

    return {version: install(version) for version in ("1.0", "2.0")}


def desk(seen):
    is_known = seen.headers.get("X-Desk-Token") == "open-sesame-123"
    return {"text": "hello"} if is_known else (401, b"Who are you?")


def test_commands_use_its_function_expectation_and_connection(installed, tmp_path):
    def casewright(*words, site=installed["1.0"]):
        env = clean_environment() | {"PYTHONPATH": str(site), "TOKEN": "open-sesame-123"}
        command = [CASEWRIGHT, *words]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    with loopback(desk) as service:
        connection = (
            f"connections: {{desk: {{type: acme, url: '{service.url}', token: '${{TOKEN}}'}}}}"
        )
        for path, text in (
            FILES
            | {
                "project.yaml": FILES["project.yaml"] + connection,
                RULES: FILES[RULES] + INVARIANTS,
                "rulesets/cards/tests/wrong.csv": "card,expected.validCard\n4111111111111112,card",
                "assistants/helper/assistant.yaml": "connection: desk",
                "assistants/helper/tests/hi.csv": "message,expected.contains\nHi,hello",
            }
        ).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        run = json.loads(casewright("test", "--json").stdout)
    wanting = [(r["caseId"], r["message"]) for r in run["results"] if r["verdict"] != "passed"]
    assert (len(run["results"]), wanting) == (6, [("wrong-2", "card is not a valid card number")])

    report = json.loads(casewright("safety", "rulesets/cards", "--json").stdout)
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    # Only what holds whatever the function gives is proved.
    assert statuses["agrees"] == "proved"
    assert {statuses[name] for name in ("decides", "refuses", "valid")} == {"tested"}

    schema = json.loads(casewright("schema", "case").stdout)
    assert "validCard" in schema["$defs"]["expected"]["properties"]

    without = casewright("validate", site="")
    said = without.stdout + without.stderr
    assert without.returncode == 3 and "Traceback" not in said
    assert all(f'"{name}"' in said for name in ("isCard", "acme"))


def use_it_in_the_forms(page, project):
    page.goto(project.url("cards", tab="definition"))
    page.get_by_role("button", name="accept", exact=True).click()
    page.get_by_label("Formula", exact=True).fill("isCard(card, 1)")
    save(page)
    expect(page.locator("[data-editor]")).to_contain_text("isCard() takes at most 1 value")
    page.get_by_role("button", name="Functions").click()
    expect(page.get_by_role("dialog")).to_contain_text("isCard(number)")
    page.get_by_role("button", name="Close").click()
    page.get_by_label("Formula", exact=True).fill("isCard(string(card))")
    save(page)
    assert "isCard(string(card))" in project.files()[RULES]

    page.goto(project.url("cards", tab="tests", new=1))
    form = page.locator("form.editor")
    form.get_by_label("Name", exact=True).fill("short")
    form.get_by_label("card", exact=True).fill("18")
    form.get_by_text("Other expectation").click()
    form.get_by_role("button", name="Key holds a valid card").click()
    form.get_by_label("Key holds a valid card", exact=True).fill("card")
    page.keyboard.press("Control+s")
    expect(form.locator(".editor-title")).to_have_text("short")

    page.goto(f"{project.url()}settings")
    page.get_by_text("Add connection").click()
    page.get_by_role("button", name="Acme help desk").click()
    dialog = page.get_by_role("dialog")
    with loopback(desk) as service:
        dialog.get_by_label("Name", exact=True).fill("desk")
        dialog.get_by_label("Address").fill(service.url)
        for token, said in ("a-wrong-token", "401"), ("open-sesame-123", "The desk says hello."):
            dialog.get_by_label("Desk token").fill(token)
            dialog.get_by_role("button", name="Test connection").click()
            expect(dialog.locator("#checked")).to_contain_text(said)
    dialog.get_by_role("button", name="Save connection").click()
    expect(page.get_by_role("button", name="Edit desk")).to_be_visible()
    written = project.files()["project.yaml"]
    assert "type: acme" in written and "open-sesame" not in written


def test_a_server_follows_its_installation_upgrade_and_removal(
    installed, start_server, open_page, tmp_path
):
    def put(version):
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(installed[version], site)

    def restarted():
        server.stop()
        again = start_server(server.data, {"PYTHONPATH": str(site)})
        again.admin_key = server.admin_key
        return again

    def api(method, path, body=None):
        status, answer = server.api(method, path, body)
        assert status < 300, answer
        return answer

    def automations():
        return {each["name"]: each for each in api("GET", f"{at}/automations")["results"]}

    def reasons(name):
        return [each["code"] for each in api("GET", f"automations/{ids[name]}/gate")["reasons"]]

    def analysed(kind):
        path = "analyses/" + api("POST", f"{cards}/analyses", {"kind": kind})["id"]
        eventually(lambda: api("GET", path)["status"] not in ("queued", "running"))
        return api("GET", path)

    def ship():
        for name, own in ids.items():
            assert api("POST", f"rulesets/{own}/test-runs", {})["Failed"] == 0
            eventually(lambda name=name: not reasons(name))
            server.api("POST", f"automations/{own}/versions", {})
        number = api("POST", f"{at}/releases", {})["number"]
        api("POST", f"{at}/releases/{number}/promote", {"environment": "dev"})

    def execute(name, **context):
        body = {"environment": "dev", "context": context}
        return server.api("POST", f"rulesets/{ids[name]}/executions", body)

    site = tmp_path / "site"
    put("1.0")
    server = start_server(env={"PYTHONPATH": str(site)})
    name = server.new_project(FILES)
    at = f"projects/{name}"
    page = open_page()
    page.goto(server.first_link)
    use_it_in_the_forms(page, ServedProject(server, name))
    page.close()
    api("PATCH", at, {"requireTests": True})
    before, files = automations(), api("GET", f"{at}/files")
    ids = {name: each["id"] for name, each in before.items()}
    cards = f"automations/{ids['cards']}"
    ship()
    assert execute("cards", card="18")[1]["context"]["accepted"] is True
    verified = analysed("verify")
    assert (verified["status"], verified["stale"]) == ("finished", False)

    before = automations()
    put("2.0")
    refused = analysed("mutate")  # its new process finds what the running worker does not have
    assert refused["status"] == "error" and "other plug-in versions" in refused["message"]
    server = restarted()
    assert automations()["shipping"] == before["shipping"]
    assert (reasons("cards"), reasons("shipping")) == (["stale"], [])
    assert api("GET", f"analyses/{verified['id']}")["stale"]
    status, answer = execute("cards", card="18")
    assert (status, answer["code"]) == (409, "plugins-changed")
    assert execute("shipping", weight=1)[0] == 200
    ship()
    assert execute("cards", card="18")[0] == 200

    shutil.rmtree(site)
    server = restarted()
    assert reasons("cards")[0] == "problems"
    assert 'there is no function \\"isCard\\"' in json.dumps(api("GET", cards), default=str)
    assert execute("cards", card="18")[0] >= 400
    assert api("GET", f"{at}/files")["files"] == files["files"]
    runs = api("GET", f"{cards}/test-runs")["results"]
    assert [api("GET", f"test-runs/{run['id']}")["counts"]["passed"] for run in runs] == [4, 4]
