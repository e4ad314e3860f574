"""All turns of a case as one observation."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import astuple, replace

from workbench.core.model.channels import Channel, Extent, Seen, least
from workbench.core.model.observation import Observation, Usage

# What only grows. One turn that showed nothing of these takes nothing from what another showed.
_GROWING = (Channel.REPLY, Channel.CALLS, Channel.RESULTS, Channel.TOPICS, Channel.CITATIONS)


def together(turns: Sequence[Observation]) -> Observation:
    """What was said, called, used and spent in every turn, in order, and the state of the last.

    It can be judged and shown, but not executed again.
    """

    def listed(name: str) -> list[Any]:
        return [item for turn in turns for item in getattr(turn, name) or ()]

    def joined(name: str) -> str | None:
        texts = [text for turn in turns if (text := getattr(turn, name)) is not None]
        return "\n".join(filter(None, texts)) if texts else None

    last = turns[-1]
    if len(turns) == 1:
        return last
    return replace(
        last,
        rules=listed("rules"),
        errors=listed("errors"),
        warnings=listed("warnings"),
        derived=listed("derived"),
        journal=listed("journal"),
        trace=None if last.trace is None else tuple(listed("trace")),
        changes=sum(turn.changes for turn in turns),
        duration_ms=sum((turn.duration_ms or 0 for turn in turns), Decimal(0)),
        reply=joined("reply"),
        topics=tuple(listed("topics")),
        citations=tuple(listed("citations")),
        stdout=joined("stdout"),
        stderr=joined("stderr"),
        preview=joined("preview"),
        usage=_usage(turns),
        events=tuple(listed("events")),
        unjudged=tuple(each for each in last.unjudged if all(each in t.unjudged for t in turns)),
        sign_in=any(turn.sign_in for turn in turns),
        activities=listed("activities") or (),
        prompts=listed("prompts") or None,
        resume=None,
        seen=_seen(turns),
    )


def _usage(turns: Sequence[Observation]) -> Usage | None:
    """A figure that one turn lacks is unknown, or a limit on it would pass on a part."""
    columns = zip(*(astuple(turn.usage or Usage()) for turn in turns), strict=True)
    sums: list[Any] = [None if None in column else sum(column) for column in columns]
    return None if sums.count(None) == len(sums) else Usage(*sums)


def _seen(turns: Sequence[Observation]) -> Seen:
    channels = [each for each in Channel if any(each in turn.seen for turn in turns)]
    seen = least(*({each: turn.sight(each) for each in channels} for turn in turns))
    for each in channels:
        is_shown = any(each in t.seen and t.seen[each].extent is not Extent.NONE for t in turns)
        if each in _GROWING and is_shown and seen[each].extent is Extent.NONE:
            seen[each] = replace(seen[each], extent=Extent.PART)
    return seen
