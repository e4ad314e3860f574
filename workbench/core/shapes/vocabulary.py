"""The names that an automation's cases may use."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, date
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from workbench.core.language.conditions import Clause, Condition, Literal, walk
from workbench.core.language.intake import is_typed_entry
from workbench.core.language.keys import is_index, lies_in, overlap
from workbench.core.language.operators import Basis, Operator
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.language.times import parse_time
from workbench.core.language.values import Value, as_text
from workbench.core.model.definitions import Assistant, Rule, RuleSet, Simulation, Table
from workbench.core.model.fields import declared_keys
from workbench.core.model.lookups import from_literals
from workbench.core.model.problems import Problem
from workbench.core.model.project import CONDITIONS_FILE, ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import CallStep
from workbench.core.shapes.reading import Reader

_COMPARING = {each for each in Operator if each.spec.basis in (Basis.EQUALITY, Basis.ORDER)}


class Constants(NamedTuple):
    """What the rules' constants for a key say of its cells, where it has no declared type."""

    are_numbers: bool = False
    are_dates: bool = False
    texts: tuple[str, ...] = ()  # those that a cell could be misread from, such as "10" or "15%"


class _Tally(NamedTuple):
    """The constants for a key in one table, or in the rules."""

    are_numbers: bool
    are_dates: bool
    texts: tuple[str, ...]  # sorted
    numbers: frozenset[str]  # as they are spelt


class Vocabulary:
    def __init__(self, project: ParsedProject, name: str) -> None:
        self.project = project
        self.name = name
        self.automation = project.automations[name]
        self.reach = reach = project.reach(name)
        self.fields = {**reach.outputs, **reach.results, **reach.declared}
        self.declared = list(declared_keys(reach.declared))
        self.read = set(map(any_item, reach.reads))
        tabled = (from_literals(step, table, _leaves) for step, table in reach.lookups)
        inside = _leaves(reach.own_literals).union(*tabled)
        self.written = sorted(
            {
                *map(any_item, [*reach.writes, *inside]),
                *declared_keys(reach.outputs | reach.results),
            }
        )
        self.is_strict = bool(self.automation.inputs)
        # A half-loaded definition would make every name in its cases look wrong.
        self.is_sound = all(each.file == "project.yaml" for each in project.problems_of(name))
        keys = [*project.keys_of(name), *self.declared, *self.written]
        self._keys = set(keys)
        self._spellings = {squeezed(key): key for key in reversed(keys)}
        self._names = self._known_names()
        self._meant: dict[str, str | None] = {}

    @classmethod
    def of(cls, project: ParsedProject, name: str) -> "Vocabulary":
        return project.once(("vocabulary", name), lambda: cls(project, name))

    def reader(self, file: str, problems: list[Problem]) -> Reader:
        project = self.project
        return Reader(
            file,
            problems,
            project.zone,
            self._names,
            project.actions,
            self.reach.declared,
            folder=self.automation.folder,
            record_files=project.record_files,
        )

    @property
    def is_remote(self) -> bool:
        """A remote assistant has tools of its own, which this project knows nothing about."""
        return any(self.project.is_remote(self.name, each) for each in self.project.environments)

    def _known_names(self) -> dict[str, Collection[str]]:
        project, names = self.project, dict[str, Collection[str]]()
        if all(problem.file != CONDITIONS_FILE for problem in project.problems):
            names["condition"] = project.conditions.keys()
        if not self.is_remote:
            tools = self.automation.tools if isinstance(self.automation, Assistant) else ()
            names["capability"] = [*project.actions, *tools]
        if self.is_sound:
            names["rule"] = dict.fromkeys(self.reach.rules)
            names["human step"] = sorted(self.reach.humans)
            names["ai clause on"] = sorted({key for key, _ in self.reach.questions})
        return names

    def spelt(self, heading: str) -> str | None:
        """The key that a heading in any letter case means."""
        if heading in self._keys:
            return heading
        known = self._spellings.get(squeezed(heading))
        if known or not (known := self._spellings.get(squeezed(any_item(heading)))):
            return known
        pairs = zip(heading.split("."), known.split("."), strict=True)
        return ".".join(own if is_index(own) else name for own, name in pairs)

    @cached_property
    def compared(self) -> dict[str, Constants]:
        """What the rules and tables compare each key with."""
        project, tallies = self.project, []
        for name in project.rulesets.keys() & {self.name, *self.reach.automations}:
            ruleset = project.rulesets[name]
            tallies.append(_compared(ruleset.rules, project.conditions))
            tallies += map(_compared_in, ruleset.tables.values())
        return _constants(tallies)

    @cached_property
    def given(self) -> dict[str, Constants]:
        """What the rules and tables write to each key."""
        tabled = (from_literals(step, table, _given) for step, table in self.reach.lookups)
        return _constants([_given(self.reach.own_literals), *tabled])

    def declares(self, key: str) -> bool:
        """Whether it is a declared key, or lies in one whose inside is not declared."""
        key = any_item(key)
        holders = [name for name in self.declared if overlap(key, name)]
        if not holders or any(name.startswith(key) for name in holders):
            return bool(holders)
        inner = max(holders, key=len) + "."
        return not any(name.startswith(inner) for name in self.declared)

    def takes(self, key: str) -> bool:
        key = any_item(key)
        return self.declares(key) or any(overlap(key, name) for name in self.read)

    def meant_input(self, key: str) -> str | None:
        """The declared input that an undeclared, unread key is a slip for."""
        if key not in self._meant:
            used = (*self.declared, *self.read, *self.written)
            known = any(lies_in(name, key) for name in used)
            holders = {
                name.rsplit(".", cut)[0]
                for name in self.declared
                for cut in range(name.count(".") + 1)
            }
            self._meant[key] = None if known else misspelt(key, sorted(holders))
        return self._meant[key]

    def inputs_of(self, action: str) -> set[str] | None:
        """The inputs that a call can have, or None if that cannot be known."""
        declared = self.project.actions.get(action)
        if declared is None or not self.is_sound:
            return None
        keys = set(declared.inputs)
        if not isinstance(self.automation, RuleSet):
            return keys or None
        for name in (self.name, *self.reach.automations):
            ruleset = self.project.rulesets.get(name)
            steps = (
                s for rule in (ruleset.rules if ruleset else ()) for s in rule.then + rule.otherwise
            )
            for step in all_steps(steps, self.project.action_sets):
                if isinstance(step, CallStep) and step.action == action:
                    keys |= {key for key, _ in step.inputs}
        return keys

    def collections(self) -> set[str]:
        simulations = (each.simulate for each in self.project.actions.values())
        return {each.collection for each in simulations if isinstance(each, Simulation)}


