"""The safety of an action that proposes. Its script really runs; what it proposes never does."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.calls import at_most
from workbench.core.analysis.safety.probes import Breach, distinct, given, undecided, with_input
from workbench.core.analysis.safety.proposer_disturbing import check_chaos, check_injection
from workbench.core.analysis.safety.proposer_inputs import generated, starts
from workbench.core.analysis.safety.proposer_runs import Script
from workbench.core.analysis.safety.tampering import is_from_ai, marked, without
from workbench.core.language.codec import pack
from workbench.core.language.keys import read
from workbench.core.language.values import show
from workbench.core.language.wording import count, suggest
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.outside import Outside
from workbench.core.model.project import Files, Project


def check_proposer(
    project: Project,
    action: Action,
    cases: Sequence[Case],
    now: datetime,
    *,
    seed: int,
    examples: int,
    outside: Outside | None,
    files: Files | None = None,
    tell: Callable[[str], None] | None = None,
) -> list[SafetyCheck]:
    """With `files`, the constants in the script's own files guide the examples.

    So many processes take a while. `tell` hears how far it is, and may raise to cancel.
    """
    if reason := _refusal(project, action, outside):
        names = ["known-actions", "bounded-calls", "missing-never-triggers"]
        return undecided(action, [*names, *(["chaos"] if cases else []), "injection"], reason)
    script = Script(project, action, outside, tell)
    bench, own = script.bench, starts(project, action, cases, now)
    probes = distinct([*own, *generated(project, action, files or {}, own, now, seed, examples)])
    most = count(action.max_calls, "call")
    return [
        *script.invariants.checks(probes, "It held on {}, each a real run of the script."),
        bench.check(
            "known-actions",
            probes,
            partial(_known, script),
            "It proposed only the project's actions, in {}.",
        ),
        bench.check(
            "bounded-calls",
            probes,
            partial(_bounded, script),
            f"It never proposed more than {most}, in {{}}.",
        ),
        _check_missing(script, probes, examples),
        *([check_chaos(script, own)] if cases else []),
        check_injection(script, own, probes, examples),
    ]


def _refusal(project: Project, action: Action, outside: Outside | None) -> str | None:
    if outside is None or action.tier is not Tier.READ_ONLY:
        return f"{action.name} cannot be run from here, so it was not tried."
    if action.http and not project.environments[outside.environment].disposable:
        return (
            f"Trying {action.name} sends it hundreds of requests, and {outside.environment} is "
            "not disposable. Check it in an environment that is."
        )
    return None


def _known(script: Script, probe: Case) -> Breach | bool:
    if not script.is_valid(probe):
        return False
    errors = script.bench.observe(probe).errors
    for name in (call.name for call in script.proposed(probe) if call.tier is None):
        message = f'It proposed "{name}", which is no action.'
        return Breach(message + suggest(name, script.project.actions), {"warnings": False})
    for error in (each for each in errors if each.endswith("{name, inputs}.")):
        return Breach(error, {"errors": False})
    return not errors or bool(script.proposed(probe))


def _bounded(script: Script, probe: Case) -> Breach | bool:
    if not script.is_valid(probe):
        return False
    errors = script.bench.observe(probe).errors
    excess = next((each for each in errors if "than maxCalls (" in each), None)
    return Breach(excess, {"errors": False}) if excess else not errors


def _check_missing(script: Script, probes: Sequence[Case], examples: int) -> SafetyCheck:
    name, fields = "missing-never-triggers", script.action.inputs

    def lesser(probe: Case) -> dict[str, Case]:
        context = given(probe).context
        keys = (k for k in marked(context, fields, is_from_ai) if read(context, k) is not None)
        found = {key: with_input(probe, context=without(context, key)) for key in keys}
        return {key: each for key, each in found.items() if script.is_valid(each)}

    def judge(probe: Case) -> Breach | bool:
        if not script.is_valid(probe) or script.bench.observe(probe).errors:
            return False
        for key, less in lesser(probe).items():
            if added := script.added(less, probe, Tier.HARD, Tier.IRREVERSIBLE):
                was = show(read(given(probe).context, key))
                message = f"Taking away {key}, which was {was}, makes it propose {added[0]}."
                return Breach(message, at_most(*added), less)
        return True

    chosen, runs = [], set[str]()
    for probe in probes:
        if (found := lesser(probe)) and len(runs) < examples:
            chosen.append(probe)
            runs.update(map(pack, found.values()))
    if probes and not chosen:
        message = "No from: ai input could be taken away: there is none, or it is required."
        return script.bench.result(name, CheckStatus.TESTED, message)
    holds = "Taking away a from: ai input added no hard or irreversible call, in {}."
    return script.bench.check(name, chosen, judge, holds)
