"""YAML 1.2 as a tree that remembers each line, and the text of each scalar."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from itertools import islice
from typing import Any

import yaml
from yaml import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from workbench.core.faults import BadValue
from workbench.core.language.numbers import NUMERAL, to_number
from workbench.core.language.times import time_text
from workbench.core.language.values import Value
from workbench.core.limits import MAX_DEPTH, MAX_EXPANDED_NODES
from workbench.core.text import FileFault, decode

Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
TOO_DEEP = f"This is nested too deeply; the limit is {MAX_DEPTH} levels."
_FENCE = "```"
_QUOTED_OR_COMMENT = re.compile(
    r'"(?:[^"\\\n]|\\.)*"?|(?<![^\s,{\[])(//.*|/\*(?s:.*?)(?:\*/|\Z))',
)


def syntax_fault(error: yaml.MarkedYAMLError, text: str) -> FileFault:
    """What the parser could not read, as a cause and a remedy."""
    lines = text.splitlines() or [""]
    mark, problem = error.problem_mark, error.problem or ""
    if error.context_mark and mark and (mark.line >= len(lines) or "':'" in problem):
        mark = error.context_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[number]
    if "nesting depth" in problem:  # libyaml's look-ahead met its own limit before ours
        return FileFault(number + 1, TOO_DEEP)
    if pasted := _fence(lines, number) or _comment(lines, _line_of(error)):
        return pasted
    if "\t" in line[: len(line) - len(line.lstrip())]:
        remedy = "Indent with spaces, not tabs."
    elif "\xa0" in "".join(lines[max(number - 1, 0) : number + 1]):
        remedy = "Replace the no-break space here or on the line above with an ordinary one."
    elif "mapping values" in problem:
        remedy = "Check the indentation, and put quotes round text that has a colon in it."
    elif "flow" in (error.context or "") and error.context_mark:
        remedy = f"Check the brackets and commas from line {error.context_mark.line + 1} on."
    else:
        remedy = "Check the indentation and the quotes."
    return FileFault(
        number + 1, f"This is not valid YAML: {problem}, in `{line.strip()[:80]}`. {remedy}"
    )


def _fence(lines: list[str], stopped: int) -> FileFault | None:
    """An indented one that the parser got past is part of some text."""
    for at, line in enumerate([*lines[:stopped], lines[stopped].lstrip()], 1):
        if line.startswith(_FENCE):
            return FileFault(
                at,
                "This is not valid YAML: it is in a Markdown code fence. "
                f"Remove the {_FENCE} lines, and any text outside them.",
            )
    return None


def _comment(lines: list[str], stopped: int) -> FileFault | None:
    """Slashes may be text, so they are blamed only if the parser gets further without them."""
    text = "\n".join(lines)
    end = sum(len(line) + 1 for line in lines[: stopped + 1])
    starts = [found.start() for found in _QUOTED_OR_COMMENT.finditer(text, 0, end) if found[1]]
    if not starts:
        return None
    without = _QUOTED_OR_COMMENT.sub(
        lambda found: "\n" * found[0].count("\n") if found[1] else found[0], text
    )
    if not _gets_past(without, stopped):
        return None
    return FileFault(
        text.count("\n", 0, starts[-1]) + 1,
        "This is not valid YAML: // and /* */ are not its comments. "
        "Start each comment with #, or remove it.",
    )


def _gets_past(text: str, line: int) -> bool:
    try:
        for event in yaml.parse(text, Parser):
            if event.start_mark and event.start_mark.line > line:
                break
    except yaml.MarkedYAMLError as error:
        return _line_of(error) > line
    except yaml.YAMLError:
        return False
    return True


def _line_of(error: yaml.MarkedYAMLError) -> int:
    return error.problem_mark.line if error.problem_mark else 0


_WORDS: dict[str, Value] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]{1,28}|0o[0-7]{1,37}")
_ZERO_LED = re.compile(r"0[0-9]+")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_CODE = re.compile(r"0[0-9xo]\w*")  # such as 00170, which a number would spoil
_ENDS = ("[]", "{}", '""', "''")
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", _CORE + "str", _CORE + "timestamp")
_PLAIN_TAGS = tuple(_CORE + name for name in ("int", "float", "bool", "null", "map", "seq"))


class Scalar:
    """A scalar's text. `plain` is false for text that was quoted, which is never a number."""

    __slots__ = ("line", "plain", "text")
    size = depth = 1

    def __init__(self, text: str, plain: bool, line: int) -> None:
        self.text = text
        self.plain = plain
        self.line = line

    @property
    def value(self) -> Value:
        return self.text if self.is_code else self.number

    @property
    def is_code(self) -> bool:
        """Such as `00170`. YAML calls it a number, which would lose its zeros."""
        return self.text[:1] == "0" and self.plain and _ZERO_LED.fullmatch(self.text) is not None

    @property
    def number(self) -> Value:
        """The value in a place where only a number makes sense, so that `09` is 9."""
        try:
            return resolve(self.text) if self.plain else self.text
        except BadValue as fault:
            raise FileFault(
                self.line, f"{self.text[:60]}: {fault}. Quote it if it is text."
            ) from None

    @property
    def is_null(self) -> bool:
        return self.plain and self.text in _WORDS and _WORDS[self.text] is None


