"""The rule builder."""

from workbench.core.formats.editing import edits
from workbench.core.formats.editing.tree import FALSE, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.steps import Steps
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Field, Group, Widget

ORDER = (
    "name",
    "description",
    "priority",
    "enabled",
    "effective",
    "expires",
    "acceptRisk",
    "when",
    "then",
    "else",
)


def rule_form(data: Tree, position: int, words: Vocabulary) -> list[Widget]:
    at = At(("rules", position), "rule")
    rule = find(data, at.path)
    if not isinstance(rule, dict):
        return [] if rule is None else [fields.as_written(at, rule, "Rule")]

    def optional(key: str, label: str, placeholder: str, style: str = "") -> Field:
        value = rule.get(key)
        return fields.entry(
            at / key, value, label, order=ORDER, placeholder=placeholder, style=style
        )

    name = fields.entry(at / "name", rule.get("name"), "Name", fields.TEXT, style="wide")
    about = fields.entry(
        at / "description", rule.get("description"), "Description", fields.TEXT, order=ORDER
    )
    about.style, about.placeholder = "full", "Why this rule exists (optional)"
    facts = [
        name,
        optional("priority", "Priority", "0", "short"),
        optional("effective", "From", "YYYY-MM-DD", "date"),
        optional("expires", "Until (excluded)", "YYYY-MM-DD", "date"),
    ]
    steps = Steps(words)
    form: list[Widget] = [
        Group("fields", [*facts, about]),
        Conditions(words).section(at / "when", rule.get("when"), ORDER),
        steps.section(at / "then", rule.get("then"), "Then", ORDER),
    ]
    if "else" in rule or find(data, ("mode",)) != "inference":
        form.append(steps.section(at / "else", rule.get("else"), "Otherwise", ORDER))
    risk = fields.entry(
        at / "acceptRisk",
        rule.get("acceptRisk"),
        "Accepted risk",
        fields.TEXT,
        order=ORDER,
        placeholder="Why AI may cause an irreversible call here without a person (optional)",
        style="full",
    )
    return [*form, Group("fields", [risk]), *fields.kept(rule, ORDER)]


def toggle(text: str, position: int, rule: Tree) -> str:
    path = ("rules", position, "enabled")
    if typed.is_false(find(rule, ("enabled",))):
        return edits.remove(text, path)
    return edits.set_value(text, path, FALSE, ORDER)
