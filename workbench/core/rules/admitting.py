"""The keys that a caller may not send, so that no caller decides for the rules."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from enum import Enum
from functools import lru_cache

from workbench.core.faults import BadValue
from workbench.core.language.intake import take_context, written
from workbench.core.language.keys import overlap
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.definitions import RuleSet
from workbench.core.model.effects import Effects
from workbench.core.model.fields import Field, Fields, conform, declared_keys
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.rules.execution import ENDINGS, RuleExecution, Tracer
from workbench.core.shapes.vocabulary import any_item

_SUPPLIED = (
    "is not declared, and the rule set's own rules, tables, actions or human steps supply it. "
    "Leave it out, or declare it under inputs"
)
_LONGEST_REMEMBERED = 200


class Standing(Enum):
    """What a caller may send at a key."""

    FREE = "free"  # anything
    OPENED = "opened"  # anything, but each key inside it has a standing of its own
    HOLDER = "holder"  # only what can hold the supplied keys inside it
    REFUSED = "refused"


class Admission:
    """The keys that a caller may not send. Of one rule set. Keys are spelt as `any_item` gives
    them. A null is never refused, since it is the same as a missing key."""

    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        reach = project.reach(ruleset.name)
        self._declared = set(declared_keys(reach.declared))
        self._own = set(declared_keys(ruleset.inputs))
        self._supplied: set[str] = set()
        # One that declares no inputs passes on whatever it is sent to those that it runs.
        nested = (project.rulesets[n] for n in reach.automations if n in project.rulesets)
        bound = [ruleset] if ruleset.inputs else [each for each in nested if each.inputs]
        inner = {name for each in bound for name in project.uses(each.name)}
        for each in bound:
            if each.name not in inner:
                self._own.update(declared_keys(each.inputs))
                self._supplied.update(_supplied_keys(project, each))
        self._supplied -= self._own
        self._spellings = sorted(_with_holders(self._declared))
        self._known = _with_holders({*self._declared, *map(any_item, reach.reads | reach.writes)})
        self._holders = _with_holders(self._supplied)
        self._opened = _with_holders(key.rpartition(".")[0] for key in self._declared)
        self._declaring = _with_holders(self._own)
        self._remembered = lru_cache(maxsize=4096)(self._judge)

    def faults(self, context: Context) -> list[str]:
        """Each completes the sentence "The input …"."""
        return [
            fault
            for key, value in context.items()
            if self.standing(key) is not Standing.FREE
            for fault in self._faults(key, value)
        ]

    def refuses(self, key: str, value: Value) -> bool:
        return self.standing(key) is not Standing.FREE and any(self._faults(key, value))

    def standing(self, key: str) -> Standing:
        return self._remembered(key) if len(key) <= _LONGEST_REMEMBERED else self._judge(key)

    def _judge(self, key: str) -> Standing:
        key = any_item(key)
        if self._is_supplied(key) or self._meant(key):
            return Standing.REFUSED
        if key in self._holders and key not in self._declaring and key not in self._opened:
            return Standing.HOLDER
        is_above_others = key in self._holders or key in self._opened
        return Standing.OPENED if is_above_others else Standing.FREE

    def _is_supplied(self, key: str) -> bool:
        """Of the key and the objects around it, the nearest that is declared or supplied tells."""
        if key in self._declaring:
            return False
        while key and key not in self._supplied and key not in self._own:
            key = key.rpartition(".")[0]
        return key in self._supplied

    def _meant(self, key: str) -> str | None:
        if key in self._known or len(key) > _LONGEST_REMEMBERED:
            return None
        # Inside an object, only its other fields count: `order.id` is no slip for `orderId`.
        holder = key[: key.rfind(".") + 1]
        return misspelt(key, [each for each in self._spellings if each.startswith(holder)])

    def _faults(self, key: str, value: Value) -> Iterator[str]:
        standing = self.standing(spelt := any_item(key))
        if value is None or standing is Standing.FREE:
            return
        if standing is Standing.REFUSED:
            if meant := self._meant(spelt):
                yield (
                    f'{key} is not declared, and nothing reads it. Did you mean "{meant}"? '
                    "If not, leave it out or declare it under inputs"
                )
            else:
                yield f"{key} {_SUPPLIED}"
        elif type(value) is dict:
            for name, inner in value.items():
                yield from self._faults(f"{key}.{name}", inner)
        elif type(value) is list and (standing is Standing.OPENED or f"{spelt}.0" in self._holders):
            # Every item is judged as the first is, so one fault tells of them all.
            found = (self._faults(f"{key}.{at}", item) for at, item in enumerate(value))
            yield from next(filter(None, map(list, found)), ())
        elif standing is Standing.HOLDER:
            inside = min(each for each in self._supplied if each.startswith(f"{spelt}."))
            yield f"{key} stands where {inside} goes, which {_SUPPLIED}"


def admission_of(project: ParsedProject, ruleset: RuleSet) -> Admission:
    return project.once(("admission", ruleset.name), lambda: Admission(project, ruleset))


def admit_and_run(
    project: ParsedProject,
    ruleset: RuleSet,
    program: Callable[[RuleExecution], object],
    tracer: Tracer | None,
    given: Mapping[str, object],
    effects: Effects,
    started: int,
) -> Observation:
    """Checks an input of any form, and runs the program on it if it has no fault."""
    run = RuleExecution({}, project.zone, project, effects, ruleset.max_calls, tracer)
    try:
        taken = take_context(given, run.zone)
    except BadValue as fault:
        return run.observed(dict(given), [f"The input {fault}."], started)
    run.context = dict(taken)
    faults = admission_of(project, ruleset).faults(taken)
    faults += conform(run.context, ruleset.inputs, run.zone)
    if faults and (spelt := _with_text(given, ruleset.inputs)) != given:
        return admit_and_run(project, ruleset, program, tracer, spelt, effects, started)
    try:
        if not faults:
            program(run)
    except ENDINGS as cause:
        return run.ended(taken, cause, started)
    return run.observed(taken, [f"The input {fault}." for fault in faults], started)


def _with_text(given: Mapping[str, object], fields: Fields, prefix: str = "") -> dict[str, object]:
    """A `datetime` for a String is its text, which keeps its zone, or that it has none."""

    def spelt(raw: object, field: Field | None, key: str) -> object:
        if isinstance(raw, datetime) and field and field.type is ValueType.STRING:
            return written(raw)
        if isinstance(raw, list) and field:
            return [
                _with_text(each, field.items)
                if field.items and isinstance(each, dict)
                else spelt(each, field.each, key)
                for each in raw
            ]
        return _with_text(raw, fields, f"{key}.") if isinstance(raw, dict) else raw

    return {k: spelt(raw, fields.get(f"{prefix}{k}"), f"{prefix}{k}") for k, raw in given.items()}


def _supplied_keys(project: ParsedProject, ruleset: RuleSet) -> Iterator[str]:
    reach = project.reach(ruleset.name)
    # Replacing an item of a list is a change to that list.
    yield from (any_item(key).removesuffix(".0") for key in reach.writes)
    for key in reach.awaited:
        if not any(overlap(key, name) for name in ruleset.inputs):
            yield any_item(key)


def _with_holders(keys: Iterable[str]) -> set[str]:
    return {key.rsplit(".", cut)[0] for key in keys for cut in range(key.count(".") + 1) if key}
