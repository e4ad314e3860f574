"""A rule set's description, mode and declared inputs."""

from workbench.core.formats.editing.tree import Tree, find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.declarations import declarations
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget

ORDER = ("description", "mode", "maxFirings", "maxCalls", "inputs", "rules", "invariants")
MODES = {"sequential": "Sequential: each rule once", "inference": "Inference: until none fires"}


def settings_form(data: Tree) -> list[Widget]:
    at = At()
    given = data if isinstance(data, dict) else {}
    about = fields.entry(
        at / "description",
        given.get("description"),
        "Description",
        fields.TEXT,
        order=ORDER,
        placeholder="What this rule set decides",
        style="full prose",
    )
    mode = fields.option(at / "mode", given.get("mode"), "Mode", MODES, ORDER, "sequential")
    mode.style = "wide"
    general: list[Line | Group | Field] = [about, mode]
    if given.get("mode") == "inference" or given.get("maxFirings"):
        limit = at / "maxFirings", given.get("maxFirings"), "Most firings"
        general.append(fields.entry(*limit, order=ORDER, placeholder="1000", style="date"))
    general.append(max_calls(data, ORDER, "Most calls", "date"))
    inputs = declarations(at / "inputs", given.get("inputs"), "Input", ORDER)
    return [Group("fields", general), inputs, *fields.kept(data, ORDER)]


def max_calls(data: Tree, order: tuple[str, ...], label: str, style: str = "") -> Field:
    at = At() / "maxCalls"
    return fields.entry(at, find(data, at.path), label, order=order, placeholder="20", style=style)
