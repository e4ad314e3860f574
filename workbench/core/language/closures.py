"""A function as a value, and the limits on calling one."""

import sys
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.scope import Scope
from workbench.core.language.values import Opaque, Value, noun_of, show
from workbench.core.language.wording import count
from workbench.core.limits import MAX_CALL_DEPTH

Body = Callable[[Scope, dict[str, Value]], Value]


class Closure(Opaque):
    """A function, with the values that it reads as they were when it was made.

    Only its text outlives the execution. `work` is what a call costs, and `frames` the most of
    Python's stack that its body takes.
    """

    __slots__ = ("body", "frames", "held", "parameters", "text", "work")
    noun = "a function"

    def __init__(
        self,
        text: str,
        parameters: tuple[str, ...] = (),
        body: Body | None = None,
        held: dict[str, Value] | None = None,
        work: int = 0,
        frames: int = 0,
    ) -> None:
        self.text, self.parameters, self.body = text, parameters, body
        self.held, self.work, self.frames = held or {}, work, frames

    @property
    def parts(self) -> list[Any]:
        return [self.text]

    def __str__(self) -> str:
        return self.text

    def call(self, scope: Scope, given: Sequence[Value], names: Sequence[str] = ()) -> Value:
        """With `names`, a parameter that is not among them is null."""
        if self.body is None:
            raise BadValue("a function from an earlier run cannot be called")
        if stray := [name for name in names if name not in self.parameters]:
            raise BadValue(f'the function has no parameter "{stray[0]}"')
        if not names and len(given) != len(self.parameters):
            wanted = count(len(self.parameters), "value")
            raise BadValue(f"the function takes {wanted}, but has {len(given)}")
        scope.spend(self.work)
        if scope.depth >= MAX_CALL_DEPTH:
            raise LimitReached(
                f"The run was stopped at the limit of {MAX_CALL_DEPTH:,} calls inside one another. "
                "Look for a function that calls itself without end."
            )
        bound = {**self.held, **dict.fromkeys(self.parameters)}
        bound.update(zip(names or self.parameters, given, strict=True))
        scope.depth += 1
        try:
            if _has_room(self.frames):
                return scope.own(self.body(scope, bound))
            return scope.own(_on_a_new_stack(self.body, scope, bound))
        finally:
            scope.depth -= 1


def as_function(value: Value) -> Closure:
    if type(value) is not Closure:
        raise BadValue(f"{show(value)} is {noun_of(value)}, not a function")
    return value


def _has_room(frames: int) -> bool:
    """The rest of Python's limit is left for copying, comparing and showing deep values."""
    try:
        sys._getframe(max(sys.getrecursionlimit() * 2 // 3 - frames, 0))
    except ValueError:
        return True
    return False


def _on_a_new_stack(body: Body, scope: Scope, bound: dict[str, Value]) -> Value:
    """Python counts depth by the thread. So how deep a function may go is the same for every
    caller, and the limit of the program that we run in stays as it is."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(copy_context().run, body, scope, bound)
        except RuntimeError:
            raise LimitReached("There is no room for more calls inside one another.") from None
        return running.result()
