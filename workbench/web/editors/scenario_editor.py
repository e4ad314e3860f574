"""What cases and their defaults share: inputs, mocks, the clock, fixtures and how they are run.

Also what `_defaults.yaml` files give to a case, and the editor of such a file.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from django.http import QueryDict
from msgspec import Struct
from msgspec.structs import replace

from workbench.core.formats.case_shapes import DEFAULTS
from workbench.core.formats.layout import is_defaults
from workbench.core.language.values import Context, Value, ValueType, same
from workbench.core.model.definitions import Action
from workbench.core.model.fields import Fields, field_at
from workbench.core.model.problems import Problem
from workbench.core.text import FileFault
from workbench.core.yaml import edits, typed
from workbench.core.yaml.nodes import Map, plain, read_documents
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Bare, Path, Tree, find, is_null, respelled
from workbench.web.editors.case_files import test_files, tests_folder
from workbench.web.editors.editor import FormEditor, Parts
from workbench.web.editors.forms import case, fields
from workbench.web.editors.forms.conversation import TurnForm
from workbench.web.editors.forms.stores import Stores
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget, Words
from workbench.web.place import Place
from workbench.web.scenario.form import ScenarioForm, read_scenario, scenario_form

_CONTEXT = ("input", "context")
_OF_A_CASE = (("repeat",), ("fixtures",), ("fixtures", "files"), ("fixtures", "records"))
_OF_A_STEP = ((), ("input",), ("input", "actor"), _CONTEXT, ("expected",), ("expected", "files"),
              ("expected", "records"))  # fmt: skip
_ADDING_UP = (("mocks",), ("tags",))
_LABELS: dict[Path, str] = {
    ("asOf",): "run as of",
    ("mocks",): "mock",
    ("input", "message"): "the user says",
    ("input", "actor", "id"): "actor",
    ("input", "actor", "roles"): "roles",
    ("input", "executionPath"): "path",
}
_FIXTURES: dict[str | int, str] = {"files": "file", "records": "records of"}
_NOTE = "Every case in this folder starts from these. What a case gives itself wins."


class ScenarioEditor(FormEditor):
    @property
    def has_steps(self) -> bool:
        return "steps" in self.top.keys

    def shape_fault(self) -> str:
        if not is_null(mocks := find(self.data, ("mocks",))) and not isinstance(mocks, list):
            return "Its mocks is not a list."
        if not all(isinstance(mock, dict) for mock in typed.as_list(mocks)):
            return "A mock is not a mapping."
        inside = [(*step, *path) for step in ((), *self._steps()) for path in _OF_A_STEP]
        if fault := fields.not_mappings(map(self.top.down, [*_OF_A_CASE, *inside])):
            return fault
        try:
            self.document()
        except FileFault as fault:
            return str(fault)
        return ""

    def fill(self, posted: QueryDict) -> None:
        # First, so that a refusal leaves the page, and all that was typed in it, as it is.
        if "scenario" in posted:
            self._fill_scenario(posted)
        super().fill(posted)

    def document(self) -> Context:
        node = next(read_documents(self.draft.text.encode()), None)
        document: Context = plain(node) if isinstance(node, Map) else {}
        declared = self.place.loaded.reach(self.place.definition.name).declared
        for step in ((), *self._steps()):
            if isinstance(given := _at(document, (*step, *_CONTEXT)), dict):
                written = find(self.data, (*step, *_CONTEXT))
                _at(document, step)["input"]["context"] = _as_typed(given, written, declared, "")
        return document

    def context(self, problems: list[Problem]) -> dict[str, Any]:
        scenario = scenario_form(self.place.loaded, self.place.definition.name, self.on_show())
        return {
            **super().context(problems),
            "inherited": inherited(self.place, self.draft.file, self.data),
            "scenario": replace(scenario, blank_mocks=()) if self.words.is_remote else scenario,
        }

    def on_show(self) -> Context:
        """What the scenario's fields are drawn from."""
        return self.document()

    def step_scenarios(self) -> list[ScenarioForm]:
        project, name, document = self.place.loaded, self.place.definition.name, self.document()
        return [
            scenario_form(project, name, _at(document, step) or {}, _prefix(step))
            for step in self._steps()
        ]

    def fixtures(self, top: At) -> list[Widget]:
        simulates = any(action.simulate for action in self.place.loaded.actions.values())
        if (
            (top / "fixtures").value
            or (simulates and not self.words.is_remote)
            or self._is_of_action
        ):
            return [Stores(top / "fixtures", case.ORDER).fixtures()]
        return []

    def running(self, top: At) -> list[Field]:
        """What cannot differ from one run to the next is shown only if it is written."""
        converses = self.words.converses
        asks_ai = converses or bool(self.place.loaded.ai and not self._is_of_action)
        shown: list[Field] = []
        if asks_ai or self._is_of_action or "repeat" in top.keys:
            shown += case.repeat(top / "repeat")
        if asks_ai or "allowLiveAi" in top.keys:
            shown.append(case.live_ai(top, converses=converses))
        return shown

    def completed(self, mocks: list[Value], before: Context) -> list[Value]:
        """The mocks that the scenario's fields gave, with any that they were not shown."""
        return mocks

    @property
    def _is_of_action(self) -> bool:
        return isinstance(self.place.definition, Action)

    def _steps(self) -> list[Path]:
        return [at.path for at in (self.top / "steps").members()]

    def _fill_scenario(self, posted: QueryDict) -> None:
        before, text = self.document(), self.draft.text
        for path, new in self._entered(posted, before).items():
            old = _at(before, path)
            if same(old, new) or not (old or new):
                continue
            if not new:
                text = fields.pruning(path, max(len(path) - len(_CONTEXT), 0))(text)
                continue
            wanted, place = respelled(new, old, find(read(text), path)), path
            if path[-2:] == _CONTEXT and not isinstance(find(read(text), path[:-1]), dict):
                place, wanted = path[:-1], {"context": wanted}
            text = edits.set_value(text, place, wanted, case.ORDER)
        self.write(text)

    def _entered(self, posted: QueryDict, before: Context) -> dict[Path, Value]:
        top = read_scenario(posted)
        inputs = {step: read_scenario(posted, _prefix(step)) for step in self._steps()}
        entered: dict[Path, Value] = {("asOf",): top.get("asOf")}
        # A turn of a conversation has its context among its own fields.
        if not self.words.converses:
            given = inputs if self.has_steps else {(): top}
            entered |= {(*step, *_CONTEXT): _at(each, _CONTEXT) for step, each in given.items()}
        entered["mocks",] = self.completed(top.get("mocks") or [], before)
        return entered


