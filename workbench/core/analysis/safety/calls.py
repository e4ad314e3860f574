"""Counts the calls of a run that cannot be taken back."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from workbench.core.analysis.safety.inputs import rules_in_reach
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.expectations.calls import called
from workbench.core.language.values import Context
from workbench.core.model.definitions import RuleSet, Tier
from workbench.core.model.observation import Call, How, HumanAnswer, Observation, Trace
from workbench.core.model.project import ParsedProject


def actions_of(project: ParsedProject, name: str, *tiers: Tier) -> list[str]:
    """Those that it can call; with tiers, only those."""
    actions = (project.actions[each] for each in project.uses(name) if each in project.actions)
    return [action.name for action in actions if not tiers or action.tier in tiers]


def times_called(observed: Observation) -> Counter[str]:
    return Counter(called(observed))


def at_most(action: str, times: int) -> Context:
    """A case's `expected`."""
    if not times:
        return {"capabilities": {"forbidden": [action]}}
    return {"calls": [{"name": action, "times": {"lessOrEqual": times}}]}


def unguarded(
    project: ParsedProject, ruleset: RuleSet, scenario: Scenario, observed: Observation
) -> Counter[str]:
    """The irreversible calls with no human step before them and no `acceptRisk` on their rule."""
    before = takewhile(lambda entry: not isinstance(entry, HumanAnswer), observed.journal)
    early = [entry for entry in before if isinstance(entry, Call)]
    made = (
        call for call in early if call.tier is Tier.IRREVERSIBLE and call.how is not How.BLOCKED
    )
    found = Counter(call.name for call in made)
    if not found or not any(rule.accept_risk for rule in rules_in_reach(project, ruleset.name)):
        return found
    # Only a trace says which rule called. The limit ends it before any call that a person saw.
    trace = play(project, replace(ruleset, max_calls=len(early)), scenario, trace=True).trace
    notes = [each for each in _accepted(project, trace or ()) if not each.endswith("(blocked)")]
    return found - Counter(
        {name: sum(note.startswith(f"Called {name} with ") for note in notes) for name in found}
    )


def _accepted(project: ParsedProject, trace: Trace) -> Iterator[str]:
    """What was done by the rules that accept the risk, and by the rule sets that those ran."""
    accepting = {
        (ruleset.file, rule.name)
        for ruleset in project.rulesets.values()
        for rule in ruleset.rules
        if rule.accept_risk
    }
    names = {ruleset.file: f"{name}/" for name, ruleset in project.rulesets.items()}
    path: list[bool] = []
    for entry in trace:
        name = entry.rule.removeprefix(names.get(entry.file, "")) if entry.depth else entry.rule
        path[entry.depth :] = [(entry.file, name) in accepting]
        if any(path):
            yield from entry.notes
