"""Variants' results, to their pass rates and whether one is better. The case is the unit."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from statistics import median

from msgspec.structs import replace

from workbench.core.language.conditions import Record
from workbench.core.language.wording import count
from workbench.core.model.cases import Case
from workbench.core.model.definitions import BASE
from workbench.core.model.observation import Usage, total_usage
from workbench.core.model.results import CaseResult, Repeats, Verdict
from workbench.core.testing.conversations import chains
from workbench.core.testing.statistics import all_pass, interval, is_gain

_FEWEST_TO_SHOW = 6  # cases that differ: five coins fall alike more often than one time in twenty
_RECORDED = "A recording has only the answers that base got, so variants are not compared on it."


class Against(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NOT_SHOWN = "not-shown"


class VariantRates(Record, frozen=True, omit_defaults=True):
    """How one variant did. `cases` and `tries` leave out what was `skipped`."""

    name: str
    pass_rate: float | None
    interval: tuple[float, float]
    pass_k: tuple[float, ...]
    cost: Decimal | None  # of all its tries
    median_ms: int | None  # of a try
    cases: int
    tries: int
    errors: int  # tries, as are the next two
    incomplete: int
    skipped: int
    against: Against | None = None  # BASE has none
    first_error: str = ""


class Difference(Record, frozen=True, omit_defaults=True):
    """A case that the variants did not pass equally often."""

    case_id: str
    passed: dict[str, int]
    tries: dict[str, int] = {}  # only if they are not the same for all
    errors: dict[str, int] = {}


class VariantComparison(Record, frozen=True):
    """What `compare --json` prints. The largest differences come first."""

    variants: tuple[VariantRates, ...]
    differences: tuple[Difference, ...]
    conclusion: str
    notes: tuple[str, ...]


@dataclass(slots=True)
class _Tries:
    """Those of one case."""

    made: int = 0
    passed: int = 0
    errors: int = 0
    incomplete: int = 0

    @property
    def least(self) -> Fraction:
        return Fraction(self.passed, self.made)

    @property
    def most(self) -> Fraction:
        """Had every try passed that could not be judged."""
        return Fraction(self.passed + self.errors + self.incomplete, self.made)


Unit = Callable[[CaseResult], str]
_Key = tuple[str, str]


class _VariantTally:
    """One variant's results, without keeping them."""

    def __init__(self, results: Iterable[CaseResult], unit: Unit) -> None:
        self.cases: dict[_Key, _Tries] = defaultdict(_Tries)
        self.scripted, self.replayed = set[_Key](), set[_Key]()
        self.skipped, self.first_error = 0, ""
        self.has_left_recordings = False
        self.usage: Usage | None = None
        self.durations: list[Decimal] = []
        for result in results:
            self._add(result, (result.automation, unit(result)))

    def _add(self, result: CaseResult, key: _Key) -> None:
        repeats = result.repeats or Repeats(1, int(result.verdict is Verdict.PASSED))
        if result.verdict is Verdict.SKIPPED:
            self.skipped += repeats.times
            self.has_left_recordings |= result.message == _RECORDED
            return
        tries, missed = self.cases[key], repeats.times - repeats.passed
        tries.made += repeats.times
        tries.passed += repeats.passed
        # Tries that were folded into one result tell only of their worst.
        if result.verdict is Verdict.ERROR:
            tries.errors += missed
            self.first_error = self.first_error or f"{result.case_id}: {result.message}"
        elif result.verdict is Verdict.INCOMPLETE:
            tries.incomplete += missed
        self.scripted.update([key] * result.scripted)
        self.replayed.update([key] * result.replayed)
        self.usage = total_usage([self.usage, result.usage])
        self.durations += [result.duration_ms / repeats.times] * repeats.times

    def rates(self, name: str, against: Against | None) -> VariantRates:
        cases = self.cases.values()
        curve = tuple(map(rounded, all_pass([(each.passed, each.made) for each in cases])))
        return VariantRates(
            name,
            curve[0] if curve else None,
            outwards(interval([each.passed / each.made for each in cases])),
            curve,
            self.usage.cost if self.usage else None,
            round(median(self.durations)) if cases else None,
            len(cases),
            sum(each.made for each in cases),
            sum(each.errors for each in cases),
            sum(each.incomplete for each in cases),
            self.skipped,
            against,
            self.first_error,
        )


def comparable(case: Case) -> Case:
    """Skipped if it is replayed. Asking afresh would open the connections that it keeps shut."""
    return replace(case, skip=_RECORDED) if case.replay and case.skip is None else case


def each_try(cases: Iterable[Case], repeat: int = 1) -> Iterator[Case]:
    """Every case as often as it is to be tried, so that each try has a result of its own."""
    for chain in chains(cases):
        times = repeat
        if (own := chain[0].repeat) and not chain[0].replay:  # a recording holds them as one
            times, chain = repeat * own.times, [replace(case, repeat=None) for case in chain]
        for _ in range(times):
            yield from chain


