"""Whether two executions of one row came to the same end, and if not, how they differ."""

from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from enum import StrEnum

from msgspec.structs import replace

from workbench.core.language.conditions import Record
from workbench.core.language.keys import read
from workbench.core.language.values import Value, same
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, Change, Entry, HumanAnswer, Observation
from workbench.core.testing.whatif import changes_at

PEOPLE = "people"
_PLAIN = frozenset((Decimal, str))


class Ending(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    CANNOT_TELL = "cannot-tell"


class Replayed(Record, frozen=True):
    """One row under both versions. Other rules can come to the same end, so `same` may have a
    change to `rules`."""

    ending: Ending
    changes: tuple[Change, ...] = ()
    after: Observation | None = None
    reason: str = ""  # why it cannot tell, or why `after` is only as far as it got
    before: Observation | None = None


def cannot_tell(reason: str) -> Replayed:
    return Replayed(Ending.CANNOT_TELL, reason=reason)


class Departs(CannotRun):
    """The draft does what the original did not. Whatever would come of it, that differs."""

    def __init__(self, doing: str, entry: Entry) -> None:
        super().__init__(f"The draft would {doing}. The original did not, so the rest is unknown.")
        self.entry = entry


def departed(before: Observation, departure: Departs) -> Replayed:
    """Only that one effect is compared: the rest of the draft never ran."""
    assert departure.observed
    entry = departure.entry
    after = replace(departure.observed, journal=[*departure.observed.journal, entry], errors=[])
    change = Change(PEOPLE, _people(before), _people(after))
    if isinstance(entry, Call):
        was, now = ([c.inputs for c in o.calls if c.name == entry.name] for o in (before, after))
        change = Change(f"calls.{entry.name}", was, now)
    return Replayed(Ending.DIFFERENT, (change,), after, str(departure), before)


class Comparer:
    """Compares the `outputs`, or with none the whole context and the warnings. It always compares
    the keys in `also`, the state, the errors, the calls and the people asked.

    `varied` are the inputs that the two sides were given differently on purpose.
    """

    def __init__(
        self, outputs: Iterable[str] = (), also: Iterable[str] = (), varied: Collection[str] = ()
    ) -> None:
        outputs = tuple(outputs)
        self._is_whole = not outputs
        self._keys = tuple(dict.fromkeys((*also, *outputs)))
        self._varied = {key.partition(".")[0] for key in varied}

    def compare(self, before: Observation, after: Observation) -> Replayed:
        changes = list(self._changes(before, after))
        ending = Ending.DIFFERENT if changes else Ending.SAME
        if before.rules != after.rules:
            changes.append(Change("rules", before.rules, after.rules))
        return Replayed(ending, tuple(changes), after, "", before)

    def differ(self, before: Observation, after: Observation, is_one_input: bool) -> bool:
        """What `compare` finds, in less time, and least if both were given the very same input."""
        if before.errors or after.errors or before.journal or after.journal:
            return any(self._changes(before, after))
        if not self._is_whole:
            return _any_differs(before, after, self._keys)
        if before.warnings != after.warnings or _any_differs(before, after, after.writers):
            return True
        if is_one_input and before.context == after.context:
            # Python takes true for 1, but only a write can have put one in place of the other.
            is_alike = before.writers.keys() == after.writers.keys()
            return not is_alike and _any_differs(before, after, before.writers)
        return _any_differs(before, after, self._whole(before, after))

    def _changes(self, before: Observation, after: Observation) -> Iterator[Change]:
        state = (each.lifecycle_state.value for each in (before, after))
        yield from _changed("lifecycleState", *state)
        found: dict[str, Change] = {}
        keys = self._whole(before, after) if self._is_whole else self._keys
        for key in dict.fromkeys(_differing(before, after, keys)):
            values = (_value(each, key) for each in (before, after))
            found |= {each.path: each for each in _changed(f"context.{key}", *values)}
        yield from found.values()
        yield from _changed("errors", before.errors, after.errors)
        if self._is_whole:
            yield from _changed("warnings", before.warnings, after.warnings)
        if before.journal or after.journal:
            yield from _changed("calls", _calls(before), _calls(after))
            if _people(before) != _people(after):
                yield Change(PEOPLE, _people(before), _people(after))
            else:
                yield from _changed("prompts", _prompts(before), _prompts(after))

    def _whole(self, before: Observation, after: Observation) -> tuple[str, ...]:
        """Every key, but for the inputs that are no doing of the rules and were never alike."""
        keys = before.context | after.context
        if unalike := self._varied | (before.input.keys() ^ after.input.keys()):
            written = {key.partition(".")[0] for key in (*before.writers, *after.writers)}
            keys = {key: None for key in keys if key not in unalike or key in written}
        return (*self._keys, *keys)


def _any_differs(before: Observation, after: Observation, keys: Iterable[str]) -> bool:
    return next(_differing(before, after, keys), None) is not None


def _differing(before: Observation, after: Observation, keys: Iterable[str]) -> Iterator[str]:
    was, now = before.context.get, after.context.get
    for key in keys:
        a, b = was(key), now(key)
        if a is b:
            if a is None and "." in key and not same(_value(before, key), _value(after, key)):
                yield key
        elif not (type(a) is type(b) in _PLAIN and a == b) and not same(a, b):
            yield key


def _value(seen: Observation, key: str) -> Value:
    """A name at the top of a context may be one that no key spells, such as `a..b`."""
    context = seen.context
    return context[key] if key in context else read(context, key) if all(key.split(".")) else None


def _changed(path: str, before: Value, after: Value) -> list[Change]:
    if before is after or same(before, after):
        return []
    # A null inside an object is no change to a diff, but whoever gets the object can tell.
    return list(changes_at(path, before, after)) or [Change(path, before, after)]


def _calls(seen: Observation) -> list[Value]:
    return [
        {"name": each.name, "inputs": each.inputs, "outputs": each.outputs, "error": each.error}
        for each in seen.calls
    ]


def _people(seen: Observation) -> list[str]:
    return [each.name for each in seen.journal if isinstance(each, HumanAnswer)]


def _prompts(seen: Observation) -> list[str]:
    return [each.prompt for each in seen.journal if isinstance(each, HumanAnswer)]
