"""What differs between two runs of a case, in the terms a person thinks in."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import tzinfo

import msgspec

from workbench.core.backtest.comparing import PEOPLE, Replayed
from workbench.core.formats.documents import mock_document
from workbench.core.language.keys import overlap
from workbench.core.language.times import wall_clock
from workbench.core.language.values import Value, same, show
from workbench.core.model.cases import Mock
from workbench.core.model.observation import Change, Observation, RuleOutcome
from workbench.core.testing.whatif import Comparison

CAUSES = "You changed"
Mocks = tuple[Mock, ...]


class Flip(msgspec.Struct, frozen=True):
    name: str
    before: str
    after: str


class FlipGroup(msgspec.Struct, frozen=True):
    kind: str
    title: str
    flips: list[Flip]


def flips_of(
    comparison: Comparison, mocks: tuple[Mocks, Mocks], zone: tzinfo, judged: bool
) -> list[FlipGroup]:
    before, after = comparison.baseline.observed, comparison.modified.observed
    if before is None or after is None:
        return []
    values = _values(comparison.changes)
    given = [each for each in values if _was_given(each.name, before, after)]
    written = [each for each in values if not _was_given(each.name, before, after)]
    groups = [
        FlipGroup("values", CAUSES, [*given, *_mocks(*mocks), *_clock(before, after, zone)]),
        FlipGroup(
            "statuses", "Expectations", list(expectation_flips(comparison)) if judged else []
        ),
        FlipGroup("words", "Rules", _rules(before, after)),
        FlipGroup("words", "Table rows", _rows(before, after)),
        FlipGroup("values", "Values", written),
        FlipGroup("values", "Calls", _calls(before, after)),
        FlipGroup("words", "Errors and warnings", list(_messages(before, after))),
    ]
    return [group for group in groups if group.flips]


def flips_in_replay(before: Observation, replayed: Replayed) -> list[FlipGroup]:
    """The outcome first, then the rules that led to it."""
    if (after := replayed.after) is None:
        return []
    people = [
        Flip("People asked", ", ".join(change.before) or "none", ", ".join(change.after) or "none")
        for change in replayed.changes
        if change.path == PEOPLE
    ]
    people += [
        Flip("Question", _text(change.before), _text(change.after))
        for change in replayed.changes
        if change.path.startswith("prompts")
    ]
    calls = _calls(before, after)
    if replayed.reason:  # the draft got only so far, and what it had not done yet is no difference
        paths = {change.path for change in replayed.changes}
        calls = [each for each in calls if f"calls.{each.name}" in paths]
        found = [FlipGroup("values", "Calls", calls), FlipGroup("words", "People", people)]
        return [group for group in found if group.flips]
    if not calls and any(change.path.startswith("calls") for change in replayed.changes):
        calls = [Flip("order", _sequence(before), _sequence(after))]
    groups = [
        FlipGroup("words", "Errors and warnings", list(_messages(before, after))),
        FlipGroup("values", "Values", _values(replayed.changes)),
        FlipGroup("values", "Calls", calls),
        FlipGroup("words", "People", people),
        FlipGroup("words", "Rules", _rules(before, after)),
    ]
    return [group for group in groups if group.flips]


def _sequence(observed: Observation) -> str:
    return ", ".join(call.name for call in observed.calls)


def _text(value: Value) -> str:
    return "not set" if value is None else show(value, 400)


def _values(changes: Iterable[Change]) -> list[Flip]:
    return [
        Flip(key, _text(change.before), _text(change.after))
        for change in changes
        if (key := change.path.removeprefix("context.")) != change.path
    ]


def _was_given(key: str, before: Observation, after: Observation) -> bool:
    """No rule or call had a hand in this key."""
    return not any(overlap(key, written) for written in (*before.writers, *after.writers))


def _differing(was: dict[str, str], now: dict[str, str], absent: str) -> list[Flip]:
    sides = (Flip(name, was.get(name, absent), now.get(name, absent)) for name in was | now)
    return [flip for flip in sides if flip.before != flip.after]


def _mocks(before: Mocks, after: Mocks) -> Iterator[Flip]:
    def by_name(mocks: Mocks) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for mock in mocks:
            (_, name), *answer = mock_document(mock).items()
            found.setdefault(f"Mock of {name}", []).append(dict(answer))
        return found

    was, now = by_name(before), by_name(after)
    for name in was | now:
        if not same(was.get(name), now.get(name)):
            texts = ("; ".join(map(_text, side.get(name, ()))) or "none" for side in (was, now))
            yield Flip(name, *texts)


def _clock(before: Observation, after: Observation, zone: tzinfo) -> Iterator[Flip]:
    if before.as_of and after.as_of and before.as_of != after.as_of:
        moments = (wall_clock(each, zone) for each in (before.as_of, after.as_of))
        yield Flip("Run as of", *(f"{each:%Y-%m-%d %H:%M:%S}" for each in moments))


def _rows(before: Observation, after: Observation) -> list[Flip]:
    """For each table, the lines that matched."""

    def by_table(observed: Observation) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for each in observed.trace or ():
            if each.outcome is RuleOutcome.MATCHED and not each.file.endswith("/ruleset.yaml"):
                found.setdefault(each.rule.rpartition(":")[0], []).append(str(each.line))
        return {table: f"line{'s' * (len(at) > 1)} {', '.join(at)}" for table, at in found.items()}

    return _differing(by_table(before), by_table(after), "no row")


def _rules(before: Observation, after: Observation) -> list[Flip]:
    def firings(observed: Observation) -> dict[str, str]:
        counted = Counter(observed.rules).items()
        return {rule: f"matched {n} times" if n > 1 else "matched" for rule, n in counted}

    flips = _differing(firings(before), firings(after), "not matched")
    if not flips and before.rules != after.rules:
        return [Flip("Order", ", ".join(before.rules), ", ".join(after.rules))]
    return flips


def _calls(before: Observation, after: Observation) -> list[Flip]:
    def by_name(observed: Observation) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for call in observed.calls:
            failure = "" if call.error is None else f" failed: {call.error}"
            found.setdefault(call.name, []).append(show(call.inputs, 400) + failure)
        return {name: "; ".join(made) for name, made in found.items()}

    return _differing(by_name(before), by_name(after), "not called")


def _messages(before: Observation, after: Observation) -> Iterator[Flip]:
    pairs = {"Errors": (before.errors, after.errors), "Warnings": (before.warnings, after.warnings)}
    for name, (was, now) in pairs.items():
        if was != now:
            yield Flip(name, "; ".join(was) or "none", "; ".join(now) or "none")


def expectation_flips(comparison: Comparison) -> Iterator[Flip]:
    for flip in comparison.flips:
        if flip.before and flip.after:
            yield Flip(flip.after.message, flip.before.status, flip.after.status)
