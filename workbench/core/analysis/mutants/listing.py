"""Every mutant of a rule set: of its rules, its tables, and the shared parts that it uses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from workbench.core.analysis.findings.keys import steps_of
from workbench.core.analysis.mutants.changes import (
    Edit,
    MutationKind,
    compete,
    condition_edits,
    near,
    order_may_matter,
    step_edits,
    with_item,
)
from workbench.core.language.conditions import Condition, Named, walk
from workbench.core.language.logic import condition_keys
from workbench.core.model.definitions import Mode, Rule, RuleSet
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, ParsedProject
from workbench.core.model.steps import DoStep, Hit, LookupStep, Step
from workbench.core.rules.compiled import compiled_rules
from workbench.core.rules.engine import leave_uncompiled
from workbench.core.rules.program import program_of

Rules = tuple[Rule, ...]
# Puts a list of rules or rows back into the project.
Rebuild = Callable[[Rules], ParsedProject]


class Needs(Enum):
    """What one of a mutant's rules has to do in a run, for the mutant to be able to differ."""

    NOTHING = "nothing"
    TRIED = "tried"
    ANOTHER_TRUTH = "another truth"  # the mutant's `when` reads differently
    THEN = "then"
    ELSE = "else"
    ANY_EFFECT = "any effect"  # steps, a warning, or a question to a model


@dataclass(frozen=True, eq=False, slots=True)
class Mutant:
    kind: MutationKind
    rule: str
    file: str
    line: int
    change: str  # 'the rule "pay" is removed'
    needs: Needs
    rules: Rules
    build: Callable[[], ParsedProject]
    when: Condition | None = None


def compile_all(project: ParsedProject, ruleset: RuleSet) -> list[RuleSet]:
    """The rule set and those that it runs."""
    names = (ruleset.name, *project.uses(ruleset.name))
    found = [project.rulesets[name] for name in names if name in project.rulesets]
    for each in found:
        program_of(project, each)
    return found


def mutants_of(project: ParsedProject, ruleset: RuleSet) -> list[Mutant]:
    lister = _Lister(project, ruleset)
    return [*lister.own(), *lister.tables(), *lister.conditions(), *lister.action_sets()]


