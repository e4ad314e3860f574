"""The digest under which a secret token is stored."""

import hashlib


def digest_of(token: str) -> str:
    """Tokens are long and random, so a fast hash protects them as well as a slow one would."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
