"""Between a value in a file and what a person types for it."""

import re
import shlex
from collections.abc import Collection, Iterator

from workbench.core.faults import BadValue
from workbench.core.language.grammar import Term, keys_read, parse
from workbench.core.yaml import rendering
from workbench.core.yaml.nodes import Scalar, parse_value
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Bare, EditRefused, Tree, unquoted

_IN_QUOTES = re.compile(r'"(?:[^"\\]|\\.)*"|' r"(?<!\w)'[^']*'")
_JOINED_DIGITS = re.compile(r"(?<![0-9.])[0-9][0-9.]*(?:,[0-9][0-9.]*)+")
_PLAINLY_A_LIST = re.compile(r"[0-9]+(?:,(?:[0-9]{1,2}|[0-9]{4,})){2,}")
_DRESSED_NUMBER = re.compile(
    r"[-+]?(?:[$€£¥]\s?[0-9][0-9., ]*|[0-9][0-9., ]*\s?[%$€£¥]"
    r"|[0-9][0-9.]*(?:,[0-9][0-9.]*)+|[0-9]{1,3}(?:\s[0-9]{3})+[.,][0-9]+|[0-9]{1,3}(?:\s000)+)"
)
_PRODUCT = re.compile(r"[\w)%]\s*[*×÷]\s*[\w(.]")
_SPACED_OPERATOR = re.compile(r"\s[-+/]\s")


def typed_value(text: str) -> Tree:
    """Numbers and booleans as such; brackets and quotes as YAML; anything else as text."""
    stripped = text.strip()
    if stripped.startswith(("[", "{", '"', "'")):
        try:
            value = read(f"[{stripped}]")
        except EditRefused:
            return stripped
        return value[0] if isinstance(value, list) and len(value) == 1 else stripped
    is_text = not stripped or isinstance(parse_value(stripped), str)
    return stripped if is_text else unquoted(stripped)


def doubt_of_value(text: str, keys: Collection[str] = ()) -> str:
    """The question to ask about what would be saved as text, and seems meant as something else."""
    text = text.strip()
    if text.startswith("["):
        return doubt_of_list(text)
    if text.startswith(('"', "'", "{")) or not isinstance(typed_value(text), str):
        return ""
    as_text = "If it is text, put it in quotes."
    if _DRESSED_NUMBER.fullmatch(text):
        return f"Is {text} a number? Write only digits and a point, as in 1000 or 0.15. {as_text}"
    if text in keys:
        return f"Is {text} the key of that name? Choose “key” beside this field. {as_text}"
    if _is_formula(text, keys):
        return f"Is {text} a formula? Choose “formula” beside this field. {as_text}"
    return ""


def _is_formula(text: str, keys: Collection[str]) -> bool:
    """`in-progress`, `n/a` and `2026-01-31` parse as formulas too, so that alone is no sign."""
    if re.match(r"=\s*[\w(]", text) or _PRODUCT.search(text):
        return True
    try:
        term = parse(text)
    except BadValue:
        return False
    names, parts = keys_read(term), list(_terms(term))
    if term.kind == "path":
        return False
    if any(each.kind in ("call", "choice") for each in parts) or (names and names <= set(keys)):
        return True
    has_number = any(each.kind == "constant" for each in parts)
    return bool(_SPACED_OPERATOR.search(text)) and (has_number or not names.isdisjoint(keys))


def _terms(term: Term) -> Iterator[Term]:
    yield term
    for part in term.parts:
        yield from _terms(part)


def doubt_of_list(text: str) -> str:
    """A comma between digits may divide thousands, decimals or members."""
    for found in _JOINED_DIGITS.findall(_IN_QUOTES.sub('""', text)):
        if not _PLAINLY_A_LIST.fullmatch(found):
            return (
                f"Is {found} one value or several? Write a number without commas, as in 1000 or "
                f'4.5; several with a space after each comma; and text in quotes: "{found}".'
            )
    return ""


