"""The fields that a case has whatever it tests, some of which `_defaults.yaml` has too."""

from workbench.core.yaml.tree import FALSE, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, ButtonAction, Field, Group

ORDER = ("caseId", "description", "tags", "metadata", "skip", "useDefaults", "asOf",
         "allowLiveAi", "repeat", "input", "answers", "approvals", "fixtures", "mocks", "expected",
         "steps")  # fmt: skip
_REPEAT = {"times": ("Run it this many times", "1"), "mustPass": ("Of which must pass", "All")}
# `skip: false` runs the case, as a blank does.
_REASON = fields.FieldReading(
    str.strip, lambda why: "" if typed.is_false(why) else typed.shown_text(why)
)


def about(data: Tree, *, has_defaults: bool) -> Group:
    group = Group(
        "fields",
        [
            _optional(data, "caseId", "Name", fields.TEXT, "gold-gets-a-full-refund"),
            tags(data),
            _optional(data, "description", "Description", fields.TEXT, "What this case proves"),
            _optional(data, "skip", "Skip, because", _REASON, "Leave blank to run it"),
        ],
    )
    if (written := find(data, ("useDefaults",))) is not None or has_defaults:
        label = "Inherit nothing from the defaults"
        alone = fields.check(At() / "useDefaults", written, label, ORDER, FALSE)
        alone.effect = ButtonAction.SHAPE
        group.children.append(alone)
    return group


def tags(data: Tree) -> Field:
    return _optional(data, "tags", "Tags", fields.NAMES, "smoke, billing")


def metadata(data: Tree) -> Field:
    return _optional(data, "metadata", "Metadata", fields.PAIRS, "ticket: 7", "full")


def live_ai(data: Tree, *, converses: bool) -> Field:
    label = "Ask the project’s model where an AI condition has no mock"
    if converses:
        label = "Allow live AI: the project’s model judges rubrics and AI conditions"
    return fields.check(At() / "allowLiveAi", find(data, ("allowLiveAi",)), label, ORDER)


def repeat(data: Tree) -> list[Field]:
    return [_repeat(data, key) for key in _REPEAT]


def _repeat(data: Tree, key: str) -> Field:
    at, (label, usual) = At() / "repeat" / key, _REPEAT[key]
    field = fields.entry(
        at, find(data, at.path), label, order=ORDER, placeholder=usual, style="half"
    )
    write, remove = field.change, fields.pruning(at.path, 0)
    field.change = lambda text, entered: write(text, entered) if entered.strip() else remove(text)
    return field


def _optional(
    data: Tree, key: str, label: str, reading: fields.FieldReading, hint: str, style: str = "half"
) -> Field:
    at, value = At() / key, find(data, (key,))
    return fields.entry(at, value, label, reading, order=ORDER, placeholder=hint, style=style)
