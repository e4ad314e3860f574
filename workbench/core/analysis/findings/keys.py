"""The rules in force, and the keys that they read and write, with list items followed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from workbench.core.analysis.reports import Finding, FindingCode
from workbench.core.language.conditions import (
    Clause,
    Condition,
    Expr,
    KeyRef,
    Members,
    Named,
    Operand,
    walk,
)
from workbench.core.language.grammar import Term, parse
from workbench.core.language.keys import is_index, overlap
from workbench.core.language.logic import condition_keys, operand_keys
from workbench.core.language.operators import Operator
from workbench.core.language.terms import NULL, scoped
from workbench.core.model.definitions import SIMULATED_OUTPUTS, Action, Rule, RuleSet, Simulation
from workbench.core.model.fields import Field, Fields
from workbench.core.model.lookups import formulas_of, keys_written
from workbench.core.model.project import CONDITIONS_FILE, ParsedProject
from workbench.core.model.reach import all_steps, operands
from workbench.core.model.steps import AppendStep, CallStep, LookupStep, RunStep, SetStep, Step

_LOOPS = ("some", "every", "each")


class Read(NamedTuple):
    key: str
    # Inside a filter a name is a field of the items, if they have it. None: the list has no key.
    lists: tuple[str | None, ...] = ()
    tests_null: bool = False


def any_item(key: str) -> str:
    """`drivers.0.born` and `drivers.born` are about the same field."""
    head, *rest = key.split(".")
    return ".".join([head, *(part for part in rest if not is_index(part))])


def touches(key: str, keys: Iterable[str]) -> bool:
    return any(overlap(any_item(key), any_item(other)) for other in keys)


def leaves(fields: Fields, prefix: str = "") -> Iterator[tuple[str, Field]]:
    """A list that declares its items gives those fields, and no others."""
    for key, field in fields.items():
        if field.items:
            yield from leaves(field.items, f"{prefix}{key}.")
        else:
            yield prefix + key, field


def outputs_of(action: Action) -> list[str]:
    simulated = sorted(SIMULATED_OUTPUTS) if isinstance(action.simulate, Simulation) else []
    return [*(key for key, _ in leaves(action.outputs)), *simulated]


def condition_reads(
    project: ParsedProject, condition: Condition, file: str
) -> Iterator[tuple[Read, str, int]]:
    """Each with the file and line on which it is written."""
    seen: set[str] = set()
    pending = [(condition, file)]
    for whole, where in pending:
        for part in walk(whole):
            if isinstance(part, Named) and part.name not in seen:
                seen.add(part.name)
                pending.append((project.conditions[part.name], CONDITIONS_FILE))
            elif isinstance(part, Clause):
                yield Read(part.key, (), part.operator is Operator.IS_NULL), where, part.line
                yield from ((read, where, part.line) for read in operand_reads(part.operand))
            elif isinstance(part, Expr):
                yield from ((read, where, part.line) for read in operand_reads(part))


def operand_reads(operand: Operand) -> Iterator[Read]:
    match operand:
        case KeyRef(key):
            yield Read(key)
        case Expr(source):
            yield from _term_reads(parse(source), {}, ())
        case Members(items):
            for item in items:
                yield from operand_reads(item)


def _term_reads(
    term: Term,
    bound: Mapping[str, str | None],
    lists: tuple[str | None, ...],
    tests_null: bool = False,
) -> Iterator[Read]:
    if term.kind == "path":
        head, *rest = term.detail
        if head not in bound:
            yield Read(".".join(term.detail), lists, tests_null)
        elif holder := bound[head]:
            yield Read(".".join([holder, *rest]), (), tests_null)
    elif term.kind in (*_LOOPS, "filter"):
        source, body = term.parts
        yield from _term_reads(source, bound, lists)
        holder = None if lists else _list_key(source, bound)
        inside = lists if term.kind in _LOOPS else (*lists, holder)
        yield from _term_reads(body, {**bound, term.detail or "item": holder}, inside)
    elif term.kind in ("record", "function"):
        for part, names in scoped(term):
            yield from _term_reads(part, {**bound, **dict.fromkeys(names)}, lists)
    else:
        for part in term.parts:
            yield from _term_reads(part, bound, lists, term.kind == "binary" and NULL in term.parts)


def _list_key(term: Term, bound: Mapping[str, str | None]) -> str | None:
    if term.kind == "filter":
        return _list_key(term.parts[0], bound)
    if term.kind != "path":
        return None
    head, *rest = term.detail
    holder = bound.get(head, head)
    return holder and ".".join([holder, *rest])


def steps_of(project: ParsedProject, rule: Rule) -> Iterator[Step]:
    return all_steps(rule.then + rule.otherwise, project.action_sets)


def read_by(project: ParsedProject, ruleset: RuleSet, rule: Rule) -> set[str]:
    """Also in the action sets, tables and rule sets that it uses."""
    keys = condition_keys(rule.when, project.conditions)
    for step in steps_of(project, rule):
        keys.update(*map(operand_keys, operands(step)))
        match step:
            case AppendStep(values):
                keys.update(key for key, _ in values)
            case LookupStep(table):
                keys |= table_reads(project, ruleset, table)
            case RunStep(name):
                keys |= project.reach(name).reads
    return keys


def table_reads(project: ParsedProject, ruleset: RuleSet, name: str) -> set[str]:
    """Its columns, and the keys that formulas and cells such as `< limit` name."""
    table = ruleset.tables[name]
    return project.once(
        ("table reads", table.file),
        lambda: set(table.keys).union(
            *(condition_keys(row.when, {}) for row in table.rows),
            *(operand_keys(each) for row in table.rows for each in formulas_of(row)),
        ),
    )


def written_by(
    project: ParsedProject, ruleset: RuleSet, rule: Rule, nested: bool = True
) -> set[str]:
    """Not what a person, or an action with no declared outputs, may add."""
    keys: set[str] = set()
    for step in steps_of(project, rule):
        match step:
            case SetStep(values) | AppendStep(values):
                keys.update(key for key, _ in values)
            case LookupStep(table):
                keys.update(keys_written(step, ruleset.tables[table]))
            case CallStep(action):
                keys.update(outputs_of(project.actions[action]))
            case RunStep(name) if nested:
                keys |= project.reach(name).writes
    return keys


def live_rules(ruleset: RuleSet, now: datetime) -> list[Rule]:
    """Those that are tried now, or will be."""
    return [r for r in ruleset.in_order if r.enabled and (r.expires is None or now < r.expires)]


def expired_rules(project: ParsedProject, ruleset: RuleSet, now: datetime) -> Iterator[Finding]:
    for rule in ruleset.rules:
        if rule.enabled and rule.expires and rule.expires <= now:
            yield FindingCode.EXPIRED_RULE.found(
                ruleset.name,
                rule.name,
                (ruleset.file, rule.line),
                f'The rule "{rule.name}" expired on '
                f"{rule.expires.astimezone(project.zone).date()}.",
                "Remove it, move `expires` later, or keep it with `enabled: false`.",
            )
