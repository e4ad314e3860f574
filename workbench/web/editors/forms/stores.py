"""Files and records in a case: those that it starts with, and those that it expects afterwards."""

from dataclasses import dataclass
from functools import partial

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Bare, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Words

KEYS = ("files", "records")
# A file's leading and trailing spaces and line breaks are part of it.
_CONTENT = fields.FieldReading(str, typed.shown_text)


@dataclass(frozen=True)
class Stores:
    """The form of a case's files and records. `at` is `fixtures` or an `expected`, and `order` that
    of the keys around it."""

    at: At
    holder: "Tree | None"
    order: tuple[str, ...] = ()

    def fixtures(self) -> Group:
        lines = [*self._files(expected=False), *self._collections("Records of")]
        adders = [
            self._adder("files", "add", "File", "plus", "", ""),
            self._adder("records", "add", "Records", "plus", "", [{}]),
        ]
        return Group("section", lines, "Starts with", adders=[*adders])

    def expected(self) -> list[Line | Group | Field]:
        lines = self._files(expected=True)
        if lines:
            lines.append(Line([Words("Any file that is not listed fails the case.", "hint")]))
        elif find(self.holder, ("files",)) == {}:
            at = self.at / "files"
            remove = fields.remover(at, "Remove “No files”", self._removing(at))
            lines.append(Line([Words("Files", "lead"), Words("there are none")], [remove]))
        if not (collections := self._collections("All records of")):
            unshown = find(self.holder, ("records",))
            return [*lines, *fields.kept(None if unshown is None else {"records": unshown}, ())]
        return [*lines, *collections]

    def offers(self) -> list[Button]:
        offers = [
            self._adder("files", "add", "File and its text", "file-text", "", ""),
            self._adder("files", "add-any", "File with any text", "file", "", TRUE),
            self._adder("files", "add-count", "Number of files", "folder", "*", Bare("1")),
            self._adder("records", "add", "Records", "table", "", [{}]),
        ]
        if find(self.holder, ("files",)) is None:
            at = self.at / "files"
            none = partial(edits.set_value, path=at.path, value={})
            offers.insert(3, Button(at.id("none"), "No files", "ban", none))
        return offers

    def _adder(self, key: str, role: str, label: str, icon: str, name: str, start: Tree) -> Button:
        at = self.at / key

        def edit(text: str) -> str:
            if find(read(text), (*at.path, name)) is not None:
                return text
            if not find(read(text), self.at.path):
                return edits.set_value(text, self.at.path, {key: {name: start}}, self.order)
            return edits.set_value(text, (*at.path, name), start)

        return Button(at.id(role), label, icon, edit)

    def _removing(self, at: At) -> Edit:
        return fields.pruning(at.path, len(self.at.path) - 1)

    def _files(self, *, expected: bool) -> list[Line | Group | Field]:
        lines: list[Line | Group | Field] = []
        for at, content in fields.entries(self.at / "files", find(self.holder, ("files",))):
            name = fields.key_name(at, "Path")
            remove = [fields.remover(at, "Remove this file", self._removing(at))]
            if expected and "*" in name.value:
                count = fields.entry(at, content, "How many", style="short")
                lines.append(Line([Words("Number of files", "lead"), name, count], remove))
            elif expected and typed.is_true(content):
                lines.append(Line([Words("File", "lead"), name, Words("with any text")], remove))
            else:
                text = fields.entry(at, content, "Its text", _CONTENT, style="mono wide")
                text.kind = "area"
                head = Line([Words("File", "lead"), name], remove)
                lines.append(Group("nest", [Line([text])], head=head))
        return lines

    def _collections(self, lead: str) -> list[Group]:
        groups = []
        for at, records in fields.entries(self.at / "records", find(self.holder, ("records",))):
            lines: list[Line | Group | Field] = [
                _record_line(place, record, at) for place, record in fields.members(at, records)
            ]
            head = Line(
                [Words(lead, "lead"), fields.key_name(at, "Collection")],
                [fields.remover(at.named("all"), "Remove this collection", self._removing(at))],
            )
            add = Button(at.id("add"), "Record", "plus", fields.appending(at.path, {}))
            groups.append(Group("nest", lines or [Line([Words("None")])], head=head, adders=[add]))
        return groups


def _record_line(at: At, record: Tree, collection: At) -> Line:
    field = fields.entry(
        at, record, "Record", fields.PAIRS, placeholder="id: 7, name: Ada", style="mono wide"
    )
    is_lone = at.path == collection.path
    emptying = partial(edits.replace, path=at.path, value=[]) if is_lone else None
    return Line([field], [fields.remover(at, "Remove this record", emptying)])
