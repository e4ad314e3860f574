"""Two rules that disagree about a key, where only their order settles it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from workbench.core.analysis.findings.keys import live_rules, read_by, touches
from workbench.core.analysis.reports import Finding, FindingCode, Unchecked
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.shrinking import FEW_TRIES, plainest
from workbench.core.analysis.solver import Prover, SearchOutcome
from workbench.core.language.conditions import ALWAYS
from workbench.core.language.keys import overlap, read, write
from workbench.core.language.values import Value, same, show
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.model.lookups import keys_written
from workbench.core.model.observation import Observation, RuleOutcome
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import LookupStep, SetStep


class _Setter(NamedTuple):
    rule: Rule
    # A table may have no row, or no cell, for it.
    always_sets: bool
    reads_it: bool


class _Setting(NamedTuple):
    rule: Rule
    value: Value


def conflicting_writes(
    prover: Prover, now: datetime, tell: Callable[[str], None]
) -> Iterator[Finding | Unchecked]:
    for key, setters in _setters(prover.project, prover.ruleset, now).items():
        if len(setters) > 1 and not all(each.reads_it for each in setters.values()):
            tell(key)
            yield from _conflict(prover, key, setters)


def _setters(
    project: ParsedProject, ruleset: RuleSet, now: datetime
) -> dict[str, dict[str, _Setter]]:
    setters: dict[str, dict[str, _Setter]] = defaultdict(dict)
    for rule in live_rules(ruleset, now):
        if rule.when == ALWAYS:
            continue
        steps = list(all_steps(rule.then, project.action_sets))
        reads = read_by(project, ruleset, rule)
        own = [key for step in steps if isinstance(step, SetStep) for key, _ in step.values]
        lookups = (step for step in steps if isinstance(step, LookupStep))
        looked_up = (key for s in lookups for key in keys_written(s, ruleset.tables[s.table]))
        for key in (*own, *looked_up):
            setters[key][rule.name] = _Setter(rule, key in own, touches(key, reads))
    return setters


def _conflict(
    prover: Prover, key: str, setters: dict[str, _Setter]
) -> Iterator[Finding | Unchecked]:
    project, ruleset = prover.project, prover.ruleset

    def may_win(rule: Rule) -> bool:
        return rule.name in setters and not setters[rule.name].reads_it

    def pair(scenario: Scenario) -> tuple[_Setting, _Setting] | None:
        settings = list(_settings(play(project, ruleset, scenario, trace=True), key, setters))
        pairs = (
            (first, second)
            for at, second in enumerate(settings)
            for first in reversed(settings[:at])
            if may_win(second.rule)
            and first.rule is not second.rule
            and not same(first.value, second.value)
        )
        return next(pairs, None)

    def shows(scenario: Scenario) -> bool:
        return pair(scenario) is not None

    found = prover.conflict(key, lambda w: w.rule.name in setters, lambda w: may_win(w.rule), shows)
    if found.outcome is SearchOutcome.UNDECIDED and prover.follows_every_run:
        message = f"The solver did not decide whether two rules set {key} to different values."
        line = next(iter(setters.values())).rule.line
        yield Unchecked(ruleset.name, key, ruleset.file, line, message)
    witness = found.scenario and plainest(found.scenario, shows, prover.cases, FEW_TRIES)
    if witness and (both := pair(witness)):
        first, second = both
        yield FindingCode.CONFLICTING_WRITES.found(
            ruleset.name,
            key,
            (ruleset.file, second.rule.line),
            f'The rule "{first.rule.name}" sets {key} to {show(first.value)}, and on the '
            "same input "
            f'"{second.rule.name}" then sets it to {show(second.value)} without reading it.',
            "Make their conditions exclude each other, `stop` after the one that should "
            f'win, or have "{second.rule.name}" read {key}.',
            witness,
        )


def _settings(observed: Observation, key: str, setters: dict[str, _Setter]) -> Iterator[_Setting]:
    """A trace holds only changes, so the value that a rule left is found by applying them."""
    context = dict(observed.input)
    for entry in observed.trace or ():
        changes = [change for change in entry.changes if overlap(change.path, key)]
        for change in changes:
            write(context, change.path, change.after)
        setter = setters.get(entry.rule)
        is_own_match = entry.depth == 0 and entry.outcome is RuleOutcome.MATCHED
        if setter and is_own_match and (changes or setter.always_sets):
            yield _Setting(setter.rule, read(context, key))
