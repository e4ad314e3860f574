"""Conditions as sentences, and the nearest spelling of a name."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    KeyRef,
    Literal,
    Members,
    Named,
    Not,
    Operand,
)
from workbench.core.language.operators import IS_PRESENT, Operator
from workbench.core.language.values import show


def describe(condition: Condition, nested: bool = False) -> str:
    match condition:
        case Clause():
            return f"{condition.key} {predicate(condition)}"
        case Expr(source):
            return source
        case Named(name):
            return name
        case Not(part):
            return f"not ({describe(part)})"
        case AllOf(parts) | AnyOf(parts):
            every = isinstance(condition, AllOf)
            if len(parts) < 2:
                return describe(parts[0], nested) if parts else "always" if every else "never"
            text = (" and " if every else " or ").join(describe(part, True) for part in parts)
            return f"({text})" if nested else text


def predicate(clause: Clause) -> str:
    """What the clause says of its key: "is at least 100"."""
    spec, operand = clause.operator.spec, clause.operand
    if clause.operator is Operator.IS_NULL:
        return spec.phrase if operand == Literal(True) else IS_PRESENT
    text = describe_operand(operand)
    if spec.takes.joint and (items := _items(operand)):
        text = spec.takes.joint.join(items)
    return f"{spec.phrase} {text}" + (" in any letter case" if clause.ignore_case else "")


def describe_operand(operand: Operand) -> str:
    match operand:
        case Literal(value):
            return show(value)
        case KeyRef(key):
            return key
        case Expr(source):
            return source
        case Members():
            return f"[{', '.join(_items(operand))}]"


def _items(operand: Operand) -> list[str]:
    match operand:
        case Members(items):
            return [describe_operand(item) for item in items]
        case Literal(list() as values):
            return [show(value) for value in values]
    return []


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return _nearest(word, tuple(choices), cutoff)


@lru_cache(maxsize=64)  # one slip is often repeated in every case of a suite
def _nearest(word: str, choices: tuple[str, ...], cutoff: float) -> str | None:
    from difflib import get_close_matches

    folded = {choice.lower(): choice for choice in choices}
    found = get_close_matches(word.lower(), folded, 1, cutoff)
    return folded[found[0]] if found else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a name that does not exist, as a sentence to append."""
    names = list(choices)
    if close := nearest(word, names):
        return f' Did you mean "{close}"?'
    if not names:
        return ""
    return f" Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else '.'}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """`a, b, …`"""
    return ", ".join(names[:most]) + ", …" * (len(names) > most)
