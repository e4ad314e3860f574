"""The wish that a witness be like a case's input."""

from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any

from workbench.core.analysis.nearness import Leaves, Path
from workbench.core.analysis.solver.terms import Guard, Num, eq, iff, is_whole, le
from workbench.core.analysis.solver.universe import Universe, Unsupported, Wish
from workbench.core.analysis.solver.unknowns import Unknown
from workbench.core.analysis.solver.values import NULL, PayloadType, Sym, case_of, is_null

# A whole number below this mostly counts something, and a larger one may be money.
_LARGEST_COUNT = 100


class Likeness:
    """`wishes` stand in the order in which to give them up. They replace those in `overruled`."""

    def __init__(self, universe: Universe, given: Unknown, leaves: Leaves) -> None:
        self.wishes: list[tuple[Wish, Guard]] = []
        self.overruled: set[Guard] = set()
        self._given = given
        days: list[tuple[date, Num]] = []
        for path, value in leaves.items():
            if path[-1] == -1:
                if listed := case_of(self._at(path[:-1]), PayloadType.LIST):
                    self.wishes.append((Wish.AS_A_CASE, eq(listed.payload.length, value)))
                continue
            with suppress(Unsupported):
                kind, _, wanted = universe.constant(value)[0]
                if not (held := case_of(self._at(path), kind)):
                    continue
                self._wish(kind, held.guard, held.payload, wanted, value)
                days += [(value, held.payload)] * (kind is PayloadType.DATE)
        days.sort(key=lambda each: each[0])
        self.wishes += ((Wish.IN_ORDER, le(a, b)) for (_, a), (_, b) in pairwise(days))

    def _wish(self, kind: PayloadType, guard: Guard, held: Any, wanted: Any, value: object) -> None:
        is_same = iff(held, wanted) if kind is PayloadType.BOOL else eq(held, wanted)
        self.wishes += [(Wish.AS_A_CASE, is_same), (Wish.LEFT_OUT, guard)]
        if type(value) is Decimal and value != value.to_integral_value():
            self.overruled.add(is_whole(held))
        elif type(value) is Decimal and abs(value) < _LARGEST_COUNT:
            self.wishes.append((Wish.COUNTS, is_whole(held)))

    def _at(self, path: Path) -> Sym:
        """Null for a key that no rule has read."""
        holder: Unknown | None = self._given
        value = NULL
        for step in path:
            if type(step) is int:
                listed = case_of(value, PayloadType.LIST)
                entries = listed.payload.entries if listed else ()
                value = entries[step][1] if step < len(entries) else NULL
            else:
                value = holder.fields.get(str(step), NULL) if holder else NULL
            self.overruled.add(is_null(value))
            inner = case_of(value, PayloadType.OBJECT)
            holder = inner.payload.sources[0][1] if inner else None
        return value