def doubt_of_values(text: str) -> str:
    """Of a list whose members are not declared to be text."""
    members = _IN_QUOTES.sub('""', text).strip().removeprefix("[").removesuffix("]").split(",")
    dressed = (each for each in members if _DRESSED_NUMBER.fullmatch(each.strip()))
    return doubt_of_list(text) or doubt_of_value(next(dressed, ""))


def typed_number(text: str) -> Tree:
    """For a key declared a Number, where `07` is no code."""
    return Bare(text.strip()) if text.strip().isdecimal() and text.isascii() else typed_value(text)


def shown_value(value: "Tree | None") -> str:
    """The text that `typed_value` reads as `value`."""
    if value is None or (isinstance(value, str) and typed_value(value) == value):
        return value or ""
    if isinstance(value, str):
        return rendering.scalar(value, in_flow=True, style='"')
    return rendering.flow(value)


def shown_text(value: "Tree | None") -> str:
    """For a field that only ever holds text, where 2024 needs no quotes."""
    if isinstance(value, Bare):
        return value.text
    return value if isinstance(value, str) else shown_value(value)


def typed_lines(text: str) -> Tree:
    """Several lines end with a line break, as a `|` block does."""
    return f"{text.strip()}\n" if "\n" in text.strip() else text.strip()


def typed_list(text: str) -> Tree:
    """Members divided by commas. One that has a comma of its own goes in quotes."""
    stripped = text.strip()
    if stripped.startswith("[") and isinstance(whole := typed_value(stripped), list):
        return whole
    if not any(mark in stripped for mark in "\"'{"):
        parts = [part.strip() for part in stripped.split(",") if part.strip()]
        widths = {len(part) for part in parts if Scalar(part, True, 0).is_code}
        return [p if len(p) in widths and p.isdigit() else typed_value(p) for p in parts]
    try:
        return read(f"[{stripped}]")
    except EditRefused:
        raise EditRefused('Close every quote in this list, as in: one, "two, three".') from None


def typed_numbers(text: str) -> Tree:
    members = as_list(typed_list(text))
    return [typed_number(each) if isinstance(each, str) else each for each in members]


def typed_texts(text: str) -> Tree:
    members = as_list(typed_list(text))
    return [member.text if isinstance(member, Bare) else member for member in members]


def shown_list(value: "Tree | None") -> str:
    members = as_list(value)
    written = rendering.flow(members)
    return written if written.startswith("[[") else written[1:-1]


def typed_pairs(text: str) -> Tree:
    """A mapping, with or without its braces."""
    stripped = text.strip()
    pairs = typed_value(stripped if stripped.startswith("{") else f"{{{stripped}}}")
    # Without its space, `id:7` would be read as a key of that name with no value.
    if not isinstance(pairs, dict) or Bare("") in pairs.values():
        raise EditRefused("Write each name, a colon, a space and its value: id: 7, name: Ada.")
    return pairs


def shown_pairs(value: "Tree | None") -> str:
    return rendering.flow(value)[1:-1] if isinstance(value, dict) else shown_value(value)


def as_list(value: "Tree | None") -> list[Tree]:
    """Wherever a list is expected, one member stands for a list of one."""
    if value is None or value in (Bare(""), Bare("null"), Bare("~")):
        return []
    return value if isinstance(value, list) else [value]


def is_true(value: "Tree | None") -> bool:
    return isinstance(value, Bare) and value.text.lower() == "true"


def is_false(value: "Tree | None") -> bool:
    return isinstance(value, Bare) and value.text.lower() == "false"


def typed_names(text: str) -> Tree:
    return [name.strip() for name in text.split(",") if name.strip()]


def shown_names(value: "Tree | None") -> str:
    return ", ".join(map(shown_text, as_list(value)))


def typed_command(command: str) -> Tree:
    try:
        return [*shlex.split(command)]
    except ValueError:
        raise EditRefused("Close every quote, and double a backslash at the end.") from None


def shown_command(words: "Tree | None") -> str:
    return shlex.join(map(shown_text, as_list(words)))
