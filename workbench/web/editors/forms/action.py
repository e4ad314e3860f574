"""The form of action.yaml."""

from dataclasses import dataclass

from workbench.core.actions.tiers import TIER_MEANINGS
from workbench.core.model.definitions import Operation, Tier
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.declarations import declarations, max_calls
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget, Words

ORDER = ("description", "tier", "inputs", "outputs", "roles", "approval", "script", "http",
         "simulate", "proposes", "maxCalls", "invariants")  # fmt: skip
WAYS = {
    "script": "A script",
    "http": "An HTTP request",
    "declaration": "Nothing: it is only declared, to be mocked",
}
_KEYS = {
    "script": ("command", "timeout", "network", "dryRun"),
    "http": ("connection", "method", "path"),
    "simulate": ("collection", "operation", "identity"),
}
_METHODS = {method: method for method in ("GET", "POST", "PUT", "PATCH", "DELETE")}
_APPROVAL = {"": "Only if irreversible", "true": "Always", "false": "Never"}


def way_of(data: Tree) -> str:
    return next((way for way in WAYS if find(data, (way,)) is not None), "declaration")


def shape_fault(data: Tree) -> str:
    """Why the form would lose something of this action, if it would."""
    if find(data, ("script",)) is not None and find(data, ("http",)) is not None:
        return "It has both script and http. Remove one."
    return fields.not_mappings(data, [(key,) for key in (*_KEYS, "inputs", "outputs")])


@dataclass(frozen=True)
class ActionForm:
    """The form of action.yaml. `starts` holds what `script` and `http` begin as, when the form is
    switched to them."""

    data: Tree
    connections: list[str]
    starts: dict[str, Tree]

    def build(self) -> list[Widget]:
        about = self._text("description", "Description", "full prose", "What this action does")
        return [
            Group("fields", [about]),
            Group("section", [self._tier()], "Tier"),
            Group("section", [Group("fields", self._way())], "How it runs"),
            declarations(*self._at("inputs"), "Input", ORDER),
            declarations(*self._at("outputs"), "Output", ORDER),
            Group("section", [Group("fields", self._stand_in())], "When others call it in a test"),
            Group("section", [Group("fields", self._guards())], "When an assistant calls it"),
            *fields.kept(self.data, ORDER),
            *(line for key in _KEYS for line in fields.kept(find(self.data, (key,)), _KEYS[key])),
        ]

    def _at(self, key: str) -> tuple[At, "Tree | None"]:
        at = At()
        for step in key.split("."):
            at /= step
        return at, find(self.data, at.path)

    def _text(
        self,
        key: str,
        label: str,
        style: str,
        example: str,
        reading: fields.FieldReading = fields.TEXT,
    ) -> Field:
        order = _KEYS.get(key.rpartition(".")[0], ORDER)
        return fields.entry(
            *self._at(key), label, reading, order=order, placeholder=example, style=style
        )

    def _tier(self) -> Field:
        tier = fields.option(*self._at("tier"), "Tier", {t.value: t.value for t in Tier}, ORDER)
        return fields.explained(tier, {each.value: TIER_MEANINGS[each] for each in Tier})

    def _way(self) -> list[Line | Group | Field]:
        def change(text: str, chosen: str) -> str:
            before = way_of(read(text))
            if chosen in self.starts:
                text = edits.set_value(text, (chosen,), self.starts[chosen], ORDER)
            return edits.remove(text, (before,))

        way = way_of(self.data)
        choice = fields.select("f:way", "Kind", way, WAYS.items(), change, "full")
        return [choice, *{"script": self._script, "http": self._http}.get(way, list)()]

    def _script(self) -> list[Field]:
        command = self._text(
            "script.command", "Command", "wide mono", "python3 main.py", fields.COMMAND
        )
        command.hint = "No shell. It reads its inputs as JSON on stdin, and prints its outputs."
        ticks = {
            "network": "It needs the network",
            "dryRun": "Start it in dry runs too: it changes nothing when CASEWRIGHT_DRY_RUN=1",
        }
        checks = [
            fields.check(*self._at(f"script.{key}"), label, _KEYS["script"])
            for key, label in ticks.items()
        ]
        limit = self._text("script.timeout", "Seconds", "short", "30", fields.VALUE)
        return [command, limit, *checks]

    def _http(self) -> list[Field]:
        connection = fields.pick(*self._at("http.connection"), "Connection", self.connections)
        method = fields.option(*self._at("http.method"), "Method", _METHODS, _KEYS["http"], "POST")
        path = self._text("http.path", "Path", "full mono", "/orders/{orderId}/refund")
        rest = "query" if method.value == "GET" else "JSON body"
        path.hint = f"{{name}} is filled from that input. The other inputs are the {rest}."
        if not self.connections:
            connection.hint = "The project has no http connection. An owner adds one in Settings."
        return [connection, method, path]

    def _stand_in(self) -> list[Line | Group | Field]:
        def change(text: str, chosen: str) -> str:
            if not chosen:
                return edits.remove(text, ("simulate",))
            if not find(read(text), ("simulate",)):
                return edits.set_value(text, ("simulate",), {"operation": chosen}, ORDER)
            return edits.set_value(text, ("simulate", "operation"), chosen, _KEYS["simulate"])

        at, value = self._at("simulate.operation")
        offered = [("", "Nothing"), *((each.value, f"{each} records") for each in Operation)]
        operation = fields.select(
            at.id("value"), "With no mock, simulate", typed.shown_text(value), offered, change
        )
        operation.style = "" if find(self.data, ("simulate",)) else "half"
        shown: list[Line | Group | Field] = [operation]
        if find(self.data, ("simulate",)):
            shown.append(self._text("simulate.collection", "In the collection", "", "refunds"))
            shown.append(self._text("simulate.identity", "Matched on", "", "id", fields.NAMES))
        if self._at("tier")[1] == Tier.READ_ONLY or self._at("proposes")[1] is not None:
            shown.append(self._proposes())
        if any(self._at(key)[1] is not None for key in ("proposes", "maxCalls")):
            shown.append(max_calls(self.data, ORDER, "Most calls that it may propose", "half"))
        note = "Inside a rule set’s or an assistant’s test it never runs."
        return [*shown, Line([Words(note, "hint")])]

    def _proposes(self) -> Field:
        outputs = find(self.data, ("outputs",))
        names = {name: name for name in outputs if name} if isinstance(outputs, dict) else {}
        label = "Output that proposes actions"
        field = fields.option(*self._at("proposes"), label, {"": "None", **names}, ORDER)
        field.style = "half"
        return field

    def _guards(self) -> list[Line | Group | Field]:
        approval = fields.option(*self._at("approval"), "Ask for approval", _APPROVAL, ORDER)
        approval.style = "half"
        return [self._text("roles", "Roles that may", "half", "Anyone", fields.NAMES), approval]
