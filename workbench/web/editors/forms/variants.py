"""An assistant's variants, in its form. What one leaves blank is as the assistant has it."""

from collections.abc import Mapping, Sequence

from workbench.core.connections import Role, plays
from workbench.core.formats.definition_shapes import VARIANT
from workbench.core.yaml import edits
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Widget, Words

_ORDER = tuple(VARIANT.shapes)
_SAME = "As the assistant"
_NOTE = "Other ways to set it up, to compare on the same cases. The assistant itself is “base”."
_FENCES = {"": _SAME, "true": "Marked", "false": "Not marked"}


def variants_section(top: At, usable: Mapping[str, set[str]], order: Sequence[str]) -> Group:
    """`usable` are the types of each connection that an assistant can have."""
    at = top / "variants"
    add = Button(at.id("add"), "Variant", "plus", fields.blank_entry(at.path, {}, order))
    shown = [_variant(each, (top / "connection").text, usable) for each in at.entries()]
    return Group("section", [*shown, fields.note(_NOTE)], "Variants", adders=[add])


def _variant(at: At, usual: str, usable: Mapping[str, set[str]]) -> Group:
    types = usable.get((at / "connection").text or usual, set())

    def is_of_use(key: str, role: Role) -> bool:
        return (at / key).is_written or not types or any(plays(each, role) for each in types)

    shown = [
        _connection(at / "connection", usable),
        fields.optional(at / "description", "Description", _ORDER, "What it tries", "half"),
    ]
    if is_of_use("instructions", Role.MODEL):
        text = fields.optional(
            at / "instructions", "Instructions", _ORDER, _SAME, "full", fields.LINES
        )
        text.kind = "area"
        shown.append(text)
    for key, label, reading in (
        ("tools", "Only these tools", fields.NAMES),
        ("maxSteps", "Most steps in a turn", fields.VALUE),
        ("maxCalls", "Most calls in a turn", fields.VALUE),
    ):
        if is_of_use(key, Role.MODEL | Role.AGENT):
            usual_text = "None" if (at / key).value == [] else _SAME
            shown.append(fields.optional(at / key, label, _ORDER, usual_text, "", reading))
    if is_of_use("fence", Role.MODEL):
        shown.append(fields.option(at / "fence", "Untrusted text", _FENCES, _ORDER))
    remove = fields.remover(at, "Remove this variant", fields.pruning(at.path, 0))
    name = Line([Words("Variant", "strong"), fields.key_name(at, "Variant’s name")], [remove])
    parts: list[Widget] = [name, Group("fields", shown), *fields.kept(at, _ORDER)]
    return Group("nest", parts)


def _connection(at: At, usable: Mapping[str, set[str]]) -> Field:
    def connect(text: str, name: str) -> str:
        return edits.set_value(text, at.path, name, _ORDER) if name else edits.remove(text, at.path)

    options = [("", _SAME), *((name, name) for name in usable)]
    return fields.select(at.id("value"), "Connection", at.text, options, connect, "half")
