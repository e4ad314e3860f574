"""What the channels share: a turn made of activities, and a conversation taken up again."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from workbench.core.assistants.activity import is_handoff, is_message, is_sign_in_card, reply_text
from workbench.core.assistants.attribution import BEHIND_THE_REPLY, TOOLS, attribute
from workbench.core.assistants.steps import steps_in
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import Channel, in_part, least
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import RemoteTurn

T = TypeVar("T")
STARTED = "A conversation was started. Nothing was said in it."
_FAILURES = ("botTimedOut", "botIssuedInvalidMessage", "channelFailed")


def resumed(resume: Value, shape: type[T]) -> T:
    try:
        return msgspec.convert(resume, shape)
    except msgspec.ValidationError:
        raise changed_connection() from None


def changed_connection() -> CannotRun:
    return CannotRun("The connection has changed since this conversation began. Start a new one.")


def is_farewell(activity: Context) -> bool:
    return activity.get("type") == "endOfConversation"


def is_answer(activity: Context) -> bool:
    """Typing, traces and plan events come before an answer, and are none."""
    return is_message(activity) or is_handoff(activity) or is_farewell(activity)


def run_error(told: str) -> str:
    return f"The bot reported an error. {told}"


def turn_of(activities: list[Context], strays: Sequence[Context] = (), cut: str = "") -> RemoteTurn:
    """`strays` answer something else. `cut` is why the turn may have gone on after these."""
    for farewell in filter(is_farewell, activities):
        if farewell.get("code") in _FAILURES:
            raise CannotRun(f"The bot ended the conversation with {farewell['code']}.")
    told = attribute(activities)
    accounts = [told.seen]
    if attribute(strays).calls or any(step.is_call for step in steps_in(strays)):
        accounts.append(in_part("a tool ran that may or may not belong to this turn", *TOOLS))
    if cut:
        accounts.append(in_part(cut, Channel.REPLY, *BEHIND_THE_REPLY))
    return RemoteTurn(
        reply_text(activities),
        told.calls,
        told.topics,
        told.citations,
        told.sign_in,
        least(*accounts),
        [_without_links(each) for each in activities],
        tuple(map(run_error, told.errors)),
    )


def _without_links(activity: Context) -> Context:
    """The links of a sign-in card are signed, and whoever holds one can use it."""
    attachments = activity.get("attachments")
    if not isinstance(attachments, list):
        return activity
    return activity | {
        "attachments": [_bare(each) if is_sign_in_card(each) else each for each in attachments]
    }


def _bare(card: Context) -> Context:
    content = card["content"] if isinstance(card.get("content"), dict) else {}
    kept = {key: content[key] for key in ("text", "connectionName") if key in content}
    return {"contentType": card["contentType"], "content": kept}
