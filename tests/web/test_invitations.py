import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from workbench.apps.accounts.errors import Forbidden, NotFound
from workbench.apps.accounts.models import AuditEntry, User
from workbench.apps.projects.models import Invitation
from workbench.apps.projects.services.invitations import invite, revoke_invitation
from workbench.apps.projects.services.members import change_role

NEW = {"username": "nina", "password": "tall-green-kettle", "again": "tall-green-kettle"}


@pytest.fixture
def issued(owner, project):
    return invite(owner, project, "reviewer", "Nina")


@pytest.fixture
def link(issued):
    return f"/join/{issued.token}"


def roles(project):
    return dict(project.members.values_list("user__username", "role"))


def test_the_link_is_shown_once_and_stored_hashed(client, owner, project):
    client.force_login(owner.user)
    shown = client.post("/p/shop/invite", {"role": "viewer", "note": "<b>x"}).text
    token = re.search(r"/join/(\w+)", shown)[1]
    page = client.get("/p/shop/settings?tab=members").text
    assert "&lt;b&gt;x" in page
    assert token not in page + str([*Invitation.objects.values(), *AuditEntry.objects.values()])
    assert client.post("/p/shop/invite", {"role": "king"}).status_code == 400


def test_a_new_person_joins_once(client, project, link):
    assert "Join shop" in client.get(link).text
    assert client.post(link, NEW).url == "/p/shop/"
    assert client.get("/p/shop/").status_code == 200
    assert roles(project)["nina"] == "reviewer"
    assert Client().login(username="nina", password=NEW["password"])
    assert Client().post(link, NEW | {"username": "nora"}).status_code == 404
    assert not User.objects.filter(username="nora")


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"username": "Olga"}, "is taken"),
        ({"username": "a b\0"}, "valid username"),
        ({"again": "other"}, "differ"),
        ({"password": "1", "again": "1"}, "too short"),
    ],
)
def test_a_slip_leaves_the_link_unused(client, project, link, wrong, words):
    assert words in client.post(link, NEW | wrong).text
    assert client.post(link, NEW).status_code == 302


def test_someone_signed_in_just_joins_but_a_member_keeps_their_role(
    client, project, link, viewer, outsider
):
    client.force_login(viewer.user)
    assert "already viewer" in client.post(link).text
    client.force_login(outsider.user)
    client.post(link)
    assert (roles(project)["victor"], roles(project)["oscar"]) == ("viewer", "reviewer")


@pytest.mark.parametrize("end", ["revoked", "expired", "demoted"])
def test_a_link_ends(client, owner, project, issued, link, end):
    if end == "revoked":
        revoke_invitation(owner, project, issued.invitation.pk)
    elif end == "expired":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    else:
        change_role(owner, project, "ted", "owner")
        change_role(owner, project, "olga", "editor")
    assert client.post(link, NEW).status_code == 404
    assert not User.objects.filter(username="nina")


def test_a_key_cannot_invite_nor_another_project_revoke(owner, issued, make_project, with_key):
    with pytest.raises(Forbidden):
        invite(with_key(owner), issued.invitation.project, "owner")
    with pytest.raises(NotFound):
        revoke_invitation(owner, make_project("other"), issued.invitation.pk)
