"""Writes the cases that a rule set lacks. Each holds today's outcome, for a person to confirm."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import MINYEAR, datetime, timedelta
from decimal import Decimal
from functools import cache, cached_property
from hashlib import sha256

from msgspec.structs import replace

from workbench.core.analysis.coverage import RuleKey, rules_of
from workbench.core.analysis.findings.keys import touches, written_by
from workbench.core.analysis.mutants.killing import MutationRun, kills, run_offline, scenario_of
from workbench.core.analysis.mutants.listing import Mutant
from workbench.core.analysis.mutants.outcomes import differ, differing_keys
from workbench.core.analysis.reports import GeneratedCase, Progress, unwatched
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.table_faults import failed_in_a_table
from workbench.core.expectations.calls import called
from workbench.core.faults import BadValue
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document, literal_document
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.language.keys import read, write
from workbench.core.language.times import time_text
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.language.wording import count
from workbench.core.model.cases import ActionMock, Case, CaseStep, HumanMock, Input
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.model.fields import Fields
from workbench.core.model.observation import Observation, RuleOutcome, Trace
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.results import Verdict
from workbench.core.testing.capture import Picks, capture, default_picks
from workbench.core.testing.replay import explain

_SECOND = timedelta(seconds=1)
_SAMPLES: dict[ValueType, Value] = {
    ValueType.STRING: "text",
    ValueType.NUMBER: Decimal(1),
    ValueType.BOOLEAN: True,
    ValueType.LIST: [],
    ValueType.OBJECT: {},
}


def pin(
    mutating: MutationRun, scenario: Scenario, rules: Sequence[str], alive: Sequence[Mutant]
) -> tuple[Context, set[Mutant]] | None:
    """A case that holds today's outcome tightly enough to kill mutants, and those that it kills.

    `rules` are expected to match, or not to, as they do today. None if it would not pass.
    """
    whole = _with_outputs(mutating.project, scenario_of(mutating.play(scenario)))
    if whole is not None and _does_as_well(mutating, whole, scenario, alive):
        scenario = whole
    reached = mutating.reached_by(scenario)
    suspects = {mutant: mutant.build() for mutant in alive if mutant in reached}
    before = mutating.play(scenario)
    outcomes = {mutant: mutating.play(scenario, project) for mutant, project in suspects.items()}
    others = {mutant: each for mutant, each in outcomes.items() if differ(before, each)}
    marked = _marked(scenario_of(before), mutating.project.reach(mutating.ruleset.name).answers)
    observed = play(mutating.project, mutating.ruleset, marked, trace=True)
    try:
        document = _plain(mutating, marked, observed, _picks(observed, before, rules, others))
    except ProblemsError:
        return None
    left = _spared(mutating, document, suspects)
    if left is None:
        return None
    for facts in _closer_looks(observed):
        if not left.keys() & others.keys():
            break
        expected = document["expected"]
        tighter = document | {"expected": expected | {"facts": expected.get("facts", {}) | facts}}
        spared = _spared(mutating, tighter, left)
        if spared is not None and (left.keys() - spared.keys()) & others.keys():
            document, left = tighter, spared
    return document, suspects.keys() - left.keys()


def _with_outputs(project: ParsedProject, scenario: Scenario) -> Scenario | None:
    """If a mock lacks outputs that its action declares, the case would pin a warning about it."""

    def filled(mock: ActionMock) -> ActionMock:
        outputs = dict(mock.outputs)
        for key, field in project.actions[mock.action].outputs.items():
            if mock.error is None and read(outputs, key) is None:
                sample = _SAMPLES.get(field.type, scenario.as_of)
                with suppress(BadValue):
                    write(outputs, key, field.values[0] if field.values else sample)
        return replace(mock, outputs=outputs)

    mocks = tuple(filled(each) if isinstance(each, ActionMock) else each for each in scenario.mocks)
    return None if mocks == scenario.mocks else replace(scenario, mocks=mocks)


def _does_as_well(
    mutating: MutationRun, new: Scenario, old: Scenario, alive: Sequence[Mutant]
) -> bool:
    now, before, reached = mutating.play(new), mutating.play(old), mutating.reached_by(old)
    projects = (mutant.build() for mutant in alive if mutant in reached)
    return (now.rules, now.errors) == (before.rules, before.errors) and all(
        differ(now, mutating.play(new, each)) or not differ(before, mutating.play(old, each))
        for each in projects
    )


def _marked(scenario: Scenario, declared: Mapping[str, Fields]) -> Scenario:
    """No expectation names a human step, so a person who says nothing leaves a mark instead."""

    def mark(mock: HumanMock) -> HumanMock:
        key = "asked" + "".join(word.capitalize() for word in re.findall(r"[^\W_]+", mock.name))
        return (
            mock if mock.outputs or declared.get(mock.name) else replace(mock, outputs={key: True})
        )

    mocks = tuple(mark(each) if isinstance(each, HumanMock) else each for each in scenario.mocks)
    return replace(scenario, mocks=mocks)


def _picks(
    observed: Observation,
    unmarked: Observation,
    rules: Sequence[str],
    others: Mapping[Mutant, Observation],
) -> Picks:
    """What the run did, and what only a mutant does."""
    done = default_picks(observed)
    keys = (key for each in others.values() for key in differing_keys(unmarked, each))
    calls = (name for each in others.values() for name in called(each))
    return Picks(
        tuple(dict.fromkeys((*done.keys, *(key for key in keys if "" not in key.split("."))))),
        tuple(rules),
        tuple(dict.fromkeys((*done.calls, *calls))),
    )


def _plain(
    mutating: MutationRun, scenario: Scenario, observed: Observation, picks: Picks
) -> Context:
    steps = (CaseStep(Input(scenario.context)),)
    draft = Case(mutating.ruleset.name, "generated", steps, mocks=scenario.mocks)
    try:
        case = capture(mutating.project, draft, observed, draft.case_id, picks)
    except ProblemsError:
        # An absent key that nothing is known to write is refused as a likely typo.
        present = tuple(key for key in picks.keys if read(observed.context, key) is not None)
        case = capture(
            mutating.project, draft, observed, draft.case_id, replace(picks, keys=present)
        )
    document = case_document(case)
    document["expected"].setdefault("warnings", bool(observed.warnings))
    return document


def _closer_looks(observed: Observation) -> Iterator[Context]:
    """Facts that break more easily when rules change, so each is added only if it kills."""
    yield {"warnings": observed.warnings}
    if calls := list(enumerate(observed.calls)):
        yield {f"calls.{at}.name": call.name for at, call in calls}
        yield {f"calls.{at}.inputs": literal_document(call.inputs) for at, call in calls}
        yield {"calls": observed.field("calls")}
    yield {"derived": observed.derived}
    yield {"rules": observed.rules}
    yield {"context": literal_document(observed.context)}
    trace = enumerate(observed.trace or ())
    yield {f"trace.{at}.notes": list(entry.notes) for at, entry in trace if entry.notes}


def _spared(
    mutating: MutationRun, document: Context, suspects: Mapping[Mutant, ParsedProject]
) -> dict[Mutant, ParsedProject] | None:
    """The mutants that the case lets through. None unless it is valid, and passes today."""
    try:
        case = read_case(mutating.project, mutating.ruleset.name, document)
    except ProblemsError:
        return None
    if run_offline(mutating.project, case).verdict is not Verdict.PASSED:
        return None
    return {m: each for m, each in suspects.items() if not kills(case, run_offline(each, case))}


def generate(
    project: ParsedProject, files: Files, name: str, now: datetime, progress: Progress = unwatched
) -> list[GeneratedCase]:
    """Raises ProblemsError if the rule set or its cases have problems."""
    if (ruleset := project.rulesets.get(name)) is None:
        return []
    mutating = MutationRun(project, files, ruleset, now.replace(microsecond=0))
    total = 2 * len(mutating.mutants)
    survivors = mutating.fates(lambda done, _, doing: progress(done, total, doing)).survivors
    has_defaults = any(map(is_defaults, test_files(files, ruleset.folder)))
    author = _Author(mutating, survivors, has_defaults)

    def report(rule: str) -> None:
        progress(total - len(author.alive), total, f"Writing cases for {rule}")

    for file, rule in rules_of(ruleset):
        if rule.enabled:
            report(rule.name)
            author.either_side(rule)
            author.matching(file, rule)
    for mutant, witness in survivors.items():
        if witness is not None and mutant in author.alive:
            report(mutant.rule)
            author.killing(mutant, witness)
    return author.cases


class _Author:
    def __init__(
        self, mutating: MutationRun, survivors: Iterable[Mutant], has_defaults: bool
    ) -> None:
        self.mutating = mutating
        self._is_dead = cache(self._never_fires)
        # The remedy for a dead rule is to mend or delete it, which no case may stand in the way of.
        self.alive = [each for each in survivors if not self._is_dead(each.file, each.rule)]
        self.cases: list[GeneratedCase] = []
        self._has_defaults = has_defaults
        self._existing = {ran.case.case_id: ran for ran in mutating.ran}
        self._taken = set(self._existing)
        self._matched: set[RuleKey] = set()
        for observed in (each for ran in mutating.passing for each in ran.observations):
            self._matched |= _matches(explain(mutating.project, mutating.ruleset.name, observed))

    @cached_property
    def _rules(self) -> dict[RuleKey, tuple[RuleSet, Rule]]:
        """Its own, and those of the rule sets that it runs."""
        project, name = self.mutating.project, self.mutating.ruleset.name
        used = (project.rulesets[n] for n in (name, *project.uses(name)) if n in project.rulesets)
        return {(file, rule.name): (each, rule) for each in used for file, rule in rules_of(each)}

    def _never_fires(self, file: str, name: str) -> bool:
        found = self._rules.get((file, name))
        return found is not None and self.mutating.prover.never_fires(file, found[1])

    @cached_property
    def _dead_keys(self) -> set[str]:
        """Only dead rules write them. With those deleted, a case that names one is a problem."""
        dead: set[str] = set()
        live: set[str] = set()
        for (file, name), (ruleset, rule) in self._rules.items():
            if file == ruleset.file:
                keys = written_by(self.mutating.project, ruleset, rule, nested=False)
                (dead if keys and self._is_dead(file, name) else live).update(keys)
        return {key for key in dead if not touches(key, live)}

    def _worth_pinning(self, scenario: Scenario) -> list[Mutant]:
        """Not the mutants that bring a dead rule's key to life on this input."""
        if not self._dead_keys:
            return self.alive
        before, reached = self.mutating.play(scenario), self.mutating.reached_by(scenario)

        def revives(mutant: Mutant) -> bool:
            keys = differing_keys(before, self.mutating.play(scenario, mutant.build()))
            return any(touches(key, self._dead_keys) for key in keys)

        return [each for each in self.alive if each in reached and not revives(each)]

    def _is_sound(self, scenario: Scenario) -> bool:
        """A table's gap or overlap is a fault to mend, and no outcome to hold on to."""
        return not failed_in_a_table(self.mutating.play(scenario))

    def either_side(self, rule: Rule) -> None:
        for moment, inside, name, words in _sides(rule):
            stem = f"{_slug(rule.name)}-{name}"
            if any(
                ran.case.as_of == moment for ran in map(self._existing.get, self._ids(stem)) if ran
            ):
                continue
            if scenario := self._firing(self.mutating.ruleset.file, rule, inside):
                when = time_text(moment.astimezone(self.mutating.project.zone))
                reason = words.format(rule=f'the rule "{rule.name}"') + f": {when}."
                self._offer(stem, reason, replace(scenario, as_of=moment), [rule.name])

    def matching(self, file: str, rule: Rule) -> None:
        if (file, rule.name) in self._matched or not (scenario := self._firing(file, rule)):
            return
        own = [rule.name] if file == self.mutating.ruleset.file else []
        reason = f'No other case makes the {"rule" if own else "row"} "{rule.name}" match.'
        self._offer(f"{_slug(rule.name)}-matches", reason, scenario, own)

    def killing(self, mutant: Mutant, witness: Scenario) -> None:
        digest = sha256(mutant.change.encode()).hexdigest()[:4]
        stem = f"{_slug(mutant.rule)}-{mutant.kind}-{digest}"
        self._offer(stem, f"Fails if {mutant.change}.", witness, [], mutant)

    def _firing(self, file: str, rule: Rule, at: datetime | None = None) -> Scenario | None:
        def fires(scenario: Scenario) -> bool:
            return (file, rule.name) in self._matches_of(scenario) and self._is_sound(scenario)

        if at is not None:  # an input that somebody wrote reads better than the solver's
            known = (replace(each, as_of=at) for each in self.mutating.known_scenarios())
            if scenario := next(filter(fires, known), None):
                return scenario
        found = self.mutating.prover.firing(file, rule, fires, at).scenario
        return found and self.mutating.cases.nearest(found, fires)

    def _matches_of(self, scenario: Scenario) -> set[RuleKey]:
        return _matches(
            play(self.mutating.project, self.mutating.ruleset, scenario, True).trace or ()
        )

    def _ids(self, stem: str) -> list[str]:
        """Those with this stem that are taken, and then the first that is free."""
        ids = [stem]
        while ids[-1] in self._taken:
            ids.append(f"{stem}-{len(ids) + 1}")
        return ids

    def _offer(
        self,
        stem: str,
        reason: str,
        scenario: Scenario,
        rules: Sequence[str],
        target: Mutant | None = None,
    ) -> None:
        if not self._is_sound(scenario):
            return
        pinned = pin(self.mutating, scenario, rules, self._worth_pinning(scenario))
        if pinned is None:
            return
        pinning, killed = pinned
        if target is not None and target not in killed:
            return
        self.alive = [mutant for mutant in self.alive if mutant not in killed]
        self._matched |= self._matches_of(scenario)
        *earlier, case_id = self._ids(stem)
        # Somebody has skipped this case, or says that today's outcome is wrong. That stands.
        for ran in map(self._existing.get, earlier):
            if ran and ran.result.verdict is not Verdict.PASSED:
                return
        self._taken.add(case_id)
        if more := len(killed - {target}):
            reason += f" It {'also ' if target else ''}notices {count(more, 'other change')}."
        head = {"caseId": case_id, "description": reason, "tags": ["generated"]}
        body = {key: value for key, value in pinning.items() if key not in head}
        document = head | ({"useDefaults": False} if self._has_defaults else {}) | body
        self.cases.append(GeneratedCase(self.mutating.ruleset.name, reason, document))


def _sides(rule: Rule) -> Iterator[tuple[datetime, datetime, str, str]]:
    """Each moment to try, the nearest one inside the window, an id and words for it."""
    if (start := rule.effective) and start.year > MINYEAR:
        yield start - _SECOND, start, "before-start", "The last second before {rule} starts"
        yield start, start, "at-start", "The first second of {rule}"
    if (end := rule.expires) and end.year > MINYEAR:
        yield end - _SECOND, end - _SECOND, "before-end", "The last second of {rule}"
        yield end, end - _SECOND, "at-end", "The first second after {rule} has ended"


def _matches(trace: Trace) -> set[RuleKey]:
    return {(each.file, each.rule) for each in trace if each.outcome is RuleOutcome.MATCHED}


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.replace(".csv:", " line ").lower()))[:50] or "rule"
