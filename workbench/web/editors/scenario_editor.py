"""What cases and their defaults share: inputs, mocks, the clock, fixtures and how they are run."""

from django.http import QueryDict
from msgspec.structs import replace

from workbench.core.formats.editing import edits
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import Bare, EditRefused, Path, Tree, find, is_null
from workbench.core.formats.editing.values import respelled
from workbench.core.formats.nodes import Map, plain, read_documents
from workbench.core.formats.text import FileFault
from workbench.core.language.values import Context, Value, ValueType, same
from workbench.core.model.definitions import Action
from workbench.core.model.fields import Fields, field_at
from workbench.web.editors.editor import FormEditor
from workbench.web.editors.forms import case, fields, typed
from workbench.web.editors.forms.stores import Stores
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget
from workbench.web.scenario.form import ScenarioError, ScenarioForm, read_scenario, scenario_form

_CONTEXT = ("input", "context")
_OF_A_CASE = (("repeat",), ("fixtures",), ("fixtures", "files"), ("fixtures", "records"))
_OF_A_STEP = ((), ("input",), ("input", "actor"), _CONTEXT, ("expected",), ("expected", "files"),
              ("expected", "records"))  # fmt: skip


class ScenarioEditor(FormEditor):
    @property
    def has_steps(self) -> bool:
        return find(self.data, ("steps",)) is not None

    def shape_fault(self) -> str:
        data = self.data
        if not is_null(mocks := find(data, ("mocks",))) and not isinstance(mocks, list):
            return "Its mocks is not a list."
        if not all(isinstance(mock, dict) for mock in typed.as_list(mocks)):
            return "A mock is not a mapping."
        inside = [(*step, *path) for step in ((), *self._steps()) for path in _OF_A_STEP]
        if fault := fields.not_mappings(data, [*_OF_A_CASE, *inside]):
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

    def scenario(self, document: Context) -> ScenarioForm:
        shown = scenario_form(self.place.loaded, self.place.definition.name, document)
        return replace(shown, blank_mocks=()) if self.words.is_remote else shown

    def step_scenarios(self) -> list[ScenarioForm]:
        project, name, document = self.place.loaded, self.place.definition.name, self.document()
        return [
            scenario_form(project, name, _at(document, step) or {}, _prefix(step))
            for step in self._steps()
        ]

    def fixtures(self, data: Tree) -> list[Widget]:
        written = find(data, ("fixtures",))
        simulates = any(action.simulate for action in self.place.loaded.actions.values())
        if written or (simulates and not self.words.is_remote) or self._is_of_action:
            return [Stores(At() / "fixtures", written, case.ORDER).fixtures()]
        return []

    def running(self, data: Tree) -> list[Line | Group | Field]:
        """What cannot differ from one run to the next is shown only if it is written."""
        converses = self.words.converses
        asks_ai = converses or bool(self.place.loaded.ai and not self._is_of_action)
        shown: list[Line | Group | Field] = []
        if asks_ai or self._is_of_action or find(data, ("repeat",)) is not None:
            shown += case.repeat(data)
        if asks_ai or find(data, ("allowLiveAi",)) is not None:
            shown.append(case.live_ai(data, converses=converses))
        return shown

    def completed(self, mocks: list[Value], before: Context) -> list[Value]:
        """The mocks that the scenario's fields gave, with any that they were not shown."""
        return mocks

    @property
    def _is_of_action(self) -> bool:
        return isinstance(self.place.definition, Action)

    def _steps(self) -> list[Path]:
        return [at.path for at, _ in fields.members(At() / "steps", find(self.data, ("steps",)))]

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
        try:
            top = read_scenario(posted)
            inputs = {step: read_scenario(posted, _prefix(step)) for step in self._steps()}
        except ScenarioError as error:
            raise EditRefused(str(error)) from None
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
