import pytest

from tests.fixtures.loopback import completion, loopback
from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.services import secrets
from workbench.apps.projects.services.connect_assistant import connect_assistant
from workbench.core.connections import CONNECTIONS
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Bare

FILE, KEY = "project.yaml", "sk-very-private"
MODEL = {"name": "helper", "type": "openai", "model:value": "small", "key:value": KEY}
OF_EACH_TYPE = [
    MODEL,
    {"type": "command", "header.0.name": "API_KEY", "header.0.value": KEY},
    {"type": "directline", "secret:value": KEY},
    {
        "type": "copilotstudio",
        "environmentId:value": "e",
        "schemaName:value": "s",
        "token:value": KEY,
    },
    {"type": "http", "url:value": f"http://127.0.0.1/chat?v=2&code={KEY}"},
]


@pytest.fixture
def send(client, owner, files):
    files[FILE] = "# Ours.\nformat: 1\nname: shop\n"

    def post(route, form, actor=owner):
        client.force_login(actor.user)
        return client.post(f"/p/shop/{route}", form, HTTP_HX_REQUEST="true")

    client.force_login(owner.user)
    return post


@pytest.fixture
def stored(owner, project):
    return lambda: {each.name for each in secrets.list_secrets(owner, project) if each.is_set}


@pytest.mark.parametrize("form", OF_EACH_TYPE, ids=lambda form: form["type"])
def test_each_type_makes_a_sound_assistant_and_keeps_its_secret_apart(send, files, stored, form):
    answer = send("new/assistant", {"name": "helper", **form})
    assert answer["HX-Redirect"] == "/p/shop/helper/?tab=definition"
    assert "connection: helper" in files["assistants/helper/assistant.yaml"]
    assert files.problems == [] and files[FILE].startswith("# Ours.\n")
    (secret,) = stored()
    assert f"${{{secret}}}" in files[FILE] and KEY not in files[FILE]
    assert ("assistants/helper/agent.py" in files) == (form["type"] == "command")


def test_only_remote_types_say_that_their_tools_are_real(send, client):
    kinds = [form["type"] for form in OF_EACH_TYPE]
    warned = [
        k for k in kinds if "tools are real" in client.get(f"/p/shop/new/assistant?type={k}").text
    ]
    assert warned == ["directline", "copilotstudio", "http"]


@pytest.mark.parametrize("kind", list(CONNECTIONS))
def test_settings_has_a_field_for_every_key(send, client, kind):
    page = client.get(f"/p/shop/edit-connection?type={kind}").text
    for key in CONNECTIONS[kind].all_keys.keys() - {"env", "headers"}:
        assert f'name="{key}:value"' in page, key


def test_identity_and_ai_keys_are_ticked_on_and_off(send, files):
    ticks = ("identity:value", "allowAiKeys:value")
    send("edit-connection", {**MODEL, **dict.fromkeys(ticks, "on")})
    assert "identity: starter" in files[FILE] and "allowAiKeys: true" in files[FILE]
    send("edit-connection", {"name": "helper", **dict.fromkeys(ticks, "")})
    assert "identity" not in files[FILE] and "allowAiKeys" not in files[FILE]


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": "../up"},
        {"type": "dataverse"},
        {"model:value": ""},
        {"key:value": "x" * 16_001},
        {"type": "existing", "connection": "gone"},
        {"type": "http", "url:value": "http://127.0.0.1", "body:value": '{"open": '},
    ],
)
def test_a_refused_assistant_leaves_nothing_behind(send, files, stored, wrong):
    before = files.revision
    answer = send("new/assistant", {**MODEL, **wrong})
    assert answer.status_code == 400 and KEY not in answer.text
    assert files.revision == before and stored() == set()


@pytest.mark.parametrize("name", ["discount", "Discount"])
def test_a_name_is_taken_in_any_letter_case(send, owner, project, stored, name):
    assert "is taken" in send("new/assistant", {**MODEL, "name": name}).text
    with pytest.raises(Conflict):
        connect_assistant(owner, project, name, {"type": "openai", "model": "small"})
    assert stored() == set()


def test_what_was_typed_keeps_its_type_and_its_spelling(send, files):
    typed = {"model:value": "2024", "price.input:value": "0.50", "price.output:value": "2"}
    send("new/assistant", {**MODEL, **typed, "parameters:value": "stop: [a], logprobs: true"})
    written = read(files[FILE])["connections"]["helper"]
    assert (written["model"], written["price"]["input"]) == ("2024", Bare("0.50"))
    assert written["parameters"] == {"stop": ["a"], "logprobs": Bare("true")}


def test_an_editor_may_use_a_saved_connection_but_not_add_one(send, files, teammate):
    assert send("new/assistant", MODEL, teammate).status_code == 403
    send("edit-connection", {**MODEL, "name": "model"})
    send("new/assistant", {"name": "helper", "type": "existing", "connection": "model"}, teammate)
    assert "connection: model" in files["assistants/helper/assistant.yaml"]


def test_test_connection_uses_the_typed_key_and_stores_nothing(send, files, stored):
    def answer(seen):
        is_right = seen.headers["Authorization"] == f"Bearer {KEY}"
        return completion("<i>ready</i>") if is_right else (401, seen.headers["Authorization"])

    before = files.revision
    with loopback(answer) as server:
        form = {**MODEL, "name": "", "url:value": server.url}
        worked = send("new/assistant-test", form).text
        failed = send("new/assistant-test", {**form, "key:value": "sk-mistyped"}).text
        assert files.revision == before and stored() == set()
        send("edit-connection", {**form, "name": "model"})
        assert "It works" in send("test-connection", {"name": "model"}).text
    assert "It works" in worked and "&lt;i&gt;ready" in worked
    assert "does not work" in failed and "Check the key" in failed and "sk-mistyped" not in failed


def test_a_new_project_can_go_straight_to_connecting(client, owner):
    client.force_login(owner.user)
    page = client.post("/new-project", {"name": "bots", "example": "/assistant"}, follow=True).text
    assert 'new/assistant" hx-target="#modal" hx-trigger="load"' in page


def test_a_connection_that_was_only_reached_is_not_said_to_work(send):
    with loopback() as server:
        said = send("new/assistant-test", {"type": "http", "url:value": server.url}).text
    assert "can be reached" in said and "It works" not in said
