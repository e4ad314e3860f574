"""An assistant's definition as a form, with its knowledge, its evidence and its own files."""

from workbench.apps.accounts.rights import Right
from workbench.core.connections import PYTHON, Role, plays
from workbench.core.model.definitions import ASK
from workbench.core.model.problems import Problem
from workbench.core.yaml import edits, typed
from workbench.core.yaml.tree import FALSE, TRUE
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.editor import Parts
from workbench.web.editors.evidence import evidence_of
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.declarations import declarations, description, max_calls
from workbench.web.editors.forms.variants import variants_section
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Menu, Widget, Words
from workbench.web.editors.starters import connection_types

ORDER = ("description", "connection", "instructions", "inputs", "tools", "fence", "maxSteps",
         "maxCalls", "variants", "environments", "invariants")  # fmt: skip
# Each key of `debug`: its label, and what it is when it is not written.
_TRACES = {
    "enabled": ("Keep traces", True),
    "includeRuntimeLog": ("Runtime log", True),
    "includeCapabilityTrace": ("Tool calls", True),
    "includePromptTrace": ("Prompts", False),
}
_NOT_ITS_OWN = ("knowledge/", "evidence/", "tests/", "assistant.yaml")


class AssistantEditor(DefinitionEditor):
    template = "editors/assistant.html"

    def shape_fault(self) -> str:
        top, named = self.top, (self.top / "environments").entries()
        debugs = (at / "debug" for at in named)
        variants = [top / "variants", *(top / "variants").entries()]
        return fields.not_mappings(
            [top / "inputs", top / "environments", *named, *debugs, *variants]
        )

    def context(self, problems: list[Problem]) -> dict[str, object]:
        inside = self.place.own_files().items()
        return {
            **super().context(problems),
            "has_its_own_knowledge": self._is_only_remote(self.top) or self._is_python(self.top),
            "starts_here": self._can_be(self.top, Role.AGENT) and not self._has_a_path(),
            "fetches_tools": PYTHON in self._types(self.top) and Right.ACT in self.place.rights,
            "knowledge": [
                (name.removeprefix("knowledge/"), path)
                for name, path in inside
                if name.startswith("knowledge/")
            ],
            "own_files": [each for each in inside if not each[0].startswith(_NOT_ITS_OWN)],
            **evidence_of(self.place),
        }

    def parts(self, text: str) -> Parts:
        """What its type of connection has no use for is shown only if it is written."""
        top = At.top(text)
        runs_here = not self._is_only_remote(top)
        general = [description(top, ORDER, "What it does"), self._connection(top)]
        if (runs_here and not self._is_python(top)) or (top / "maxSteps").value:
            label = "Most steps in a turn"
            general.append(fields.entry(top / "maxSteps", label, order=ORDER, placeholder="12"))
        if runs_here or (top / "maxCalls").value:
            general.append(max_calls(top, ORDER, "Most calls in a turn"))
        if self._can_be(top, Role.MODEL) or not self._types(top) or (top / "instructions").value:
            general.append(_instructions(top / "instructions"))
        if self._can_be(top, Role.MODEL) or (top / "fence").is_written:
            general.append(_fence(top / "fence"))
        tools = [self._tools(top)] if runs_here or (top / "tools").value else []
        head = [Group("fields", general), *tools]
        inputs: list[Widget] = [declarations(top / "inputs", "Input", ORDER)]
        usable = connection_types(self.place.loaded, Role.ASSISTANT)
        form: list[Widget] = [
            variants_section(top, usable, ORDER),
            self._debug(top / "environments"),
            *fields.kept(top, ORDER),
        ]
        return {"head": head, "inputs": inputs, "form": form, **super().parts(text)}

    def _types(self, top: At) -> set[str]:
        usable = connection_types(self.place.loaded, Role.ASSISTANT)
        return usable.get((top / "connection").text, set())

    def _can_be(self, top: At, role: Role) -> bool:
        return any(plays(each, role) for each in self._types(top))

    def _is_only_remote(self, top: At) -> bool:
        return bool(self._types(top)) and not self._can_be(top, Role.MODEL | Role.AGENT)

    def _is_python(self, top: At) -> bool:
        return self._types(top) == {PYTHON}

    def _has_a_path(self) -> bool:
        loaded = self.place.loaded
        return len(loaded.code_paths(self.place.automation.name)) == len(loaded.environments)

    def _connection(self, top: At) -> Field:
        at = top / "connection"

        def connect(text: str, name: str) -> str:
            return edits.set_value(text, at.path, name, ORDER)

        usable = connection_types(self.place.loaded, Role.ASSISTANT)
        names = [(name, f"{name} ({', '.join(sorted(kinds))})") for name, kinds in usable.items()]
        field = fields.select(at.id("value"), "Connection", at.text, names, connect, "wide")
        if self._can_be(top, Role.REMOTE):
            field.hint = "The other side has the instructions, the knowledge and the real tools."
        elif self._is_python(top):
            field.hint = "Its instructions and approvals are in its code."
        return field

    def _tools(self, top: At) -> Group:
        at = top / "tools"
        taken = {each.text for each in at.members()}
        icons = dict.fromkeys(self.place.loaded.actions, "zap")
        icons |= dict.fromkeys(self.place.loaded.rulesets, "workflow")
        if self._can_be(top, Role.MODEL):
            icons.setdefault(ASK, "user")
        offers = [
            Button(at.id(f"use-{name}"), name, icon, fields.appending(at.path, name, ORDER))
            for name, icon in icons.items()
            if name not in taken
        ]
        is_guarded = not self._is_python(top)
        lines = [self._tool(each, is_guarded) for each in at.members()]
        none = Line([Words("None yet. Any of the project’s actions and rule sets can be one.")])
        adders = [Menu(at.id("add"), "Tool", offers)] if offers else []
        return Group("section", lines or [none], "Tools", adders=adders)

    def _tool(self, at: At, is_guarded: bool) -> Line:
        name = at.text
        other = ("built in", "") if name == ASK else ("not found", "bad")
        marks = [("rule set", "") if name in self.place.loaded.rulesets else other]
        if action := self.place.loaded.actions.get(name):
            marks = [(action.tier.value, "")]
        if action and is_guarded:
            marks += [("asks for approval", "warn")] * action.needs_approval
            marks += [(f"only {', '.join(action.roles)}", "")] * bool(action.roles)
        badges = (Words(text, f"badge {tone}") for text, tone in marks)
        remove = fields.remover(at, f"Remove {name}", fields.pruning(at.path, 0))
        return Line([Words(name, "strong"), *badges], [remove])

    def _debug(self, at: At) -> Group:
        lines = [
            Line([Words(name, "strong environment"), *(_trace(at / name, key) for key in _TRACES)])
            for name in self.place.loaded.environments
        ]
        note = fields.note("What a run keeps in each environment. Only owners see prompts.")
        return Group("section", [*lines, note], "Debug traces")


def _instructions(at: At) -> Field:
    field = fields.optional(at, "Instructions", ORDER, "You help …", "full tall", fields.LINES)
    field.kind, field.hint = "area", "{now}, {actor.id} and {context.<key>} are filled in."
    return field


def _fence(at: At) -> Field:
    def change(text: str, ticked: str) -> str:
        return (
            edits.set_value(text, at.path, TRUE, ORDER)
            if ticked
            else fields.pruning(at.path, 0)(text)
        )

    label = "Put markers round untrusted text, and tell the model that it is data"
    return Field("check", at.id("value"), label, "on" if typed.is_true(at.value) else "", change)


def _trace(environment: At, key: str) -> Field:
    at, (label, usual) = environment / "debug" / key, _TRACES[key]

    def change(text: str, ticked: str) -> str:
        if bool(ticked) == usual:
            return fields.pruning(at.path, 0)(text)
        return edits.set_value(text, at.path, TRUE if ticked else FALSE)

    is_on = typed.is_true(at.value) if at.is_written else usual
    return Field("check", at.id("value"), label, "on" if is_on else "", change)
