"""The form of assistant.yaml."""

from dataclasses import dataclass

from workbench.core.connections import Role, plays
from workbench.core.model.project import ParsedProject
from workbench.core.yaml import edits
from workbench.core.yaml.tree import FALSE, TRUE
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.declarations import declarations, description, max_calls
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Menu, Widget, Words

ORDER = ("description", "connection", "instructions", "inputs", "tools", "maxSteps", "maxCalls",
         "environments", "invariants")  # fmt: skip
# Each key of `debug`: its label, and what it is when it is not written.
_TRACES = {
    "enabled": ("Keep traces", True),
    "includeRuntimeLog": ("Runtime log", True),
    "includeCapabilityTrace": ("Tool calls", True),
    "includePromptTrace": ("Prompts", False),
}


def connection_types(project: ParsedProject, role: Role) -> dict[str, set[str]]:
    """Of each connection that plays that role, in any environment. Environments may differ."""
    found: dict[str, set[str]] = {}
    for group in (project.connections, *(e.connections for e in project.environments.values())):
        for name, connection in group.items():
            if plays(connection.type, role):
                found.setdefault(name, set()).add(connection.type)
    return found


def shape_fault(top: At) -> str:
    """Why the form would lose something of this assistant, if it would."""
    named = (top / "environments").entries()
    debugs = (at / "debug" for at in named)
    return fields.not_mappings([top / "inputs", top / "environments", *named, *debugs])


@dataclass(frozen=True)
class AssistantForm:
    top: At
    project: ParsedProject

    @property
    def types(self) -> set[str]:
        chosen = (self.top / "connection").text
        return connection_types(self.project, Role.ASSISTANT).get(chosen, set())

    @property
    def is_only_remote(self) -> bool:
        return bool(self.types) and not self.can_be(Role.MODEL | Role.AGENT)

    def can_be(self, role: Role) -> bool:
        return any(plays(each, role) for each in self.types)

    def build(self) -> list[Widget]:
        """What its type of connection has no use for is shown only if it is written."""
        top, runs_here = self.top, not self.is_only_remote
        general = [description(top, ORDER, "What it does"), self._connection(top / "connection")]
        if runs_here or (top / "maxSteps").value:
            label = "Most steps in a turn"
            general.append(fields.entry(top / "maxSteps", label, order=ORDER, placeholder="12"))
        if runs_here or (top / "maxCalls").value:
            general.append(max_calls(top, ORDER, "Most calls in a turn"))
        if self.can_be(Role.MODEL) or not self.types or (top / "instructions").value:
            general.append(_instructions(top / "instructions"))
        return [
            Group("fields", general),
            *([self._tools(top / "tools")] if runs_here or (top / "tools").value else []),
            declarations(top / "inputs", "Input", ORDER),
            self._debug(top / "environments"),
            *fields.kept(top, ORDER),
        ]

    def _connection(self, at: At) -> Field:
        def connect(text: str, name: str) -> str:
            return edits.set_value(text, at.path, name, ORDER)

        usable = connection_types(self.project, Role.ASSISTANT)
        names = [(name, f"{name} ({', '.join(sorted(kinds))})") for name, kinds in usable.items()]
        field = fields.select(at.id("value"), "Connection", at.text, names, connect, "wide")
        if self.can_be(Role.REMOTE):
            field.hint = "The other side has the instructions, the knowledge and the real tools."
        return field

    def _tools(self, at: At) -> Group:
        taken = {each.text for each in at.members()}
        icons = dict.fromkeys(self.project.actions, "zap")
        icons |= dict.fromkeys(self.project.rulesets, "workflow")
        offers = [
            Button(at.id(f"use-{name}"), name, icon, fields.appending(at.path, name, ORDER))
            for name, icon in icons.items()
            if name not in taken
        ]
        lines = [self._tool(each) for each in at.members()]
        none = Line([Words("None yet. Any of the project’s actions and rule sets can be one.")])
        adders = [Menu(at.id("add"), "Tool", offers)] if offers else []
        return Group("section", lines or [none], "Tools", adders=adders)

    def _tool(self, at: At) -> Line:
        name = at.text
        marks = [("rule set", "")] if name in self.project.rulesets else [("not found", "bad")]
        if action := self.project.actions.get(name):
            marks = [(action.tier.value, "")]
            marks += [("asks for approval", "warn")] * action.needs_approval
            marks += [(f"only {', '.join(action.roles)}", "")] * bool(action.roles)
        badges = (Words(text, f"badge {tone}") for text, tone in marks)
        remove = fields.remover(at, f"Remove {name}", fields.pruning(at.path, 0))
        return Line([Words(name, "strong"), *badges], [remove])

    def _debug(self, at: At) -> Group:
        lines = [
            Line([Words(name, "strong environment"), *(_trace(at / name, key) for key in _TRACES)])
            for name in self.project.environments
        ]
        note = fields.note("What a run keeps in each environment. Only owners see prompts.")
        return Group("section", [*lines, note], "Debug traces")


def _instructions(at: At) -> Field:
    field = fields.optional(at, "Instructions", ORDER, "You help …", "full tall", fields.LINES)
    field.kind, field.hint = "area", "{now}, {actor.id} and {context.<key>} are filled in."
    return field


def _trace(environment: At, key: str) -> Field:
    at, (label, usual) = environment / "debug" / key, _TRACES[key]

    def change(text: str, ticked: str) -> str:
        if bool(ticked) == usual:
            return fields.pruning(at.path, 0)(text)
        return edits.set_value(text, at.path, TRUE if ticked else FALSE)

    is_on = typed.is_true(at.value) if at.is_written else usual
    return Field("check", at.id("value"), label, "on" if is_on else "", change)
