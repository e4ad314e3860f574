"""Where two conversations part: what they share, and how each goes on from there."""

from collections.abc import Iterator
from itertools import takewhile

from workbench.core.language.conditions import Record
from workbench.core.language.values import Value, same, show
from workbench.core.language.wording import count
from workbench.core.model.observation import Call, EventKind, How, Observation, State
from workbench.core.model.results import CaseResult

ERROR, END = "error", "end"
_CALLS = (EventKind.CALL, EventKind.BLOCKED)


class Moment(Record, frozen=True, omit_defaults=True):
    """One thing that was said or done. `turn` counts from 1.

    `kind` is an event's, or `error`, or `end` for a turn that ended in the state `text`.
    """

    turn: int
    kind: str
    text: str = ""
    name: str = ""
    data: Value = None

    def is_like(self, other: "Moment") -> bool:
        words = [(each.turn, each.kind, each.text, each.name) for each in (self, other)]
        return words[0] == words[1] and same(self.data, other.data)

    def __str__(self) -> str:
        data = "" if self.data is None else show(self.data, 400)
        if self.kind in _CALLS:
            told = (self.data["inputs"], self.data["outputs"])
            data = " → ".join(show(each, 400) for each in told if each is not None)
        return " ".join(filter(None, (f"{self.kind}:", self.name, data, self.text)))


class Parting(Record, frozen=True):
    """Two conversations. `baseline` and `modified` are what follows `shared` in each."""

    shared: tuple[Moment, ...]
    baseline: tuple[Moment, ...]
    modified: tuple[Moment, ...]

    @property
    def turn(self) -> int | None:
        """The turn of the first difference, if there is one."""
        return min((side[0].turn for side in (self.baseline, self.modified) if side), default=None)

    def lines(self) -> Iterator[str]:
        """As text. The baseline's lines begin with a minus, and the modified side's with a plus."""
        if self.turn is None:
            yield "The conversations are the same."
            return
        alike = f", after {count(len(self.shared), 'event')} in common" * bool(self.shared)
        yield f"The conversations part in turn {self.turn}{alike}."
        for sign, name, side in ("-", "Baseline", self.baseline), ("+", "Modified", self.modified):
            yield f"{name}:"
            for each in map(str, side or ["nothing more"]):
                yield f"{sign} " + each.replace("\n", f"\n{sign}   ")

    def report(self) -> dict[str, Value]:
        sides = {"shared": self.shared, "baseline": self.baseline, "modified": self.modified}
        return {"turn": self.turn, **sides}


def parting(baseline: CaseResult, modified: CaseResult) -> Parting:
    before, after = moments(baseline), moments(modified)
    alike = takewhile(lambda pair: Moment.is_like(*pair), zip(before, after, strict=False))
    at = len(list(alike))
    return Parting(before[:at], before[at:], after[at:])


def moments(result: CaseResult) -> tuple[Moment, ...]:
    turns = enumerate(result.turns, 1)
    return tuple(each for number, observed in turns for each in _of_turn(number, observed))


def _of_turn(turn: int, observed: Observation) -> Iterator[Moment]:
    """An assistant's `debug` may keep no events, and its calls and reply count all the same."""
    yield Moment(turn, EventKind.USER, observed.message or "")
    kept = {event.kind for event in observed.events}
    if kept.isdisjoint(_CALLS):
        yield from (_of_call(turn, call) for call in observed.calls)
    for event in observed.events:
        if event.kind in _CALLS:
            data = {key: value for key, value in event.data.items() if key != "how"}
            yield Moment(turn, event.kind, event.text, event.name, data)
        elif event.kind not in (EventKind.USER, EventKind.MODEL):
            yield Moment(turn, event.kind, event.text, event.name, event.data)
    if observed.reply and EventKind.REPLY not in kept:
        yield Moment(turn, EventKind.REPLY, observed.reply)
    yield from (Moment(turn, ERROR, error) for error in observed.errors)
    if observed.lifecycle_state not in (State.COMPLETED, State.FAILED):
        yield Moment(turn, END, observed.lifecycle_state)


def _of_call(turn: int, call: Call) -> Moment:
    kind = EventKind.BLOCKED if call.how is How.BLOCKED else EventKind.CALL
    data = {"inputs": call.inputs, "outputs": call.outputs}
    return Moment(turn, kind, call.error or "", call.name, data)
