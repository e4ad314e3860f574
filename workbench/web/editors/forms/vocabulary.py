"""The names that pickers offer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from workbench.core.language.values import ValueType
from workbench.core.model.definitions import Assistant
from workbench.core.model.fields import Field
from workbench.core.model.project import Files, ParsedProject
from workbench.core.yaml import typed
from workbench.core.yaml.tree import to_tree
from workbench.web.editors.forms import fields

_PATHS = ("lifecycleState", "errors.0", "warnings.0", "rules", "derived", "calls.0.name",
          "calls.0.how", "calls.0.tier", "changes", "workResult")  # fmt: skip

_READINGS = {ValueType.STRING: fields.TEXT, ValueType.NUMBER: fields.NUMBER}


@dataclass(frozen=True)
class Vocabulary:
    keys: list[str]
    declared: Mapping[str, Field]
    rules: tuple[str, ...]
    actions: dict[str, list[str]]
    rule_sets: list[str]
    action_sets: list[str]
    conditions: list[str]
    tables: list[str]
    converses: bool = False
    is_remote: bool = False  # in every environment
    tools: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()

    @classmethod
    def of(cls, project: ParsedProject, files: Files, name: str) -> "Vocabulary":
        automation = project.automations[name]
        folder = f"{automation.folder}/"
        beside = [path.removeprefix(folder) for path in files if path.startswith(folder)]
        words = cls(
            keys=project.keys_of(name),
            declared=automation.inputs,
            rules=project.rule_names(name),
            actions={key: list(action.inputs) for key, action in project.actions.items()},
            rule_sets=[other for other in project.rulesets if other != name],
            action_sets=list(project.action_sets),
            conditions=list(project.conditions),
            tables=sorted(path for path in beside if "/" not in path and path.endswith(".csv")),
        )
        if not isinstance(automation, Assistant):
            return words
        return replace(
            words,
            converses=True,
            is_remote=all(project.is_remote(name, each) for each in project.environments),
            tools=automation.tools,
            documents=tuple(automation.knowledge),
            evidence=tuple(automation.evidence),
        )

    @classmethod
    def shared(cls, project: ParsedProject, files: Files) -> "Vocabulary":
        """For what any rule set may use. A key keeps its declaration if all agree on its type."""
        each = [cls.of(project, files, name) for name in project.rulesets]
        declared = [pair for words in each for pair in words.declared.items()]
        last = dict(declared)
        disputed = {key for key, field in declared if field.type is not last[key].type}
        return cls(
            keys=list(dict.fromkeys(key for words in each for key in words.keys)),
            declared={key: field for key, field in last.items() if key not in disputed},
            rules=(),
            actions={key: list(action.inputs) for key, action in project.actions.items()},
            rule_sets=list(project.rulesets),
            action_sets=list(project.action_sets),
            conditions=list(project.conditions),
            tables=sorted({table for words in each for table in words.tables}),
        )

    @property
    def capabilities(self) -> list[str]:
        """What a call can be to. Only an assistant calls rule sets."""
        return list(dict.fromkeys([*self.tools, *self.actions]))

    def reading_of(self, key: str) -> fields.FieldReading:
        """A declared String is text whatever it looks like, so 00170 needs no quotes."""
        declared = self.declared.get(key)
        return _READINGS.get(declared.type, fields.VALUE) if declared else fields.VALUE

    def other_keys(self, key: str) -> list[str]:
        """Those that a value typed for this key might be meant to name."""
        values = declared.values or () if (declared := self.declared.get(key)) else ()
        return [each for each in self.keys if each not in values]

    def values_list(self, key: str) -> str:
        return f"values-{list(self.declared).index(key)}" if key in self.declared else ""

    def inputs_list(self, action: str) -> str:
        return f"inputs-{list(self.actions).index(action)}" if action in self.actions else ""

    def lists(self) -> dict[str, list[str]]:
        """Every list of suggestions, by the name that fields know it by."""
        lists = {"keys": self.keys, "paths": [*_PATHS, *(f"context.{key}" for key in self.keys)]}
        if self.converses:
            lists["keys"] = [*self.keys, "message", "actor.id", "actor.roles"]
            lists["tools"], lists["evidence"] = list(self.tools), list(self.evidence)
            lists["calls"] = [*self.tools, "search_knowledge", "ask_user"]
            lists["documents"] = ["true", "false", *self.documents]
        for key, declared in self.declared.items():
            values = [True, False] if declared.type is ValueType.BOOLEAN else declared.values or []
            lists[self.values_list(key)] = [typed.shown_text(to_tree(value)) for value in values]
        return lists | {self.inputs_list(name): inputs for name, inputs in self.actions.items()}
