"""Inference rules that keep enabling each other. A loop counts only once the engine has run it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from workbench.core.analysis.findings.keys import live_rules, touches, written_by
from workbench.core.analysis.reports import Finding, FindingCode
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.language.logic import condition_keys
from workbench.core.model.definitions import Mode, Rule, RuleSet
from workbench.core.model.project import ParsedProject

_MOST_STARTS = 20


def inference_cycles(project: ParsedProject, ruleset: RuleSet, now: datetime) -> Iterator[Finding]:
    if ruleset.mode is not Mode.INFERENCE:
        return
    # One that knows no cases, since it is the plainest inputs that are wanted.
    prover = Prover(project, ruleset, Stance.FINDING, now, is_rough=True)
    live = live_rules(ruleset, now)
    reported: set[str] = set()
    for scenario in _starts(prover, _in_cycles(project, ruleset, live), reported):
        repeated = _repeated(project, ruleset, scenario)
        looping = [rule for rule in ruleset.in_order if rule.name in repeated]
        if not looping or repeated & reported or any(rule not in live for rule in looping):
            continue
        reported |= repeated
        names = ", ".join(f'"{rule.name}"' for rule in looping)
        what = (
            f"rules {names} keep enabling each other"
            if looping[1:]
            else f"rule {names} keeps enabling itself"
        )
        yield FindingCode.INFERENCE_CYCLE.found(
            ruleset.name,
            looping[0].name,
            (ruleset.file, looping[0].line),
            f"The {what}, until the run fails at maxFirings ({ruleset.max_firings:,}).",
            "Add a condition that becomes false once the work is done, or a `stop`.",
            scenario,
        )


def _in_cycles(project: ParsedProject, ruleset: RuleSet, rules: list[Rule]) -> list[Rule]:
    """A rule can fire for ever only if another such rule writes what its condition reads."""
    reads = {rule.name: condition_keys(rule.when, project.conditions) for rule in rules}
    writes = {rule.name: written_by(project, ruleset, rule) for rule in rules}
    while True:
        written = set().union(*(writes[rule.name] for rule in rules))
        kept = [rule for rule in rules if any(touches(key, written) for key in reads[rule.name])]
        if len(kept) == len(rules):
            return kept
        rules = kept


def _starts(prover: Prover, suspects: list[Rule], reported: set[str]) -> Iterator[Scenario]:
    """The plainest inputs only: from far enough away, any counter runs past maxFirings."""
    if suspects and (scenario := prover.unsettled(lambda _: True).scenario):
        yield scenario
    for rule in suspects[:_MOST_STARTS]:
        if rule.name not in reported and (
            scenario := prover.firing(prover.ruleset.file, rule, lambda _: True).scenario
        ):
            yield scenario


def _repeated(project: ParsedProject, ruleset: RuleSet, scenario: Scenario) -> set[str]:
    observed = play(project, ruleset, scenario)
    own = {rule.name for rule in ruleset.rules}
    fired = [name for name in observed.rules if name in own]
    if not observed.errors or len(fired) < ruleset.max_firings:
        return set()
    return {name for name, times in Counter(fired[len(fired) // 2 :]).items() if times > 1}
