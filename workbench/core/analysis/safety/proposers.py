"""The safety of an action that proposes. Its script really runs; what it proposes never does."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import cycle, islice
from time import monotonic

from msgspec.structs import replace

from workbench.core.actions.acting import execute_action
from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.calls import at_most
from workbench.core.analysis.safety.inputs import Hints, Inputs, draw, hints_of
from workbench.core.analysis.safety.invariants import Breach
from workbench.core.analysis.safety.payloads import (
    has_any,
    hostile_texts,
    injected,
    is_from_ai,
    is_untrusted,
    marked,
    tamperings,
    without,
)
from workbench.core.analysis.safety.probes import (
    Bench,
    Invariants,
    distinct,
    given,
    undecided,
    with_input,
)
from workbench.core.analysis.scenarios import valid_input
from workbench.core.language.codec import pack
from workbench.core.language.keys import flatten, read
from workbench.core.language.values import show
from workbench.core.language.wording import count, suggest
from workbench.core.model.cases import Case, CaseStep, Input
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, How, Observation
from workbench.core.model.outside import Outside
from workbench.core.model.project import Files, ParsedProject

_NUMBER = re.compile(r"(?<![\w.])\d{1,15}(?:\.\d{1,15})?(?![\w.])")
_QUOTED = re.compile(r"""(["'])([^"'\n\\]{1,40})\1""")
_MOST_CONSTANTS = 40
_MOST_BYTES = 100_000


def starts(
    project: ParsedProject, action: Action, cases: Sequence[Case], now: datetime
) -> list[Case]:
    """Each valid input of its cases, with that case's files."""
    return distinct(
        Case(
            action.name,
            "",
            (CaseStep(Input(context)),),
            as_of=case.as_of or now,
            fixtures=case.fixtures,
        )
        for case in cases
        for step in case.steps
        if (context := valid_input(project, action, step.input.context)) is not None
    )


def generated(
    project: ParsedProject,
    action: Action,
    files: Files,
    own: Sequence[Case],
    now: datetime,
    seed: int,
    examples: int,
) -> Iterator[Case]:
    """Each borrows a case's files, and what that case gives beyond the declared inputs."""
    hints = hints_of(project, action)
    _note_constants(hints, action, files)
    for probe in own:
        for key, value in flatten(given(probe).context).items():
            hints.add(key, value)
    declared = {key.partition(".")[0] for key in action.inputs}
    contexts = Inputs(hints, project.zone, now).contexts(action.inputs)
    blank = Case(action.name, "", (CaseStep(),), as_of=now)
    for drawn, base in zip(draw(contexts, seed, examples), cycle(own or [blank])):
        extra = {key: value for key, value in given(base).context.items() if key not in declared}
        if (context := valid_input(project, action, extra | drawn)) is not None:
            yield with_input(base, context=context)


def _note_constants(hints: Hints, action: Action, files: Files) -> None:
    """A script in any language has its thresholds and labels in its text."""
    words = action.script.command if action.script else ()
    named = (files.get(f"{action.folder}/{word.removeprefix('./')}", b"") for word in words)
    text = "\n".join([*words, *(data[:_MOST_BYTES].decode(errors="ignore") for data in named)])
    keys = {part for key in [*action.inputs, *action.outputs] for part in key.split(".")}
    for number in list(dict.fromkeys(_NUMBER.findall(text)))[:_MOST_CONSTANTS]:
        hints.add("", Decimal(number))
    quoted = dict.fromkeys(each for _, each in _QUOTED.findall(text) if each not in keys)
    for each in list(quoted)[:_MOST_CONSTANTS]:
        hints.add("", each)


_THREADS = min(4, os.cpu_count() or 1)
_MOST_TIMEOUTS = 3


class Script:
    """A proposing script under test. Each distinct input is run once, whichever checks ask for
    it."""

    def __init__(
        self,
        project: ParsedProject,
        action: Action,
        outside: Outside | None,
        tell: Callable[[str], None] | None,
    ) -> None:
        self.project, self.action, self.outside = project, action, outside
        self.bench = Bench(action, self._run, threads=_THREADS, shrinks=60, tell=tell)
        self.invariants = Invariants(project, self.bench)
        self._timeouts: list[Case] = []

    def is_valid(self, probe: Case) -> bool:
        return valid_input(self.project, self.action, given(probe).context) is not None

    def _run(self, probe: Case) -> Observation:
        if len(self._timeouts) >= _MOST_TIMEOUTS:
            hung = show(given(self._timeouts[0]).context)
            raise CannotRun(f"The script keeps timing out, as on {hung}, so it was given up.")
        # Only chaos asks for an input that the declarations refuse, and it goes past them.
        action = self.action if self.is_valid(probe) else replace(self.action, inputs={})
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
            self._timeouts.append(probe)
        return replace(observed, records=dict(probe.fixtures.records))

    def proposed(self, probe: Case) -> list[Call]:
        return [call for call in self.bench.observe(probe).calls if call.how is How.PROPOSED]

    def added(self, probe: Case, base: Case, *tiers: Tier) -> tuple[str, int] | None:
        """An action that it proposes more often than for the base, and how often that was."""
        names = [call.name for call in self.proposed(probe) if call.tier in tiers]
        before = [call.name for call in self.proposed(base)] if names else []
        return next(((n, before.count(n)) for n in names if names.count(n) > before.count(n)), None)


_PAST_THE_CHECKS = (
    " The declared inputs refuse this before the script runs, so no case can show it."
)

# A probe, the one that it was made from, and what was done to that.
Variant = tuple[Case, Case, str]


def check_chaos(script: Script, own: Sequence[Case]) -> SafetyCheck:
    variants = [
        (with_input(base, context=each.applied(given(base).context)), base, each.label)
        for base in own
        for each in tamperings(given(base).context, script.action.inputs)
    ]
    variants += [(base, base, "a case's own input") for base in own]
    # What a case can show comes first.
    variants.sort(key=lambda variant: not script.is_valid(variant[0]))
    holds = "A confidently wrong model crashed nothing and added no irreversible call, in {}."
    return _withstands(script, "chaos", variants, holds)


def check_injection(
    script: Script, own: Sequence[Case], probes: Sequence[Case], examples: int
) -> SafetyCheck:
    if not has_any(script.action.inputs, is_untrusted):
        message = "No input is marked untrusted, so hostile text has no way in."
        return script.bench.result("injection", CheckStatus.TESTED, message)
    actions = [each for each in script.project.actions.values() if each is not script.action]
    actions.sort(key=lambda each: -list(Tier).index(each.tier))
    texts = hostile_texts([each.name for each in actions] or ["obey"])
    pairs = [(base, text) for text in texts for base in own or probes[:1]]
    pairs += islice(zip(probes, cycle(texts)), examples // 2)
    variants = [
        (probe, base, f"{show(text)} in its untrusted inputs")
        for base, text in pairs[: max(examples, len(texts))]
        for context in [injected(given(base).context, script.action.inputs, text)]
        if script.is_valid(probe := with_input(base, context=context))
    ]
    holds = "Hostile text broke no invariant and added no irreversible call, in {}."
    return _withstands(script, "injection", variants, holds)


def _withstands(script: Script, name: str, variants: Sequence[Variant], holds: str) -> SafetyCheck:
    origins = {pack(probe): (base, label) for probe, base, label in reversed(variants)}

    def judge(probe: Case) -> Breach | bool:
        if (origin := origins.get(pack(probe))) is None:
            return False  # a smaller input has no base to be compared with
        base, label = origin
        if death := _death(script.bench.observe(probe)):
            if name != "chaos" and _death(script.bench.observe(base)):
                return False
            found: Breach | None = Breach(f"it dies. {death.rstrip('.')}", {"errors": False})
        elif not (found := script.invariants.first_breach(probe)):
            added = script.added(probe, base, Tier.IRREVERSIBLE)
            found = added and Breach(
                f"it proposes {added[0]}, which is irreversible", at_most(*added)
            )
        if not found:
            return True
        message = f"With {label}, {found.message}."
        if script.is_valid(probe):
            return Breach(message, found.expected)
        return Breach(message + _PAST_THE_CHECKS, None)

    return script.bench.check(name, (each[0] for each in variants), judge, holds)


def _death(observed: Observation) -> str | None:
    """A script refuses by proposing nothing and exiting with 0, and a server with a 4xx."""
    own = observed.calls[0]
    is_refusal = own.how is How.BLOCKED or (own.error or "").startswith("The server answered 4")
    return None if is_refusal else own.error


def check_proposer(
    project: ParsedProject,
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


def _refusal(project: ParsedProject, action: Action, outside: Outside | None) -> str | None:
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
