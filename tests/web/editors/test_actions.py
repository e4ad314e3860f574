import pytest

from workbench.apps.runs.services.start_run import start_run

ACTION, SCRIPT = "actions/mail/action.yaml", "actions/mail/send.py"
CASES = "actions/mail/tests/cases.yaml"
MAIL = """\
# Owned by support.
tier: soft  # it only drafts
script:
  command: [python3, send.py]
  timeout: 5
"""


@pytest.fixture
def mail(editor, files):
    files[ACTION] = MAIL
    files[SCRIPT] = "print(1)\n"
    return lambda **query: editor("mail", **{"tab": "definition", **query})


@pytest.fixture
def create(client, owner, project):
    client.force_login(owner.user)
    return lambda **form: client.post("/p/shop/new/action", {"tier": "soft", **form})


def test_an_input_schema_is_shown_and_kept(mail, files):
    schema = "inputSchema:\n  properties:\n    <to>: {anyOf: [{type: string}, {type: 'null'}]}  # or all\n"
    files[ACTION] = MAIL + schema
    form = mail()
    assert "&lt;to&gt;" in form.html and "anyOf" in form.html and "f.inputs:add" not in form.html
    form["f.tier:value"] = "hard"
    form.save()
    assert files[ACTION] == MAIL.replace("soft", "hard") + schema


def test_the_form_changes_what_was_edited_and_keeps_comments(mail, files):
    form = mail()
    form.do("f.outputs:add", **{"f.tier:value": "hard", "f.roles:value": "agent, lead"})
    form["f.outputs.0:name"] = "draftId"
    form["f.script.command:value"] = "python3 send.py 'two words' 007"
    form.choose("f.simulate.operation:value", "create")
    form["f.simulate.collection:value"] = "drafts"
    form.save()
    assert files[ACTION] == (
        "# Owned by support.\ntier: hard  # it only drafts\n"
        "outputs:\n  draftId: {type: String}\nroles: [agent, lead]\n"
        'script:\n  command: [python3, send.py, two words, "007"]\n  timeout: 5\n'
        "simulate:\n  collection: drafts\n  operation: create\n"
    )
    assert files.problems == []


def test_looking_at_another_way_to_run_loses_nothing(mail, files):
    form = mail()
    form.choose("f:way", "http")
    assert "no http connection" in form.html
    form.choose("f:way", "script")
    assert (form["f.script.command:value"], form["f.script.timeout:value"]) == (
        "python3 send.py",
        "5",
    )
    form.choose("f:way", "declaration")
    form.save()
    assert "script" not in files[ACTION] and files.problems == []


def test_an_unclosed_quote_in_the_command_is_marked_and_not_saved(mail, files):
    form = mail()
    assert form.do("save", **{"f.script.command:value": "python3 'a"}).status_code == 422
    assert "Close every quote" in form.html and files[ACTION] == MAIL


@pytest.mark.parametrize("text", ["tier: soft\nscript: go", "script: {}\nhttp: {}", "inputs: [a]"])
def test_a_shape_that_the_form_would_lose_is_edited_as_text(mail, files, text):
    files[ACTION] = text
    assert mail()["source"] == text


def test_a_new_script_action_passes_its_first_case(create, owner, project, files, work):
    assert create(name="greet", way="script")["HX-Redirect"] == "/p/shop/greet/?tab=definition"
    assert files.problems == []
    run = start_run(owner, project, project.automations.get(name="greet"))
    work()
    assert [result.verdict for result in run.results.all()] == ["passed"]


def test_an_http_action_needs_one_of_the_projects_connections(create, files):
    assert create(name="fetch", way="http", connection="crm").status_code == 422
    files["project.yaml"] += "connections: {crm: {type: http, url: 'http://127.0.0.1'}}\n"
    create(name="fetch", way="http", connection="crm")
    assert "connection: crm" in files["actions/fetch/action.yaml"] and files.problems == []


@pytest.mark.parametrize("wrong", [{"name": "Discount"}, {"name": "../x"}, {"tier": ""}])
def test_a_bad_new_action_is_refused(create, files, wrong):
    before = files.revision
    assert create(**{"name": "new", "way": "script", **wrong}).status_code == 422
    assert files.revision == before


def test_files_are_added_inside_the_action_and_never_overwritten(mail, files):
    form = mail()
    for name in ("send.py", "SEND.py", "../../project.yaml", ""):
        assert form.post("new-file", name=name).status_code == 422, name
    assert form.post("new-file", name="lib/tax.sh").status_code == 204
    script = mail(file="actions/mail/lib/tax.sh")
    assert 'data-language="Shell"' in script.html and files[SCRIPT] == "print(1)\n"
    script.post("delete-file")
    assert "actions/mail/lib/tax.sh" not in files


def test_a_case_gets_fixtures_and_expected_files_and_records(mail, files):
    files[ACTION] += "simulate: {collection: drafts, operation: create}\n"
    form = mail(tab="tests", new="1")
    form["f.caseId:value"] = "sorts"
    for button in ("fixtures.files:add", "expected.files:add-count", "expected.records:add"):
        form.do(f"f.{button}")
    form.do("f.expected.exitCode:add")
    form["f.fixtures.files.0:name"] = "in/1.eml"
    form["f.fixtures.files.0:value"] = " Hello\r\n"
    form["f.expected.files.0:name"] = "done/*"
    form["f.expected.records.0:name"] = "drafts"
    assert form.do(**{"f.expected.records.0.0:value": "id:7"}).status_code == 422
    form["f.expected.records.0.0:value"] = "id: 7, to: Ada"
    form.do("save", **{"f.expected.records.0:name": "drafts"})
    assert files.problems == []
    for part in ('in/1.eml: " Hello\\n"', "done/*: 1", "{id: 7, to: Ada}", "exitCode: 0"):
        assert part in files[CASES]
