from datetime import timedelta

import pytest
from django.utils import timezone

from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.accounts.models import ApiKey, AuditEntry, SigninLink
from workbench.apps.accounts.rights import KeyAccess, Right, Role
from workbench.apps.accounts.services.keys import create_key, recognise_key, revoke_key
from workbench.apps.accounts.services.signin import issue_signin_link, redeem_signin_link
from workbench.apps.accounts.services.users import ensure_user, set_password


def test_a_key_is_recognised_but_its_secret_is_stored_nowhere(owner):
    issued = create_key(owner, "ci")
    assert recognise_key(issued.secret).user == owner.user
    stored = str([*ApiKey.objects.values(), *AuditEntry.objects.values()])
    assert issued.secret.removeprefix(issued.key.prefix)[1:] not in stored


def test_the_right_prefix_with_the_wrong_secret_is_not_a_key(owner):
    prefix = create_key(owner).key.prefix
    for secret in (f"{prefix}_{'0' * 48}", prefix, "", "é\0"):
        assert recognise_key(secret) is None


def test_a_key_stops_working_when_revoked_or_when_its_user_is_deactivated(owner, teammate):
    mine, theirs = create_key(owner), create_key(teammate)
    with pytest.raises(NotFound):
        revoke_key(owner, theirs.key.prefix)
    revoke_key(owner, mine.key.prefix)
    teammate.user.is_active = False
    teammate.user.save()
    assert recognise_key(mine.secret) is None
    assert recognise_key(theirs.secret) is None


def test_a_key_can_make_neither_a_key_nor_a_password(owner, with_key):
    with pytest.raises(Forbidden):
        create_key(with_key(owner))
    with pytest.raises(Forbidden):
        set_password(with_key(owner), "a long enough phrase")


@pytest.mark.parametrize(
    ("role", "limits", "rights"),
    [
        ("viewer", {}, "READ"),
        ("reviewer", {}, "READ REVIEW"),
        ("editor", {}, "READ EDIT TEST ACT EXECUTE ANSWER PUBLISH"),
        ("owner", {}, "READ REVIEW EDIT TEST ACT EXECUTE ANSWER PUBLISH ADMINISTER"),
        ("owner", {"is_ai": True}, "READ EDIT TEST"),
        ("viewer", {"is_ai": True}, "READ"),
        ("owner", {"is_ai": True, "access": KeyAccess.READ_ONLY}, "READ"),
        ("owner", {"access": KeyAccess.EXECUTE_ONLY}, "EXECUTE"),
        ("owner", {"access": KeyAccess.ANSWER_ONLY}, "ANSWER"),
        ("viewer", {"access": KeyAccess.EXECUTE_ONLY}, ""),
    ],
)
def test_a_key_never_outranks_its_user(owner, with_key, role, limits, rights):
    found = with_key(owner, **limits).rights_as(Role(role))
    assert found == {Right[name] for name in rights.split()}


def test_a_signin_link_works_once(owner):
    token = issue_signin_link(owner.user).removeprefix("/signin/")
    assert redeem_signin_link(token + "0") is None
    assert redeem_signin_link(token) == owner.user
    assert redeem_signin_link(token) is None


def test_a_signin_link_expires(owner):
    token = issue_signin_link(owner.user).removeprefix("/signin/")
    SigninLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert redeem_signin_link(token) is None


def test_a_first_password_must_be_strong_and_the_next_needs_it(owner):
    with pytest.raises(Invalid, match="too short"):
        set_password(owner, "abc")
    set_password(owner, "plum tree at noon")
    with pytest.raises(Invalid, match="current password"):
        set_password(owner, "pear tree at dusk", "a guess")
    set_password(owner, "pear tree at dusk", "plum tree at noon")
    owner.user.refresh_from_db()
    assert owner.user.check_password("pear tree at dusk")


def test_a_user_needs_a_sensible_name(db):
    with pytest.raises(Invalid, match="valid username"):
        ensure_user("<b> x")
