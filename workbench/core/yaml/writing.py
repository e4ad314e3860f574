"""Writes YAML that reads back the same."""

from datetime import date
from typing import Any

import yaml

from workbench.core.faults import BadValue
from workbench.core.language.times import time_text
from workbench.core.language.values import Opaque
from workbench.core.yaml.nodes import resolve

_TEXT, _OTHER = "tag:yaml.org,2002:str", "tag:yaml.org,2002:float"
_ON_ONE_LINE = 76
_IN_BLOCKS = (
    "input",
    "expected",
    "mocks",
    "assertions",
    "calls",
    "steps",
    "then",
    "else",
    "inputs",
)


class _Dumper(yaml.SafeDumper):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Decides what needs quotes, by the rules that will read it."""
        if kind is not yaml.ScalarNode or not implicit[0]:
            return super().resolve(kind, value, (False, False))  # type: ignore[no-untyped-call]
        try:
            return _TEXT if value != "<<" and type(resolve(value)) is str else _OTHER
        except BadValue:
            return _OTHER

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _node(data: Any, key: str | None) -> tuple[yaml.Node, int]:
    """The node and its width. What is short goes on one line, as people write it."""
    if isinstance(data, dict):
        pairs = [(_node(str(name), ""), _node(item, str(name))) for name, item in data.items()]
        width = sum(name[1] + item[1] + 4 for name, item in pairs)
        entries = [(name[0], item[0]) for name, item in pairs]
        return yaml.MappingNode(
            "tag:yaml.org,2002:map", entries, flow_style=_flows(key, width)
        ), width
    if isinstance(data, list | tuple):
        items = [_node(item, "") for item in data]
        width = sum(item[1] + 2 for item in items)
        nodes = [item[0] for item in items]
        return yaml.SequenceNode(
            "tag:yaml.org,2002:seq", nodes, flow_style=_flows(key, width)
        ), width
    if isinstance(data, str | date | Opaque):
        text = time_text(data) if isinstance(data, date) else str(data)
        style = None if text.isprintable() else "|" if text.replace("\n", "").isprintable() else '"'
        return yaml.ScalarNode(_TEXT, text, style=style), len(text) + _ON_ONE_LINE * (style == "|")
    text = "null" if data is None else str(data).lower()
    return yaml.ScalarNode(_OTHER, text), len(text)


def _flows(key: str | None, width: int) -> bool:
    return key is not None and key not in _IN_BLOCKS and width <= _ON_ONE_LINE


def dump_yaml(data: Any) -> str:
    text: str = yaml.serialize(
        _node(data, None)[0], Dumper=_Dumper, allow_unicode=True, width=10**6
    )
    return text.removesuffix("...\n")
