"""Single sign-on, against a provider on loopback that really sends each wrong thing."""

import dataclasses
import time
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from tests.fixtures.loopback import loopback
from tests.fixtures.openid import CLIENT, SECRET, Issuer, signing_key, variables
from workbench.apps.accounts import provider
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import Identity, User
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.accounts.services.signin import issue_signin_link
from workbench.apps.accounts.services.users import set_password
from workbench.apps.projects.services.group_roles import set_group_roles
from workbench.apps.projects.services.invitations import invite
from workbench.infra.sign_on import read_sign_on

PASSWORD = "tall-green-kettle"
CHECKS = "did not pass this server"


@pytest.fixture
def issuer(settings, monkeypatch, owner, project):
    set_group_roles(owner, project, {"analysts": "editor", "risk": "reviewer"})
    made = Issuer()
    with loopback(made.answer) as served:
        made.url, made.served = served.url, served
        for name, value in variables(served.url).items():
            monkeypatch.setenv(name, value)
        settings.SIGN_ON = read_sign_on()
        yield made


@pytest.fixture
def come(client, issuer):
    """Go to the provider and back, signed out and in the group `risk` unless told otherwise."""

    def come_(wanted="/p/shop/", **claims):
        client.logout()
        there = client.get("/sso/start", {"next": wanted}).url
        return client.get(issuer.authorize(there, **{"groups": ["risk"]} | claims))

    return come_


@pytest.fixture
def link(client, issuer):
    def link_(actor, **claims):
        client.force_login(actor.user)
        return client.get(issuer.authorize(client.post("/sso/link").url, **claims))

    return link_


def who(client):
    user = User.objects.filter(pk=client.session.get("_auth_user_id")).first()
    return user and user.username


def role(project, name="ada"):
    return project.members.filter(user__username=name).values_list("role", flat=True).first()


def assert_refused(client, response, words, status=403):
    assert response.status_code == status and words in response.text
    assert 'name="password"' in response.text
    assert who(client) is None and not Identity.objects.exists()


def test_a_person_in_a_mapped_group_lands_on_the_deep_link(client, come, project):
    assert come("/p/shop/runs?page=2").url == "/p/shop/runs?page=2"
    ada = User.objects.get(username=who(client))
    assert (ada.username, ada.email, role(project)) == ("ada", "Ada@example.com", "reviewer")
    assert not ada.has_usable_password() and not ada.is_superuser


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"iss": "https://id.example"}, "'iss'"),
        ({"iss": None}, "'iss'"),
        ({"aud": "another-client"}, "'aud'"),
        ({"aud": "another-client", "azp": CLIENT}, "'aud'"),
        ({"aud": [CLIENT, "another-client"]}, "'azp'"),
        ({"azp": "another-client"}, "'azp'"),
        ({"nonce": "another"}, "'nonce'"),
        ({"nonce": None, "nonce_supported": False}, "'nonce'"),
        ({"exp": int(time.time()) - 90}, "expired"),
        ({"exp": None}, "'exp'"),
        ({"sub": None}, "'sub'"),
    ],
)
def test_a_wrong_token_signs_nobody_in(client, come, caplog, claims, cause):
    assert_refused(client, come(**claims), CHECKS)
    assert cause in caplog.text and SECRET not in caplog.text


@pytest.mark.parametrize("algorithm", ["RS256", "HS256", "none"])
def test_a_token_that_the_providers_key_did_not_sign_is_refused(client, come, issuer, algorithm):
    key = {"RS256": signing_key("other"), "HS256": "k" * 32, "none": None}[algorithm]
    issuer.sign = lambda claims: issuer.signed(claims, key, algorithm)
    assert_refused(client, come(), CHECKS)


def test_claims_beside_no_id_token_are_not_believed(client, come, issuer):
    claims = {"iss": issuer.url, "sub": "1", "email": "a@example.com", "email_verified": True}
    claims["groups"] = ["risk"]
    issuer.instead["token"] = {"token_type": "Bearer", "access_token": "a", "userinfo": claims}
    assert_refused(client, come(), CHECKS)


def test_a_state_works_once_and_only_in_the_browser_that_began(client, issuer):
    back = issuer.authorize(client.get("/sso/start").url, groups=["risk"])
    other = Client()
    other.get("/sso/start")
    assert_refused(other, other.get(back), "another browser", 400)
    for wrong in back + "x", back.partition("&state")[0], "/sso/callback":
        assert_refused(client, client.get(wrong), "another browser", 400)
    assert client.get(back).url == "/" and who(client) == "ada"
    assert client.get(back).status_code == 400


