"""The channels of an observation, and how much of each was seen.

A channel counts as seen in part until the code that made the observation says that it saw it all.
"""

from enum import StrEnum

from workbench.core.language.conditions import Record
from workbench.core.language.values import Context


class Channel(StrEnum):
    REPLY = "reply"
    CALLS = "calls"
    RESULTS = "callResults"
    TOPICS = "topics"
    CITATIONS = "citations"
    RECORDS = "records"
    CONTEXT = "context"


class Extent(StrEnum):
    """How much of a channel was seen. From least to most."""

    NONE = "none"
    PART = "part"
    ALL = "all"


class Sight(Record, frozen=True, omit_defaults=True):
    """How much of one channel was seen. `why` completes "cannot be judged: ...".

    `mock` is the entry to add under `mocks`, where that would show the rest.
    """

    extent: Extent
    why: str = ""
    mock: Context | None = None


Seen = dict[Channel, Sight]
WHOLE = Sight(Extent.ALL)
UNSHOWN = Sight(Extent.PART, "nothing shows that all of it was seen")
_RANKS = {extent: rank for rank, extent in enumerate(Extent)}


def in_full(*channels: Channel) -> Seen:
    return dict.fromkeys(channels, WHOLE)


def in_part(why: str, *channels: Channel) -> Seen:
    return dict.fromkeys(channels, Sight(Extent.PART, why))


def not_at_all(why: str, *channels: Channel) -> Seen:
    return dict.fromkeys(channels, Sight(Extent.NONE, why))


# A rule set or an action has no topics or citations to speak of.
OF_A_RUN = in_full(Channel.REPLY, Channel.CALLS, Channel.RESULTS, Channel.RECORDS, Channel.CONTEXT)


def untold(*channels: Channel) -> Seen:
    """What an assistant said nothing of."""
    nouns = {Channel.CALLS: "tools", Channel.RESULTS: "tools"}
    return {
        each: Sight(Extent.NONE, f"the assistant said nothing of its {nouns.get(each, each)}")
        for each in channels
    }


def without_mock(action: str, cause: str, output: str) -> Sight:
    """`cause` is what needed the output, such as 'the rule "pay" read'."""
    why = (
        f"{cause} {output}, which {action} never gave, since it has no mock. "
        f"Add under mocks: {{action: {action}, outputs: {{{output}: ...}}}}"
    )
    return Sight(Extent.PART, why, {"action": action, "outputs": {}})


def least(*accounts: Seen) -> Seen:
    """For each channel that any of them speaks of, the first of those that saw the least."""
    seen: Seen = {}
    for account in accounts:
        for channel, sight in account.items():
            if channel not in seen or _RANKS[sight.extent] < _RANKS[seen[channel].extent]:
                seen[channel] = sight
    return seen
