"""Reads an `interrupt` as a request for approval, if it has a known form, or else as a question."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...host import Wanted
from .shapes import as_text


class Approval(NamedTuple):
    """`resume` words the decisions as the graph expects them."""

    calls: list[Wanted]
    resume: Callable[[list[bool]], Any]


def approval_in(value: Any) -> Approval | None:
    match value:
        case {"action_requests": [*requests], "review_configs": [*configs]} if all(
            "approve" in each["allowed_decisions"] for each in configs
        ):
            calls = [Wanted(each["name"], each["args"]) for each in requests]
            return Approval(calls, lambda said: {"decisions": list(map(_decision, said))})
        case {"type": "tool_approval", "name": name, "args": inputs}:
            return Approval([Wanted(name, inputs)], lambda said: _decision(said[0]))
        case [_, *_] if all(map(_inbox_call, value)):
            calls = [call for each in value if (call := _inbox_call(each))]
            return Approval(calls, lambda said: list(map(_inbox_response, said)))
    call = _inbox_call(value)
    return Approval([call], lambda said: _inbox_response(said[0])) if call else None


def prompt_in(value: Any) -> str:
    """All of it, since the user is shown all of it."""
    is_one = isinstance(value, dict) and len(value) == 1
    return as_text(next(iter(value.values())) if is_one else value)


def _decision(is_approved: bool) -> dict[str, str]:
    return {"type": "approve" if is_approved else "reject"}


def _inbox_call(value: Any) -> Wanted | None:
    """LangGraph's `HumanInterrupt`."""
    match value:
        case {"action_request": {"action": name, "args": args}, "config": {"allow_accept": True}}:
            return Wanted(name, args)
    return None


def _inbox_response(is_approved: bool) -> dict[str, Any]:
    return {"type": "accept" if is_approved else "ignore", "args": None}
