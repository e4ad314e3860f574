"""Where each node of one YAML document stands in its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import yaml

from workbench.core.limits import MAX_DEPTH, MAX_EXPANDED_NODES
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.tree import Bare, EditRefused, Path, Tree, unquoted

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_COMMENT = re.compile(r"#.*")


class NodeShape(Enum):
    SCALAR = auto()
    LIST = auto()
    MAP = auto()
    ALIAS = auto()


@dataclass(eq=False, slots=True)
class Spot:
    """A node and its span, which starts at its anchor and ends at its last character."""

    shape: NodeShape
    start: int
    end: int
    data: Tree
    in_flow: bool
    flow: bool = False
    style: str = ""
    text: str = ""
    anchor: str | None = None
    target: "Spot | None" = None
    size: int = 1
    keys: "list[Spot]" = field(default_factory=list)
    values: "list[Spot]" = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return self.shape in (NodeShape.LIST, NodeShape.MAP) and not self.flow

    def position(self, step: str | int) -> int | None:
        """Which of its own members `step` names. Merged keys are not its own."""
        if self.shape is NodeShape.LIST and isinstance(step, int):
            return step if 0 <= step < len(self.values) else None
        return next((at for at, key in enumerate(self.keys) if key.text == step), None)

    def at(self, path: Path) -> "Spot | None":
        spot = self
        for step in path:
            position = spot.position(step)
            if position is None:
                return None
            spot = spot.values[position]
        return spot

    def walk(self) -> "Iterator[Spot]":
        yield self
        for position, value in enumerate(self.values):
            if self.keys:
                yield self.keys[position]
            yield from value.walk()


@lru_cache(maxsize=8)
def outline(text: str) -> Spot:
    """Read the one document in `text`. The result is shared: treat it as read-only."""
    try:
        events = iter(yaml.parse(text, _LOADER))
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            return Spot(NodeShape.SCALAR, len(text), len(text), Bare(""), in_flow=False)
        root = _Reader(text, events).node(next(events), in_flow=False, depth=0)
        next(events)
        if not isinstance(next(events), yaml.StreamEndEvent):
            raise EditRefused("There is more than one document here.")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise EditRefused(f"The YAML cannot be read at line {line}: {error.problem}.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise EditRefused("The text has a character that YAML does not allow.") from error
    return root


def read(text: str) -> Tree:
    return outline(text).data


def comments(text: str, root: Spot, start: int, end: int) -> list[str]:
    """The comments between two positions. A `#` inside a scalar is not one."""
    found: list[str] = []
    for spot in root.walk():
        if spot.shape is NodeShape.SCALAR and start <= spot.start and spot.end <= end:
            header = text.find("\n", spot.start, spot.end) if spot.style in ("|", ">") else -1
            found += _COMMENT.findall(text, start, max(header, spot.start))
            start = spot.end
    return found + _COMMENT.findall(text, start, end)


class _Reader:
    def __init__(self, text: str, events: Iterator[Any]) -> None:
        self.text, self.events = text, events
        self.anchors: dict[str, Spot] = {}

    def node(self, event: Any, in_flow: bool, depth: int) -> Spot:
        if depth > MAX_DEPTH:
            raise EditRefused(f"The nesting is deeper than the limit of {MAX_DEPTH}.")
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            if (target := self.anchors.get(str(event.anchor))) is None:
                raise EditRefused(f"The alias *{event.anchor} has no finished anchor before it.")
            return Spot(
                NodeShape.ALIAS, start, end, target.data, in_flow, target=target, size=target.size
            )
        if isinstance(event, yaml.ScalarEvent):
            spot = self._scalar(event, in_flow)
        else:
            spot = self._collection(event, in_flow, depth)
        if event.anchor:
            spot.anchor = event.anchor
            self.anchors[event.anchor] = spot
        return spot

    def _scalar(self, event: Any, in_flow: bool) -> Spot:
        start, end, style = event.start_mark.index, event.end_mark.index, event.style or ""
        if style in ("|", ">"):
            written = self.text[start:end]
            keeps_blank_lines = event.value.endswith("\n\n")
            end = start + len(written.removesuffix("\n") if keeps_blank_lines else written.rstrip())
        is_text = style or event.tag in ("!", "tag:yaml.org,2002:str")
        data = event.value if is_text else unquoted(event.value)
        return Spot(NodeShape.SCALAR, start, end, data, in_flow, style=style, text=event.value)

    def _collection(self, event: Any, in_flow: bool, depth: int) -> Spot:
        shape = NodeShape.MAP if isinstance(event, yaml.MappingStartEvent) else NodeShape.LIST
        spot = Spot(shape, event.start_mark.index, 0, [], in_flow, flow=bool(event.flow_style))
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            if shape is NodeShape.MAP:
                key = self.node(event, spot.flow, depth + 1)
                if key.shape is not NodeShape.SCALAR:
                    raise EditRefused("A key here is not plain text.")
                spot.keys.append(key)
                event = next(self.events)
            spot.values.append(self.node(event, spot.flow, depth + 1))
        closing: Any = event
        closed = closing.end_mark.index > closing.start_mark.index and spot.flow
        spot.end = closing.end_mark.index if closed else spot.values[-1].end
        spot.size += sum(value.size for value in spot.values)
        if spot.size > MAX_EXPANDED_NODES:
            raise EditRefused(f"The aliases expand past the limit of {MAX_EXPANDED_NODES:,} nodes.")
        spot.data = _mapping(spot) if shape is NodeShape.MAP else [v.data for v in spot.values]
        return spot


def is_merge(key: Spot) -> bool:
    return key.text == "<<" and not key.style


def _mapping(spot: Spot) -> dict[str, Tree]:
    data: dict[str, Tree] = {}
    own: set[str] = set()
    for key, value in zip(spot.keys, spot.values, strict=True):
        if key.text in own:
            raise EditRefused(f"The key {key.text} is there twice.")
        own.add(key.text)
        if not is_merge(key):
            data[key.text] = value.data
            continue
        for source in value.data if isinstance(value.data, list) else [value.data]:
            if not isinstance(source, dict):
                raise EditRefused("Only a mapping can be merged with <<.")
            for name, merged in source.items():
                data.setdefault(name, merged)
    return data


def tree_of(data: bytes) -> Tree:
    """A file's tree. It is empty for YAML that may load, but that no editor here can change."""
    try:
        return read(open_text(data))
    except EditRefused:
        return {}
