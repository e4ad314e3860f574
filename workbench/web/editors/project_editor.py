"""The form of project.yaml. Its connections have forms of their own, in Settings."""

from dataclasses import replace
from functools import cache, partial
from zoneinfo import available_timezones

from workbench.core.language.wording import count
from workbench.core.model.problems import Problem
from workbench.core.model.project import default_environments
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Tree, find
from workbench.web.editors.editor import FormEditor, Parts
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.declarations import description
from workbench.web.editors.forms.widgets import At, Button, Change, Edit, Group, Line, Widget, Words

ORDER = ("format", "name", "description", "timeZone", "connections", "ai", "environments")
_PATH = ("environments",)
_NOTE = (
    "In the order of promotion; the first is the default. In a disposable one, tests really send "
    "the requests of soft actions. One with a new name is a new environment: it serves no "
    "release, and its gate in Settings starts open."
)


def with_environments(text: str) -> str:
    """Write the default ones down, since naming one would do away with the others."""
    if find(read(text), _PATH) == (listed := _environments(read(text))):
        return text
    return edits.set_value(text, _PATH, listed, ORDER)


class ProjectEditor(FormEditor):
    def shape_fault(self) -> str:
        at = self.top.down(_PATH)
        return fields.not_mappings([at, *at.entries()])

    def parts(self, text: str) -> Parts:
        top = At.top(text)
        name = fields.optional(top / "name", "Name", ORDER, "my-project", "half")
        zone = fields.optional(top / "timeZone", "Time zone", ORDER, "UTC", "half")
        zone.suggests = "zones"
        at = replace(top.down(_PATH), value=_environments(read(text)))
        lines = [fields.note(_NOTE), *(_environment(each, at.keys) for each in at.entries())]
        add = Button(at.id("add"), "Environment", "plus", _adding([]))
        form: list[Widget] = [
            Group("fields", [name, zone, description(top, ORDER, "What this project is for")]),
            Group("section", lines, "Environments", adders=[add]),
            fields.note("Connections and the project’s AI are edited in Settings."),
            *fields.kept(top, ORDER),
        ]
        return {"form": form}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {**super().context(problems), "lists": {"zones": _zones()}}


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _environments(data: Tree) -> dict[str, Tree]:
    if isinstance(written := find(data, _PATH), dict) and written:
        return written
    return {
        name: {"disposable": TRUE} if each.disposable else {}
        for name, each in default_environments().items()
    }


def _environment(at: At, names: list[str]) -> Line:
    name = fields.key_name(at, "Environment")
    disposable = fields.check(at / "disposable", "Disposable")
    for field in (name, disposable):
        field.change = partial(_changed, field.change)
    line = Line([name, disposable])
    remove = "Remove it"
    if own := (at / "connections").keys:
        remove += f", with its {count(len(own), 'connection')}"
        line.parts.append(Words(f"{count(len(own), 'connection')} of its own", "badge"))
    before = _adding(names[names.index(name.value) :])
    line.actions.append(Button(at.id("add-before"), "Add one before it", "plus", before))
    if names[1:]:
        line.actions.append(
            fields.remover(at, remove, lambda text: edits.remove(with_environments(text), at.path))
        )
    return line


def _changed(change: Change, text: str, entered: str) -> str:
    return change(with_environments(text), entered)


def _adding(later: list[str]) -> Edit:
    def edit(text: str) -> str:
        text, path = with_environments(text), (*_PATH, "")
        is_waiting = find(read(text), path) is not None
        return text if is_waiting else edits.set_value(text, path, {}, ["", *later])

    return edit
