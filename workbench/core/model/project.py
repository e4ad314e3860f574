"""A project's definitions: typed, immutable, and the same from a folder or a database."""

import posixpath
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from dataclasses import replace as changed
from datetime import UTC, tzinfo
from threading import RLock
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.core.connections import PYTHON, Role, plays
from workbench.core.language.conditions import Condition, Record
from workbench.core.language.values import Value
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import (
    BASE,
    Action,
    Assistant,
    Automation,
    Kind,
    RuleSet,
    Simulator,
)
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.reach import Reach, reach_of
from workbench.core.model.records import RecordFile, StartingRecords
from workbench.core.model.steps import Step

T = TypeVar("T")
Files = Mapping[str, bytes]

PROJECT_FILE = "project.yaml"
CONDITIONS_FILE = "conditions.yaml"
ACTION_SETS_FILE = "action-sets.yaml"
RECORDS_FOLDER = "records"
SIMULATORS_FOLDER = "simulators"
_KIND_FOLDERS = frozenset(kind.folder for kind in Kind)


def is_for_testing(path: str) -> bool:
    """Whether it is among an automation's cases, recordings or evidence, which are never code."""
    kind, _, inner, *deeper = [*path.split("/"), "", ""]
    is_folder = inner in ("tests", "recordings", "evidence") and len(deeper) > 2
    return is_folder and kind in _KIND_FOLDERS


def stored_folder(written: str) -> str | None:
    """How the paths of the project's files under an agent's `path` begin. None if it leads out."""
    path = posixpath.normpath(written)
    if "${" in written or f"{path}/".startswith(("/", "~", "../")):
        return None
    return "" if path == "." else f"{path}/"


def is_code_in(folder: str, path: str) -> bool:
    return path.startswith(folder) and not is_for_testing(path)


class Connection(Record, frozen=True):
    """`settings` are as written: `${NAME}` is filled in when the connection is first used."""

    type: str
    settings: dict[str, Value] = {}


class Environment(Record, frozen=True):
    name: str
    disposable: bool = False
    connections: dict[str, Connection] = {}


def default_environments() -> dict[str, Environment]:
    return {name: Environment(name, disposable=name == "dev") for name in ("dev", "tst", "pro")}


