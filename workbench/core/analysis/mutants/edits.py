"""One change to one part of a rule."""

from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Slip(StrEnum):
    BOUNDARY = "boundary"
    OPERATOR = "operator"
    CONSTANT = "constant"
    DROPPED_CLAUSE = "dropped-clause"
    DROPPED_STEP = "dropped-step"
    DROPPED_RULE = "dropped-rule"
    ORDER = "order"


class Edit(NamedTuple, Generic[T_co]):
    """`words` go on from the name of what was changed: "no longer calls refund-order"."""

    slip: Slip
    result: T_co
    words: str = ""
    line: int = 0


def with_item(items: tuple[T, ...], at: int, *instead: T) -> tuple[T, ...]:
    return (*items[:at], *instead, *items[at + 1 :])


def swapped(items: tuple[T, ...], at: int) -> tuple[T, ...]:
    return (*items[:at], items[at + 1], items[at], *items[at + 2 :])
