"""Brings a witness as near as it can to an input that somebody wrote, so that it is believable."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext
from functools import cached_property
from itertools import islice, permutations

from msgspec.structs import replace

from workbench.core.analysis.scenarios import Scenario, accepted
from workbench.core.language.keys import ABSENT
from workbench.core.language.numbers import ARITHMETIC, number_text
from workbench.core.language.values import Context, Value, same
from workbench.core.model.cases import Case
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import ParsedProject

Path = tuple[str | int, ...]
Leaves = dict[Path, Value]

_MOST_CASES = 200
_MOST_TRIES = 150
_MOST_STARTS = 3
_MOST_PLACES = 12
_LARGEST_EXPONENT = 20
_A_DECADE = timedelta(days=3653)
_NO_GOAL: Value = object()


def scenarios_in(cases: Iterable[Case], now: datetime) -> Iterator[Scenario]:
    for case in (each for each in cases if each.skip is None):
        yield from (Scenario(step.input.context, case.as_of or now) for step in case.steps)


class CaseInputs:
    """The valid inputs of a rule set's cases. They are read when a witness first needs them."""

    def __init__(
        self, project: ParsedProject, ruleset: RuleSet, given: Iterable[Scenario] = ()
    ) -> None:
        self.project, self.ruleset, self._given = project, ruleset, given

    def accepts(self, scenario: Scenario) -> bool:
        return accepted(self.project, self.ruleset, scenario) is not None

    @cached_property
    def inputs(self) -> list[tuple[Context, Leaves]]:
        """The most usual comes first: the one that shares the most values with the others."""
        valid = (accepted(self.project, self.ruleset, each) for each in self._given)
        contexts = islice((each for each in valid if each is not None), _MOST_CASES)
        found = [(context, leaves_of(context)) for context in contexts]
        shared = Counter(pair for _, leaves in found for pair in leaves.items())
        return sorted(found, key=lambda each: -sum(map(shared.__getitem__, each[1].items())))

    @cached_property
    def usual(self) -> Leaves:
        """The values of the most usual input, in the order in which to change them: those that
        the cases vary most, and of dates the earlier, since the latest is mostly the present."""
        kinds = Counter(path for path, _ in {p for _, own in self.inputs for p in own.items()})
        own = self.inputs[0][1] if self.inputs else {}
        days = {path: each.toordinal() for path, each in own.items() if isinstance(each, date)}
        return {path: own[path] for path in sorted(own, key=lambda p: (-kinds[p], days.get(p, 0)))}

    def nearest(self, scenario: Scenario, still: Callable[[Scenario], bool]) -> Scenario:
        """A case's input with few and small changes, or with no case rounder and more recent.

        `still` tells whether a scenario shows what this one does. It has to refuse an input that
        the engine refuses.
        """
        context = accepted(self.project, self.ruleset, scenario)
        if context is None:
            return scenario
        own = leaves_of(context)
        ranked = sorted(self.inputs, key=lambda each: _changes(own, each[1]))
        best: tuple[int, Context] | None = None
        for goal, leaves in ranked[:_MOST_STARTS] or [(_NO_GOAL, {})]:
            moved = _Approach(context, leaves, lambda c: still(replace(scenario, context=c)))
            if goal is _NO_GOAL:
                moved.toward_the_present(scenario.as_of.date())
            moved.toward(goal)
            distance = _changes(leaves_of(moved.context), leaves)
            if best is None or distance < best[0]:
                best = distance, moved.context
            if best[0] <= 2 or moved.tries <= 0:
                break
        assert best is not None
        return scenario if same(best[1], context) else replace(scenario, context=best[1])


def leaves_of(value: Value, path: Path = ()) -> Leaves:
    """Each plain value by its path. A list also has its length, at the index -1."""
    if type(value) not in (dict, list):
        return {} if value is None else {path: value}
    found: Leaves = {(*path, -1): len(value)} if type(value) is list else {}
    for name, inner in value.items() if type(value) is dict else enumerate(value):
        found |= leaves_of(inner, (*path, name))
    return found


