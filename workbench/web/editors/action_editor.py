"""An action's definition, as a form."""

from workbench.core.actions.tiers import TIER_MEANINGS
from workbench.core.model.definitions import Operation, Tier
from workbench.core.model.problems import Problem
from workbench.core.model.project import SIMULATORS_FOLDER
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.rendering import flow
from workbench.core.yaml.tree import Tree, find
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.editor import Parts
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.declarations import declarations, description, max_calls
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget, Words
from workbench.web.editors.languages import is_script
from workbench.web.editors.starters import COMMAND, SIMULATOR, http_connections

ORDER = ("description", "tier", "inputs", "inputSchema", "outputs", "roles", "approval", "script",
         "http", "simulate", "proposes", "maxCalls", "invariants")  # fmt: skip
WAYS = {
    "script": "A script",
    "http": "An HTTP request",
    "declaration": "Nothing: it is only declared, to be mocked",
}
_KEYS = {
    "script": ("command", "timeout", "network", "dryRun"),
    "http": ("connection", "method", "path"),
    "simulate": ("collection", "operation", "identity", "script", "timeout"),
}
_METHODS = {method: method for method in ("GET", "POST", "PUT", "PATCH", "DELETE")}
_APPROVAL = {"": "Only if irreversible", "true": "Always", "false": "Never"}


class ActionEditor(DefinitionEditor):
    template = "editors/action.html"

    @property
    def takes_invariants(self) -> bool:
        return "proposes" in self.top.keys

    def shape_fault(self) -> str:
        if "script" in self.top.keys and "http" in self.top.keys:
            return "It has both script and http. Remove one."
        if "inputs" in self.top.keys and "inputSchema" in self.top.keys:
            return "It has both inputs and inputSchema. Remove one."
        return fields.not_mappings(self.top / key for key in (*_KEYS, "inputs", "outputs"))

    def context(self, problems: list[Problem]) -> dict[str, object]:
        commands = self.top / "script" / "command", self.top / "simulate" / "script"
        words = [at.text for command in commands for at in command.members()]
        prefix = f"{SIMULATORS_FOLDER}/"
        paths = sorted(self.place.files) if commands[1].is_written else ()
        shared = [path for path in paths if path.startswith(prefix)]
        known = {*self.place.own_files(), *(path.removeprefix(prefix) for path in shared)}
        absent = (w for w in words if is_script(w) and w not in known)
        return {
            **super().context(problems),
            "has_script": "script" in self.top.keys or commands[1].is_written,
            "has_simulator": commands[1].is_written,
            "simulators": shared,
            "unwritten": next((word for word in absent if "/" not in word), ""),
        }

    def parts(self, text: str) -> Parts:
        top = At.top(text)
        guards = [
            fields.optional(top / "roles", "Roles that may", ORDER, "Anyone", "half", fields.NAMES),
            fields.option(top / "approval", "Ask for approval", _APPROVAL, ORDER, style="half"),
        ]
        head = [
            Group("fields", [description(top, ORDER, "What this action does")]),
            Group("section", [_tier(top / "tier")], "Tier"),
            Group("section", [Group("fields", self._way(top))], "How it runs"),
        ]
        form: list[Widget] = [
            _inputs(top),
            declarations(top / "outputs", "Output", ORDER),
            Group("section", [Group("fields", _stand_in(top))], "When others call it in a test"),
            Group("section", [Group("fields", guards)], "When an assistant calls it"),
            *fields.kept(top, ORDER),
            *(line for key in _KEYS for line in fields.kept(top / key, _KEYS[key])),
        ]
        return {"head": head, "form": form, **super().parts(text)}

    def _way(self, top: At) -> list[Field]:
        connections = http_connections(self.place.loaded)
        starts: dict[str, Tree] = {
            "script": {"command": [*COMMAND]},
            "http": {"connection": next(iter(connections), "")},
        }

        def change(text: str, chosen: str) -> str:
            before = _way_of(At.top(text))
            if chosen in starts:
                # Looking at another way to run it, and coming back, loses nothing that was saved.
                saved = find(self.place.tree_of(self.draft.file), (chosen,))
                text = edits.set_value(text, (chosen,), saved or starts[chosen], ORDER)
            return edits.remove(text, (before,))

        way = _way_of(top)
        choice = fields.select("f:way", "Kind", way, WAYS.items(), change, "full")
        if way == "script":
            return [choice, *_script(top / way)]
        return [choice, *_http(top / way, connections)] if way == "http" else [choice]


