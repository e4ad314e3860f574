"""Coverage: a fold over the traces of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Named,
    Not,
    Record,
)
from workbench.core.language.logic import Explanation, Why
from workbench.core.language.wording import describe
from workbench.core.model.definitions import Assistant, Rule, RuleSet
from workbench.core.model.observation import How, Observation, RuleOutcome, Trace
from workbench.core.model.project import ParsedProject

if TYPE_CHECKING:
    from workbench.core.analysis.solver.outcomes import Outcomes

RuleKey = tuple[str, str]  # its file and its name


class Gap(Record, frozen=True):
    rule: str
    file: str
    line: int
    message: str


class Coverage(Record, frozen=True):
    """How much of a rule set its cases reach. A table's rows count as rules. A clause is covered
    once it was both true and false, or all that it can be. The `dead` rules, which no input makes
    match, count for nothing."""

    automation: str
    rules: int
    rules_matched: int
    clauses: int
    clauses_covered: int
    gaps: tuple[Gap, ...]
    tools: int = 0  # of an assistant, which has no rules
    tools_called: int = 0
    dead: tuple[Gap, ...] = ()


class CoverageFold:
    def __init__(self, project: ParsedProject) -> None:
        self.project = project
        self.matched: set[RuleKey] = set()
        self.outcomes: defaultdict[tuple[RuleKey, int], set[Explanation]] = defaultdict(set)
        self._names = {
            (file, spelling): (file, rule.name)
            for ruleset in project.rulesets.values()
            for file, rule in rules_of(ruleset)
            for spelling in (f"{ruleset.name}/{rule.name}", rule.name)
        }

    def add(self, trace: Trace) -> None:
        for entry in trace:
            key = self._names[entry.file, entry.rule]
            if entry.outcome is RuleOutcome.MATCHED:
                self.matched.add(key)
            for at, leaf in enumerate(_read(entry.why) if entry.why else ()):
                self.outcomes[key, at].add(leaf.outcome)

    def of(self, ruleset: RuleSet) -> Coverage:
        """What the solver does not prove impossible is owed."""

        @cache
        def possible() -> "Outcomes":
            # Z3 is loaded only where something was not seen.
            from workbench.core.analysis.solver.outcomes import Outcomes

            return Outcomes(self.project, ruleset, datetime.now(UTC))

        gaps, dead, rules, matched, clauses, covered = [], [], 0, 0, 0, 0
        for file, rule in rules_of(ruleset):
            key = (file, rule.name)
            if not rule.enabled:
                continue
            if key not in self.matched and not possible().may_match(file, rule):
                dead.append(Gap(rule.name, file, rule.line, "can never match"))
                continue
            rules += 1
            matched += key in self.matched
            if key not in self.matched:
                gaps.append(Gap(rule.name, file, rule.line, "never matched"))
            for at, leaf in enumerate(leaves(rule.when, self.project.conditions)):
                seen = self.outcomes[key, at]
                unseen = [o for o in (Explanation.TRUE, Explanation.FALSE) if o not in seen]
                if key in self.matched:
                    unseen = [o for o in unseen if possible().may_be(file, rule, at, o)]
                clauses += 1
                covered += not unseen
                if unseen and key in self.matched:
                    message = f"{describe(leaf)}: never {' or '.join(unseen)}"
                    gaps.append(Gap(rule.name, file, rule.line, message))
        return Coverage(
            ruleset.name, rules, matched, clauses, covered, tuple(gaps), dead=tuple(dead)
        )


def tool_coverage(assistant: Assistant, observations: Iterable[Observation]) -> Coverage:
    """A call that a guard blocked never reached its tool."""
    called = {c.name for each in observations for c in each.calls if c.how is not How.BLOCKED}
    tools = assistant.tools
    gaps = tuple(Gap(t, assistant.file, 1, "never called") for t in tools if t not in called)
    return Coverage(assistant.name, 0, 0, 0, 0, gaps, len(tools), len(tools) - len(gaps))


def rules_of(ruleset: RuleSet) -> Iterable[tuple[str, Rule]]:
    yield from ((ruleset.file, rule) for rule in ruleset.rules)
    yield from ((table.file, row) for table in ruleset.tables.values() for row in table.rows)


def leaves(condition: Condition, named: Mapping[str, Condition]) -> Iterator[Clause | Expr]:
    """In the order of a trace's tree."""
    match condition:
        case Clause() | Expr():
            yield condition
        case Named(name):
            yield from leaves(named[name], named)
        case Not(part):
            yield from leaves(part, named)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from leaves(part, named)


def _read(why: Why) -> Iterator[Why]:
    if why.kind in ("clause", "expr"):
        yield why
    for part in why.parts:
        yield from _read(part)
