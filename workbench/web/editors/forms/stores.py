"""Files and records in a case: those that it starts with, and those that it expects afterwards."""

from dataclasses import dataclass
from functools import partial

from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Bare, Tree, find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import At, Button, Group, Line, Words

KEYS = ("files", "records")
# A file's leading and trailing spaces and line breaks are part of it.
_REFERENCE = "sameAsAfter"
_OF_A_CALL = ("call", "with", "mayBeRefused")
_CONTENT = fields.FieldReading(str, typed.shown_text)


@dataclass(frozen=True)
class Stores:
    """The form of a case's files and records. `at` is `fixtures` or an `expected`, and `order` that
    of the keys around it."""

    at: At
    order: tuple[str, ...] = ()

    def fixtures(self) -> Group:
        lines = [*self._files(expected=False), *self._collections("Records of", expected=False)]
        adders = [
            self._adder("files", "add", "File", "plus", "", ""),
            self._adder("records", "add", "Records", "plus", "", [{}]),
            self._adder("records", "add-file", "Records from a file", "plus", "", {"file": ""}),
        ]
        return Group("section", lines, "Starts with", adders=adders)

    def expected(self) -> list[Line | Group]:
        lines, files = self._files(expected=True), self.at / "files"
        if lines:
            lines.append(fields.note("Any file that is not listed fails the case."))
        elif files.value == {}:
            remove = self._remover(files, "Remove “No files”")
            lines.append(Line([Words("Files", "lead"), Words("there are none")], remove))
        # Records of a shape that has no collections are named as kept.
        others = [key for key in self.at.keys if key != "records"]
        return [
            *lines,
            *(self._collections("All records of", expected=True) or fields.kept(self.at, others)),
        ]

    def offers(self) -> list[Button]:
        offers = [
            self._adder("files", "add", "File and its text", "file-text", "", ""),
            self._adder("files", "add-any", "File with any text", "file", "", TRUE),
            self._adder("files", "add-count", "Number of files", "folder", "*", Bare("1")),
            self._adder("records", "add", "Records", "table", "", [{}]),
            self._adder("records", "add-same", "Records as after calls", "table", _REFERENCE, []),
        ]
        if not (at := self.at / "files").is_written:
            offers.insert(3, Button(at.id("none"), "No files", "ban", fields.setting(at, {})))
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

    def _remover(self, at: At, label: str) -> list[Button]:
        return [fields.remover(at, label, fields.pruning(at.path, len(self.at.path) - 1))]

    def _files(self, *, expected: bool) -> list[Line | Group]:
        lines: list[Line | Group] = []
        for at in (self.at / "files").entries():
            name, remove = fields.key_name(at, "Path"), self._remover(at, "Remove this file")
            if expected and "*" in name.value:
                count = fields.entry(at, "How many", style="short")
                lines.append(Line([Words("Number of files", "lead"), name, count], remove))
            elif expected and typed.is_true(at.value):
                lines.append(Line([Words("File", "lead"), name, Words("with any text")], remove))
            else:
                text = fields.entry(at, "Its text", _CONTENT, "mono wide")
                text.kind = "area"
                head = Line([Words("File", "lead"), name], remove)
                lines.append(Group("nest", [Line([text])], head=head))
        return lines

    def _collections(self, lead: str, *, expected: bool) -> list[Line | Group]:
        groups: list[Line | Group] = []
        for at in (self.at / "records").entries():
            remove = self._remover(at.named(f"{at.name}.all"), "Remove this collection")
            if expected and at.path[-1] == _REFERENCE:
                groups.append(
                    _reference(
                        at, self._remover(at.named(f"{at.name}.all"), "Remove this expectation")
                    )
                )
                continue
            head = Line([Words(lead, "lead"), fields.key_name(at, "Collection")], remove)
            if not expected and at.keys == ["file"]:
                file = fields.entry(
                    at / "file", "File", fields.TEXT, "mono wide", placeholder="orders.json"
                )
                groups.append(Line([*head.parts, Words("are in"), file], remove))
                continue
            lines = [_record_line(record, at) for record in at.members()]
            add = Button(at.id("add"), "Record", "plus", fields.appending(at.path, {}))
            groups.append(Group("nest", lines or [Line([Words("None")])], head=head, adders=[add]))
        return groups


def _reference(at: At, remove: list[Button]) -> Group:
    lines = [_reference_call(call, at) for call in at.members()]
    head = Line([Words("Records", "lead"), Words("are as after only these calls")], remove)
    add = Button(at.id("add"), "Call", "plus", fields.appending(at.path, {"call": ""}))
    none = Line([Words("None, so every record is unchanged")])
    return Group("nest", lines or [none], head=head, adders=[add])


def _reference_call(at: At, calls: At) -> Line:
    # Without its last call it expects no change, which an empty key would not say.
    is_last = len(calls.members()) == 1
    emptying = partial(edits.replace, path=calls.path, value=[]) if is_last else None
    if "call" not in at.keys or set(at.keys) - set(_OF_A_CALL):
        return fields.as_written(at, "Call", emptying)
    action = fields.entry(at / "call", "Action", fields.TEXT, "mono key", suggests="calls")
    inputs = fields.optional(
        at / "with", "Inputs of the call", _OF_A_CALL, "name: value", "mono wide", fields.PAIRS
    )
    tolerance = fields.check(at / "mayBeRefused", "May be refused", _OF_A_CALL)
    return Line([action, inputs, tolerance], [fields.remover(at, "Remove this call", emptying)])


def _record_line(at: At, collection: At) -> Line:
    field = fields.entry(at, "Record", fields.PAIRS, "mono wide", placeholder="id: 7, name: Ada")
    is_lone = at.path == collection.path
    emptying = partial(edits.replace, path=at.path, value=[]) if is_lone else None
    return Line([field], [fields.remover(at, "Remove this record", emptying)])
