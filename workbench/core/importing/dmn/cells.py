"""A decision table's entries as the cells of a lookup table."""

from workbench.core.formats.table_cells import formula_cell, value_cell
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import Code
from workbench.core.importing.dmn.kinds import Base, FeelType
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.importing.dmn.translating import FeelTranslator, asks
from workbench.core.language.grammar import parse
from workbench.core.language.values import Value

_PLAIN = (Base.NUMBER, Base.STRING, Base.BOOLEAN, Base.DATE, Base.DATE_TIME)


def operand(value: Code) -> Value:
    """As a step's value in YAML."""
    if value.literal:
        (plain,) = value.literal
        return {"value": plain} if isinstance(plain, dict) or "{" in value.text else plain
    parse(value.at())
    return {"key": value.key} if value.key else {"expr": value.at()}


def output_cell(value: Code) -> str:
    if value.literal and value.kind.base in _PLAIN:
        return value_cell(value.literal[0])
    parse(value.at())
    is_day = len(value.text) == len('date("2026-01-31")') and value.text.startswith('date("')
    return value.text if is_day and value.text[6:10].isdigit() else formula_cell(value.at())


def listed_values(tests: Node, scope: FeelScope, translator: FeelTranslator) -> list[Value] | None:
    """The values, if the tests are nothing but values."""
    if tests.kind != "tests" or any(
        p.kind in ("range", "compared") or asks(p) for p in tests.parts
    ):
        return None
    values = [translator.value(part, scope) for part in tests.parts]
    return [v.literal[0] for v in values if v.literal] if all(v.literal for v in values) else None


def match_cell(tests: Node, kind: FeelType, scope: FeelScope, translator: FeelTranslator) -> str:
    if tests.kind == "anything":
        return "-"
    positive = tests.parts[0] if tests.kind == "none" else tests
    parts = [_plain(part, kind, scope, translator) for part in positive.parts]
    if parts and all(parts):
        values = listed_values(positive, scope, translator)
        if tests.kind != "none":
            return ", ".join(parts) if parts != ["null"] else formula_cell("null")
        # A comparison with null is null in FEEL too, but null is not any other value.
        is_bounded = any(part.kind in ("range", "compared") for part in positive.parts)
        if ("null" in parts or is_bounded) and not any(part[0] == "{" for part in parts):
            return f"not({', '.join(parts)})"
        if values and len(parts) == 1:
            return f"!= {parts[0]}, {formula_cell('null')}"
        if values:
            listed = code.listed([*map(code.constant, values)])
            return formula_cell(f"? = null or not(? in {listed.text})")
    test = translator.test(Code("?", kind=kind), tests, scope)
    if not code.mentions(test.text, "?"):  # without one, the formula would be a value to equal
        test = code.joined(Code("? = null or ? != null", code.Level.OR), "and", test)
    return formula_cell(test.at())


def _plain(test: Node, kind: FeelType, scope: FeelScope, translator: FeelTranslator) -> str:
    """The test as people write it in a table, or nothing if it takes a formula."""
    if asks(test) or test.kind in ("tests", "list") or kind.base not in (*_PLAIN, Base.ANY):
        return ""
    is_bounded = test.kind in ("range", "compared")
    ends = [translator.value(part, scope) for part in (test.parts if is_bounded else (test,))]
    if not is_bounded and ends[0].text == "null":
        return "null"
    if not is_bounded and not ends[0].sure:  # it may be null, which null equals
        return ""
    for end in ends:
        is_open = is_bounded and end.kind.base is Base.ANY
        if not is_open and (
            end.kind.base not in _PLAIN or kind.base not in (Base.ANY, end.kind.base)
        ):
            return ""
        if is_bounded and end.kind.base in (Base.STRING, Base.BOOLEAN):
            return ""
    cells = [code.quoted(e.key) if is_bounded and e.key else output_cell(e) for e in ends]
    if test.kind == "range":
        opening, closing = "(["[test.detail[0] == "["], ")]"[test.detail[1] == "]"]
        return f"{opening}{cells[0]}..{cells[1]}{closing}"
    if test.kind == "compared":
        return "" if test.detail in ("=", "!=") else f"{test.detail} {cells[0]}"
    return cells[0]
