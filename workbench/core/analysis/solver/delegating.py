"""What the solver does not follow is worked out by the engine, on the values that it picks."""

from collections.abc import Iterable

from workbench.core.analysis.solver.universe import Universe, Unsupported
from workbench.core.analysis.solver.values import PayloadType, Sym
from workbench.core.faults import LimitReached
from workbench.core.language.expressions import compile_expression
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Value


def by_engine(
    universe: Universe, name: str, values: tuple[Sym, ...], kinds: Iterable[PayloadType]
) -> Sym:
    """`name` is an operator's or a function's, and not one that reads the clock."""
    names = [f"v{at}" for at in range(len(values))]
    source = f"{name}({', '.join(names)})" if name[0].isalpha() else f"v0 {name} v1"

    def apply(*given: Value) -> Value:
        scope = FixedScope(dict(zip(names, given, strict=True)), universe.zone, universe.present)
        try:
            return compile_expression(source)(scope)
        except LimitReached:
            raise Unsupported from None

    return universe.applied(name, apply, values, tuple(kinds))
