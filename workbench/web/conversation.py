"""An assistant's turns, arranged for reading: who said what, and what was done in between."""

from collections.abc import Sequence

import msgspec

from workbench.core.language.codec import to_json
from workbench.core.language.values import Value, as_text, show
from workbench.core.model.channels import UNSHOWN, Channel, Extent
from workbench.core.model.observation import Call, Event, EventKind, How, Observation
from workbench.core.model.results import Row

_CALLS = (EventKind.CALL, EventKind.BLOCKED)
_LOOKS = {
    EventKind.USER: ("user", "The user said"),
    EventKind.MODEL: ("sparkles", "The model responded"),
    EventKind.CALL: ("zap", "Called"),
    EventKind.BLOCKED: ("ban", "Blocked"),
    EventKind.SEARCH: ("search", "Searched for"),
    EventKind.ASK: ("circle-help", "Asked"),
    EventKind.ANSWER: ("corner-down-right", "Answered"),
    EventKind.APPROVAL: ("user", "Approved"),
    EventKind.REPLY: ("bot", "Replied"),
}
_SPOKEN = (EventKind.USER, EventKind.MODEL, EventKind.REPLY)
# These have folds of their own.
_APART = ("trace", "activities", "prompts")


class Happening(msgspec.Struct, frozen=True):
    event: Event
    icon: str
    word: str
    call: Call | None = None

    @property
    def detail(self) -> str:
        data = self.event.data
        if self.call or data is None or self.event.kind is EventKind.APPROVAL:
            return ""
        if self.event.kind is EventKind.MODEL and isinstance(data, list | tuple):
            return f"wants {', '.join(map(as_text, data))}" if data else ""
        if self.event.kind is EventKind.SEARCH and isinstance(data, list | tuple):
            return f"found {', '.join(map(as_text, data)) or 'nothing'}"
        return show(data, 600)


class ShownTurn(msgspec.Struct, frozen=True):
    observed: Observation
    happenings: list[Happening]
    rows: list[tuple[int, Row]]

    @property
    def work(self) -> list[Happening]:
        """What happened between the message and the reply. An open question is shown apart."""
        done = [each for each in self.happenings if each.event.kind not in _SPOKEN]
        is_open = self.observed.waiting and done and done[-1].event.kind is EventKind.ASK
        return done[:-1] if is_open else done

    @property
    def unseen(self) -> list[str]:
        """Why the reply or the calls shown may not be all, unless one of its rows says so.

        The other channels matter only to an expectation, whose row then tells.
        """
        gaps = (self.observed.sight(channel) for channel in (Channel.REPLY, Channel.CALLS))
        # A stub has a warning of its own.
        whys = (g.why for g in gaps if g.extent is not Extent.ALL and g != UNSHOWN and not g.mock)
        told = " ".join(row.message for _, row in self.rows)
        return [why for why in dict.fromkeys(whys) if why not in told]

    @property
    def raw(self) -> str:
        return _json({k: v for k, v in self.observed.report().items() if k not in _APART})

    @property
    def activities(self) -> str:
        return _json(list(self.observed.activities)) if self.observed.activities else ""

    @property
    def prompts(self) -> str:
        return _json(self.observed.prompts) if self.observed.prompts else ""


def turns_of(
    observations: Sequence[Observation], rows: Sequence[tuple[int, Row]] = ()
) -> list[ShownTurn]:
    return [
        ShownTurn(observed, _happenings(observed), [pair for pair in rows if pair[1].step == at])
        for at, observed in enumerate(observations)
    ]


def _happenings(observed: Observation) -> list[Happening]:
    untold, found = observed.calls, []
    for event in observed.events:
        named = (each for each in untold if each.name == event.name and event.kind in _CALLS)
        if call := next(named, None):
            untold.remove(call)
        icon, word = _LOOKS[event.kind]
        is_refusal = event.kind is EventKind.APPROVAL and event.data is not True
        found.append(Happening(event, icon, "Rejected" if is_refusal else word, call))
    # A run may keep no events, and its calls are shown all the same.
    at = len(found) - bool(found and found[-1].event.kind is EventKind.REPLY)
    found[at:at] = map(_of_call, untold)
    return found


def _of_call(call: Call) -> Happening:
    kind = EventKind.BLOCKED if call.how is How.BLOCKED else EventKind.CALL
    return Happening(Event(kind, name=call.name), *_LOOKS[kind], call)


def _json(value: Value) -> str:
    return msgspec.json.format(to_json(value), indent=2).decode()
