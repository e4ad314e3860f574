"""The body of a live call: one input, or a list in which each item is read by itself."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Raw, UnsetType
from rest_framework.request import Request

from workbench.api.wire import Wire, body_of, shaped
from workbench.apps.accounts.errors import Invalid
from workbench.apps.executions.inputs import LiveInput
from workbench.core.language.codec import BadValue, from_json

MOST_INPUTS = 1000
# A list is stored in one transaction, which on SQLite holds up every other writer.
_MOST_MEGABYTES = 20


class Item(Wire, frozen=True):
    """One input. `reference` is the caller's own text, by which the execution can be found."""

    context: dict[str, Any] = {}
    reference: str | None = None


class LiveCall(Item, frozen=True):
    """One input, or a list of them as `inputs`."""

    inputs: (
        Annotated[list[Item], msgspec.Meta(min_length=1, max_length=MOST_INPUTS)] | UnsetType
    ) = UNSET


class LiveCallById(LiveCall, frozen=True, kw_only=True):
    """The environment to execute in, and one input or a list of them as `inputs`."""

    environment: str


C = TypeVar("C", bound=LiveCall)

# Neither builds any value, so a list that is too long is refused without being read.
_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])


def read_call(request: Request, shape: type[C]) -> tuple[C, LiveInput | list[LiveInput | Invalid]]:
    data = request.body
    try:
        fields = _FIELDS.decode(data.removeprefix(b"\xef\xbb\xbf"))
        items = _ITEMS.decode(fields.pop("inputs"))
    except (KeyError, ValueError, RecursionError):  # no list, or a fault that is worded there
        call = body_of(request, shape)
        return call, LiveInput(call.context, call.reference)
    if not 1 <= len(items) <= MOST_INPUTS:
        raise Invalid(
            f"A list has from 1 to {MOST_INPUTS:,} inputs, and this has {len(items):,}. "
            "Nothing was done.",
            code="too-large" if items else None,
        )
    if len(data) > _MOST_MEGABYTES * 1_000_000:
        message = f"The list is over the limit of {_MOST_MEGABYTES} MB. Send it in parts."
        raise Invalid(message, code="too-large")
    if beside := [name for name in Item.__struct_fields__ if name in fields]:
        raise Invalid(f"With inputs, each item has its own {beside[0]}. Move it there.")
    others = {name: from_json(bytes(raw)) for name, raw in fields.items()}
    return shaped(others, shape), list(map(_item, items))


def _item(raw: Raw) -> LiveInput | Invalid:
    try:
        item = shaped(from_json(bytes(raw)), Item, "item")
    except BadValue as fault:
        return Invalid(f"The item cannot be read: {fault}.")
    except Invalid as refusal:
        return refusal
    return LiveInput(item.context, item.reference)