@pytest.mark.parametrize(
    ("claims", "userinfo"),
    [
        ({"email_verified": False}, {"email": "a@example.com", "email_verified": True}),
        ({"email_verified": "false"}, {}),
        ({"email_verified": None}, {}),
        ({"email_verified": None}, {"email": "a@example.com", "email_verified": False}),
        ({"email_verified": None, "xms_edov": False}, {}),
        ({"email_verified": False, "xms_edov": True}, {}),
    ],
)
def test_an_unverified_address_signs_nobody_in(client, come, issuer, claims, userinfo):
    issuer.userinfo = userinfo
    assert_refused(client, come(**claims), "address is verified")


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"email": None}, "no e-mail address"),
        ({"email": "a@example.com\nBcc: b@example.com"}, "no e-mail address"),
        ({"sub": ""}, "sub cannot be read"),
        ({"sub": "a\0"}, "sub cannot be read"),
        ({"groups": {"risk": True}}, "not a list"),
        ({"groups": ["Risk", "x\0"]}, "none of your groups"),
        ({"groups": None}, "none of your groups"),
    ],
)
def test_claims_that_admit_nobody_are_explained(client, come, claims, words):
    assert_refused(client, come(**claims), words)
    assert not User.objects.filter(username="ada").exists()


@pytest.mark.parametrize(
    ("claim", "claims", "userinfo"),
    [
        ("groups", {"email_verified": None, "xms_edov": True}, {}),
        ("groups", {"email_verified": "true", "groups": "risk"}, {}),
        (
            "groups",
            {"email_verified": None, "groups": None},
            {"email": "ada@example.com", "email_verified": True, "groups": ["risk"]},
        ),
        ("hd", {"groups": None, "hd": "risk"}, {}),
        ("realm_access.roles", {"groups": None, "realm_access": {"roles": ["risk"]}}, {}),
        ("https://a.example/groups", {"groups": None, "https://a.example/groups": ["risk"]}, {}),
    ],
)
def test_each_providers_way_of_saying_it(come, issuer, settings, project, claim, claims, userinfo):
    settings.SIGN_ON = dataclasses.replace(settings.SIGN_ON, groups_claim=claim)
    issuer.userinfo = userinfo
    come(**claims)
    assert role(project) == "reviewer"


def test_userinfo_about_someone_else_is_refused(client, come, issuer):
    issuer.userinfo = {"sub": "another", "groups": ["risk"]}
    assert_refused(client, come(groups=None), CHECKS)


def test_groups_that_cannot_be_learnt_change_no_role(client, come, issuer, project):
    come()
    assert "too many groups" in come(groups=None, _claim_names={"groups": "src1"}).text
    issuer.instead["userinfo"] = 503, {}
    assert come(groups=None).status_code == 502
    assert (who(client), role(project)) == (None, "reviewer")


def test_a_new_signing_key_and_a_secret_in_the_body_work(client, come, issuer):
    come()
    issuer.key_id = "other"
    issuer.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    come()
    assert who(client) == "ada"


def test_discovery_must_name_the_issuer_and_protected_addresses(client, issuer):
    for wrong in {"issuer": issuer.url + "/"}, {"authorization_endpoint": "http://id.example/a"}:
        issuer.metadata = wrong
        assert_refused(client, client.get("/sso/start"), CHECKS)


@pytest.mark.parametrize("step", ["openid-configuration", "token", "keys"])
@pytest.mark.parametrize("fault", ["silent", "broken", "html"])
def test_a_provider_that_is_down_leaves_passwords_working(
    client, issuer, owner, monkeypatch, step, fault
):
    back = issuer.authorize(client.get("/sso/start?next=/inbox").url, groups=["risk"])
    if fault == "silent":
        monkeypatch.setattr(provider, "TIMEOUT_SECONDS", 0.3)
    issuer.instead[step] = {
        "silent": lambda _: issuer.served.closing.wait(),
        "broken": (503, {}),
        "html": (200, b"<html>"),
    }[fault]
    response = client.get(back)
    is_wrong_answer = (fault, step) == ("html", "token")
    assert_refused(client, response, *((CHECKS,) if is_wrong_answer else ("not answering", 502)))
    assert "/signin?next=/inbox" in response.text
    set_password(owner, PASSWORD)
    client.post("/signin", {"username": "olga", "password": PASSWORD})
    assert who(client) == "olga" and client.session.get_expiry_age() > 24 * 3600


def test_a_refusal_shows_none_of_the_words_in_its_address(client, issuer):
    back = issuer.authorize(client.get("/sso/start").url)
    response = client.get(f"{back}&error=access_denied&error_description=Ring+this+number")
    assert_refused(client, response, "did not let you in")
    assert "this number" not in response.text


@pytest.mark.parametrize("wanted", ["https://a.example/", "//a.example", "/\\a.example", "inbox"])
def test_next_never_leaves_the_site(come, wanted):
    assert come(wanted).url == "/"


