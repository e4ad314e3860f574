"""The keys that a rule set wants of its caller, whether or not it declares them."""

from collections.abc import Iterable, Iterator

from workbench.core.analysis.findings.keys import (
    Read,
    condition_reads,
    operand_reads,
    outputs_of,
    steps_of,
    table_reads,
)
from workbench.core.language.conditions import Operand
from workbench.core.language.keys import lies_in, overlap
from workbench.core.model.definitions import RuleSet
from workbench.core.model.fields import Fields, field_at
from workbench.core.model.lookups import keys_written
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import operands
from workbench.core.model.steps import (
    AppendStep,
    CallStep,
    HumanStep,
    LookupStep,
    RunStep,
    SetStep,
)
from workbench.core.shapes.vocabulary import any_item


def wanted_by(project: ParsedProject, ruleset: RuleSet) -> frozenset[str]:
    """Those that are read before any rule could have written them. Not a name in a filter that
    may be a field of its items, nor a result of which a rule asks whether it is there yet."""
    reach = project.reach(ruleset.name)
    results, written, keys = set(map(any_item, reach.writes)), set[str](), set()
    for use in _uses(project, ruleset, set()):
        if isinstance(use, str):
            written.add(any_item(use))
        elif not any(_may_have(each, use.key, reach.declared) for each in use.lists):
            key = any_item(use.key)
            if not any(lies_in(key, each) for each in (results if use.tests_null else written)):
                keys.add(key)
    awaited = list(map(any_item, reach.awaited))
    return frozenset(key for key in keys if not any(overlap(key, each) for each in awaited))


def results_of(project: ParsedProject, ruleset: RuleSet) -> list[str]:
    """Its outputs, or else the keys that it writes, in that order. None lies inside another."""
    written = (use for use in _uses(project, ruleset, set()) if isinstance(use, str))
    keys = dict.fromkeys(ruleset.outputs or written)
    return [key for key in keys if not any(key.startswith(f"{each}.") for each in keys)]


def _may_have(holder: str | None, key: str, declared: Fields) -> bool:
    """Whether the items of a list may have such a field."""
    field = field_at(declared, holder) if holder else None
    if field is None or not (field.items or field.each):
        return True
    return any(overlap(key, name) for name in field.items)


def _uses(project: ParsedProject, ruleset: RuleSet, entered: set[str]) -> Iterator[Read | str]:
    """What is read, and each key that is written, in order, as if every rule fired."""

    def reads(parts: Iterable[Operand]) -> Iterator[Read]:
        return (read for part in parts for read in operand_reads(part))

    entered.add(ruleset.name)
    for rule in (rule for rule in ruleset.in_order if rule.enabled):
        yield from (read for read, _, _ in condition_reads(project, rule.when, ""))
        for step in steps_of(project, rule):
            if isinstance(step, SetStep | AppendStep):
                for key, operand in step.values:
                    yield from reads([operand])
                    yield key
                continue
            yield from reads(operands(step))
            match step:
                case LookupStep(name):
                    yield from map(Read, table_reads(project, ruleset, name))
                    yield from keys_written(step, ruleset.tables[name])
                case CallStep(name):
                    yield from outputs_of(project.actions[name])
                case HumanStep():
                    yield from step.outputs
                case RunStep(name) if name not in entered:
                    yield from _uses(project, project.rulesets[name], entered)
