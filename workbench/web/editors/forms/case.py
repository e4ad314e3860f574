"""The fields that a case has whatever it tests, some of which `_defaults.yaml` has too."""

from workbench.core.yaml import typed
from workbench.core.yaml.tree import FALSE
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import At, Field, FieldEffect, Group

ORDER = ("caseId", "description", "tags", "metadata", "skip", "useDefaults", "asOf",
         "allowLiveAi", "replay", "repeat", "user", "input", "answers", "approvals", "fixtures",
         "mocks", "steps", "expected")  # fmt: skip
# `skip: false` runs the case, as a blank does.
_REASON = fields.FieldReading(
    str.strip, lambda why: "" if typed.is_false(why) else typed.shown_text(why)
)


def about(top: At, *, has_defaults: bool) -> Group:
    shown = [
        fields.optional(top / "caseId", "Name", ORDER, "gold-gets-a-full-refund", "half"),
        tags(top),
        fields.optional(top / "description", "Description", ORDER, "What this case proves", "half"),
        fields.optional(
            top / "skip", "Skip, because", ORDER, "Leave blank to run it", "half", _REASON
        ),
    ]
    if (top / "useDefaults").is_written or has_defaults:
        alone = fields.check(top / "useDefaults", "Inherit nothing from the defaults", ORDER, FALSE)
        alone.effect = FieldEffect.SHAPE
        shown.append(alone)
    return Group("fields", shown)


def tags(top: At) -> Field:
    return fields.optional(top / "tags", "Tags", ORDER, "smoke, billing", "half", fields.NAMES)


def metadata(top: At) -> Field:
    return fields.optional(top / "metadata", "Metadata", ORDER, "ticket: 7", "full", fields.PAIRS)


def live_ai(top: At, *, converses: bool) -> Field:
    label = "Ask the project’s model where an AI condition has no mock"
    if converses:
        label = "Allow live AI: the project’s model judges rubrics and AI conditions"
    return fields.check(top / "allowLiveAi", label, ORDER)


def repeat(at: At) -> list[Field]:
    return [
        _count(at / "times", "Run it this many times", "1"),
        _count(at / "mustPass", "Of which must pass", "All"),
    ]


def _count(at: At, label: str, usual: str) -> Field:
    field = fields.optional(at, label, ORDER, usual, "half", fields.VALUE)
    write, remove = field.change, fields.pruning(at.path, 0)
    field.change = lambda text, entered: write(text, entered) if entered.strip() else remove(text)
    return field
