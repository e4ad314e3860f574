import re

import pytest

from tests.fixtures import help_desk as desk
from tests.fixtures.stored import Stored
from workbench.apps.accounts.services.keys import list_keys
from workbench.apps.projects.services import secrets

FILE, KEY = "project.yaml", "sk-very-private"
MODEL = {"type": "openai", "name": "model", "model:value": "small", "key:value": KEY}
CRM = {"type": "http", "name": "crm", "url:value": "http://127.0.0.1/api"}


@pytest.fixture
def files(owner, project):
    return Stored(owner, project)


@pytest.fixture
def send(client, owner, files):
    files[FILE] = "# Ours.\nformat: 1\nname: shop  # short\n"
    client.force_login(owner.user)
    return lambda route, form: client.post(f"/p/shop/{route}", form, HTTP_HX_REQUEST="true")


@pytest.fixture
def stored(owner, project):
    return lambda: {each.name for each in secrets.list_secrets(owner, project) if each.is_set}


def test_a_typed_key_becomes_a_secret_and_is_never_shown(send, client, files, stored):
    assert send("edit-connection", {**MODEL, "is-ai": "on"}).status_code == 204
    assert files[FILE].startswith("# Ours.\nformat: 1\nname: shop  # short\nconnections:\n")
    assert "${MODEL_KEY}" in files[FILE] and "ai: model" in files[FILE]
    assert stored() == {"MODEL_KEY"} and files.problems == []
    pages = ("settings", "edit-connection?name=model", "set-secret?name=MODEL_KEY")
    for text in (files[FILE], *(client.get(f"/p/shop/{page}").text for page in pages)):
        assert "MODEL_KEY" in text and KEY not in text


def test_a_blank_key_is_kept_and_a_new_one_replaces_its_own_secret(send, files, stored):
    send("edit-connection", MODEL)
    before = files[FILE]
    for key in ("", "sk-another"):
        form = {"name": "model", "model:value": "large", "key:value": key}
        assert send("edit-connection", form).status_code == 204
        assert files[FILE] == before.replace("small", "large") and stored() == {"MODEL_KEY"}


def test_a_secret_that_is_someone_elses_is_not_replaced(send, files, stored):
    send("set-secret", {"name": "MODEL_KEY", "value": "older"})
    send("edit-connection", MODEL)
    assert "${MODEL_KEY_2}" in files[FILE] and stored() == {"MODEL_KEY", "MODEL_KEY_2"}


def test_a_credential_in_a_header_is_secret_even_if_not_ticked(send, files, stored):
    headers = {"header.0.name": "Authorization", "header.0.value": f"Bearer {KEY}"}
    send("edit-connection", {**CRM, **headers, "header.1.name": "Accept", "header.1.value": "a/b"})
    assert "Bearer ${CRM_AUTHORIZATION}" in files[FILE] and "Accept: a/b" in files[FILE]
    assert KEY not in files[FILE] and stored() == {"CRM_AUTHORIZATION"}


@pytest.mark.parametrize(
    "wrong",
    [
        {"type": "http"},
        {"timeout:value": "soon"},
        {"url:value": "https://me:pw@127.0.0.1"},
        {"url:value": "http://["},
        {"parameters:value": "hot"},
        {"name": "a b"},
        {"environment": "moon"},
        {"type": "smoke"},
    ],
)
def test_a_bad_connection_stores_nothing(send, files, stored, wrong):
    before = files[FILE]
    answer = send("edit-connection", {**MODEL, **wrong})
    assert answer.status_code == 400 and KEY not in answer.text
    assert files[FILE] == before and stored() == set()


def test_a_connection_of_one_environment_keeps_the_others(send, files):
    send("edit-connection", CRM)
    assert send("edit-connection", {**CRM, "environment": "pro"}).status_code == 204
    assert "dev: {disposable: true}\n  tst: {}" in files[FILE] and files.problems == []
    assert send("remove-connection", {"name": "crm", "environment": "pro"}).status_code == 204
    assert "pro: {}" in files[FILE] and files[FILE].count("crm") == 1


