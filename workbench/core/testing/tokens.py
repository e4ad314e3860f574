"""`{{unique}}` in a case becomes one fresh token for each run of it."""

import os

from msgspec.structs import replace

from workbench.core.language.codec import pack, to_json, unpack
from workbench.core.model.cases import Case

UNIQUE = "{{unique}}"


def fresh_token() -> str:
    return "u" + os.urandom(6).hex()


def has_token(chain: list[Case]) -> bool:
    return UNIQUE.encode() in to_json(chain)


def with_fresh_token(chain: list[Case]) -> list[Case]:
    """Cases that share a conversation share the token."""
    if not has_token(chain):
        return chain
    token = fresh_token()
    return [with_token(case, token) for case in chain]


def with_token(case: Case, token: str) -> Case:
    if UNIQUE.encode() not in to_json(case):
        return case
    filled = unpack(pack(case).replace(UNIQUE, token), Case)
    said = {name: getattr(filled, name) for name in ("steps", "overall", "user")}
    return replace(case, mocks=filled.mocks, fixtures=filled.fixtures, **said)
