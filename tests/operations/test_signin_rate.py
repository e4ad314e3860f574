import ipaddress

import pytest
from django.db.models import F
from django.test import Client

from workbench.apps.accounts.models import SigninAttempt
from workbench.apps.accounts.services.signin import WINDOW, issue_signin_link

RIGHT = "a long enough password"


@pytest.fixture(autouse=True)
def with_password(owner, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    owner.user.set_password(RIGHT)
    owner.user.save()


def sign_in(name="olga", password="mistyped", address="127.0.0.1"):
    return Client().post("/signin", {"username": name, "password": password}, REMOTE_ADDR=address)


def test_an_account_waits_after_ten_failures_however_it_is_spelled():
    assert {sign_in(name).status_code for name in ["olga", " olga "] * 5} == {200}
    refused = sign_in(password=RIGHT)
    assert refused.status_code == 429 and 0 < int(refused["Retry-After"]) <= 900
    assert b"Try again in 15 minutes" in refused.content
    assert sign_in("ted").status_code == 200
    SigninAttempt.objects.update(created_at=F("created_at") - WINDOW)
    assert sign_in(password=RIGHT).status_code == 302


def test_a_link_is_a_way_back_in(owner, client):
    assert [sign_in().status_code for _ in range(11)][-1] == 429
    assert client.get(issue_signin_link(owner.user)).status_code == 302
    assert sign_in(password=RIGHT).status_code == 302


@pytest.mark.parametrize(
    ("address", "public", "proxies", "status"),
    [
        ("100.0.0.1", "", [], 429),
        ("127.0.0.1", "", [], 302),
        ("10.0.0.1", "", [], 302),
        ("100.0.0.1", "https://cases.example", [], 302),
        ("100.0.0.1", "", ["100.0.0.0/24"], 302),
    ],
)
def test_an_address_is_limited_unless_it_may_be_a_proxy(settings, address, public, proxies, status):
    settings.PUBLIC_URL = public
    settings.TRUSTED_PROXIES = [ipaddress.ip_network(each) for each in proxies]
    for number in range(30):
        sign_in(f"user-{number}", address=address)
    assert sign_in(password=RIGHT, address=address).status_code == status
