"""Writes the cases that a rule set lacks. Each holds today's outcome, for a person to confirm."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import MINYEAR, datetime, timedelta
from functools import cache, cached_property
from hashlib import sha256
from itertools import count as numbers

from msgspec.structs import replace

from workbench.core.analysis.coverage import RuleKey, rules_of
from workbench.core.analysis.findings.keys import touches, written_by
from workbench.core.analysis.mutants.listing import Mutant
from workbench.core.analysis.mutants.outcomes import differing_keys
from workbench.core.analysis.mutants.pinning import pin
from workbench.core.analysis.mutants.trial import Trial
from workbench.core.analysis.reports import GeneratedCase, Progress, unwatched
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.table_faults import failed_in_a_table
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.language.times import time_text
from workbench.core.language.wording import count
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.model.project import Files, Project
from workbench.core.model.results import Verdict
from workbench.core.model.trace import RuleOutcome, Trace
from workbench.core.testing.replay import explain

_SECOND = timedelta(seconds=1)


def generate(
    project: Project, files: Files, name: str, now: datetime, progress: Progress = unwatched
) -> list[GeneratedCase]:
    """Raises ProblemsError if the rule set or its cases have problems."""
    if (ruleset := project.rulesets.get(name)) is None:
        return []
    trial = Trial(project, files, ruleset, now.replace(microsecond=0))
    total = 2 * len(trial.mutants)
    survivors = trial.fates(lambda done, _, doing: progress(done, total, doing)).survivors
    has_defaults = any(map(is_defaults, test_files(files, ruleset.folder)))
    author = _Author(trial, survivors, has_defaults)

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
    def __init__(self, trial: Trial, survivors: Iterable[Mutant], has_defaults: bool) -> None:
        self.trial = trial
        self._is_dead = cache(self._never_fires)
        # The remedy for a dead rule is to mend or delete it, which no case may stand in the way of.
        self.alive = [each for each in survivors if not self._is_dead(each.file, each.rule)]
        self.cases: list[GeneratedCase] = []
        self._has_defaults = has_defaults
        self._existing = {ran.case.case_id: ran for ran in trial.ran}
        self._taken = set(self._existing)
        self._matched: set[RuleKey] = set()
        for observed in (each for ran in trial.passing for each in ran.observations):
            self._matched |= _matches(explain(trial.project, trial.ruleset.name, observed))

    @cached_property
    def _rules(self) -> dict[RuleKey, tuple[RuleSet, Rule]]:
        """Its own, and those of the rule sets that it runs."""
        project, name = self.trial.project, self.trial.ruleset.name
        used = (project.rulesets[n] for n in (name, *project.uses(name)) if n in project.rulesets)
        return {(file, rule.name): (each, rule) for each in used for file, rule in rules_of(each)}

    def _never_fires(self, file: str, name: str) -> bool:
        found = self._rules.get((file, name))
        return found is not None and self.trial.prover.never_fires(file, found[1])

    @cached_property
    def _dead_keys(self) -> set[str]:
        """Only dead rules write them. With those deleted, a case that names one is a problem."""
        dead: set[str] = set()
        live: set[str] = set()
        for (file, name), (ruleset, rule) in self._rules.items():
            if file == ruleset.file:
                keys = written_by(self.trial.project, ruleset, rule, nested=False)
                (dead if keys and self._is_dead(file, name) else live).update(keys)
        return {key for key in dead if not touches(key, live)}

    def _worth_pinning(self, scenario: Scenario) -> list[Mutant]:
        """Not the mutants that bring a dead rule's key to life on this input."""
        if not self._dead_keys:
            return self.alive
        before, reached = self.trial.play(scenario), self.trial.reached_by(scenario)

        def revives(mutant: Mutant) -> bool:
            keys = differing_keys(before, self.trial.play(scenario, mutant.build()))
            return any(touches(key, self._dead_keys) for key in keys)

        return [each for each in self.alive if each in reached and not revives(each)]

    def _is_sound(self, scenario: Scenario) -> bool:
        """A table's gap or overlap is a fault to mend, and no outcome to hold on to."""
        return not failed_in_a_table(self.trial.play(scenario))

    def either_side(self, rule: Rule) -> None:
        for moment, inside, name, words in _sides(rule):
            stem = f"{_slug(rule.name)}-{name}"
            if any(
                ran.case.as_of == moment for ran in map(self._existing.get, self._ids(stem)) if ran
            ):
                continue
            if scenario := self._firing(self.trial.ruleset.file, rule, inside):
                when = time_text(moment.astimezone(self.trial.project.zone))
                reason = f"{words.format(rule=f'the rule {_quoted(rule)}')}: {when}."
                self._offer(stem, reason, replace(scenario, as_of=moment), [rule.name])

    def matching(self, file: str, rule: Rule) -> None:
        if (file, rule.name) in self._matched or not (scenario := self._firing(file, rule)):
            return
        own = [rule.name] if file == self.trial.ruleset.file else []
        reason = f"No other case makes the {'rule' if own else 'row'} {_quoted(rule)} match."
        self._offer(f"{_slug(rule.name)}-matches", reason, scenario, own)

    def killing(self, mutant: Mutant, witness: Scenario) -> None:
        digest = sha256(mutant.change.encode()).hexdigest()[:4]
        stem = f"{_slug(mutant.rule)}-{mutant.slip}-{digest}"
        self._offer(stem, f"Fails if {mutant.change}.", witness, [], mutant)

    def _firing(self, file: str, rule: Rule, at: datetime | None = None) -> Scenario | None:
        def fires(scenario: Scenario) -> bool:
            return (file, rule.name) in self._matches_of(scenario) and self._is_sound(scenario)

        if at is not None:  # an input that somebody wrote reads better than the solver's
            known = (replace(each, as_of=at) for each in self.trial.known_scenarios())
            if scenario := next(filter(fires, known), None):
                return scenario
        return self.trial.prover.firing(file, rule, fires, at).scenario

    def _matches_of(self, scenario: Scenario) -> set[RuleKey]:
        return _matches(play(self.trial.project, self.trial.ruleset, scenario, True).trace or ())

    def _ids(self, stem: str) -> list[str]:
        """Those with this stem that are taken, and then the first that is free."""
        ids = [stem]
        for number in numbers(2):
            if ids[-1] not in self._taken:
                break
            ids.append(f"{stem}-{number}")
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
        pinned = pin(self.trial, scenario, rules, self._worth_pinning(scenario))
        if pinned is None or (target is not None and target not in pinned.killed):
            return
        killed = set(pinned.killed)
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
        body = {key: value for key, value in pinned.document.items() if key not in head}
        document = head | ({"useDefaults": False} if self._has_defaults else {}) | body
        self.cases.append(GeneratedCase(self.trial.ruleset.name, reason, document))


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


def _quoted(rule: Rule) -> str:
    return f'"{rule.name}"'


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.replace(".csv:", " line ").lower()))[:50] or "rule"
