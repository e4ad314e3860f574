"""A conversation's turns, from its parts. Requests repeat their history, and it is counted once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from workbench.core.assistants.steps import reported_call
from workbench.core.assistants.transcripts.parsing import embedded, text_at
from workbench.core.assistants.transcripts.parts import ABSENT, Kind, Part, time_of
from workbench.core.assistants.transcripts.records import Trouble, Turn, fingerprint
from workbench.core.faults import BadValue
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context
from workbench.core.model.channels import Channel
from workbench.core.model.observation import Call, How, as_outputs

_MODELS = (Kind.REPLY, Kind.CALL)
_SAID = (Kind.USER, *_MODELS)


@dataclass
class _Use:
    """One call. `told` is the result as the model got it, and `run` as the tool's span has it."""

    call: Part
    told: Part | None = None
    run: Part | None = None
    is_approved: bool | None = None


@dataclass
class _Exchange:
    said: Part | None = None
    at: datetime | None = None
    replies: list[str] = field(default_factory=list)
    uses: list[_Use] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unseen: dict[Channel, str] = field(default_factory=dict)


def _earlier_and_new(inputs: list[Part]) -> tuple[list[Part], list[Part]]:
    """A request up to the model's last word, and what the model is now to answer."""
    end = max((at for at, part in enumerate(inputs, 1) if part.kind in _MODELS), default=0)
    return inputs[:end], inputs[end:]


def _key(part: Part) -> tuple[Kind, str]:
    """Without ids, which some frameworks strip from a history, or make anew."""
    return part.kind, part.text or part.name


T = TypeVar("T")


class Sequels(Generic[T]):
    """Finds what a request with no conversation id goes on from: it repeats all of that."""

    def __init__(self) -> None:
        self._open: dict[str, list[T]] = {}

    def note(self, parts: list[Part], conversation: T) -> None:
        self._open.setdefault(_trail(parts), []).append(conversation)

    def take(self, inputs: list[Part]) -> T | None:
        """A request that failed is sent again as it was."""
        for known in inputs, _earlier_and_new(inputs)[0]:
            if known and (waiting := self._open.get(_trail(known))):
                return waiting.pop(0)
        return None


def _trail(parts: list[Part]) -> str:
    return fingerprint([(p.kind.name, p.text, p.id) for p in parts if p.kind in _SAID])


