"""What the channels share: a turn made of activities, and a conversation taken up again."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from workbench.core.assistants.attribution import attribute, is_sign_in_card, reply_text
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import Channel, Seen, in_full, untold
from workbench.core.model.conversation import Blind
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import RemoteTurn

T = TypeVar("T")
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
    is_handoff = activity.get("type") == "handoff" or activity.get("name") == "handoff.initiate"
    return activity.get("type") == "message" or is_handoff or is_farewell(activity)


def seen_but(silent: frozenset[Blind]) -> Seen:
    channels = {
        Blind.TOOLS: (Channel.CALLS, Channel.RESULTS),
        Blind.TOPICS: (Channel.TOPICS,),
        Blind.CITATIONS: (Channel.CITATIONS,),
    }
    seen = in_full(Channel.REPLY)
    for name, some in channels.items():
        seen |= untold(*some) if name in silent else in_full(*some)
    return seen


def turn_of(activities: list[Context], strays: Sequence[Context] = ()) -> RemoteTurn:
    """`strays` answer something else. A call among them may or may not be this turn's doing."""
    for farewell in filter(is_farewell, activities):
        if farewell.get("code") in _FAILURES:
            raise CannotRun(f"The bot ended the conversation with {farewell['code']}.")
    told = attribute(activities)
    return RemoteTurn(
        reply_text(activities),
        told.calls,
        told.topics,
        told.citations,
        told.sign_in,
        seen_but(told.unjudged | ({Blind.TOOLS} if attribute(strays).calls else set())),
        [_without_links(each) for each in activities],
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
