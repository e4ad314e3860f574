"""Pieces of our own expression language, and how they join with FEEL's meaning kept."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import IntEnum
from functools import partial

from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.language.values import Value

MAX_LENGTH = 20_000
# Two values of one of these may still be beyond comparing.
_MIXED = (Base.ANY, Base.DURATION, Base.TIME, Base.DATE_TIME)
_RESERVED = re.compile(
    "if|then|else|some|every|for|in|satisfies|return|and|or|true|false|null|between|instance|of"
)


class Level(IntEnum):
    """How tightly a piece holds together."""

    OPEN = 0
    OR = 1
    AND = 2
    RELATION = 3
    SUM = 4
    PRODUCT = 5
    POWER = 6
    SIGNED = 7
    ATOM = 8


_LEVELS = {"or": Level.OR, "and": Level.AND, "**": Level.POWER}
_LEVELS |= dict.fromkeys("+-", Level.SUM) | dict.fromkeys("*/", Level.PRODUCT)


@dataclass(frozen=True, eq=False)
class Code:
    """A piece of an expression. A function has no text: `apply` writes out a call of it, and
    `spell` makes a value of it, or of an object that holds it. `sure` is never null, and `options`
    are all that it can be, if they are known."""

    text: str = ""
    level: Level = Level.ATOM
    kind: FeelType = ANY
    sure: bool = False
    key: str = ""
    literal: tuple[Value] | None = None
    members: Mapping[str, "Code"] = field(default_factory=dict)
    parameters: tuple[str, ...] = ()
    apply: Callable[[Sequence["Code"]], "Code"] | None = None
    spell: Callable[[], "Code"] | None = None
    options: tuple[Value, ...] | None = None

    def __post_init__(self) -> None:
        if len(self.text) > MAX_LENGTH:
            raise Unsupported(f"written out, it is over {MAX_LENGTH:,} characters long")

    def at(self, level: int = Level.OPEN) -> str:
        if self.spell:
            return self.spell().at(level)
        return self.text if self.level >= level else f"({self.text})"


def key_of(name: str) -> str:
    """A dot would make the name a path, and a backtick would end it."""
    return re.sub(r"[.`]", "_", " ".join(name.split())) or "_"


def quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and not _RESERVED.fullmatch(name)
    return name if is_plain else f"`{name}`"


def path(key: str, kind: FeelType = ANY) -> Code:
    return Code(".".join(map(quoted, key.split("."))), kind=kind, key=key)


def constant(value: Value) -> Code:
    if isinstance(value, Decimal):
        level = Level.SIGNED if value.is_signed() else Level.ATOM
        text = f"{value:f}" if abs(value.adjusted()) < 40 else str(value)
        return Code(text, level, NUMBER, True, literal=(value,))
    kind = ANY if value is None else FeelType(Base.STRING) if type(value) is str else BOOLEAN
    text = json.dumps(value, ensure_ascii=False)
    return Code(text, kind=kind, sure=value is not None, literal=(value,))


NULL, TRUE, FALSE = constant(None), constant(True), constant(False)


def called(name: str, arguments: Iterable[Code], kind: FeelType = ANY) -> Code:
    return Code(f"{name}({', '.join(each.at() for each in arguments)})", kind=kind)


def shared_kind(codes: Iterable[Code]) -> FeelType:
    kinds = [each.kind for each in codes if each.text != "null"]
    if not kinds or any(each.base is not kinds[0].base for each in kinds):
        return ANY
    if all(each is kinds[0] for each in kinds):
        return kinds[0]
    if kinds[0].base is Base.LIST:
        return list_of(shared_kind(Code(kind=each.member) for each in kinds))
    names = dict.fromkeys(name for each in kinds for name in each.fields)
    fields = {n: shared_kind(Code(kind=k.fields[n]) for k in kinds if n in k.fields) for n in names}
    is_mixed = any(each.is_mixed or len(each.fields) < len(names) for each in kinds)
    return replace(kinds[0], fields=fields, is_mixed=is_mixed, allowed=None)


def options_of(codes: Iterable[Code]) -> tuple[Value, ...] | None:
    found = [each.literal or each.options for each in codes]
    return None if None in found else tuple(value for each in found for value in each or ())


def listed(items: Sequence[Code]) -> Code:
    text = f"[{', '.join(each.at() for each in items)}]"
    values = [each.literal[0] for each in items if each.literal]
    literal = (values,) if len(values) == len(items) else None
    return Code(text, kind=list_of(shared_kind(items)), sure=True, literal=literal)


def record(members: Mapping[str, Code]) -> Code:
    kind = FeelType(Base.CONTEXT, fields={name: each.kind for name, each in members.items()})
    if any(each.spell for each in members.values()):
        return Code(kind=kind, sure=True, members=members, spell=partial(_spelt_record, members))
    names = [quoted(key_of(name)) if name else '""' for name in members]
    texts = [each.text for each in members.values()]
    seen = (names if text.startswith("function(") else names[:at] for at, text in enumerate(texts))
    if any(mentions(text, name) for text, own in zip(texts, seen, strict=True) for name in own):
        # An entry would hide the outer name that another reads, so the values come first.
        stem = "v" + "_" * max(text.count("_") + 1 for text in texts)
        values = "".join(f"{stem}{at}: {text}, " for at, text in enumerate(texts))
        entries = ", ".join(f"{name}: {stem}{at}" for at, name in enumerate(names))
        text = f"{{{values}result: {{{entries}}}}}.result"
    else:
        text = "{" + ", ".join(f"{n}: {t}" for n, t in zip(names, texts, strict=True)) + "}"
    plain = {
        name and key_of(name): each.literal[0] for name, each in members.items() if each.literal
    }
    literal = (plain,) if len(plain) == len(members) else None
    return Code(text, kind=kind, sure=True, members=members, literal=literal)


def _spelt_record(members: Mapping[str, Code]) -> Code:
    return record({name: each.spell() if each.spell else each for name, each in members.items()})


def mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w.\"]){re.escape(name)}(?![\w\"])", text))


def joined(left: Code, symbol: str, right: Code, kind: FeelType = BOOLEAN) -> Code:
    level = _LEVELS.get(symbol, Level.RELATION)
    text = f"{left.at(level + (level is Level.RELATION))} {symbol} {right.at(level + 1)}"
    is_logic = level <= Level.AND and left.kind.base is right.kind.base is Base.BOOLEAN
    return Code(text, level, kind, is_logic and left.sure and right.sure)


def is_null(value: Code, symbol: str = "=") -> Code:
    return replace(joined(value, symbol, NULL), sure=True)


def negated(value: Code) -> Code:
    return replace(called("not", [value], BOOLEAN), sure=value.sure and value.kind is BOOLEAN)


def holds(test: Code) -> Code:
    """False where the test is null, as FEEL's `if` takes it."""
    if test.kind.base is not Base.BOOLEAN:
        is_truth = Code(f"{test.at(Level.SUM)} instance of boolean", Level.RELATION)
        test = joined(joined(is_null(test, "!="), "and", is_truth), "and", test)
    elif not test.sure:
        test = joined(is_null(test, "!="), "and", test)
    return replace(test, sure=True)


def choice(test: Code, yes: Code, no: Code) -> Code:
    text = f"if {holds(test).at(Level.OR)} then {yes.at(Level.OR)} else {no.at()}"
    kind, options = shared_kind((yes, no)), options_of((yes, no))
    return Code(text, Level.OPEN, kind, yes.sure and no.sure, options=options)


def equal(left: Code, right: Code) -> Code:
    """In FEEL null equals null, and differs from anything else."""
    if "null" in (left.text, right.text):
        return is_null(right if left.text == "null" else left)
    same = joined(left, "=", right)
    same = replace(same, sure=left.kind.base is right.kind.base and left.kind.base not in _MIXED)
    if left.sure and right.sure:
        return same
    if left.sure or right.sure:
        return joined(is_null(right if left.sure else left, "!="), "and", same)
    either, both = (joined(is_null(left), word, is_null(right)) for word in ("or", "and"))
    return choice(either, both, same)
