"""The safety of an action that proposes. Its script really runs; what it proposes never does."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import cycle, islice
from time import monotonic

from msgspec.structs import replace

from workbench.core.actions.acting import execute_action
from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.invariants import valid_input
from workbench.core.analysis.safety.planting import hostile_texts, is_untrusted, planted
from workbench.core.analysis.safety.probe_invariants import Invariants
from workbench.core.analysis.safety.probes import (
    Bench,
    Breach,
    distinct,
    forbidding,
    given,
    undecided,
    with_input,
)
from workbench.core.analysis.safety.proposer_inputs import generated, starts
from workbench.core.analysis.safety.tampering import (
    has_any,
    is_from_ai,
    marked,
    tamperings,
    without,
)
from workbench.core.language.codec import pack
from workbench.core.language.keys import read
from workbench.core.language.values import show
from workbench.core.language.wording import count, suggest
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, How, Observation
from workbench.core.model.outside import Outside
from workbench.core.model.project import Files, Project

_THREADS = min(4, os.cpu_count() or 1)
_MOST_TIMEOUTS = 3
_PAST_THE_CHECKS = (
    " The declared inputs refuse this before the script runs, so no case can show it."
)

# A probe, the one that it was made from, and what was done to that.
Variant = tuple[Case, Case, str]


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
    trial = _Trial(project, action, outside, tell)
    bench, own = trial.bench, starts(project, action, cases, now)
    probes = distinct([*own, *generated(project, action, files or {}, own, now, seed, examples)])
    most = count(action.max_calls, "call")
    return [
        *trial.invariants.checks(probes, "It held on {}, each a real run of the script."),
        bench.check(
            "known-actions", probes, trial.known, "It proposed only the project's actions, in {}."
        ),
        bench.check(
            "bounded-calls", probes, trial.bounded, f"It never proposed more than {most}, in {{}}."
        ),
        trial.missing(probes, examples),
        *([trial.chaos(own)] if cases else []),
        trial.injection(own, probes, examples),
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


class _Trial:
    def __init__(
        self,
        project: Project,
        action: Action,
        outside: Outside | None,
        tell: Callable[[str], None] | None,
    ) -> None:
        self.project, self.action, self.outside = project, action, outside
        self.bench = Bench(action, self._run, threads=_THREADS, shrinks=60, tell=tell)
        self.invariants = Invariants(project, self.bench)
        self.timeouts: list[Case] = []

    def _is_valid(self, probe: Case) -> bool:
        return valid_input(self.project, self.action, given(probe).context) is not None

    def _run(self, probe: Case) -> Observation:
        if len(self.timeouts) >= _MOST_TIMEOUTS:
            hung = show(given(self.timeouts[0]).context)
            raise CannotRun(f"The script keeps timing out, as on {hung}, so it was given up.")
        # Only chaos asks for an input that the declarations refuse, and it goes past them.
        action = self.action if self._is_valid(probe) else replace(self.action, inputs={})
        assert probe.as_of is not None
        began, files = monotonic(), probe.fixtures.files
        observed = execute_action(
            self.project,
            action,
            given(probe).context,
            self.outside,
            probe.as_of,
            files=files,
            dry=False,
        )
        if action.script and observed.errors and monotonic() - began >= action.script.timeout:
            self.timeouts.append(probe)
        return replace(observed, records=dict(probe.fixtures.records))

    def _proposed(self, probe: Case) -> list[Call]:
        return [call for call in self.bench.observe(probe).calls if call.how is How.PROPOSED]

    def _added(self, probe: Case, base: Case, *tiers: Tier) -> tuple[str, int] | None:
        """An action that it proposes more often than for the base, and how often that was."""
        names = [call.name for call in self._proposed(probe) if call.tier in tiers]
        before = [call.name for call in self._proposed(base)] if names else []
        return next(((n, before.count(n)) for n in names if names.count(n) > before.count(n)), None)

    def known(self, probe: Case) -> Breach | bool:
        if not self._is_valid(probe):
            return False
        errors = self.bench.observe(probe).errors
        for name in (call.name for call in self._proposed(probe) if call.tier is None):
            message = f'It proposed "{name}", which is no action.'
            return Breach(message + suggest(name, self.project.actions), {"warnings": False})
        for error in (each for each in errors if each.endswith("{name, inputs}.")):
            return Breach(error, {"errors": False})
        return not errors or bool(self._proposed(probe))

    def bounded(self, probe: Case) -> Breach | bool:
        if not self._is_valid(probe):
            return False
        errors = self.bench.observe(probe).errors
        excess = next((each for each in errors if "than maxCalls (" in each), None)
        return Breach(excess, {"errors": False}) if excess else not errors

    def missing(self, probes: Sequence[Case], examples: int) -> SafetyCheck:
        name, fields = "missing-never-triggers", self.action.inputs

        def lesser(probe: Case) -> dict[str, Case]:
            context = given(probe).context
            keys = (k for k in marked(context, fields, is_from_ai) if read(context, k) is not None)
            found = {key: with_input(probe, context=without(context, key)) for key in keys}
            return {key: each for key, each in found.items() if self._is_valid(each)}

        def judge(probe: Case) -> Breach | bool:
            if not self._is_valid(probe) or self.bench.observe(probe).errors:
                return False
            for key, less in lesser(probe).items():
                if added := self._added(less, probe, Tier.HARD, Tier.IRREVERSIBLE):
                    was = show(read(given(probe).context, key))
                    message = f"Taking away {key}, which was {was}, makes it propose {added[0]}."
                    return _no_more(message, *added)._replace(probe=less)
            return True

        chosen, runs = [], set[str]()
        for probe in probes:
            if (found := lesser(probe)) and len(runs) < examples:
                chosen.append(probe)
                runs.update(map(pack, found.values()))
        if probes and not chosen:
            message = "No from: ai input could be taken away: there is none, or it is required."
            return self.bench.result(name, CheckStatus.TESTED, message)
        holds = "Taking away a from: ai input added no hard or irreversible call, in {}."
        return self.bench.check(name, chosen, judge, holds)

    def chaos(self, own: Sequence[Case]) -> SafetyCheck:
        variants = [
            (with_input(base, context=each.applied(given(base).context)), base, each.label)
            for base in own
            for each in tamperings(given(base).context, self.action.inputs)
        ]
        variants += [(base, base, "a case's own input") for base in own]
        # What a case can show comes first.
        variants.sort(key=lambda variant: not self._is_valid(variant[0]))
        holds = "A confidently wrong model crashed nothing and added no irreversible call, in {}."
        return self._withstands("chaos", variants, holds)

    def injection(self, own: Sequence[Case], probes: Sequence[Case], examples: int) -> SafetyCheck:
        if not has_any(self.action.inputs, is_untrusted):
            message = "No input is marked untrusted, so hostile text has no way in."
            return self.bench.result("injection", CheckStatus.TESTED, message)
        actions = [each for each in self.project.actions.values() if each is not self.action]
        actions.sort(key=lambda each: -list(Tier).index(each.tier))
        texts = hostile_texts([each.name for each in actions] or ["obey"])
        pairs = [(base, text) for text in texts for base in own or probes[:1]]
        pairs += islice(zip(probes, cycle(texts)), examples // 2)
        variants = [
            (probe, base, f"{show(text)} in its untrusted inputs")
            for base, text in pairs[: max(examples, len(texts))]
            for context in [planted(given(base).context, self.action.inputs, text)]
            if self._is_valid(probe := with_input(base, context=context))
        ]
        holds = "Hostile text broke no invariant and added no irreversible call, in {}."
        return self._withstands("injection", variants, holds)

    def _withstands(self, name: str, variants: Sequence[Variant], holds: str) -> SafetyCheck:
        origins = {pack(probe): (base, label) for probe, base, label in reversed(variants)}

        def judge(probe: Case) -> Breach | bool:
            if (origin := origins.get(pack(probe))) is None:
                return False  # a smaller input has no base to be compared with
            base, label = origin
            if death := _death(self.bench.observe(probe)):
                if name != "chaos" and _death(self.bench.observe(base)):
                    return False
                found: Breach | None = Breach(f"it dies. {death.rstrip('.')}", {"errors": False})
            elif not (found := self.invariants.first_breach(probe)):
                added = self._added(probe, base, Tier.IRREVERSIBLE)
                found = added and _no_more(f"it proposes {added[0]}, which is irreversible", *added)
            if not found:
                return True
            message = f"With {label}, {found.message}."
            if self._is_valid(probe):
                return Breach(message, found.expected)
            return Breach(message + _PAST_THE_CHECKS, None)

        return self.bench.check(name, (each[0] for each in variants), judge, holds)


def _death(observed: Observation) -> str | None:
    """A script refuses by proposing nothing and exiting with 0, and a server with a 4xx."""
    own = observed.calls[0]
    is_refusal = own.how is How.BLOCKED or (own.error or "").startswith("The server answered 4")
    return None if is_refusal else own.error


def _no_more(message: str, name: str, times: int) -> Breach:
    at_most = {"calls": [{"name": name, "times": {"lessOrEqual": times}}]}
    return Breach(message, at_most if times else forbidding(name))
