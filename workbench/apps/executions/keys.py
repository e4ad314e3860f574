"""Idempotency-Keys as they are stored. Callers put order numbers in them, so only a digest is."""

import hashlib
from uuid import UUID

# A key is ASCII, so none is taken for a digest. 0.1.0 stored keys as they came.
_DIGESTED = "\N{SECTION SIGN}"


def stored_key(automation_id: UUID, key: str) -> str:
    """It takes no secret of the server's, since a retry has to be known after a restore too."""
    if not key or key.startswith(_DIGESTED):
        return key
    return _DIGESTED + hashlib.sha256(automation_id.bytes + key.encode()).hexdigest()
