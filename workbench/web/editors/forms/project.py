"""The form of project.yaml. Its connections have forms of their own, in Settings."""

from functools import partial

from workbench.core.language.wording import count
from workbench.core.model.project import default_environments
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Tree, find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import (
    At,
    Button,
    Change,
    Edit,
    Field,
    Group,
    Line,
    Widget,
    Words,
)

ORDER = ("format", "name", "description", "timeZone", "connections", "ai", "environments")
_ENVIRONMENTS = At() / "environments"
_NOTE = (
    "In the order of promotion; the first is the default. In a disposable one, tests really send "
    "the requests of soft actions. One with a new name is a new environment: it serves no "
    "release, and its gate in Settings starts open."
)


def shape_fault(data: Tree) -> str:
    named = (at.path for at, _ in fields.entries(_ENVIRONMENTS, find(data, _ENVIRONMENTS.path)))
    return fields.not_mappings(data, [_ENVIRONMENTS.path, *named])


def with_environments(text: str) -> str:
    """Write the default ones down, since naming one would do away with the others."""
    if find(read(text), _ENVIRONMENTS.path) == (listed := _environments(read(text))):
        return text
    return edits.set_value(text, _ENVIRONMENTS.path, listed, ORDER)


def project_form(data: Tree) -> list[Widget]:
    def optional(key: str, label: str, example: str, style: str) -> Field:
        at, value = At() / key, find(data, (key,))
        return fields.entry(
            at, value, label, fields.TEXT, order=ORDER, placeholder=example, style=style
        )

    zone = optional("timeZone", "Time zone", "UTC", "half")
    zone.suggests = "zones"
    about = optional("description", "Description", "What this project is for", "full prose")
    listed = _environments(data)
    lines: list[Line | Group | Field] = [
        _environment(at, each, list(listed)) for at, each in fields.entries(_ENVIRONMENTS, listed)
    ]
    add = Button(_ENVIRONMENTS.id("add"), "Environment", "plus", _adding([]))
    return [
        Group("fields", [optional("name", "Name", "my-project", "half"), zone, about]),
        Group("section", [Line([Words(_NOTE, "hint")]), *lines], "Environments", adders=[add]),
        Line([Words("Connections and the project’s AI are edited in Settings.", "hint")]),
        *fields.kept(data, ORDER),
    ]


def _environments(data: Tree) -> dict[str, Tree]:
    if isinstance(written := find(data, _ENVIRONMENTS.path), dict) and written:
        return written
    return {
        name: {"disposable": TRUE} if each.disposable else {}
        for name, each in default_environments().items()
    }


def _environment(at: At, written: Tree, names: list[str]) -> Line:
    name = fields.key_name(at, "Environment")
    disposable = fields.check(at / "disposable", find(written, ("disposable",)), "Disposable")
    for field in (name, disposable):
        field.change = partial(_changed, field.change)
    line = Line([name, disposable])
    remove = "Remove it"
    if isinstance(own := find(written, ("connections",)), dict) and own:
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
        text, path = with_environments(text), (*_ENVIRONMENTS.path, "")
        is_waiting = find(read(text), path) is not None
        return text if is_waiting else edits.set_value(text, path, {}, ["", *later])

    return edit
