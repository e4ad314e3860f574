"""Goes through a list of rules by way of indexes, once it is run often enough to repay them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.core.model.definitions import Rule
from workbench.core.model.project import Project
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import AppendStep, DoStep, FailStep, SetStep, StopStep, WarnStep
from workbench.core.rules.compiled import CompiledRule
from workbench.core.rules.execution import Execution
from workbench.core.rules.index import MOST_RULES, Index

# Making an index costs about as much as this many passes without one. A mutant seldom gets there.
PASSES_UNINDEXED = 12
FEWEST_RULES = 3
_WATCHED = "watched"


def read_every_rule(project: Project) -> None:
    """For whoever watches the rules' tests, which an index skips. Say so before compiling."""
    project.once(_WATCHED, lambda: True)


class Block(NamedTuple):
    finder: Index
    # By `bit_length`: the rule, its bit, whether being possible is being true, and whether its
    # steps may change a key of the index. Plain tuples unpack quickest.
    slots: list[tuple[CompiledRule, int, bool, bool]]


class Selector:
    __slots__ = ("_is_watched", "_passes", "_project", "_rules", "blocks")

    def __init__(self, rules: Sequence[CompiledRule], project: Project) -> None:
        self._rules = rules
        self._project = project
        self._passes = 0
        self._is_watched = project.once(_WATCHED, bool)
        self.blocks: list[Block] | None = None

    def count_pass(self) -> list[Block] | None:
        self._passes += 1
        is_worth_it = self._passes > PASSES_UNINDEXED and len(self._rules) >= FEWEST_RULES
        return self.indexed() if is_worth_it and not self._is_watched else None

    def indexed(self) -> list[Block]:
        if self.blocks is None:
            starts = range(0, len(self._rules), MOST_RULES)
            self.blocks = [self._block(self._rules[at : at + MOST_RULES]) for at in starts]
        return self.blocks

    def _block(self, rules: Sequence[CompiledRule]) -> Block:
        conditions = [None if each.otherwise else each.rule.when for each in rules]
        index = Index(conditions, self._project.conditions)
        slots = [
            (rule, 1 << at, bool(index.settled >> at & 1), self._may_write(rule.rule, index.keys))
            for at, rule in enumerate(reversed(rules))
        ]
        return Block(index, [slots[0], *slots])

    def _may_write(self, rule: Rule, keys: frozenset[str]) -> bool:
        for step in all_steps(rule.then + rule.otherwise, self._project.action_sets):
            if isinstance(step, SetStep | AppendStep):
                if any(key.partition(".")[0] in keys for key, _ in step.values):
                    return True
            elif keys and not isinstance(step, DoStep | WarnStep | FailStep | StopStep):
                return True
        return False

    def candidates(self, run: Execution) -> Iterator[tuple[CompiledRule, bool]]:
        """In order, each with whether it is known to be true. A trace has to see them all."""
        if run.tracer or not (blocks := self.blocks or self.count_pass()):
            yield from ((rule, False) for rule in self._rules)
            return
        for index, slots in blocks:
            found = index.possible(run.context)
            waiting = index.everything if found is None else found
            while waiting:
                rule, bit, is_settled, _ = slots[waiting.bit_length()]
                waiting ^= bit
                yield rule, is_settled and found is not None
