"""Coverage and surviving mutants, laid on the rules that they are about."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum

import msgspec

from workbench.apps.analyses.models import Analysis
from workbench.core.analysis.coverage import Coverage, Gap, RuleKey
from workbench.core.analysis.reports import Mutation, Survivor
from workbench.core.formats.sentences import Fragment, Fragments, sentence
from workbench.core.language.wording import describe
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.yaml import typed
from workbench.core.yaml.tree import Tree, find
from workbench.web.analyses.witness import Witness, of_scenario, witness_url
from workbench.web.place import Place

# Past this many, only the rules with a gap are listed, and only this many of those.
LISTED_RULES = 60


class RuleCoverage(StrEnum):
    COVERED = "covered"
    GAPS = "gaps"
    UNMATCHED = "unmatched"
    DEAD = "dead"
    OFF = "off"
    STALE = "stale"


class Missed(msgspec.Struct, frozen=True):
    message: str
    witness: Witness | None


class OverlaidRule(msgspec.Struct, frozen=True):
    name: str
    url: str
    sentence: Fragments
    look: RuleCoverage
    gaps: list[str]
    missed: list[Missed]


class Overlay(msgspec.Struct, frozen=True):
    mutation: Mutation
    coverage: Coverage | None
    rules: list[OverlaidRule]
    unlisted_sound: int
    unlisted_gappy: int


def overlay_of(place: Place, analysis: Analysis, mutation: Mutation) -> Overlay:
    coverage = next((c for c in mutation.coverage if c.automation == place.automation.name), None)
    gaps: defaultdict[RuleKey, list[Gap]] = defaultdict(list)
    for gap in coverage.gaps if coverage else ():
        gaps[gap.file, gap.rule].append(gap)
    survivors: defaultdict[RuleKey, list[tuple[int, Survivor]]] = defaultdict(list)
    for position, survivor in enumerate(mutation.survivors):
        survivors[survivor.file, survivor.rule].append((position, survivor))
    rules = dict(_rules(place))
    dead = {(each.file, each.rule) for each in coverage.dead} if coverage else set()
    gappy = dict.fromkeys([*gaps, *survivors])
    # What belongs to none of its rules, such as a named condition or a tool, comes last.
    every = list(dict.fromkeys([*rules, *gappy]))
    wanted = every if len(every) <= LISTED_RULES else [key for key in every if key in gappy]
    written, is_stale = _written(place), analysis.is_stale

    def missed(position: int, survivor: Survivor) -> Missed:
        url = witness_url(place, analysis.pk, position)
        witness = of_scenario(place, survivor.witness, url) if survivor.witness else None
        return Missed(survivor.message, witness)

    def overlaid(key: RuleKey) -> OverlaidRule:
        (file, name), rule = key, rules.get(key)
        is_own = file == place.definition.file and rule is not None
        pieces = sentence(written[name]) if is_own and name in written else _condition_of(rule)
        url = place.url(tab="definition", **({"rule": name} if is_own else {"file": file}))
        messages = [gap.message for gap in gaps[key]]
        look = _coverage_of(rule, messages, key in gappy or not coverage)
        look = RuleCoverage.STALE if is_stale else RuleCoverage.DEAD if key in dead else look
        others = [message for message in messages if message != "never matched"]
        lost = [missed(*each) for each in survivors[key]]
        return OverlaidRule(name or file, url, pieces, look, messages if is_stale else others, lost)

    listed = [overlaid(key) for key in wanted[:LISTED_RULES]]
    return Overlay(mutation, coverage, listed, len(every) - len(wanted), len(wanted) - len(listed))


def _coverage_of(rule: Rule | None, gaps: list[str], is_gappy: bool) -> RuleCoverage:
    if rule and not rule.enabled:
        return RuleCoverage.OFF
    if "never matched" in gaps:
        return RuleCoverage.UNMATCHED
    return RuleCoverage.GAPS if is_gappy else RuleCoverage.COVERED


def _rules(place: Place) -> Iterator[tuple[RuleKey, Rule]]:
    if isinstance(ruleset := place.definition, RuleSet):
        yield from (((ruleset.file, rule.name), rule) for rule in ruleset.in_order)
        for table in ruleset.tables.values():
            yield from (((table.file, row.name), row) for row in table.rows)


def _written(place: Place) -> dict[str, Tree]:
    rules = typed.as_list(find(place.tree_of(place.definition.file), ("rules",)))
    return {typed.shown_text(find(rule, ("name",))): rule for rule in rules}


def _condition_of(row: Rule | None) -> Fragments:
    return [Fragment("When ", "lead"), Fragment(describe(row.when))] if row else []
