"""Remembers each write from a page by its token, so that a repeat gets the first one's reply.

A reply may show a key or a link once. So it is sealed with the token, which only the browser keeps:
neither the database nor the server's own key opens it.
"""

import enum
import hmac
import os
import zlib
from contextlib import AbstractContextManager
from datetime import timedelta

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.db import IntegrityError, transaction
from django.utils import timezone

from workbench.apps.operations.models import Receipt
from workbench.infra.leases import LeaseFields, deadline

REPLY_KEPT = timedelta(hours=1)
# static/js/writes.js stops asking long before this, since no receipt means that nothing was done.
RECEIPT_KEPT = timedelta(days=7)
MOST_REPLY_BYTES = 4 * 2**20
_NONCE_BYTES = 12


class Missing(enum.Enum):
    """Why there is no reply to give."""

    NOT_BEGUN = enum.auto()
    UNDER_WAY = enum.auto()
    CUT_SHORT = enum.auto()
    NOT_KEPT = enum.auto()


class Write:
    def __init__(self, token: bytes) -> None:
        self._token = token
        self._digest = hmac.digest(token, b"name", "sha256").hex()
        self._row = Receipt.objects.filter(pk=self._digest)

    def begin(self) -> bool:
        """True for one caller only, whichever process it is in."""
        try:
            with transaction.atomic():
                Receipt.objects.create(digest=self._digest, due_at=deadline())
        except IntegrityError:
            return False
        return True

    def kept_alive(self) -> AbstractContextManager[None]:
        return LeaseFields().held(self._row).kept_alive()

    def finish(self, reply: bytes | None) -> None:
        self._row.update(due_at=None, sealed_reply=reply and self._sealed(reply))

    def forget(self) -> None:
        self._row.delete()

    def reply(self) -> bytes | Missing:
        if (receipt := self._row.first()) is None:
            return Missing.NOT_BEGUN
        if receipt.due_at:
            return Missing.UNDER_WAY if receipt.due_at > timezone.now() else Missing.CUT_SHORT
        if receipt.sealed_reply is None:
            return Missing.NOT_KEPT
        sealed = bytes(receipt.sealed_reply)
        nonce, rest = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        return zlib.decompress(self._cipher().decrypt(nonce, rest, None))

    def _sealed(self, reply: bytes) -> bytes | None:
        if len(packed := zlib.compress(reply, 1)) > MOST_REPLY_BYTES:
            return None
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher().encrypt(nonce, packed, None)

    def _cipher(self) -> AESGCM:
        return AESGCM(hmac.digest(self._token, b"seal", "sha256"))


def prune_receipts() -> None:
    now = timezone.now()
    Receipt.objects.filter(created_at__lt=now - RECEIPT_KEPT).delete()
    old = Receipt.objects.filter(created_at__lt=now - REPLY_KEPT, sealed_reply__isnull=False)
    old.update(sealed_reply=None)


def forget_replies() -> None:
    """Any may show what has just been erased, and none can be opened to see. Their receipts stay,
    so no write is done twice."""
    Receipt.objects.exclude(sealed_reply=None).update(sealed_reply=None)
