"""Checks that a rule set's assumptions read only its inputs, and writes out what they name."""

from collections.abc import Mapping

from msgspec.structs import replace

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Condition,
    Expr,
    Named,
    Not,
    asks_ai,
    walk,
)
from workbench.core.language.grammar import parse
from workbench.core.language.keys import is_index, lies_in
from workbench.core.language.logic import condition_keys
from workbench.core.language.terms import item_fields
from workbench.core.language.values import ValueType
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Assumption, RuleSet
from workbench.core.model.fields import Fields, declared_keys
from workbench.core.model.problems import Problem
from workbench.core.model.project import CONDITIONS_FILE, ParsedProject


def with_assumptions(ruleset: RuleSet, project: ParsedProject, problems: list[Problem]) -> RuleSet:
    """Named conditions are written out, so that a mutant of one admits the same inputs."""
    # With a problem, a name may lead nowhere or in a circle, and an input may be missing.
    if not ruleset.assume or any(p.file in (ruleset.file, CONDITIONS_FILE) for p in problems):
        return ruleset
    assume = tuple(replace(a, that=_spelt_out(a.that, project.conditions)) for a in ruleset.assume)
    for each in assume:
        problems += (Problem(ruleset.file, each.line, f) for f in _faults(each, ruleset.inputs))
    return replace(ruleset, assume=assume)


def _spelt_out(condition: Condition, named: Mapping[str, Condition]) -> Condition:
    match condition:
        case Named(name):
            return _spelt_out(named[name], named)
        case Not(part):
            return Not(_spelt_out(part, named))
        case AllOf(parts) | AnyOf(parts):
            return type(condition)(tuple(_spelt_out(part, named) for part in parts))
    return condition


def _faults(assumption: Assumption, inputs: Fields) -> list[str]:
    formulas = (part.source for part in walk(assumption.that) if isinstance(part, Expr))
    in_filters = {name for source in formulas for name in item_fields(parse(source))}
    faults = [
        f'An assumption reads only declared inputs, and "{key}" is not one.'
        f"{suggest(key, declared_keys(inputs)) or ' Declare it under inputs.'}"
        for key in sorted(condition_keys(assumption.that, {}))
        if not _declares(inputs, key)
        and not (key.partition(".")[0] in in_filters and _may_be_in_an_item(inputs, key))
    ]
    if asks_ai(assumption.that, {}):
        faults.append("An assumption cannot use ai. Ask in a rule, and `fail` there.")
    return faults


def _declares(fields: Fields, key: str) -> bool:
    """A list's objects are entered with an index or without: `debts.0.kind`, `debts.kind`."""
    if any(lies_in(name, key) for name in fields):
        return True
    holder = max((name for name in fields if key.startswith(f"{name}.")), key=len, default=None)
    if holder is None:
        return False
    rest = key[len(holder) + 1 :]
    index, _, inner = rest.partition(".")
    rest = inner if is_index(index) else rest
    return not (fields[holder].items and rest) or _declares(fields[holder].items, rest)


def _may_be_in_an_item(fields: Fields, key: str) -> bool:
    return any(
        _declares(field.items, key) or _may_be_in_an_item(field.items, key)
        if field.items
        else (field.each or field).type in (ValueType.LIST, ValueType.OBJECT)
        for field in fields.values()
    )
