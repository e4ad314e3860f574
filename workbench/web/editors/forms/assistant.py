"""The form of assistant.yaml."""

from dataclasses import dataclass

from workbench.core.connections import Role, plays
from workbench.core.model.project import ParsedProject
from workbench.core.yaml import edits
from workbench.core.yaml.tree import FALSE, TRUE, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.declarations import declarations, max_calls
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


def connection_types(project: ParsedProject) -> dict[str, set[str]]:
    """Of each connection that an assistant can use. Environments may differ."""
    found: dict[str, set[str]] = {}
    for group in (project.connections, *(e.connections for e in project.environments.values())):
        for name, connection in group.items():
            if plays(connection.type, Role.ASSISTANT):
                found.setdefault(name, set()).add(connection.type)
    return found


def shape_fault(data: Tree) -> str:
    """Why the form would lose something of this assistant, if it would."""
    named = [
        at.path for at, _ in fields.entries(At() / "environments", find(data, ("environments",)))
    ]
    debugs = ((*path, "debug") for path in named)
    return fields.not_mappings(data, [("inputs",), ("environments",), *named, *debugs])


@dataclass(frozen=True)
class AssistantForm:
    data: Tree
    project: ParsedProject

    @property
    def types(self) -> set[str]:
        chosen = typed.shown_text(find(self.data, ("connection",)))
        return connection_types(self.project).get(chosen, set())

    @property
    def is_only_remote(self) -> bool:
        return bool(self.types) and not self.can_be(Role.MODEL | Role.AGENT)

    def can_be(self, role: Role) -> bool:
        return any(plays(each, role) for each in self.types)

    def build(self) -> list[Widget]:
        """What its type of connection has no use for is shown only if it is written."""
        about = self._text("description", "Description", fields.TEXT, "full prose", "What it does")
        names = {
            name: f"{name} ({', '.join(sorted(kinds))})"
            for name, kinds in connection_types(self.project).items()
        }

        def connect(text: str, name: str) -> str:
            return edits.set_value(text, ("connection",), name, ORDER)

        chosen = typed.shown_text(find(self.data, ("connection",)))
        connection = fields.select(
            "f.connection:value", "Connection", chosen, names.items(), connect, "wide"
        )
        if self.can_be(Role.REMOTE):
            connection.hint = (
                "The other side has the instructions, the knowledge and the real tools."
            )
        general: list[Line | Group | Field] = [about, connection]
        if not self.is_only_remote or find(self.data, ("maxSteps",)):
            general.append(self._text("maxSteps", "Most steps in a turn", fields.VALUE, "", "12"))
        if not self.is_only_remote or find(self.data, ("maxCalls",)):
            general.append(max_calls(self.data, ORDER, "Most calls in a turn"))
        if self.can_be(Role.MODEL) or not self.types or find(self.data, ("instructions",)):
            general.append(self._instructions())
        has_tools = not self.is_only_remote or find(self.data, ("tools",))
        return [
            Group("fields", general),
            *([self._tools()] if has_tools else []),
            declarations(At() / "inputs", find(self.data, ("inputs",)), "Input", ORDER),
            self._debug(),
            *fields.kept(self.data, ORDER),
        ]

    def _text(
        self, key: str, label: str, reading: fields.FieldReading, style: str, hint: str
    ) -> Field:
        at, value = At() / key, find(self.data, (key,))
        return fields.entry(at, value, label, reading, order=ORDER, placeholder=hint, style=style)

    def _instructions(self) -> Field:
        field = self._text("instructions", "Instructions", fields.LINES, "full tall", "You help …")
        field.kind, field.hint = "area", "{now}, {actor.id} and {context.<key>} are filled in."
        return field

    def _tools(self) -> Group:
        at = At() / "tools"
        listed = fields.members(at, find(self.data, at.path))
        taken = {typed.shown_text(name) for _, name in listed}
        icons = dict.fromkeys(self.project.actions, "zap")
        icons |= dict.fromkeys(self.project.rulesets, "workflow")
        offers = [
            Button(at.id(f"use-{name}"), name, icon, fields.appending(at.path, name, ORDER))
            for name, icon in icons.items()
            if name not in taken
        ]
        lines: list[Line | Group | Field] = [self._tool(*each) for each in listed]
        none = Line([Words("None yet. Any of the project’s actions and rule sets can be one.")])
        adders: list[Button | Menu] = [Menu(at.id("add"), "Tool", offers)] if offers else []
        return Group("section", lines or [none], "Tools", adders=adders)

    def _tool(self, at: At, written: Tree) -> Line:
        name = typed.shown_text(written)
        marks = [("rule set", "")] if name in self.project.rulesets else [("not found", "bad")]
        if action := self.project.actions.get(name):
            marks = [(action.tier.value, "")]
            marks += [("asks for approval", "warn")] * action.needs_approval
            marks += [(f"only {', '.join(action.roles)}", "")] * bool(action.roles)
        badges = (Words(text, f"badge {tone}") for text, tone in marks)
        remove = fields.remover(at, f"Remove {name}", fields.pruning(at.path, 0))
        return Line([Words(name, "strong"), *badges], [remove])

    def _debug(self) -> Group:
        lines: list[Line | Group | Field] = [
            Line([Words(name, "strong environment"), *(self._trace(name, key) for key in _TRACES)])
            for name in self.project.environments
        ]
        note = Line(
            [Words("What a run keeps in each environment. Only owners see prompts.", "hint")]
        )
        return Group("section", [*lines, note], "Debug traces")

    def _trace(self, environment: str, key: str) -> Field:
        label, usual = _TRACES[key]
        at = At() / "environments" / environment / "debug" / key

        def change(text: str, ticked: str) -> str:
            if bool(ticked) == usual:
                return fields.pruning(at.path, 0)(text)
            return edits.set_value(text, at.path, TRUE if ticked else FALSE)

        written = find(self.data, at.path)
        is_on = usual if written is None else typed.is_true(written)
        return Field("check", at.id("value"), label, "on" if is_on else "", change)