def test_the_redirect_address_is_the_public_one(client, issuer, settings):
    settings.PUBLIC_URL = "https://cases.example"
    asked = parse_qs(urlsplit(client.get("/sso/start").url).query)
    assert asked["redirect_uri"] == ["https://cases.example/sso/callback"]
    assert asked["scope"] == ["openid email profile"]


def test_a_matching_name_or_address_takes_over_no_account(client, come, owner):
    User.objects.filter(pk=owner.user.pk).update(email="olga@example.com")
    come(email="olga@example.com", preferred_username="olga")
    assert who(client) == "olga-2"
    come(sub="00u2", email="OLGA@example.com")
    assert who(client) == "olga-3"
    come(email="married@example.com")
    assert who(client) == "olga-2"
    assert User.objects.get(username="olga-2").email == "married@example.com"


def test_an_address_that_the_user_changed_here_stays(come):
    come()
    User.objects.filter(username="ada").update(email="")
    come()
    assert User.objects.get(username="ada").email == ""


def test_roles_follow_the_groups_at_each_sign_in(client, come, project):
    come(groups=["analysts", "risk"])
    assert role(project) == "editor"
    come(groups=["risk"])
    assert role(project) == "reviewer"
    assert "none of your groups" in come(groups=[]).text
    assert (who(client), role(project)) == (None, None)


def test_a_deactivated_user_stays_out(client, come):
    come()
    User.objects.filter(username="ada").update(is_active=False)
    assert "deactivated" in come().text and who(client) is None


def test_an_invitation_admits_one_person(client, come, owner, project):
    path = f"/join/{invite(owner, project, 'viewer').token}"
    assert f"/sso/start?next={path}" in client.get(path).text
    assert come(path, groups=[]).url == "/p/shop/" and role(project) == "viewer"
    again = come(path, groups=[], sub="00u2")
    assert "has been used" in again.text and path not in again.text
    assert who(client) is None and Identity.objects.count() == 1
    come(groups=[])
    assert (who(client), role(project)) == ("ada", "viewer")


def test_a_user_links_and_unlinks_their_account(client, come, link, outsider, project):
    assert link(outsider, groups=["risk"]).url == "/account"
    assert role(project, "oscar") == "reviewer"
    come(groups=[])
    assert (who(client), role(project, "oscar")) == ("oscar", None)
    come()
    client.post("/sso/unlink")
    assert role(project, "oscar") is None and not Identity.objects.exists()


def test_a_link_is_one_person_to_one_user(client, link, issuer, owner, outsider):
    assert link(outsider, email_verified=False).status_code == 403
    link(outsider)
    assert "as another user" in link(owner).text
    assert "already linked" in link(outsider, sub="00u2").text
    back = issuer.authorize(client.post("/sso/link").url, sub="00u3")
    client.force_login(owner.user)
    assert client.get(back).status_code == 400
    assert list(Identity.objects.values_list("user__username", "subject")) == [("oscar", "00u1")]


def test_the_same_subject_of_another_issuer_is_another_person(client, come, link, outsider):
    link(outsider)
    Identity.objects.update(issuer="https://former.example")
    come()
    assert who(client) == "ada"
    link(outsider, sub="00u2")
    come(sub="00u2")
    assert who(client) == "oscar"


def test_a_session_ends_at_a_fixed_moment(client, come):
    come()
    ends = Session.objects.get().expire_date
    assert timedelta(hours=11) < ends - timezone.now() <= timedelta(hours=12)
    client.post("/sso/link")  # which writes to the session
    assert Session.objects.get().expire_date == ends


def test_a_key_loses_a_groups_role_until_the_next_sign_in(come, project):
    come()
    ada = project.members.get(user__username="ada")
    assert timedelta(days=13) < ada.lapses_at - timezone.now() <= timedelta(days=14)
    key = {"X-API-KEY": create_key(Actor(ada.user)).secret}

    def status():
        return Client().get("/api/v1/projects/shop", headers=key).status_code

    assert status() == 200
    project.members.filter(pk=ada.pk).update(lapses_at=timezone.now() - timedelta(seconds=1))
    assert status() == 404
    come()
    assert status() == 200


def test_a_user_whom_it_made_cannot_leave_the_providers_reach(client, come):
    come()
    new = {"new": PASSWORD, "again": PASSWORD}
    client.post("/account/password", new)
    assert client.post("/sso/unlink").status_code == 409
    ada = User.objects.get(username="ada")
    assert not ada.has_usable_password()
    client.get(issue_signin_link(ada))
    client.post("/account/password", new)
    assert User.objects.get(username="ada").check_password(PASSWORD)


def test_it_is_off_by_default(client, db):
    assert "/sso/" not in client.get("/signin").text
    for path in "/sso/start", "/sso/callback":
        assert_refused(client, client.get(path), "not set up", 404)