@dataclass(frozen=True, eq=False)
class ParsedProject:
    name: str = ""
    time_zone: str = "UTC"
    zone: tzinfo = UTC
    environments: Mapping[str, Environment] = field(default_factory=default_environments)
    connections: Mapping[str, Connection] = field(default_factory=dict)
    ai: str | None = None
    automations: Mapping[str, Automation] = field(default_factory=dict)
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    action_sets: Mapping[str, tuple[Step, ...]] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    record_files: Mapping[str, RecordFile] = field(default_factory=dict)  # by path
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What is derived from the definitions, such as a compiled rule set, is made once."""
        if key not in self._derived:
            # Threads that ask together wait for the first, and not for what else is being made.
            with self._derived.setdefault(("making", key), RLock()):
                try:
                    if key not in self._derived:
                        self._derived[key] = make()
                finally:
                    self._derived.pop(("making", key), None)
        made: T = self._derived[key]
        return made

    @property
    def default_environment(self) -> str:
        return next(iter(self.environments))

    def connection(self, name: str, environment: str | None = None) -> Connection | None:
        """An environment's connection replaces the project's of that name, whole."""
        own = self.environments[environment or self.default_environment].connections
        return own.get(name) or self.connections.get(name)

    def models_behind(self, name: str) -> list[str]:
        """The connections that an agent's gateway leads to, in any environment."""
        each = filter(None, (self.connection(name, env) for env in self.environments))
        named = (agent.settings.get("model") for agent in each if plays(agent.type, Role.AGENT))
        return list(dict.fromkeys(filter(None, named)))

    def agents(self) -> list[Connection]:
        """Every connection that starts a user's program, in any environment."""
        scopes = self.connections, *(each.connections for each in self.environments.values())
        return [each for scope in scopes for each in scope.values() if plays(each.type, Role.AGENT)]

    def code_paths(self, name: str) -> dict[str, str]:
        """The `path` of an assistant's agent as it is written, in each environment that has one."""
        if not isinstance(assistant := self.automations.get(name), Assistant):
            return {}
        used = {env: self.connection(assistant.connection, env) for env in self.environments}
        agents = {env: each for env, each in used.items() if each and plays(each.type, Role.AGENT)}
        return {env: path for env, each in agents.items() if (path := each.settings.get("path"))}

    def is_code_of(self, name: str, path: str) -> bool:
        """Whether that file of the project lies under its agent's `path`."""
        folders = self.once(
            ("code", name), lambda: set(map(stored_folder, self.code_paths(name).values()))
        )
        return any(each is not None and is_code_in(each, path) for each in folders)

    def simulator_folders(self, name: str) -> set[str]:
        """Those that hold the code of the simulators that it can use."""
        used = (self.actions.get(each) for each in (name, *self.uses(name)))
        return {a.simulate.folder for a in used if a and isinstance(a.simulate, Simulator)}

    def records_in(self, path: str) -> StartingRecords:
        found = self.record_files[path].content if path in self.record_files else "It is gone."
        if not isinstance(found, StartingRecords):
            raise CannotRun(f"The records in {path} cannot be used. {found}")
        return found

    def is_remote(self, name: str, environment: str | None = None) -> bool:
        """Whether it is an assistant whose other side runs the tools, for real."""
        assistant = self.automations.get(name)
        used = (
            self.connection(assistant.connection, environment)
            if isinstance(assistant, Assistant)
            else None
        )
        return used is not None and plays(used.type, Role.REMOTE)

    def is_python_agent(self, name: str, environment: str | None = None) -> bool:
        if not isinstance(assistant := self.automations.get(name), Assistant):
            return False
        used = self.connection(assistant.connection, environment)
        return used is not None and used.type == PYTHON

    def remote_assistants(self, environment: str | None = None) -> list[str]:
        return [name for name in self.automations if self.is_remote(name, environment)]

    def with_evidence(self, paths: Collection[str]) -> "ParsedProject":
        """Only the evidence in these files is active."""
        narrowed = {
            name: replace(
                each, evidence={k: e for k, e in each.evidence.items() if e.file in paths}
            )
            for name, each in self._of_kind(Assistant).items()
            if any(e.file not in paths for e in each.evidence.values())
        }
        return changed(self, automations={**self.automations, **narrowed}) if narrowed else self

    def with_variant(self, assistant: str, name: str) -> "ParsedProject":
        """The project in which that variant takes the assistant's place. Raises ProblemsError."""
        if name == BASE:
            return self
        found = self.automations.get(assistant)
        if not isinstance(found, Assistant) or name not in found.variants:
            known = found.variants if isinstance(found, Assistant) else {}
            remedy = suggest(name, known) if known else " Variants go in an assistant.yaml."
            message = f'{assistant} has no variant "{name}".{remedy}'
            raise ProblemsError([Problem("", 0, message)])
        variant = replace(found, variants={}, **found.variants[name].changes)
        return self.once(
            ("variant", assistant, name),
            lambda: changed(self, automations={**self.automations, assistant: variant}),
        )

    def varied(self, **changes: Any) -> "ParsedProject":
        """A copy that can use nothing that this one cannot, so it keeps what was found of that."""
        copy = changed(self, **changes)
        for name in self.automations:
            copy._derived["reach", name] = self.reach(name)
        return copy

    @property
    def rulesets(self) -> dict[str, RuleSet]:
        return self.once("rulesets", lambda: self._of_kind(RuleSet))

    @property
    def actions(self) -> dict[str, Action]:
        return self.once("actions", lambda: self._of_kind(Action))

    def _of_kind(self, kind: type[T]) -> dict[str, T]:
        return {name: each for name, each in self.automations.items() if isinstance(each, kind)}

    def reach(self, name: str) -> Reach:
        return self.once(
            ("reach", name),
            lambda: reach_of(name, self.automations, self.conditions, self.action_sets),
        )

    def uses(self, name: str) -> tuple[str, ...]:
        """The other automations that this one can run or call, at any depth."""
        return self.reach(name).automations

    def keys_of(self, name: str) -> list[str]:
        reach = self.reach(name)
        return [*reach.declared, *sorted((reach.reads | reach.writes) - reach.declared.keys())]

    def rule_names(self, name: str) -> tuple[str, ...]:
        return self.reach(name).rules

    def touches(self, name: str, path: str) -> bool:
        """Whether a change or a problem in that file can affect the automation or its cases."""
        # Any case may use a named condition, and the cases are not at hand here.
        if path in (PROJECT_FILE, CONDITIONS_FILE):
            return True
        if self.is_code_of(name, path):
            return True
        if path.startswith(f"{RECORDS_FOLDER}/") and path.lower().endswith(".json"):
            return True  # any case may name it
        if path.startswith(f"{SIMULATORS_FOLDER}/"):
            return SIMULATORS_FOLDER in self.simulator_folders(name)
        if path == ACTION_SETS_FILE:
            return bool(self.reach(name).action_sets)
        _, owner, inside = [*path.split("/", 2), "", ""][:3]
        return owner == name or (owner in self.uses(name) and not inside.startswith("tests/"))

    def problems_of(self, name: str) -> tuple[Problem, ...]:
        """The problems in definitions that keep this automation from running."""
        return self.once(
            ("problems", name),
            lambda: tuple(each for each in self.problems if self.touches(name, each.file)),
        )