class _Lister:
    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        self.project = project
        self.ruleset = ruleset
        self.everywhere = [rule for each in compile_all(project, ruleset) for rule in each.rules]
        self.enabled = [rule for rule in ruleset.rules if rule.enabled]

    def _varied(self, stale: Rules, **changes: Any) -> ParsedProject:
        varied = self.project.varied(**changes)
        leave_uncompiled(varied)
        shared = compiled_rules(varied)
        shared.update(compiled_rules(self.project))
        for rule in stale:
            shared.pop(id(rule), None)
        return varied

    def _with(self, stale: Rules, **changes: Any) -> ParsedProject:
        ruleset = replace(self.ruleset, **changes)
        return self._varied(stale, automations={**self.project.automations, ruleset.name: ruleset})

    def own(self) -> Iterator[Mutant]:
        rules = tuple(self.ruleset.in_order)
        return self._of(rules, self.ruleset.file, lambda new: self._with((), rules=new))

    def tables(self) -> Iterator[Mutant]:
        def rebuild(name: str, users: Rules, rows: Rules) -> ParsedProject:
            tables = self.ruleset.tables
            return self._with(users, tables=tables | {name: replace(tables[name], rows=rows)})

        def lookups_of(rule: Rule, name: str) -> list[LookupStep]:
            steps = steps_of(self.project, rule)
            return [step for step in steps if isinstance(step, LookupStep) and step.table == name]

        for name, table in self.ruleset.tables.items():
            users = tuple(rule for rule in self.enabled if lookups_of(rule, name))
            lookups = [step for rule in users for step in lookups_of(rule, name)]
            is_ordered = not all(step.aggregate or step.hit is Hit.ANY for step in lookups)
            if users:
                mutants = self._of(table.rows, table.file, partial(rebuild, name, users))
                yield from (
                    each for each in mutants if is_ordered or each.kind is not MutationKind.ORDER
                )

    def _of(self, rules: Rules, file: str, rebuild: Rebuild) -> Iterator[Mutant]:
        is_table = file != self.ruleset.file

        def called(rule: Rule) -> str:
            table = rule.name.rpartition(":")[0]
            return f"line {rule.line} of {table}" if is_table else f'the rule "{rule.name}"'

        def instead(at: int, new: Rules) -> ParsedProject:
            return rebuild(with_item(rules, at, *new))

        def exchanged(at: int, to: int) -> ParsedProject:
            a, b, new = rules[at], rules[to], list(rules)
            if a.priority != b.priority:
                a, b = replace(a, priority=b.priority), replace(b, priority=a.priority)
            new[at], new[to] = b, a
            return rebuild(tuple(new))

        enabled = [(at, rule) for at, rule in enumerate(rules) if rule.enabled]
        for at, rule in enabled:
            for needs, edit in _rule_edits(rule):
                change, line = f"{called(rule)} {edit.words}", edit.line or rule.line
                when = edit.result[0].when if needs is Needs.ANOTHER_TRUTH else None
                build = partial(instead, at, edit.result)
                yield Mutant(edit.kind, rule.name, file, line, change, needs, (rule,), build, when)
        for (at, a), (to, b) in pairwise(enabled):
            if self._may_swap(a, b, self.ruleset.mode is Mode.INFERENCE and not is_table):
                change, build = f"{called(a)} comes after {called(b)}", partial(exchanged, at, to)
                yield Mutant(
                    MutationKind.ORDER,
                    a.name,
                    file,
                    a.line,
                    change,
                    Needs.ANY_EFFECT,
                    (a, b),
                    build,
                )

    def _may_swap(self, a: Rule, b: Rule, infers: bool) -> bool:
        if infers:  # rules wait for what they read, so order is there only to settle a contest
            return compete(tuple(steps_of(self.project, a)), tuple(steps_of(self.project, b)))
        reads = (condition_keys(each.when, self.project.conditions) for each in (a, b))
        return order_may_matter(a.then + a.otherwise, b.then + b.otherwise, *reads)

    def conditions(self) -> Iterator[Mutant]:
        named = self.project.conditions

        def rebuild(name: str, users: Rules, new: Condition) -> ParsedProject:
            return self._varied(users, conditions={**named, name: new})

        def used(rule: Rule) -> list[str]:
            return [part.name for part in walk(rule.when, named) if isinstance(part, Named)]

        for name, users in self._users(used):
            for edit in condition_edits(named[name]):
                change, line = f'the condition "{name}" {edit.words}', edit.line or 1
                build = partial(rebuild, name, users, edit.result)
                yield Mutant(
                    edit.kind, name, CONDITIONS_FILE, line, change, Needs.TRIED, users, build
                )

    def action_sets(self) -> Iterator[Mutant]:
        sets = self.project.action_sets

        def rebuild(name: str, users: Rules, new: tuple[Step, ...]) -> ParsedProject:
            return self._varied(users, action_sets={**sets, name: new})

        def used(rule: Rule) -> list[str]:
            return [
                step.action_set for step in steps_of(self.project, rule) if isinstance(step, DoStep)
            ]

        for name, users in self._users(used):
            for kind, steps, words, line in step_edits(sets[name]):
                change = f'the action set "{name}" {words}'
                build = partial(rebuild, name, users, steps)
                yield Mutant(
                    kind, name, ACTION_SETS_FILE, line, change, Needs.ANY_EFFECT, users, build
                )

    def _users(self, used: Callable[[Rule], Sequence[str]]) -> Iterator[tuple[str, Rules]]:
        """Each name that its own rules use, with all rules that a change to it would alter."""
        uses = [(rule, used(rule)) for rule in self.everywhere]
        for name in dict.fromkeys(name for rule in self.enabled for name in used(rule)):
            yield name, tuple(rule for rule, names in uses if name in names)


def _rule_edits(rule: Rule) -> Iterator[tuple[Needs, Edit[Rules]]]:
    def setting(field: str, edit: Edit[Any], aside: str = "") -> Edit[Rules]:
        edited = replace(rule, **{field: edit.result})
        return Edit(edit.kind, (edited,), edit.words + aside, edit.line)

    yield from ((Needs.ANOTHER_TRUTH, setting("when", e)) for e in condition_edits(rule.when))
    # Without its only step, a rule is as good as removed.
    for edit in step_edits(rule.then, may_empty=bool(rule.otherwise)):
        yield Needs.THEN, setting("then", edit)
    for edit in step_edits(rule.otherwise):
        yield Needs.ELSE, setting("otherwise", edit, ", when its condition is false")
    for field, verb in (("effective", "starts"), ("expires", "ends")):
        for way, word in ((1, "later"), (-1, "earlier")):
            for moved in near(getattr(rule, field), way):
                words = f"{verb} a day {word}"
                yield Needs.NOTHING, setting(field, Edit(MutationKind.BOUNDARY, moved, words))
    yield Needs.ANY_EFFECT, Edit(MutationKind.DROPPED_RULE, (), "is removed")