def test_a_connection_in_use_stays_and_an_unused_one_takes_ai_along(send, files):
    before = files[FILE]
    send("edit-connection", MODEL)
    send("choose-ai", {"name": "model"})
    assert "ai: model" in files[FILE]
    send("remove-connection", {"name": "model"})
    assert files[FILE] == before
    send("edit-connection", CRM)
    files["actions/get/action.yaml"] = "tier: soft\nhttp: {connection: crm}\n"
    assert "actions/get/action.yaml" in send("remove-connection", {"name": "crm"}).text
    assert "crm" in files[FILE]


def test_a_form_opened_before_another_save_does_not_undo_it(send, files):
    opened = files.revision
    send("edit-connection", CRM)
    assert send("edit-connection", {**MODEL, "revision": opened}).status_code == 409
    assert "crm" in files[FILE] and "model" not in files[FILE]


def test_secrets_are_listed_as_unset_then_set_replaced_and_removed(send, client, stored):
    send("edit-connection", {**CRM, "url:value": "${CRM_URL}"})
    assert "Not set" in client.get("/p/shop/settings").text
    form = {"name": "CRM_URL", "value": "http://127.0.0.1"}
    assert [send("set-secret", form).status_code for _ in range(2)] == [204, 400]
    assert send("set-secret?name=CRM_URL", form).status_code == 204
    assert "Not set" not in client.get("/p/shop/settings").text
    send("remove-secret", form)
    assert stored() == set()


def test_mcp_snippets_carry_a_new_ai_key_once(client, owner):
    client.force_login(owner.user)
    page = client.post("/account/keys", {"name": "Coding agent", "access": "ai"}).text
    key = re.search(r'id="secret"[^>]*>([^<]+)', page)[1]
    assert (
        f"&quot;Authorization&quot;: &quot;Bearer {key}&quot;" in page
        and "http://testserver/mcp" in page
    )
    assert [each.is_ai for each in list_keys(owner)] == [True]
    assert key not in client.get("/account").text


def test_a_stand_in_key_of_one_letter_can_be_saved(send, stored):
    assert send("edit-connection", {**MODEL, "key:value": "x"}).status_code == 204
    assert stored() == {"MODEL_KEY"}


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("X-Tenant", "shipped", False),
        ("X-Author", "shipped", False),
        ("X-Pin", "1234", True),
        ("X-Who", "Bearer abcdef", True),
        ("X-Store", "postgres://me:pw@127.0.0.1/db", True),
    ],
)
def test_an_unticked_header_is_secret_only_if_it_is_a_credential(
    send, files, stored, name, value, is_secret
):
    send("edit-connection", {**CRM, "header.0.name": name, "header.0.value": value})
    assert (bool(stored()), value not in files[FILE]) == (is_secret, is_secret)


def test_a_packages_type_has_a_form_and_keeps_its_text_once_the_package_is_gone(
    send, client, files, stored
):
    form = {"type": "desk", "name": "help", "url:value": "http://127.0.0.1/api", "seat:value": KEY}
    with desk.installed():
        assert "?type=desk" in client.get("/p/shop/settings").text
        assert 'name="seat:value"' in client.get("/p/shop/new/assistant?type=desk").text
        assert send("edit-connection", {**form, "route.queueName:value": "vip"}).status_code == 204
    before = files[FILE]
    assert stored() == {"HELP_SEAT"} and KEY not in before and "queueName: vip" in before

    files[FILE] = before + "# Read again, now without the package.\n"
    assert send("edit-connection", CRM).status_code == 204
    assert "install it" in client.get("/p/shop/settings").text
    assert "url, seat, route" in client.get("/p/shop/edit-connection?name=help").text
    assert send("edit-connection", {"name": "help", "timeout:value": "5"}).status_code == 204
    kept = 'seat: "${HELP_SEAT}"', "route: {queueName: vip}", "timeout: 5"
    assert all(each in files[FILE] for each in kept)
