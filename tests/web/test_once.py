"""A write that is sent again is not done again. tests/browser/test_writes.py presses the buttons."""

import re
import secrets
import zlib
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.fixtures.archive import EXPORT
from tests.web.test_access import OF_A_PROJECT, ON_A_BACKTEST, ask, ids, project  # noqa: F401
from workbench.apps.accounts.models import ApiKey, AuditEntry
from workbench.apps.operations.models import Receipt
from workbench.apps.operations.receipts import RECEIPT_KEPT, REPLY_KEPT, Write, prune_receipts
from workbench.web import once

KEY = {"name": "laptop"}


def named(token=None):
    return {"HX-Request": "true", once.TOKEN: token or secrets.token_hex(16)}


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner.user)
    return client


def field_of(page):
    return {"csrfmiddlewaretoken": re.search('csrfmiddlewaretoken" value="(\\w+)"', page.text)[1]}


def test_no_route_that_writes_acts_for_a_repeat(client, ask, owner, outsider, monkeypatch):  # noqa: F811
    post = client.post

    def twice(url, data):
        headers = named()
        first = post(url, data, headers=headers)
        with CaptureQueriesContext(connection) as queries:
            repeats = [post(each, data, headers=headers) for each in (url, "/what-happened")]
        assert all("operations_receipt" in each["sql"] for each in queries), url
        for repeat in repeats:
            assert (repeat.status_code, repeat.content) == (first.status_code, first.content), url
            assert dict(repeat.items()) == dict(first.items()), url
        return first

    monkeypatch.setattr(client, "post", twice)
    # Those on a back-test go last, since setting one up edits the rules.
    for name in sorted(OF_A_PROJECT, key=ON_A_BACKTEST.__contains__):
        allowed, method, data = OF_A_PROJECT[name]
        if method == "post" and allowed:
            assert ask(owner, name, method, data).status_code < 400, name


def test_a_key_is_shown_again_but_only_its_browser_can_read_it(signed_in):
    headers = named()
    shown = signed_in.post("/account/keys", KEY, headers=headers)
    assert signed_in.post("/what-happened", headers=headers).text == shown.text
    secret = re.search(rf"[\w-]*{ApiKey.objects.get().prefix}[\w-]{{20,}}", shown.text)[0]
    receipt = Receipt.objects.get()
    stored = receipt.digest.encode() + bytes(receipt.sealed_reply)
    assert secret.encode() not in stored and headers[once.TOKEN].encode() not in stored
    with pytest.raises(zlib.error):
        zlib.decompress(bytes(receipt.sealed_reply))

    signed_in.post("/account/keys", KEY, headers=named())
    assert ApiKey.objects.count() == 2


def test_a_write_that_was_said_not_to_have_come_cannot_come_later(signed_in):
    headers = named()
    assert "Nothing was changed" in signed_in.post("/what-happened", headers=headers).text
    assert "Nothing was changed" in signed_in.post("/account/keys", KEY, headers=headers).text
    assert not ApiKey.objects.exists()


@pytest.mark.parametrize(
    ("seconds", "outcome", "said"), [(60, "pending", "still working"), (-1, "unknown", "may have")]
)
def test_a_write_without_an_end_is_not_begun_again(signed_in, monkeypatch, seconds, outcome, said):
    monkeypatch.setattr(once, "WAIT_SECONDS", 0)
    headers = named()
    assert Write(headers[once.TOKEN].encode()).begin()
    assert not Write(headers[once.TOKEN].encode()).begin()
    Receipt.objects.update(due_at=timezone.now() + timedelta(seconds=seconds))
    for url in "/what-happened", "/account/keys":
        answer = signed_in.post(url, KEY, headers=headers)
        assert answer[once.OUTCOME] == outcome and said in answer.text
    assert not ApiKey.objects.exists()


def test_replies_are_dropped_first_and_receipts_later(signed_in):
    headers = named()
    signed_in.post("/account/keys", KEY, headers=headers)
    prune_receipts()
    assert Receipt.objects.get().sealed_reply

    Receipt.objects.update(created_at=timezone.now() - REPLY_KEPT)
    prune_receipts()
    assert "already dealt with" in signed_in.post("/account/keys", KEY, headers=headers).text
    assert ApiKey.objects.count() == 1

    Receipt.objects.update(created_at=timezone.now() - RECEIPT_KEPT)
    prune_receipts()
    assert not Receipt.objects.exists()


def test_a_plain_form_is_named_by_its_drawing_and_its_values(signed_in, project):  # noqa: F811
    def upload(field, data=EXPORT):
        before = AuditEntry.objects.count()
        files = {"files": SimpleUploadedFile("day.json", data)}
        assert signed_in.post("/p/shop/import-transcripts", field | files).status_code == 302
        return AuditEntry.objects.count() - before

    field = field_of(signed_in.get("/account"))
    assert (upload(field), upload(field)) == (1, 0)
    assert upload(field, EXPORT + b" ") == 1
    assert upload(field_of(signed_in.get("/account"))) == 1


def test_a_repeat_gets_the_session_that_the_lost_reply_carried(signed_in):
    form = field_of(signed_in.get("/account")) | dict.fromkeys(("new", "again"), "tall-green-pot")
    unanswered = Client()
    unanswered.cookies.load({name: each.value for name, each in signed_in.cookies.items()})
    assert signed_in.post("/account/password", form).url == "/account"

    assert unanswered.post("/account/password", form)["Location"] == "/account"
    assert "Password saved" in unanswered.get("/account").text


def test_strangers_leave_no_receipt(client, db):
    assert client.post("/what-happened", headers=named()).status_code == 401
    client.post("/signin", field_of(client.get("/signin")) | {"username": "a", "password": "b"})
    assert not Receipt.objects.exists()
