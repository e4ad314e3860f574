from urllib.parse import parse_qsl

import pytest

from tests.fixtures.bots import endpoint_of
from tests.fixtures.loopback import loopback
from workbench.adapters.connections import signing_in
from workbench.adapters.connections.signing_in import access_token
from workbench.adapters.policy import Policy
from workbench.core.model.effects import CannotRun

CODE = {
    "device_code": "d",
    "user_code": "ABC",
    "verification_uri": "there",
    "interval": 0,
    "expires_in": 900,
}
PENDING = (400, {"error": "authorization_pending"})


def granted(token):
    return {"access_token": token, "refresh_token": f"after-{token}", "expires_in": 3600}


def connection(**more):
    return endpoint_of("dataverse", tenantId="t", clientId="c", headers={"X-Own": "1"}, **more)


@pytest.fixture
def authority(monkeypatch, tmp_path):
    with loopback(lambda seen: server.answers.pop(0)) as server:
        server.answers = []
        monkeypatch.setattr(signing_in, "AUTHORITY", server.url)
        monkeypatch.setattr(signing_in, "_is_attended", lambda: True)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        yield server


def test_a_person_signs_in_once_and_later_runs_refresh(authority, capsys, tmp_path, monkeypatch):
    authority.answers += [CODE, PENDING, granted("one"), granted("two")]
    endpoint = connection()
    assert [access_token(endpoint, "s", "org") for _ in range(2)] == ["one", "one"]
    assert "open there and enter ABC" in capsys.readouterr().err

    monkeypatch.setattr(signing_in, "_is_attended", lambda: False)
    assert access_token(connection(), "s", "org") == "two"
    assert dict(parse_qsl(authority.seen[-1].body.decode()))["refresh_token"] == "after-one"
    assert not any("X-Own" in seen.headers for seen in authority.seen)
    (kept,) = (tmp_path / "casewright/microsoft").iterdir()
    assert (kept.read_text(), kept.stat().st_mode & 0o777) == ("after-two", 0o600)

    with pytest.raises(CannotRun, match="needs a terminal"):
        access_token(connection(), "s", "another host")


def test_a_server_neither_waits_nor_uses_its_owners_sign_in(authority):
    authority.answers += [CODE, granted("one")]
    access_token(connection(), "s", "org")
    with pytest.raises(CannotRun, match="A server cannot sign in"):
        access_token(connection(policy=Policy.for_server(True, {})), "s", "org")
    assert len(authority.seen) == 2


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(400, {"error": "invalid_client", "error_description": "No app.\r\nTrace"})], "No app.$"),
        ([CODE, (400, {"error": "authorization_declined"})], "authorization_declined"),
        ([CODE | {"expires_in": 0}], "code expired"),
        ([(200, b"<html>")], "gave no token"),
    ],
)
def test_a_failed_sign_in_is_named_and_not_asked_for_again(authority, answers, cause):
    authority.answers += answers
    endpoint = connection()
    for _ in range(2):
        with pytest.raises(CannotRun, match=cause):
            access_token(endpoint, "s", "org")
    assert len(authority.seen) == len(answers)
