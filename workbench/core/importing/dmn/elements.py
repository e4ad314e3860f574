"""XML as a small tree that knows its lines. Prefixes are dropped: each DMN version has its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.core.limits import MAX_DEPTH, MAX_EXPANDED_NODES
from workbench.core.text import FileFault, decode

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")


class Unsupported(Exception):
    """Something that cannot be carried over. The line is filled in by whoever knows it."""

    def __init__(self, why: str, line: int = 0) -> None:
        super().__init__(why)
        self.line = line


class Invalid(Unsupported):
    """A call that is an error in FEEL whatever the inputs are, so that DMN gives it null."""


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def flag(self, name: str) -> bool:
        return self.get(name).strip() in ("true", "1")

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def first(self, *tags: str) -> "Element | None":
        return next((child for child in self.children if child.tag in tags), None)

    def text_of(self, *path: str) -> str:
        if not path:
            return self.text.strip()
        child = self.first(path[0])
        return child.text_of(*path[1:]) if child else ""

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def name(self) -> str:
        return " ".join(self.get("name").split())


def read_xml(data: bytes) -> Element:
    from xml.sax import ContentHandler, SAXParseException

    from defusedxml import DefusedXmlException
    from defusedxml.expatreader import create_parser

    parser = create_parser(forbid_dtd=True)
    top = Element("", {}, 0)
    opened: list[tuple[Element, list[str]]] = [(top, [])]

    class Builder(ContentHandler):
        count = 0

        def startElement(self, name: str, attrs: Any) -> None:
            line = parser.getLineNumber() or 1
            self.count += 1
            if len(opened) > MAX_DEPTH:
                raise FileFault(line, f"This XML is nested too deeply; the limit is {MAX_DEPTH}.")
            if self.count > MAX_EXPANDED_NODES // 2:
                limit = f"{MAX_EXPANDED_NODES // 2:,}"
                raise FileFault(line, f"This XML has over {limit} elements. Split it into several.")
            # An attribute without a prefix wins over a vendor's of the same name.
            given = {key.rpartition(":")[2]: value for key, value in attrs.items()} | dict(attrs)
            element = Element(name.rpartition(":")[2], given, line)
            opened[-1][0].children.append(element)
            opened.append((element, []))

        def endElement(self, name: str) -> None:
            element, parts = opened.pop()
            element.text = "".join(parts)

        def characters(self, content: str) -> None:
            opened[-1][1].append(content)

    parser.setContentHandler(Builder())
    try:
        parser.feed(_text(data))
        parser.close()
    except DefusedXmlException:
        message = "This XML has a DOCTYPE or entities, which are never read. Remove them."
        raise FileFault(parser.getLineNumber() or 1, message) from None
    except SAXParseException as error:
        message = f"This is not well-formed XML: {error.getMessage()}. Export it again."
        raise FileFault(error.getLineNumber() or 1, message) from None
    return top.children[0]


def _text(data: bytes) -> str:
    """Expat knows few encodings, so it is given text. A declaration that is wrong is overruled."""
    declared = _DECLARED.match(data)
    text = decode(data, declared[1].decode().lower() if declared else "")
    return (
        re.sub(r"\A(\s*)<\?xml\s[^>]*\?>", lambda found: "\n" * found[0].count("\n"), text) or " "
    )
