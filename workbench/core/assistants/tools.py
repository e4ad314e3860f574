"""An assistant's tools, as a model is told of them."""

import re

from workbench.core.language.values import Value, ValueType
from workbench.core.model.definitions import ASK, SEARCH, Action, Assistant, Tier
from workbench.core.model.fields import Field, Fields
from workbench.core.model.project import ParsedProject

_LONGEST_NAME = 64
_JSON_TYPES: dict[ValueType, dict[str, Value]] = {
    ValueType.STRING: {"type": "string"},
    ValueType.NUMBER: {"type": "number"},
    ValueType.BOOLEAN: {"type": "boolean"},
    ValueType.DATE: {"type": "string", "format": "date"},
    ValueType.DATE_TIME: {"type": "string", "format": "date-time"},
    ValueType.LIST: {"type": "array", "items": {}},
    ValueType.OBJECT: {"type": "object"},
}


def _text(description: str) -> Field:
    return Field(ValueType.STRING, description, required=True)


_BUILT_IN = {
    ASK: Action(
        ASK,
        "Ask the user for something that you need and do not have",
        {"questionKey": _text("A short name for what you ask"), "prompt": _text("The question")},
    ),
    SEARCH: Action(SEARCH, "Search the documents that you may cite", {"query": _text("Keywords")}),
}


class Tools:
    """An assistant's tools. Model APIs allow only letters, digits, `_` and `-`, so names are mapped
    both ways."""

    def __init__(self, project: ParsedProject, assistant: Assistant) -> None:
        self.actions = {name: _as_action(project, name) for name in assistant.tools}
        # A tool of the user's own keeps its name, and hides the built-in one.
        self.built_in = [name for name in _BUILT_IN if name not in self.actions]
        wanted = {ASK: assistant.asks_user, SEARCH: bool(assistant.knowledge)}
        self.offered = [name for name in self.built_in if wanted[name]]
        self.real_names = {name: name for name in self.built_in}
        wire = {}
        # Names that are fine as they are go first, so that they keep their spelling.
        for name in sorted(self.actions, key=lambda name: _allowed(name) != name):
            spelling, number = _allowed(name), 1
            while spelling in self.real_names:
                number += 1
                spelling = f"{_allowed(name)[: _LONGEST_NAME - 4]}_{number}"
            self.real_names[spelling], wire[name] = name, spelling
        self.for_agents = [_described(name, action) for name, action in self.actions.items()]
        described = [_described(wire[name], action) for name, action in self.actions.items()]
        described += [_described(name, _BUILT_IN[name]) for name in self.offered]
        self.for_models = [{"type": "function", "function": each} for each in described]

    @classmethod
    def of(cls, project: ParsedProject, assistant: Assistant) -> "Tools":
        return project.once(("tools", assistant.name), lambda: cls(project, assistant))


def _allowed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]


def _as_action(project: ParsedProject, name: str) -> Action:
    """A rule set is a read-only call."""
    tool = project.automations[name]
    if isinstance(tool, Action):
        return tool
    return Action(name, tool.description, tool.inputs, tier=Tier.READ_ONLY)


def _described(name: str, action: Action) -> dict[str, Value]:
    schema = _schema(action.inputs) if action.input_schema is None else action.input_schema
    return {"name": name, "description": action.description, "parameters": schema}


def _schema(fields: Fields) -> dict[str, Value]:
    properties = {key: _property(field) for key, field in fields.items()}
    required = [key for key, field in fields.items() if field.required]
    return {"type": "object", "properties": properties, "required": required}


def _property(field: Field) -> dict[str, Value]:
    is_number, is_list = field.type is ValueType.NUMBER, field.type is ValueType.LIST
    items = _schema(field.items) if field.items else field.values and {"enum": field.values}
    items = _property(field.each) if field.each else items or None
    more = {
        "type": "integer" if field.whole else None,
        "description": field.description or None,
        "enum": None if is_list else field.values,
        "minimum": field.min if is_number else None,
        "maximum": field.max if is_number else None,
        "items": items if is_list else None,
    }
    return _JSON_TYPES[field.type] | {key: v for key, v in more.items() if v is not None}
