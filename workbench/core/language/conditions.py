"""Conditions and operands as they were written. `logic` gives them their meaning."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from workbench.core.language.operators import Operator
from workbench.core.language.values import Value


class Record(Struct, frozen=True, rename="camel"):
    """The base of every record that crosses modules."""


class Variant(Record, frozen=True, tag=True, tag_field="is", omit_defaults=True):
    """One of several records that can stand in the same place. Its class name is stored."""


# A long table has some of these in every cell. They are never part of a cycle, so `gc=False`.
class Literal(Variant, frozen=True, gc=False):
    value: Value


class KeyRef(Variant, frozen=True):
    key: str


class Expr(Variant, frozen=True):
    """An expression: an operand, or a condition when it gives true or false."""

    source: str
    line: int = 0


class Members(Variant, frozen=True):
    """The list of an `in` or `between`, when some of it is not literal."""

    items: "tuple[Operand, ...]"


Operand = Literal | KeyRef | Expr | Members


class Clause(Variant, frozen=True, gc=False):
    key: str
    operator: Operator
    operand: Operand
    ignore_case: bool = False
    line: int = 0


class AllOf(Variant, frozen=True, gc=False):
    parts: "tuple[Condition, ...]"


class AnyOf(Variant, frozen=True, gc=False):
    parts: "tuple[Condition, ...]"


class Not(Variant, frozen=True):
    part: "Condition"


class Named(Variant, frozen=True):
    name: str
    line: int = 0


Condition = Clause | AllOf | AnyOf | Not | Named | Expr
ALWAYS = AllOf(())


def walk(condition: Condition, named: Mapping[str, Condition] | None = None) -> Iterator[Condition]:
    """Every part, left to right. With `named`, each named condition is entered once."""
    seen: set[str] = set()
    stack = [condition]
    while stack:
        part = stack.pop()
        yield part
        match part:
            case AllOf(parts) | AnyOf(parts):
                stack.extend(reversed(parts))
            case Not(inner):
                stack.append(inner)
            case Named(name) if named and name in named and name not in seen:
                seen.add(name)
                stack.append(named[name])


def asks_ai(condition: Condition, named: Mapping[str, Condition]) -> bool:
    parts = walk(condition, named)
    return any(isinstance(part, Clause) and part.operator is Operator.AI for part in parts)
