"""A key's life: made, shown once, recognised, revoked."""

import hmac
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import msgspec
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.models import ApiKey
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.accounts.tokens import digest_of
from workbench.infra.logs import note_user
from workbench.infra.prepared import FirstOf

_SHAPE = re.compile(r"(cw_[0-9a-f]{12})_[0-9a-f]{48}")
# Noting every use would turn each read into a write.
_USE_PRECISION = timedelta(minutes=10)


class IssuedKey(msgspec.Struct, frozen=True):
    key: ApiKey
    secret: str


@transaction.atomic
def create_key(
    actor: Actor,
    name: str = "",
    access: KeyAccess = KeyAccess.FULL,
    is_ai: bool = False,
    automation_id: UUID | None = None,
) -> IssuedKey:
    actor.require_in_person("make keys")
    if is_ai and access in (KeyAccess.EXECUTE_ONLY, KeyAccess.ANSWER_ONLY):
        raise Invalid(f"An AI never executes, so an AI key cannot be {access}.")
    prefix = f"cw_{secrets.token_hex(6)}"
    secret = f"{prefix}_{secrets.token_hex(24)}"
    key = ApiKey.objects.create(
        user=actor.user,
        name=name,
        prefix=prefix,
        digest=digest_of(secret),
        access=access,
        is_ai=is_ai,
        automation_id=automation_id,
    )
    audit.record(actor, "key.create", prefix)
    return IssuedKey(key, secret)


def list_keys(actor: Actor) -> QuerySet[ApiKey]:
    actor.require_in_person("list keys")
    return actor.user.keys.filter(revoked_at=None).order_by("-created_at")


@transaction.atomic
def revoke_key(actor: Actor, prefix: str) -> None:
    actor.require_in_person("revoke keys")
    if not list_keys(actor).filter(prefix=prefix).update(revoked_at=timezone.now()):
        raise NotFound(f"You have no key that starts with {prefix}.")
    audit.record(actor, "key.revoke", prefix)


def recognise_key(secret: str) -> Actor | None:
    if not (shape := _SHAPE.fullmatch(secret)):
        return None
    key = _usable(shape[1])
    if key is None or not hmac.compare_digest(key.digest, digest_of(secret)):
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _USE_PRECISION:
        with suppress(OperationalError):  # a full disk must not keep a key from reading
            ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    note_user(key.user.username)
    return Actor(key.user, key)


@FirstOf
def _usable(prefix: str) -> QuerySet[ApiKey]:
    usable = ApiKey.objects.filter(prefix=prefix, revoked_at=None, user__is_active=True)
    return usable.select_related("user")


def key_in(headers: Mapping[str, str]) -> str:
    """The API key that a request offers, or nothing."""
    scheme, _, token = headers.get("Authorization", "").partition(" ")
    return (headers.get("X-API-KEY") or (token if scheme.lower() == "bearer" else "")).strip()
