"""The form of a case's `user`: its goal, and the model that plays it."""

from dataclasses import replace
from itertools import dropwhile, takewhile

from workbench.core.formats.case_shapes import is_prose
from workbench.core.model.cases import SimulatedUser
from workbench.core.yaml import edits
from workbench.core.yaml.tree import is_null
from workbench.web.editors.forms import case, fields
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line

_KEYS = ("goal", "maxTurns", "connection")


def adder(top: At) -> Button:
    start = fields.setting(top / "user", {"goal": ""}, case.ORDER)
    return Button((top / "user").id("add"), "A model plays the user", "sparkles", start)


def section(top: At) -> Group:
    at, usual = top / "user", str(SimulatedUser("").max_turns)
    if not isinstance(at.value, dict):
        return Group("section", [fields.as_written(at, "User")], "Simulated user")
    shown = [
        _goal(at),
        fields.optional(at / "maxTurns", "Most turns", _KEYS, usual, "half", fields.VALUE),
        fields.optional(at / "connection", "Played by", _KEYS, "The project’s ai", "half"),
    ]
    head = Line([], [fields.remover(at, "Remove the simulated user")])
    kept = fields.kept(at, [*_KEYS, *_rest_of_goal(at)])
    return Group("section turn", [Group("fields", shown), *kept], "Simulated user", head)


def _rest_of_goal(at: At) -> list[str]:
    """Between braces, YAML takes the words after a comma for keys. The loader joins them."""
    later = list(dropwhile(lambda key: key != "goal", at.keys))[1:]
    return list(takewhile(lambda key: is_prose(key) and is_null((at / key).value), later))


def _goal(at: At) -> Field:
    hint, rest = "You want order A-17 refunded.", _rest_of_goal(at)
    field = fields.entry(at / "goal", "Goal", fields.LINES, "full prose", placeholder=hint)

    def change(text: str, entered: str) -> str:
        for key in rest:
            text = edits.remove(text, (at / key).path)
        return field.change(text, entered)

    return replace(field, value=", ".join([field.value, *rest]), change=change)
