import pytest
from django.test import Client
from django.urls import reverse

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.models import User
from workbench.apps.accounts.services.signin import MOST_PER_ACCOUNT, issue_signin_link
from workbench.apps.accounts.services.users import create_user, ensure_user
from workbench.apps.projects.services.members import add_member
from workbench.web.accounts.signin import BY_LINK, BY_LINK_SECONDS

OLD, NEW = "a long walk by the river", "a short run up the hill"


@pytest.fixture
def rita(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return User.objects.create_user("rita", password=OLD)


def sign_in(name, password, client=None):
    client = client or Client()
    response = client.post(reverse("signin"), {"username": name, "password": password})
    user = User.objects.filter(pk=client.session.get("_auth_user_id")).first()
    return user.username if user else response.status_code


def replaces(client, user, password):
    client.post(reverse("password"), {"new": password, "again": password})
    user.refresh_from_db()
    return user.check_password(password)


def test_a_link_replaces_one_password_in_its_own_browser_and_signs_the_others_out(rita):
    linked, other = Client(), Client()
    assert sign_in("rita", OLD, other) == "rita"
    linked.get(issue_signin_link(rita))
    assert not replaces(other, rita, NEW)
    assert not replaces(linked, rita, "short")
    assert replaces(linked, rita, NEW)
    assert not replaces(linked, rita, OLD)
    assert [each.get(reverse("account")).status_code for each in (linked, other)] == [200, 302]


def test_the_old_password_is_needed_again_an_hour_after_the_link(rita, client):
    client.get(issue_signin_link(rita))
    session = client.session
    session[BY_LINK] -= BY_LINK_SECONDS
    session.save()
    assert not replaces(client, rita, NEW)


def test_ones_own_link_does_not_replace_anothers_password(rita, client):
    client.get(issue_signin_link(ensure_user("ted")))
    assert sign_in("rita", OLD, client) == "rita"
    assert not replaces(client, rita, NEW)


def test_a_name_is_one_user_in_any_case(rita, project, owner):
    emile = create_user("émile", OLD)
    assert [sign_in(name, OLD) for name in ("Rita", " RITA ", "ÉMILE")] == ["rita", "rita", "émile"]
    assert ensure_user("Émile") == add_member(owner, project, "Émile", "viewer").user == emile
    with pytest.raises(Conflict):
        create_user("Émile", OLD)


def test_stored_names_that_differ_only_in_case_are_each_reached_exactly(rita):
    User.objects.create_user("Rita", password=NEW)
    assert (sign_in("rita", OLD), sign_in("Rita", NEW)) == ("rita", "Rita")
    assert {sign_in(*each) for each in (("Rita", OLD), ("rita", NEW), ("RITA", OLD))} == {200}
    with pytest.raises(Invalid, match="could be"):
        ensure_user("RITA")


def test_spellings_share_a_count_of_failures_that_a_namesake_cannot_clear(rita):
    for attempt in range(MOST_PER_ACCOUNT):
        assert sign_in(("Rita", "RITA")[attempt % 2], "wrong") == 200
    User.objects.create_user("Rita", password=NEW)
    assert sign_in("Rita", NEW) == "Rita"
    assert sign_in("rita", OLD) == 429
