"""Translated expressions, each with the condition under which ZEN would raise an error.

ZEN keeps null and an error apart: `a ?? 0` has a use for the first, while the second skips a
table's row or ends the run. Our expressions give null for both.
"""

from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import FALSE, NULL, TRUE, Code, Level
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, Base, FeelType, list_of

Path = tuple[str, ...]
STRING, LIST, OBJECT = FeelType(Base.STRING), list_of(ANY), FeelType(Base.CONTEXT)
MOMENT = FeelType(Base.DATE_TIME)
_SHORT = 120
_NAMED = ContextVar("named", default=0)  # by the calls of `once` that are under way


@dataclass(frozen=True)
class Piece:
    """A translated expression, and the condition under which ZEN would raise an error.

    `fault` is never null. A piece that `leaks` may have a value in spite of its fault, and one
    that is `strict` is null exactly when it has one.
    """

    code: Code
    fault: Code = FALSE
    strict: bool = False
    leaks: bool = False

    @property
    def base(self) -> Base:
        return self.code.kind.base

    @property
    def is_safe(self) -> bool:
        return self.fault is FALSE

    @property
    def is_solid(self) -> bool:
        """Null is never its value."""
        return self.strict or (self.code.sure and self.is_safe)

    @property
    def value(self) -> Code:
        """Null where there is a fault."""
        return choice(self.fault, NULL, self.code) if self.leaks else self.code


BROKEN = Piece(NULL, TRUE, strict=True)


def strict(value: Code) -> Piece:
    return Piece(value) if value.sure else Piece(value, is_null(value), strict=True)


def despite(value: Code, *faults: Code) -> Piece:
    fault = either(faults)
    return Piece(value, fault, leaks=fault is not FALSE)


def plain(value: int | str) -> Piece:
    return Piece(code.constant(Decimal(value) if isinstance(value, int) else value))


def is_null(value: Code) -> Code:
    return FALSE if value.sure else TRUE if value.text == "null" else code.is_null(value)


def negated(test: Code) -> Code:
    if test.literal and type(test.literal[0]) is bool:
        return FALSE if test.literal[0] else TRUE
    if test.level is Level.RELATION and test.text.endswith(" = null"):
        return replace(test, text=test.text.removesuffix("= null") + "!= null")
    return code.negated(test)


def _gathered(word: str, neutral: Code, decisive: Code, tests: Iterable[Code]) -> Code:
    kept = {test.text: test for test in tests if test.text != neutral.text}
    if decisive.text in kept or not kept:
        return decisive if kept else neutral
    return reduce(lambda left, right: code.joined(left, word, right), kept.values())


def either(tests: Iterable[Code]) -> Code:
    return _gathered("or", FALSE, TRUE, tests)


def both(tests: Iterable[Code]) -> Code:
    return _gathered("and", TRUE, FALSE, tests)


def choice(test: Code, yes: Code, no: Code) -> Code:
    """Null if the test is."""
    if test.literal and type(test.literal[0]) is bool:
        return yes if test.literal[0] else no
    text = f"if {test.at(Level.OR)} then {yes.at(Level.OR)} else {no.at()}"
    is_sure = test.sure and test.kind.base is Base.BOOLEAN and yes.sure and no.sure
    return Code(text, Level.OPEN, code.shared_kind((yes, no)), is_sure)


def holds(test: Code) -> Code:
    """False where the test is not true."""
    if test.literal:
        return TRUE if test.literal[0] is True else FALSE
    if len(test.text) > _SHORT and not test.sure:
        return replace(written("listContains([{a[0]}], true)", BOOLEAN, test), sure=True)
    return code.holds(test)


def once(use: Callable[..., Code], *values: Code) -> Code:
    """What `use` makes of the values, with each written only once if they are long."""
    if all(len(value.text) <= _SHORT for value in values):
        return use(*values)
    taken = _NAMED.get()
    names = [Code(f"v{at}_", kind=v.kind, sure=v.sure) for at, v in enumerate(values, taken + 1)]
    entries = "".join(f"{name.text}: {v.at()}, " for name, v in zip(names, values, strict=True))
    _NAMED.set(taken + len(names))
    try:
        made = use(*names)
    finally:
        _NAMED.set(taken)
    return Code(f"{{{entries}r_: {made.at()}}}.r_", kind=made.kind, sure=made.sure)


def otherwise(value: Code, fallback: Code) -> Code:
    if value.sure or fallback.text == "null":
        return value
    if value.text in ("null", fallback.text):
        return fallback
    found = once(lambda held: choice(negated(is_null(held)), held, fallback), value)
    return replace(found, sure=fallback.sure)


def written(form: str, kind: FeelType, *values: Code, level: Level = Level.ATOM) -> Code:
    """The form with the values in it. `{0}` is one as an operand, and `{a[0]}` as an argument."""
    operands = [value.at(Level.ATOM) for value in values]
    return Code(form.format(*operands, a=[value.at() for value in values]), level, kind)


def is_a(value: Code, base: Base) -> Code:
    """Null for null."""
    if value.kind.base is not Base.ANY and value.sure:
        return TRUE if value.kind.base is base else FALSE
    return written(f"{{0}} instance of {base}", BOOLEAN, value, level=Level.RELATION)


def only(piece: Piece, kind: FeelType) -> Code:
    """The value if it is of that kind, and else null."""
    value = piece.value
    if piece.base is not Base.ANY or value.text == "null":
        return value if piece.base is kind.base else NULL
    return replace(choice(is_a(value, kind.base), value, NULL), kind=kind)


def by_kind(value: Code, forms: dict[Base, Code], rest: Code = NULL) -> Code:
    """The form for the value's kind, which is asked as it runs if it is not known by now."""
    if value.kind.base is not Base.ANY:
        return forms.get(value.kind.base, rest)
    for base, form in reversed(forms.items()):
        rest = choice(is_a(value, base), form, rest)
    return rest


def member(holder: Code, name: str) -> Code:
    if name in holder.members:
        return holder.members[name]
    if holder.kind.base not in (Base.CONTEXT, Base.ANY) or holder.text == "null":
        return NULL
    kind = holder.kind.fields.get(name, ANY)
    if not is_name(name):
        return code.called("getValue", [holder, code.constant(name)], kind)
    text = f"{holder.at(Level.ATOM)}.{code.quoted(name)}"
    return Code(text, kind=kind, key=holder.key and f"{holder.key}.{name}")


def nested(values: Mapping[Path, Code]) -> Code:
    """The object that has these values at these paths."""
    members = {}
    for name in dict.fromkeys(path[0] for path in values):
        inner = {path[1:]: value for path, value in values.items() if path[0] == name}
        if () in inner and len(inner) > 1:
            raise Unsupported(f'it sets both "{name}" and a key inside it')
        members[name] = inner[()] if () in inner else nested(inner)
    return code.record(members)


def is_name(name: str) -> bool:
    """Whether it can be a part of a key."""
    return code.key_of(name) == name and not name.isdigit()
