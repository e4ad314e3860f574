"""The inputs of one try, as they are stored: JSON text, with what is declared secret masked."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.models import Project
from workbench.apps.projects.vault import seal, unseal
from workbench.core.language.codec import BadValue, from_json, to_json
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import MASK
from workbench.core.testing.secret_inputs import Masker

# The name under which inputs are sealed. No secret of a project can have it.
SEALED_AS = "secret inputs"
_MOST_BYTES = 1_000_000
_SORTING = msgspec.json.Encoder(decimal_format="number", order="sorted")


def inputs_text(inputs: Mapping[str, Any]) -> str:
    if not isinstance(inputs, Mapping):
        raise Invalid('The inputs must be an object, such as {"orderId": "A-17"}.')
    try:
        data = to_json(dict(inputs))
        from_json(data)
    except (BadValue, TypeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"The inputs cannot be stored: {error}.") from None
    if len(data) > _MOST_BYTES:
        raise Invalid("The inputs are over the limit of 1 MB.", code="too-large")
    return data.decode()


def in_key_order(text: str) -> str:
    return _SORTING.encode(from_json(text)).decode()


def masked_text(masker: Masker, text: str) -> str:
    return to_json(masker.input(from_json(text))).decode() if masker else text


def sealed_fields(project: Project, masker: Masker, text: str) -> dict[str, bytes]:
    """The real inputs, kept until they have been used, and a digest by which to know them again.

    The digest is sealed too, since a PIN is quickly found from its hash. `masker` has
    already been shown the text.
    """
    if not masker:
        return {}
    if masker.saw_mask:
        raise Invalid(f"The inputs hold {MASK}, which only stands for a secret. Give its value.")
    return {
        "sealed_inputs": seal(project, SEALED_AS, text),
        "sealed_digest": seal(project, SEALED_AS, _digest(text)),
    }


def is_digest_of(project_id: int, sealed: bytes | memoryview, text: str) -> bool:
    return unseal(project_id, SEALED_AS, sealed) == _digest(text)


def opened(project_id: int, sealed: bytes | memoryview) -> str:
    if (text := unseal(project_id, SEALED_AS, sealed)) is None:
        raise CannotRun(
            "Its secret inputs cannot be read, since the server's secret key has changed. "
            "Nothing more was done. Start another."
        )
    return text


def _digest(text: str) -> str:
    return hashlib.sha256(in_key_order(text).encode()).hexdigest()