def _prefix(step: Path) -> str:
    return f"step{step[-1]}"


def _as_typed(value: Value, written: "Tree | None", declared: Fields, key: str) -> Value:
    """A declared String keeps what was typed, so 00170 is not shown as 170."""
    if isinstance(value, dict | list):
        steps = value if isinstance(value, dict) else range(len(value))
        members = {
            step: _as_typed(value[step], find(written, (step,)), declared, f"{key}.{step}")
            for step in steps
        }
        return members if isinstance(value, dict) else list(members.values())
    field = field_at(declared, key.removeprefix("."))
    is_text = value is not None and field and field.type is ValueType.STRING
    return written.text if is_text and isinstance(written, Bare) else value


def _at(data: Value, path: Path) -> Value:
    for step in path:
        if isinstance(data, list) and isinstance(step, int):
            data = data[step]
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


class Gift(Struct, frozen=True):
    label: str
    value: str
    overridden: bool


class Inherited(Struct, frozen=True):
    file: str
    name: str
    gifts: list[Gift]


def defaults_above(place: Place, file: str) -> list[str]:
    """Nearest folder first, which is the order in which they win."""
    found = (path for path in test_files(place) if is_defaults(path) and path != file)
    above = (p for p in found if PurePosixPath(file).is_relative_to(PurePosixPath(p).parent))
    return sorted(above, key=lambda path: -path.count("/"))


def inherited(place: Place, file: str, case: Tree) -> list[Inherited]:
    found: list[Inherited] = []
    folder = tests_folder(place)
    if typed.is_false(find(case, ("useDefaults",))):
        return []
    taken = _places(case)
    if steps := typed.as_list(find(case, ("steps",))):
        taken |= set.intersection(*map(_places, steps))
    for path in defaults_above(place, file):
        given = list(_given(place.tree_of(path)))
        gifts = [
            Gift(_label(at), typed.shown_value(value), at in taken and at not in _ADDING_UP)
            for at, value in given
        ]
        taken |= {at for at, _ in given}
        found.append(Inherited(path, path.removeprefix(folder), gifts))
    return found


def _places(data: Tree) -> set[Path]:
    return {at for at, _ in _given(data)}


def _given(data: Tree) -> Iterator[tuple[Path, Tree]]:
    """In the pieces that a case replaces one by one."""
    yield from _leaves(("input",), find(data, ("input",)) or {})
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "mocks":
            yield from (((key,), mock) for mock in typed.as_list(value))
        elif key == "fixtures":
            yield from _leaves((key,), value, depth=3)
        elif key not in ("input", "minPassRate"):
            yield (key,), value


def _leaves(at: Path, value: Tree, depth: int | None = None) -> Iterator[tuple[Path, Tree]]:
    if isinstance(value, dict) and len(at) != depth:
        for key, member in value.items():
            # In a context, `order.code` and `order: {code}` are one key.
            steps = key.split(".") if at[:2] == _CONTEXT else [key]
            yield from _leaves((*at, *steps), member, depth)
    elif at[2:] or at in _LABELS:
        yield at, value


def _label(at: Path) -> str:
    if at[:2] == _CONTEXT:
        return ".".join(map(str, at[2:]))
    if at[0] == "fixtures":
        return f"{_FIXTURES.get(at[1], at[1])} {at[2]}"
    return _LABELS.get(at, str(at[-1]))


def _min_pass_rate(at: At) -> Field:
    label, usual = "Least pass rate of a suite", "Every case must pass"
    field = fields.optional(at, label, ("minPassRate", *case.ORDER), usual, "half", fields.VALUE)
    field.hint = "Such as 90%. The lower end of the suite’s 95% interval must reach it."
    return field


class DefaultsEditor(ScenarioEditor):
    template = "editors/case.html"

    def shape_fault(self) -> str:
        return "It has steps, which only a case can." if self.has_steps else super().shape_fault()

    def parts(self, text: str) -> Parts:
        top = At.top(text)
        general = [case.tags(top), _min_pass_rate(top / "minPassRate")]
        about: list[Widget] = [Line([Words(_NOTE)]), Group("fields", general)]
        if self.words.converses:
            about += TurnForm(self.words, top, case.ORDER).given()
        else:
            about += fields.kept(top / "input", ["context"])
        running, kept = Group("fields", self.running(top)), fields.kept(top, DEFAULTS.shapes)
        return {"about": about, "form": [*self.fixtures(top), running, *kept]}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {**super().context(problems), "without_inputs": self.words.converses}
