import pytest
from bs4 import BeautifulSoup
from django.test import Client
from django.urls import reverse

from workbench.apps.projects.queries import open_draft

TYPED = 'a "b" <c>\0'
PASSWORD = " a long walk by the river "


@pytest.fixture
def browse(client, owner, project, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    client.force_login(owner.user)
    return client


def shown(response):
    """What the form on that page would send."""
    page = BeautifulSoup(response.text, "html.parser")
    boxes = page.select("input:not([type=radio], [type=hidden]), input[checked]")
    areas = {each["name"]: each.text.removeprefix("\n") for each in page.select("textarea")}
    return {each["name"]: each.get("value", "") for each in boxes} | areas


@pytest.mark.parametrize(
    ("route", "where", "typed"),
    [
        ("new-project", [], {"name": TYPED, "example": "/import"}),
        ("editors:new-ruleset", ["shop"], {"name": TYPED, "description": TYPED}),
        (
            "editors:new-action",
            ["shop"],
            {"name": TYPED, "description": TYPED, "way": "declaration", "tier": "hard"},
        ),
        ("editors:new-table", ["shop", "discount"], {"name": TYPED, "columns": "a,\n</textarea>"}),
        ("editors:new-file", ["shop", "discount"], {"name": f"../{TYPED}"}),
    ],
)
def test_a_refused_dialog_comes_back_as_it_was_typed(browse, owner, project, route, where, typed):
    response = browse.post(reverse(route, args=where), typed)
    assert response.status_code == 422
    assert 'role="alert"' in response.text
    assert shown(response) == typed
    project.refresh_from_db()
    assert open_draft(owner, project).number == 1


def test_a_password_keeps_its_spaces_and_is_never_sent_back(browse, owner):
    response = browse.post(reverse("password"), {"new": PASSWORD, "again": PASSWORD.strip()})
    assert "The two new passwords differ." in response.text
    assert PASSWORD.strip() not in response.text
    browse.post(reverse("password"), {"new": PASSWORD, "again": PASSWORD})
    assert Client().login(username=owner.name, password=PASSWORD)


def test_a_refused_sign_up_keeps_the_name_and_not_the_password(browse, project):
    link = browse.post(reverse("invite", args=["shop"]), {"role": "viewer"}).context["link"]
    response = Client().post(link, {"username": "nina", "password": PASSWORD, "again": "other"})
    assert shown(response) == {"username": "nina", "password": "", "again": ""}