def _way_of(top: At) -> str:
    return next((way for way in WAYS if (top / way).is_written), "declaration")


def _inputs(top: At) -> Group:
    """A JSON Schema is shown by its properties, and left as it is."""
    if "inputSchema" not in top.keys:
        return declarations(top / "inputs", "Input", ORDER)
    properties = (top / "inputSchema" / "properties").entries()
    lines = [
        Line([Words(str(at.path[-1])), Words(flow(at.value or {}), "hint")]) for at in properties
    ]
    note = fields.note("From its inputSchema, which is kept as written, and edited in the YAML.")
    return Group("section", [*lines, note], "Inputs")


def _tier(at: At) -> Field:
    """Radio buttons, each with what it means."""
    meanings = {each.value: TIER_MEANINGS[each] for each in Tier}
    tier = fields.option(at, "Tier", meanings, ORDER)
    tier.kind = "radio"
    offered = [value for value, _ in tier.options if value]
    tier.options = [(value, meanings.get(value, "There is no such choice.")) for value in offered]
    return tier


def _script(at: At) -> list[Field]:
    keys, dry = _KEYS["script"], "it changes nothing when CASEWRIGHT_DRY_RUN=1"
    command = fields.optional(
        at / "command", "Command", keys, "python3 main.py", "wide mono", fields.COMMAND
    )
    command.hint = "No shell. It reads its inputs as JSON on stdin, and prints its outputs."
    return [
        command,
        fields.optional(at / "timeout", "Seconds", keys, "30", "short", fields.VALUE),
        fields.check(at / "network", "It needs the network", keys),
        fields.check(at / "dryRun", f"Start it in dry runs too: {dry}", keys),
    ]


def _http(at: At, connections: list[str]) -> list[Field]:
    keys = _KEYS["http"]
    connection = fields.pick(at / "connection", "Connection", connections)
    method = fields.option(at / "method", "Method", _METHODS, keys, "POST")
    path = fields.optional(at / "path", "Path", keys, "/orders/{orderId}/refund", "full mono")
    rest = "query" if method.value == "GET" else "JSON body"
    path.hint = f"{{name}} is filled from that input. The other inputs are the {rest}."
    if not connections:
        connection.hint = "The project has no http connection. An owner adds one in Settings."
    return [connection, method, path]


def _stand_in(top: At) -> list[Widget]:
    at, proposes, keys = top / "simulate", top / "proposes", _KEYS["simulate"]
    operation, by_script = at / "operation", "script" in at.keys

    def change(text: str, chosen: str) -> str:
        if not chosen:
            return edits.remove(text, at.path)
        if chosen == "script":
            return edits.set_value(text, at.path, {"script": [*SIMULATOR]}, ORDER)
        if by_script or not find(read(text), at.path):
            return edits.set_value(text, at.path, {"operation": chosen}, ORDER)
        return edits.set_value(text, operation.path, chosen, keys)

    offered = [("", "Nothing"), *((each.value, f"{each} records") for each in Operation)]
    offered.append(("script", "with a script"))
    label, style = "With no mock, simulate", "" if at.value else "half"
    way = "script" if by_script else operation.text
    shown = [fields.select(operation.id("value"), label, way, offered, change, style)]
    if by_script:
        command = fields.entry(at / "script", "Its command", fields.COMMAND, "wide mono")
        command.hint = f"Its file is this action’s own, or shared in {SIMULATORS_FOLDER}/."
        seconds = fields.optional(at / "timeout", "Seconds", keys, "10", "short", fields.VALUE)
        shown += [command, seconds]
    elif at.value:
        shown.append(fields.optional(at / "collection", "In the collection", keys, "refunds"))
        shown.append(fields.optional(at / "identity", "Matched on", keys, "id", "", fields.NAMES))
    if (top / "tier").value == Tier.READ_ONLY or proposes.is_written:
        names = {"": "None"} | {name: name for name in (top / "outputs").keys if name}
        label = "Output that proposes actions"
        shown.append(fields.option(proposes, label, names, ORDER, style="half"))
    if proposes.is_written or (top / "maxCalls").is_written:
        shown.append(max_calls(top, ORDER, "Most calls that it may propose", "half"))
    return [
        *shown,
        fields.note("Inside a rule set’s or an assistant’s test the action itself never runs."),
    ]
