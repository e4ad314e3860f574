"""Finds a rule that read an output which a stub never gave.

Such a run went the way that a missing value sends it, so it says nothing of the real one. The
search follows a trace, and costs nothing in a run with no stub.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from workbench.core.language.keys import overlap, read
from workbench.core.language.logic import Explanation, Why, condition_keys, operand_keys
from workbench.core.model.channels import Sight, without_mock
from workbench.core.model.definitions import Action, RuleSet
from workbench.core.model.lookups import outputs_of
from workbench.core.model.observation import How, Observation, RuleOutcome, Trace
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import operands
from workbench.core.model.steps import (
    AppendStep,
    CallStep,
    DoStep,
    LookupStep,
    RunStep,
    SetStep,
    Step,
)


def _awaited(
    project: ParsedProject, ruleset: RuleSet, observed: Observation
) -> dict[str, list[str]]:
    """For each stubbed action, the outputs that some rule may read.

    Of an action that declares none, they are the keys that nothing else could have supplied.
    """
    stubs = {call.name for call in observed.calls if call.how is How.STUBBED}
    reach = project.reach(ruleset.name)

    def unexplained() -> list[str]:
        supplied = (*reach.declared, *reach.writes)
        wanted = (*reach.reads, *reach.results)
        return [key for key in wanted if not any(overlap(key, each) for each in supplied)]

    def outputs(action: Action) -> list[str]:
        if action.outputs or not ruleset.inputs:
            reads = (*reach.reads, *reach.declared, *reach.results)
            return [key for key in action.outputs if any(overlap(key, each) for each in reads)]
        keys = project.once(("unexplained", ruleset.name), unexplained)
        return sorted(key for key in keys if read(observed.context, key) is None)

    return {name: keys for name in stubs if (keys := outputs(project.actions[name]))}


def missed_output(
    project: ParsedProject, ruleset: RuleSet, observed: Observation, trace: Callable[[], Trace]
) -> Sight | None:
    """The sight of the context, if a rule read what a stub never gave."""
    if not observed.journal or not (awaited := _awaited(project, ruleset, observed)):
        return None
    return next(_Search(project, awaited).rules(ruleset, "", trace()), None)


class _Search:
    def __init__(self, project: ParsedProject, awaited: dict[str, list[str]]) -> None:
        self.project = project
        self.awaited = awaited
        self.holes: dict[str, str] = {}  # each output that is missing now, with its action

    def rules(self, ruleset: RuleSet, prefix: str, trace: Trace) -> Iterator[Sight]:
        """`trace` is this rule set's, with what it ran one level deeper."""
        rules = {prefix + rule.name: rule for rule in ruleset.rules}
        starts = [at for at, entry in enumerate(trace) if entry.depth == trace[0].depth]
        for at, end in pairwise([*starts, len(trace)]):
            entry = trace[at]
            if entry.file != ruleset.file or entry.rule not in rules:
                continue
            rule = rules[entry.rule]
            yield from self._read(entry.rule, _keys_of(entry.why))
            taken = {RuleOutcome.MATCHED: rule.then, RuleOutcome.NOT_MATCHED: rule.otherwise}
            for step in self._in_order(taken.get(entry.outcome, ())):
                yield from self._step(ruleset, entry.rule, step, trace[at + 1 : end])
        required = (key for key, field in ruleset.outputs.items() if field.required)
        for hole, action in self._holes_in(required):
            yield without_mock(action, f"{ruleset.name} requires the output", hole)

    def _in_order(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, DoStep):
                yield from self._in_order(self.project.action_sets[step.action_set])
            else:
                yield step

    def _step(self, ruleset: RuleSet, rule: str, step: Step, inner: Trace) -> Iterator[Sight]:
        yield from self._read(rule, (key for each in operands(step) for key in operand_keys(each)))
        match step:
            case CallStep(name):
                self._fill(self.project.actions[name].outputs)
                self.holes |= dict.fromkeys(self.awaited.get(name, ()), name)
            case SetStep(values):
                self._fill(key for key, _ in values)
            case AppendStep(values):
                yield from self._read(rule, (key for key, _ in values))
            case LookupStep(name):
                table = ruleset.tables[name]
                cells = (each for row in table.rows for _, each in outputs_of(row))
                tests = (key for row in table.rows for key in condition_keys(row.when, {}))
                yield from self._read(rule, chain(table.keys, tests, *map(operand_keys, cells)))
            case RunStep(name):
                nested = self.project.rulesets[name]
                yield from self._read(rule, (k for k, f in nested.inputs.items() if f.required))
                yield from self.rules(nested, f"{name}/", inner)

    def _fill(self, keys: Iterable[str]) -> None:
        for key in keys:
            for hole in [h for h in self.holes if h == key or h.startswith(key + ".")]:
                del self.holes[hole]

    def _read(self, rule: str, keys: Iterable[str]) -> Iterator[Sight]:
        for hole, action in self._holes_in(keys):
            yield without_mock(action, f'the rule "{rule}" read', hole)

    def _holes_in(self, keys: Iterable[str]) -> Iterator[tuple[str, str]]:
        for key in keys if self.holes else ():
            yield from (each for each in self.holes.items() if overlap(key, each[0]))


def _keys_of(why: Why | None) -> Iterator[str]:
    if why and why.outcome is not Explanation.NOT_READ:
        yield from why.values
        for part in why.parts:
            yield from _keys_of(part)