class History:
    def __init__(self) -> None:
        self.sources: list[Any] = []  # each message, once
        self._exchanges = [_Exchange()]
        self._uses: list[_Use] = []
        self._counts: Counter[tuple[Kind, str]] = Counter()
        self._last: Part | None = None
        self._occasion: object = None

    def request(
        self, inputs: list[Part], outputs: list[Part], occasion: object, at: datetime | None
    ) -> None:
        """A request may hold all of the history, its end, its words alone, or none of it.

        `occasion` is the trace. Within one, the same message again is not a new turn.
        """
        earlier, new = _earlier_and_new(inputs)
        known, start = self._counts.copy(), 0
        for number, part in enumerate(earlier, 1):
            if known[_key(part)] > 0:
                known[_key(part)] -= 1
                start = number
        for part in earlier[start:]:
            # Straight after a known reply, it is that reply as the application has rewritten it.
            if not (part.kind is Kind.REPLY and self._last and self._last.kind is Kind.REPLY):
                self.add([part])
        last = self._last
        is_answered = last is not None and last.kind is Kind.REPLY
        follows = bool(last and earlier) and _key(earlier[-1]) == (last and _key(last))
        goes_on = is_answered and (follows or occasion != self._occasion)
        for part in new:
            if part.kind is Kind.USER and known[_key(part)] > 0:
                known[_key(part)] -= 1
                if not (goes_on and part is new[-1]):
                    continue
            self.add([part], at)
        self.add(outputs)
        self._occasion = occasion

    def ran(self, call: Part, result: Part) -> None:
        """A tool's own span. Its call is known already, unless no request shows it."""
        if (use := self._find(call, [u for u in self._uses if not (u.run or u.told)])) is None:
            self.add([call])
            use = self._uses[-1]
        use.run = result
        if call.value and not use.call.value:
            use.call = use.call._replace(value=call.value)

    def missed(self, why: str, *channels: Channel) -> None:
        for channel in channels:
            self._exchanges[-1].unseen.setdefault(channel, why)

    def add(self, parts: Iterable[Part], at: datetime | None = None) -> None:
        for part in parts:
            if part.source is not None and not (self.sources and self.sources[-1] is part.source):
                self.sources.append(part.source)
            if part.kind in _SAID:
                self._counts[_key(part)] += 1
                self._last = part
            self._take(part, at)

    def _take(self, part: Part, at: datetime | None) -> None:
        now = self._exchanges[-1]
        match part.kind:
            case Kind.USER:
                self._exchanges.append(_Exchange(part, time_of(part.source) or at))
                if part.unread:
                    self.missed(f"in the user's message, {part.unread}", Channel.CONTEXT)
            case Kind.REPLY:
                now.replies.append(part.text)
            case Kind.CALL:
                # A call that had to be approved is logged again when it is made.
                if not any(u.is_approved and not u.told and u.call.id == part.id for u in now.uses):
                    self._uses.append(_Use(part))
                    now.uses.append(self._uses[-1])
            case Kind.RESULT:
                if use := self._find(part, [each for each in self._uses if not each.told]):
                    use.told = part
                elif not self._find(part, self._uses):
                    self.missed("a result belongs to no call that was logged", Channel.CALLS)
            case Kind.APPROVAL:
                if use := self._find(part, self._uses[::-1]):
                    use.is_approved = part.value
            case Kind.FAILURE:
                now.errors.append(part.text)
            case Kind.UNREAD:
                self.missed(part.unread, Channel.REPLY, Channel.CALLS)

    @staticmethod
    def _find(part: Part, uses: list[_Use]) -> _Use | None:
        """By id. Where either has none, the first of that name."""
        same = (use for use in uses if part.id and use.call.id == part.id)
        alike = (u for u in uses if not (part.id and u.call.id) and part.name in ("", u.call.name))
        return next(same, None) or next(alike, None)

    def turns(self) -> list[Turn]:
        return [turn for turn in map(_turn, self._exchanges) if turn != Turn()]


def _turn(exchange: _Exchange) -> Turn:
    said, unseen = exchange.said, dict(exchange.unseen)
    calls, results = [], []
    for use in exchange.uses:
        call, result, why = _ended(use)
        calls.append(call)
        results.append(result)
        if why:
            unseen.setdefault(Channel.RESULTS, why)
    return Turn(
        message=said.text if said else "",
        replies=tuple(exchange.replies),
        at=exchange.at,
        value=said.value if said else None,
        calls=tuple(calls),
        errors=tuple(exchange.errors),
        trouble=Trouble.ERROR if exchange.errors and not exchange.replies else None,
        wordless=int(Channel.REPLY in unseen and not exchange.replies),
        results=tuple(results),
        approved=tuple(use.call.name for use in exchange.uses if use.is_approved),
        unseen=unseen,
    )


def _ended(use: _Use) -> tuple[Call, Context | None, str]:
    """The call, its whole result as it was logged, and why there is none."""
    name, inputs = use.call.name, _as_context(use.call.value or {}, "arguments")
    if use.is_approved is False:
        return Call(name, inputs, None, f"{name} was not approved", None, How.BLOCKED), None, ""
    ends = [each for each in (use.told, use.run) if each]
    end = next((each for each in ends if each.value is not ABSENT), None)
    if flagged := [each.error for each in ends if each.error is not None]:
        told = end.value if end else ""
        text = told if isinstance(told, str) else to_json(told).decode()
        error = _error_in(_as_context(text, "result")) or text or flagged[-1]
        return reported_call(name, inputs, None, error or "The tool reported an error."), None, ""
    if end is None:
        return reported_call(name, inputs), None, f"the result of {name} was not logged"
    outputs = _as_context({} if end.value == "" else end.value, "result")
    call = reported_call(name, inputs, outputs, _error_in(outputs))
    if end.unread:
        return call, None, f"in the result of {name}, {end.unread}"
    return call, as_outputs(end.value), ""


def _error_in(outputs: Context) -> str:
    return text_at(outputs, "error") or text_at(outputs, "error", "message")


def _as_context(given: Any, key: str) -> Context:
    """Models write broken arguments and tools answer in prose. Both are kept as they are."""
    try:
        value = embedded(given)
    except BadValue:
        value = given
    return value if isinstance(value, dict) else {key: value}