class Seq:
    __slots__ = ("depth", "items", "line", "size")

    def __init__(self, items: "list[Node]", line: int) -> None:
        self.items = items
        self.line = line
        self.size = self.depth = 1


class Map:
    __slots__ = ("depth", "entries", "line", "lines", "size")

    def __init__(self, entries: "dict[str, Node]", lines: dict[str, int], line: int) -> None:
        self.entries = entries
        self.lines = lines
        self.line = line
        self.size = self.depth = 1


Node = Scalar | Seq | Map


def resolve(text: str) -> Value:
    """What an unquoted scalar means in YAML 1.2, where `no` and `12:30` are text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if NUMERAL.fullmatch(text):
        return to_number(text)
    if _OTHER_BASE.fullmatch(text):
        return to_number(int(text, 0))
    if _NOT_FINITE.fullmatch(text):
        raise BadValue("NaN and infinity are not allowed")
    return text


def plain(node: Node) -> Value:
    if isinstance(node, Scalar):
        return node.value
    if isinstance(node, Seq):
        return [plain(item) for item in with_codes(node.items)]
    return {key: plain(item) for key, item in node.entries.items()}


def with_codes(items: list[Node]) -> list[Node]:
    """Digits as long as a code in their list are a code too, as 10115 is beside 00170."""
    widths = {len(item.text) for item in items if isinstance(item, Scalar) and item.is_code}
    return [
        Scalar(item.text, False, item.line)
        if isinstance(item, Scalar) and len(item.text) in widths and item.text.isdigit()
        else item
        for item in items
    ]


def without_codes(node: Node) -> Node:
    """For a key that is declared a Number, where `07` is 7."""
    if isinstance(node, Seq):
        return Seq([without_codes(item) for item in node.items], node.line)
    if isinstance(node, Scalar) and node.is_code:
        return Scalar(node.text.lstrip("0") or "0", True, node.line)
    return node


def node_of(data: object, line: int = 0, depth: int = 0) -> Node:
    """Plain data, from a form or a request, as if it had been read from a file."""
    if depth > MAX_DEPTH:
        raise FileFault(line, TOO_DEEP)
    if isinstance(data, Mapping):
        entries = {str(key): node_of(item, line, depth + 1) for key, item in data.items()}
        return Map(entries, dict.fromkeys(entries, line), line)
    if isinstance(data, list | tuple):
        return Seq([node_of(item, line, depth + 1) for item in data], line)
    if isinstance(data, date):
        return Moment(data, line)
    if data is None or isinstance(data, bool):
        return Scalar(str(data).lower() if data is not None else "null", True, line)
    return Scalar(str(data), not isinstance(data, str), line)


class Moment(Scalar):
    """A date that came as data. YAML 1.2 has no spelling for one."""

    __slots__ = ("moment",)

    def __init__(self, moment: date, line: int) -> None:
        super().__init__(time_text(moment), False, line)
        self.moment = moment

    @property
    def value(self) -> Value:
        naive = isinstance(self.moment, datetime) and self.moment.tzinfo is None
        return self.text if naive else self.moment


def parse_value(text: str) -> Value:
    """What a person typed in a field: a number, true, null, "quoted", [a, list], or just text."""
    text = text.strip()
    if text[:1] + text[-1:] in _ENDS:
        try:
            documents = list(read_documents(text.encode()))
            return _as_entered(documents[0]) if len(documents) == 1 else text
        except FileFault:
            return text
    if _CODE.fullmatch(text):
        return text
    try:
        return resolve(text)
    except BadValue:
        return text


def _as_entered(node: Node) -> Value:
    if isinstance(node, Scalar):
        return node.text if _CODE.fullmatch(node.text) else node.value
    if isinstance(node, Seq):
        return [_as_entered(item) for item in with_codes(node.items)]
    return {key: _as_entered(item) for key, item in node.entries.items()}


def read_documents(data: bytes, faults: list[FileFault] | None = None) -> Iterator[Node]:
    """Each document that is not empty. Faults that it can read past go to `faults`, if given."""
    text = decode(data)
    composer = _Composer(text, faults)
    try:
        yield from composer.documents()
    except yaml.MarkedYAMLError as error:
        raise syntax_fault(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise FileFault(line, "This line has a control character. Remove it.") from None


class _Composer:
    def __init__(self, text: str, faults: list[FileFault] | None) -> None:
        self.next: Any = Parser(text).get_event
        self.faults = faults
        self.anchors: dict[str, Node] = {}
        self.expanded = 0

    def documents(self) -> Iterator[Node]:
        self.next()  # the stream's start
        following = self.next()
        while type(following) is yaml.DocumentStartEvent:
            self.anchors = {}
            node = self.node(self.next(), 0)
            self.next()  # the document's end
            following = self.next()  # only this tells whether the node was all of its document
            if not (isinstance(node, Scalar) and node.is_null):
                yield node

    def fault(self, line: int, message: str) -> None:
        if self.faults is None:
            raise FileFault(line, message)
        self.faults.append(FileFault(line, message))

    def node(self, event: Any, depth: int) -> Node:
        kind, line = type(event), event.start_mark.line + 1
        node: Node
        if kind is yaml.AliasEvent:
            return self.alias(event.anchor, line, depth)
        if event.tag and event.tag not in _TEXT_TAGS + _PLAIN_TAGS:
            self.fault(
                line, f"The tag {event.tag} has no meaning here. Remove it, or quote the text."
            )
        if kind is ScalarEvent:
            is_plain = event.tag in _PLAIN_TAGS if event.tag else not event.style
            node = Scalar(event.value, is_plain, line)
        elif depth >= MAX_DEPTH:
            raise FileFault(line, TOO_DEEP)
        elif kind is MappingStartEvent:
            node = self.mapping(line, depth + 1)
        else:
            node = Seq([], line)
            while type(inner := self.next()) is not SequenceEndEvent:
                node.items.append(_counted(node, self.node(inner, depth + 1)))
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, line: int, depth: int) -> Node:
        node = self.anchors.get(name)
        if node is None:
            raise FileFault(
                line,
                f"The alias *{name} needs a finished &{name} above it in the same document, "
                "and cannot loop. If it is text, put it in quotes.",
            )
        self.expanded += node.size
        if self.expanded > MAX_EXPANDED_NODES:
            raise FileFault(
                line, f"Aliases expand past the limit of a million ({MAX_EXPANDED_NODES:,}) nodes."
            )
        if depth + node.depth > MAX_DEPTH + 1:
            raise FileFault(
                line, f"*{name} nests this too deeply; the limit is {MAX_DEPTH} levels."
            )
        return node

    def mapping(self, line: int, depth: int) -> Map:
        # Most of a large file is read here, so bare scalars are taken without a call.
        entries: dict[str, Node] = {}
        lines: dict[str, int] = {}
        node, take = Map(entries, lines, line), self.next
        merged: set[str] | None = None
        scalars = 0
        while (kind := type(event := take())) is not MappingEndEvent:
            name: str | None
            if kind is ScalarEvent and event.tag is None and event.anchor is None:
                name, at = event.value, event.start_mark.line + 1
                merges = name == "<<" and not event.style
            else:
                key = self.node(event, depth)
                name, at = key.text if isinstance(key, Scalar) else None, key.line
                merges = name == "<<" and isinstance(key, Scalar) and key.plain
            event = take()
            value: Node
            if type(event) is ScalarEvent and event.tag is None and event.anchor is None:
                mark: Any = event.start_mark
                value = Scalar(event.value, not event.style, mark.line + 1)
                scalars += 1
            else:
                value = _counted(node, self.node(event, depth))
            if name is None:
                self.fault(at, "A key must be a name. If this is text, put it in quotes.")
            elif merges:
                known = len(entries)
                self.merge(node, value)
                merged = merged or set()
                merged.update(islice(reversed(entries), len(entries) - known))
            elif name in entries and not (merged and name in merged):
                self.fault(at, f'"{name}" is already on line {lines[name]}. Keep one of them.')
            else:
                entries[name], lines[name] = value, at
                if merged:
                    merged.discard(name)
        node.size += scalars
        if scalars and node.depth == 1:
            node.depth = 2
        return node

    def merge(self, node: Map, value: Node) -> None:
        for source in value.items if isinstance(value, Seq) else [value]:
            if not isinstance(source, Map):
                self.fault(source.line, "<< takes a mapping or a list of them, such as *base.")
                continue
            for key, item in source.entries.items():
                node.entries.setdefault(key, item)
                node.lines.setdefault(key, source.lines[key])


def _counted(parent: Seq | Map, child: Node) -> Node:
    parent.size += child.size
    if child.depth >= parent.depth:
        parent.depth = child.depth + 1
    return child
