"""What the rename of a key or a rule means to one automation, and to its cases."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.core.renaming.key_change import CONTEXT, KeyChange, Place

# The paths of an observation whose values are names of rules, names of keys, and messages.
_OF_RULES = re.compile(r"rules(\.\d+)?|trace\.\d+\.rule")
_OF_KEYS = re.compile(r"(trace\.\d+\.)?derived(\.\d+)?|trace\.\d+\.changes\.\d+\.path")
_OF_MESSAGES = re.compile(r"(errors|warnings)(\.\d+)?|calls\.\d+\.error|workResultError")
_IN_CONTEXT = re.compile(r"context(?=\.|$)")
_IN_A_CALL = re.compile(r"(calls\.\d+\.(inputs|outputs)|workResult|waiting\.inputs)(?=\.|$)")


def word(name: str) -> re.Pattern[str]:
    """The name where it is not part of a longer one."""
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")


@dataclass(frozen=True)
class RenameSubject:
    """An automation that a rename touches. `old` and `new` are the names as a message has them."""

    old: str
    new: str
    keys: KeyChange = field(default_factory=KeyChange)
    context: Place = None  # CONTEXT, if its own context has the key
    tools: frozenset[str] = frozenset()  # of an assistant: the rule sets that have the key
    rivals: tuple[str, ...] = ()  # its other tools that have a key of that name
    rules: Mapping[str, str] = field(default_factory=dict)  # new names, by those that it uses
    own_rule: bool = False  # whether the rule is one of its own
    reworded: frozenset[str] = frozenset()  # expected messages, in which the engine spells the name

    @property
    def answers(self) -> Place:
        """Where the keys of `ai` mocks and human mocks lie."""
        return CONTEXT if self.tools else self.context

    def of_tool(self, name: object) -> Place:
        """Where a call's inputs and outputs lie. An action's are its own."""
        return CONTEXT if name in self.tools else None

    def path(self, path: str) -> tuple[str, Place]:
        """A path of the observation, renamed, and its place in the context."""
        found = (_IN_A_CALL if self.tools else _IN_CONTEXT).match(path)
        if not found or self.answers is None:
            return path, None
        if found[0] == path:
            return path, CONTEXT
        key, place = self.keys.key(path[found.end() + 1 :], CONTEXT)
        return f"{found[0]}.{key}", place

    def text_at(self, path: str, text: str) -> str:
        """A text that is expected at that path of the observation."""
        if _OF_RULES.fullmatch(path):
            return self.rules.get(text, text)
        if _OF_KEYS.fullmatch(path):
            return self.keys.key(text, self.context)[0]
        if text in self.reworded and is_of_messages(path):
            return word(self.old).sub(lambda _: self.new, text)
        return text


def is_of_messages(path: str) -> bool:
    return _OF_MESSAGES.fullmatch(path) is not None