def _leaves(literals: Iterable[dict[str, Value]]) -> frozenset[str]:
    return frozenset(key for literal in literals for key in keys_in(literal))


def _given(literals: Iterable[dict[str, Value]]) -> dict[str, _Tally]:
    return _tallied(each for literal in literals for each in literal.items())


def _compared_in(table: Table) -> dict[str, _Tally]:
    return table.once("compared", lambda: _compared(table.rows, {}))


def _compared(rules: Iterable[Rule], conditions: Mapping[str, Condition]) -> dict[str, _Tally]:
    found: list[tuple[str, Value]] = []
    for part in (part for rule in rules for part in walk(rule.when, conditions)):
        match part:
            case Clause(key, operator, Literal(value)) if operator in _COMPARING:
                found += ((key, v) for v in (value if type(value) is list else [value]))
    return _tallied(found)


def _tallied(pairs: Iterable[tuple[str, Value]]) -> dict[str, _Tally]:
    by_key: dict[str, list[Value]] = {}
    for key, value in pairs:
        by_key.setdefault(key, []).append(value)
    found = {}
    for key, values in by_key.items():
        texts = {v for v in values if type(v) is str and any(map(str.isdigit, v))}
        numbers = frozenset(as_text(v) for v in values if type(v) is Decimal)
        are_dates = all(
            isinstance(parse_time(v, UTC) if type(v) is str else v, date) for v in values
        )
        are_numbers = all(type(v) is Decimal for v in values)
        found[key] = _Tally(are_numbers, are_dates, tuple(sorted(texts - numbers)), numbers)
    return found


def _constants(tallies: list[dict[str, _Tally]]) -> dict[str, Constants]:
    found = {}
    for key in sorted(set(chain(*tallies))):
        parts = [each[key] for each in tallies if key in each]
        are_dates = all(part.are_dates for part in parts)
        texts = () if are_dates else _texts(parts)
        found[key] = Constants(all(part.are_numbers for part in parts), are_dates, texts)
    return {key: each for key, each in found.items() if any(each)}


def _texts(parts: list[_Tally]) -> tuple[str, ...]:
    if len(parts) == 1:
        return parts[0].texts
    texts = dict.fromkeys(sorted(chain(*(part.texts for part in parts))))
    for text in [text for part in parts for text in texts.keys() & part.numbers]:
        texts.pop(text, None)
    return tuple(texts)


def any_item(key: str) -> str:
    """`drivers.3.born` is known wherever `drivers.0.born` is."""
    if "." not in key:
        return key
    return ".".join("0" if is_index(segment) else segment for segment in key.split("."))


def keys_in(value: Value, prefix: str = "") -> Iterator[str]:
    """The key of every leaf, also inside lists."""
    inner: Iterable[tuple[str, Value]] = ()
    if type(value) is dict and not is_typed_entry(value):
        inner = value.items()
    elif type(value) is list:
        inner = [("0", item) for item in value]
    if not inner and prefix:
        yield prefix[:-1]
    for key, item in inner:
        yield from keys_in(item, f"{prefix}{key}.")
