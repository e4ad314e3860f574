"""The two ways to go through a rule set."""

from collections import Counter
from collections.abc import Callable, Sequence

from workbench.core.language.expressions import follow
from workbench.core.language.keys import segments
from workbench.core.language.logic import condition_keys
from workbench.core.language.values import Context, Value, same
from workbench.core.model.project import Project
from workbench.core.model.trace import RuleOutcome, Why
from workbench.core.rules.compiled import CompiledRule
from workbench.core.rules.execution import Execution, Failed
from workbench.core.rules.selecting import Block, Selector
from workbench.core.rules.tracing import OUTCOMES


class Sequential:
    """Each rule is tried once, and sees what earlier rules wrote."""

    def __init__(self, rules: Sequence[CompiledRule], project: Project) -> None:
        self.rules = rules
        self.selector = Selector(rules, project)

    def run(self, run: Execution) -> None:
        run.spend(len(self.rules))
        if run.tracer or not (blocks := self.selector.blocks or self.selector.count_pass()):
            self._one_by_one(run)
            return
        for block in blocks:
            if self.go_through(block, run, block.finder.possible(run.context)):
                return

    def go_through(self, block: Block, run: Execution, found: int | None) -> bool:
        """From the rules that the index found possible. Says whether one stopped the rule set."""
        index, slots = block
        waiting = index.everything if found is None else found
        while waiting:
            rule, bit, is_settled, upsets_index = slots[waiting.bit_length()]
            waiting ^= bit
            if rule.is_limited and rule.is_off(run):
                continue
            truth = (is_settled and found is not None) or rule.test(run)
            if truth or (truth is False and rule.otherwise):
                if rule.fire(run, truth):
                    return True
                if upsets_index:
                    found = index.possible(run.context)
                    waiting = (index.everything if found is None else found) & (bit - 1)
        return False

    def _one_by_one(self, run: Execution) -> None:
        waiting = iter(self.rules)
        try:
            for rule in waiting:
                if rule.is_limited and (reason := rule.is_off(run)):
                    rule.record(run, reason)
                    continue
                truth = rule.test(run) if run.tracer is None else rule.attempt(run)
                if (truth or (truth is False and rule.otherwise)) and rule.fire(run, truth):
                    return
        finally:
            for rule in waiting if run.tracer else ():
                rule.record(run, RuleOutcome.NOT_REACHED)


class Inference:
    """The first rule that can fire does, and the search starts again."""

    def __init__(self, rules: Sequence[CompiledRule], max_firings: int, project: Project) -> None:
        self.rules = rules
        self.max_firings = max_firings
        self.watched = {rule: _watcher(rule, project) for rule in rules}
        self.selector = Selector(rules, project)
        self.limited = [rule for rule in rules if rule.is_limited]

    def run(self, run: Execution) -> None:
        off = {rule for rule in self.limited if rule.is_off(run)}
        fired: list[CompiledRule] = []
        spent: dict[CompiledRule, list[Value]] = {}  # with the values that each fired on
        reasons: dict[CompiledRule, Why] = {}
        try:
            while rule := self._next(run, off, spent, reasons):
                if len(fired) == self.max_firings:
                    raise Failed(self._endless(fired, rule, run.prefix))
                fired.append(rule)
                spent[rule] = self.watched[rule](run.context)
                rule.record(run, RuleOutcome.MATCHED, reasons.get(rule))
                if rule.fire(run, True):
                    return
                for each, values in list(spent.items()):
                    if not same(values, self.watched[each](run.context)):
                        del spent[each]
        finally:
            if run.tracer:
                self._record_the_rest(run, set(fired), reasons)

    def _next(
        self,
        run: Execution,
        off: set[CompiledRule],
        spent: dict[CompiledRule, list[Value]],
        reasons: dict[CompiledRule, Why],
    ) -> CompiledRule | None:
        run.spend(1 + (len(self.rules) - len(off)) // 8)
        for rule, is_true in self.selector.candidates(run):
            if rule in spent or rule in off:
                continue
            if run.tracer:
                reasons[rule] = rule.explain(run)
            if reasons[rule].truth if run.tracer else is_true or rule.test(run):
                return rule
        return None

    def _record_the_rest(
        self, run: Execution, fired: set[CompiledRule], reasons: dict[CompiledRule, Why]
    ) -> None:
        for rule in self.rules:
            if rule not in fired:
                why = reasons.get(rule)
                read = OUTCOMES[why.truth] if why and not why.truth else RuleOutcome.NOT_REACHED
                rule.record(run, rule.is_off(run) or read, why)

    def _endless(self, fired: list[CompiledRule], waiting: CompiledRule, prefix: str) -> str:
        lately = Counter([*fired[len(fired) // 2 :], waiting])
        looping = [rule for rule in lately if lately[rule] > 1] or list(lately)
        names = ", ".join(prefix + rule.name for rule in self.rules if rule in looping)
        return (
            f"The rules did not settle within maxFirings ({self.max_firings:,}). "
            f"These keep firing: {names}."
        )


def _watcher(rule: CompiledRule, project: Project) -> Callable[[Context], list[Value]]:
    """The present values of all that the rule's condition reads."""
    paths = [segments(key) for key in condition_keys(rule.rule.when, project.conditions)]
    return lambda context: [follow(context, path, project.zone) for path in paths]