def compare_variants(
    results: Mapping[str, Iterable[CaseResult]], unit: Unit = lambda result: result.case_id
) -> VariantComparison:
    """`results` must have BASE. Those for which `unit` gives one name are tries of one case."""
    tallies = {name: _VariantTally(results[name], unit) for name in dict.fromkeys([BASE, *results])}
    base = tallies[BASE]
    variants = tuple(
        each.rates(name, None if each is base else _against(base, each))
        for name, each in tallies.items()
    )
    said = [_conclusion(each, base, tallies[each.name]) for each in variants[1:]]
    conclusion = "\n".join(said) or _description(variants[0])
    return VariantComparison(variants, _differences(tallies), conclusion, _notes(variants, tallies))


def _pairs(base: _VariantTally, other: _VariantTally) -> list[tuple[_Tries, _Tries]]:
    return [(tries, other.cases[key]) for key, tries in base.cases.items() if key in other.cases]


def _against(base: _VariantTally, other: _VariantTally) -> Against:
    """It must hold however the tries would have gone that could not be judged."""
    pairs = _pairs(base, other)
    if is_gain([new.least - old.most for old, new in pairs]):
        return Against.BETTER
    if is_gain([old.least - new.most for old, new in pairs]):
        return Against.WORSE
    return Against.NOT_SHOWN


def _differences(tallies: Mapping[str, _VariantTally]) -> tuple[Difference, ...]:
    found: list[tuple[Fraction, Difference]] = []
    for key in tallies[BASE].cases if len(tallies) > 1 else ():
        ran = {name: each.cases[key] for name, each in tallies.items() if key in each.cases}
        shares = [tries.least for tries in ran.values()]
        if gap := max(shares) - min(shares):
            made = {name: tries.made for name, tries in ran.items()}
            difference = Difference(
                key[1],
                {name: tries.passed for name, tries in ran.items()},
                made if len(set(made.values())) > 1 else {},
                {name: tries.errors for name, tries in ran.items() if tries.errors},
            )
            found.append((gap, difference))
    return tuple(each for _, each in sorted(found, key=lambda pair: -pair[0]))


def _description(rates: VariantRates) -> str:
    if rates.pass_rate is None:
        return "No case ran, so there is no rate."
    return (
        f"Over {count(rates.cases, 'case')} the pass rate is {percent(rates.pass_rate)}. "
        f"On cases like these it is likely to be {span(rates.interval)}."
    )


def _conclusion(rates: VariantRates, base: _VariantTally, other: _VariantTally) -> str:
    pairs = _pairs(base, other)
    up = sum(new.least > old.most for old, new in pairs)
    down = sum(new.most < old.least for old, new in pairs)
    score = f"it did better in {up:,} of {count(len(pairs), 'case')}, and worse in {down:,}"
    if rates.against is not Against.NOT_SHOWN:
        return f"{rates.name} is {rates.against} than {BASE}: {score}."
    if unjudged := sum(old.least < old.most or new.least < new.most for old, new in pairs):
        why = f"In {count(unjudged, 'case')} a try could not be judged, and might go either way."
    elif up + down < _FEWEST_TO_SHOW:
        why = f"It takes at least {_FEWEST_TO_SHOW} cases that differ."
    else:
        why = "Chance could do that."
    return f"{rates.name} is not shown to be better or worse than {BASE}: {score}. {why}"


def _notes(
    variants: Iterable[VariantRates], tallies: Mapping[str, _VariantTally]
) -> tuple[str, ...]:
    notes = []
    for each in variants:
        for number, what in (each.errors, "ended in an error"), (each.incomplete, "proved nothing"):
            if number:
                notes.append(f"{each.name}: {number:,} of {each.tries:,} tries {what}: no pass.")
        if each.skipped:
            notes.append(f"{each.name}: {each.skipped:,} skipped, which count neither way.")
    if tallies[BASE].has_left_recordings:
        notes.append(f"Cases with replay: true were skipped. {_RECORDED}")
    so = "cannot tell instructions or models apart" if len(tallies) > 1 else "ask no model"
    for keys, what in (tallies[BASE].scripted, "Scripted"), (tallies[BASE].replayed, "Replayed"):
        if keys:
            notes.append(f"{what} cases {so}: {len(keys):,} of {len(tallies[BASE].cases):,} here.")
    if len(tallies) > 2:
        notes.append(f"Each is tested against {BASE} at 5%, so among many, one may win by chance.")
    return tuple(notes)


def rounded(rate: float) -> float:
    """To three places, unless that would say always or never of what is not."""
    return short if 0 < (short := round(rate, 3)) < 1 else round(rate, 9)


def outwards(ends: tuple[float, float]) -> tuple[float, float]:
    """An interval to three places, and no narrower for it."""
    return math.floor(ends[0] * 1000) / 1000, math.ceil(ends[1] * 1000) / 1000


def percent(rate: float | Decimal) -> str:
    return f"{rate * 100:.7f}".rstrip("0").rstrip(".") + "%"


def span(ends: tuple[float, float]) -> str:
    return f"{percent(ends[0])} to {percent(ends[1])}"