def _changes(a: Leaves, b: Leaves) -> int:
    return len({path for path, _ in a.items() ^ b.items()})


def _at(value: Value, path: Path) -> Value:
    for step in path:
        is_item = type(value) is list and type(step) is int and 0 <= step < len(value)
        if not is_item and not (type(value) is dict and step in value):
            return ABSENT
        value = value[step]
    return value


def _with(holder: Value, path: Path, value: Value) -> Value:
    if not path:
        return value
    step, inner = path[0], _with(_at(holder, path[:1]), path[1:], value)
    if type(step) is int:
        return [*holder[:step], *[inner] * (inner is not ABSENT), *holder[step + 1 :]]
    return {name: each for name, each in (holder | {step: inner}).items() if each is not ABSENT}


class _Approach:
    """One input on its way to another. Only a step after which it still `shows` is taken."""

    def __init__(self, context: Context, goal: Leaves, shows: Callable[[Context], bool]) -> None:
        self.context, self._shows, self.tries = context, shows, _MOST_TRIES
        self._times = {path: each for path, each in goal.items() if isinstance(each, date)}

    def toward(self, goal: Value) -> None:
        if goal is not _NO_GOAL:
            self._restore((), goal)
            self._shift_times()
            self._reduce_to_one(goal)
        before = self.context
        for path in leaves_of(before):
            self._move(path, _counterpart(goal, path))
        if goal is not _NO_GOAL and self.context is not before:
            self._restore((), goal)
        if type(goal) is dict:  # in the order in which the case has its keys
            self.context = {k: self.context[k] for k in goal if k in self.context} | self.context

    def toward_the_present(self, today: date) -> None:
        """Far dates together, so that the latest of them is today, and then each by itself."""
        days = {path: day for path, day in leaves_of(self.context).items() if type(day) is date}
        far = {path: day for path, day in days.items() if abs(today - day) > _A_DECADE}
        if far and (len(far) > 1 or len(days) == 1):
            gap = (today - max(far.values())).days
            any(self._take(_shifted(self.context, far, gap - slack)) for slack in (0, 1, 365, 730))
        for path in days:
            if abs(today - _at(self.context, path)) > 10 * _A_DECADE and not self._try(path, today):
                self._move(path, today)

    def _disorder(self, context: Context) -> int:
        """How many pairs of dates are the other way round than in the goal."""
        held = [(was, _at(context, path)) for path, was in self._times.items()]
        pairs = permutations([(was, now) for was, now in held if type(now) is type(was)], 2)
        return sum(type(a) is type(b) and a < b and x > y for (a, x), (b, y) in pairs)

    def _take(self, context: Context) -> bool:
        if self.tries <= 0 or self._disorder(context) > self._disorder(self.context):
            return False
        self.tries -= 1
        if shows := self._shows(context):
            self.context = context
        return shows

    def _try(self, path: Path, value: Value) -> bool:
        return self._take(_with(self.context, path, value))

    def _restore(self, path: Path, goal: Value) -> None:
        """Gives the value back to the goal: whole, or else part by part."""
        value = _at(self.context, path)
        if same(value, goal) or self._try(path, goal):
            return
        if type(value) is dict and type(goal) is dict:
            for name in value | goal:
                self._restore((*path, name), goal.get(name, ABSENT))
        elif type(value) is list and type(goal) is list and goal:
            for at in reversed(range(len(value))):
                if len(_at(self.context, path)) > len(goal):
                    self._try((*path, at), ABSENT)
            if len(value := _at(self.context, path)) < len(goal):
                self._try(path, value + goal[len(value) :])
            for at in range(len(_at(self.context, path))):
                self._restore((*path, at), goal[min(at, len(goal) - 1)])

    def _differing(self, goal: Context) -> list[str]:
        own = self.context
        return [k for k in own | goal if not same(own.get(k, ABSENT), goal.get(k, ABSENT))]

    def _reduce_to_one(self, goal: Context) -> None:
        """Keys that cannot go back one at a time may go back together."""
        if len(keys := self._differing(goal)) > 2:
            any(self._take(_with(goal, (key,), self.context.get(key, ABSENT))) for key in keys)

    def _shift_times(self) -> None:
        """Rules mostly read the time between two dates, so neither can go back alone."""
        held = {path: _at(self.context, path) for path in self._times}
        off = {p: v for p, v in held.items() if type(v) is date and v != self._times[p]}
        off = {p: v for p, v in off.items() if type(self._times[p]) is date}
        for anchor in sorted(off, key=self._times.__getitem__, reverse=True):
            for slack in (0, 1, -1) if len(off) > 1 else ():  # leap days
                days = (self._times[anchor] - off[anchor]).days + slack
                if self._take(
                    _with(_shifted(self.context, off, days), anchor, self._times[anchor])
                ):
                    return

    def _move(self, path: Path, goal: Value) -> None:
        value = _at(self.context, path)
        if type(value) is Decimal and abs(value.adjusted()) < _LARGEST_EXPONENT:
            is_aimed = type(goal) is Decimal and abs(goal.adjusted()) < _LARGEST_EXPONENT
            with localcontext(ARITHMETIC):
                self._move_number(path, value, goal if is_aimed else None)
        elif isinstance(value, date) and type(goal) is type(value) and value != goal:
            step = timedelta(minutes=1) if type(value) is datetime else timedelta(days=1)
            step = step if goal > value else -step
            self._halve(path, (goal - value) // step, lambda n: value + n * step)

    def _move_number(self, path: Path, value: Decimal, goal: Decimal | None) -> None:
        """To the coarsest scale on which it has a place, and along that toward the goal."""
        while value != goal:
            reach = value if goal is None else (value - goal) / 2
            top = reach.adjusted() - (goal is not None)
            top = top if goal is None else max(top, min(0, _scale(goal)))
            power = self._round(path, value, range(top, -_MOST_PLACES, -1))
            if goal is None or power is None:
                return
            start, step = _at(self.context, path), Decimal(1).scaleb(power)
            step = step if goal > start else -step
            steps = int(((goal - start) / step).to_integral_value(ROUND_CEILING))
            self._halve(path, steps, lambda n, at=start, by=step: _tidy(at + n * by))
            before, value = value, _at(self.context, path)
            if abs(value - goal) * 3 > abs(before - goal):
                return

    def _round(self, path: Path, value: Decimal, powers: Sequence[int]) -> int | None:
        """The first power of ten to which the number can be rounded, which it then is."""
        for power in powers:
            if _scale(value) >= power or not value:
                return power
            step = Decimal(1).scaleb(power)
            near = {value.quantize(step, way) for way in (ROUND_FLOOR, ROUND_CEILING)}
            ways = sorted(near, key=lambda each: (abs(each - value), each))
            if any(self._try(path, _tidy(each)) for each in ways):
                return power
        return None

    def _halve(self, path: Path, steps: int, after: Callable[..., Value]) -> None:
        """As many of the steps as can be taken, short of all. Mostly not even one can."""
        good, bad, middle = 0, steps, 1
        while bad - good > 1:
            good, bad = (middle, bad) if self._try(path, after(middle)) else (good, middle)
            middle = (good + bad) // 2


def _shifted(context: Context, dates: Leaves, days: int) -> Context:
    for path, day in dates.items():
        at = min(max(day.toordinal() + days, 1), date.max.toordinal())
        context = _with(context, path, date.fromordinal(at))
    return context


def _counterpart(goal: Value, path: Path) -> Value:
    """An item that the goal's list lacks is measured against its first."""
    found = _at(goal, path)
    return _at(goal, tuple(0 if type(s) is int else s for s in path)) if found is ABSENT else found


def _scale(number: Decimal) -> int:
    """The power of ten of its last digit that is not zero."""
    return int(number.normalize(ARITHMETIC).as_tuple().exponent)


def _tidy(number: Decimal) -> Decimal:
    return Decimal(number_text(number))
