"""Boxed expressions, as the tree that FEEL's text parses to. Text waits for its scope."""

import re

from workbench.core.importing.dmn.elements import Element
from workbench.core.importing.dmn.parsing import Node

_EXPRESSIONS = (
    *("literalExpression", "decisionTable", "context", "invocation", "list", "relation"),
    *("functionDefinition", "encapsulatedLogic", "conditional", "filter", "for", "some", "every"),
)
# What means the same in the scripting languages that Camunda allows.
_UNIVERSAL = re.compile(r"""[A-Za-z_][\w.]*|-?[\d.]+|"[^"\\$]*"|'[^'\\$]*'|-|""")
# In a box, a test that gives neither true, false nor null is an error.
BOXED = "boxed"
NOTHING = Node("constant", None)


def logic_of(holder: Element | None) -> Node | None:
    element = holder.first(*_EXPRESSIONS) if holder else None
    return boxed(element) if element else None


def foreign_language(element: Element) -> str:
    language = element.get("expressionLanguage")
    is_feel = not language or "feel" in language.lower()
    return "" if is_feel or _UNIVERSAL.fullmatch(element.text_of("text")) else language


def boxed(box: Element) -> Node:
    def inside(*tags: str) -> tuple[Node, ...]:
        return tuple(logic_of(box.first(tag)) or NOTHING for tag in tags)

    match box.tag:
        case "decisionTable":
            return Node("table", box)
        case "context":
            return Node("context", None, tuple(map(_entry, box.all("contextEntry"))))
        case "invocation":
            bound = tuple(
                Node("named", (each.first("parameter") or each).name, (logic_of(each) or NOTHING,))
                for each in box.all("binding")
            )
            return Node("call", None, (logic_of(box) or NOTHING, *bound))
        case "list":
            return Node("list", None, tuple(map(boxed, box.all(*_EXPRESSIONS))))
        case "relation":
            return Node("list", None, tuple(_row(box, row) for row in box.all("row")))
        case "functionDefinition" | "encapsulatedLogic":
            if (language := box.get("kind")) and language.upper() not in ("FEEL", "F"):
                return Node("foreign", f"it is a {language} function")
            parameters = tuple((p.name, p.get("typeRef")) for p in box.all("formalParameter"))
            return Node("function", parameters, (logic_of(box) or NOTHING,))
        case "conditional":
            return Node("choice", BOXED, inside("if", "then", "else"))
        case "filter":
            return Node("filter", BOXED, inside("in", "match"))
        case "for" | "some" | "every":
            parts = inside("in", "return" if box.tag == "for" else "satisfies")
            return Node("loop", (box.tag, (box.get("iteratorVariable"),), BOXED), parts)
    return Node("text", box)


def _entry(entry: Element) -> Node:
    variable, value = entry.first("variable"), logic_of(entry) or NOTHING
    if variable is None or not variable.name:
        return Node("result", None, (value,))
    return Node("named", variable.name, (Node("typed", variable.get("typeRef"), (value,)),))


def _row(relation: Element, row: Element) -> Node:
    cells = zip(relation.all("column"), row.all(*_EXPRESSIONS), strict=False)
    return Node("row", None, tuple(Node("named", c.name, (boxed(cell),)) for c, cell in cells))
