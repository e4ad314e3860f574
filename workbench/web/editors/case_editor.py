"""One case of a YAML file, as a form."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar

from django.http import QueryDict

from workbench.apps.runs.queries.cases import find_cases
from workbench.core.formats.editing import documents, edits
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import Bare, EditRefused, Path, Tree, find
from workbench.core.formats.editing.values import respelled
from workbench.core.formats.nodes import Map, plain, read_documents
from workbench.core.formats.text import FileFault
from workbench.core.language.values import Context, Value, ValueType, same
from workbench.core.model.definitions import Action
from workbench.core.model.fields import Fields, field_at
from workbench.core.model.problems import Problem
from workbench.web.editors import case_files
from workbench.web.editors.drafts import Draft, open_part
from workbench.web.editors.editor import Editor, yaml_obstacle
from workbench.web.editors.forms import fields, filling
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.stores import Stores
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Field, Group, Line, Widget
from workbench.web.editors.inherited import inherited
from workbench.web.scenario import ScenarioError, read_scenario, scenario_form

ORDER = ("caseId", "description", "tags", "skip", "asOf", "allowLiveAi", "input", "fixtures",
         "mocks", "expected")  # fmt: skip


@dataclass
class CaseEditor(Editor):
    template = "editors/case.html"
    scenario_paths: ClassVar[tuple[Path, ...]] = (("asOf",), ("input", "context"), ("mocks",))

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.place.loaded, self.place.files, self.place.definition.name)

    @property
    def case_id(self) -> str:
        return case_files.id_of(self.draft.text)

    @property
    def has_steps(self) -> bool:
        return find(self.data, ("steps",)) is not None

    @property
    def _is_of_action(self) -> bool:
        return isinstance(self.place.definition, Action)

    def obstacle(self) -> str:
        if reason := yaml_obstacle(self.draft.text) or case_files.shape_fault(self.draft.text):
            return reason
        try:
            self._plain()
        except FileFault as fault:
            return str(fault)
        return ""

    def fill(self, posted: QueryDict) -> None:
        # First, so that a refusal leaves the page, and all that was typed in it, as it is.
        if "scenario" in posted:
            self._fill_scenario(posted)
        self.fill_form(self._form, posted)
        if self.draft.is_new and (suite := posted.get("suite", "").strip()):
            self.draft = self.draft.but(file=case_files.suite_file(self.place, suite))

    def press(self, name: str) -> None:
        self.write(filling.press(self._form, self.draft.text, name))

    def before_saving(self) -> None:
        if self.obstacle():
            return
        if not self.case_id:
            raise EditRefused("Give the case a name, then save it.")
        cases = find_cases(self.place.actor, self.place.automation)
        if self.case_id != self.draft.opened and cases.filter(case_id=self.case_id).exists():
            raise EditRefused(f"Another case is named “{self.case_id}”. Choose a different name.")

    def reopened(self, saved: Draft) -> Draft:
        position = case_files.position_of(saved.text, self.case_id, self.draft.part)
        if position is None or len(documents.split(self.draft.text)) != 1:
            return saved
        return open_part(saved, position).but(view=self.draft.view, opened=self.case_id)

    def address(self) -> Mapping[str, str]:
        return {} if self.draft.is_new else {"case": self.draft.opened, "new": ""}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        about, *rest = filling.mark(self._form(self.draft.text), self.refused)
        name = self.place.definition.name
        scenario = None if self.has_steps else scenario_form(self.place.loaded, name, self._plain())
        return {**self._shared_context(), "about": [about], "form": rest, "scenario": scenario}

    def _shared_context(self) -> dict[str, object]:
        return {
            "inherited": inherited(self.place, self.draft.file, self.data),
            "lists": {**self.words.lists(), "suites": case_files.suites(self.place)},
            "suite": PurePosixPath(self.draft.file).stem,
        }

    def _about(self, data: Tree) -> Group:
        def optional(key: str, label: str, reading: fields.Reading, hint: str, style: str) -> Field:
            place, value = At() / key, find(data, (key,))
            return fields.entry(
                place, value, label, reading, order=ORDER, placeholder=hint, style=style
            )

        about: list[Line | Group | Field] = [
            optional("caseId", "Name", fields.TEXT, "gold-gets-a-full-refund", "half"),
            optional("tags", "Tags", fields.NAMES, "smoke, billing", "half"),
            optional("description", "Description", fields.TEXT, "What this case proves", "half"),
            optional("skip", "Skip, because", fields.TEXT, "Leave blank to run it", "half"),
        ]
        return Group("fields", about)

    def _form(self, text: str) -> list[Widget]:
        at, data = At(), read(text)
        about = self._about(data)
        live = find(data, ("allowLiveAi",))
        if live is not None or (self.place.loaded.ai and not self._is_of_action):
            label = "Ask the project’s model where an AI condition has no mock"
            about.children.append(fields.check(at / "allowLiveAi", live, label, ORDER))
        form: list[Widget] = [about]
        fixtures = find(data, ("fixtures",))
        simulates = any(action.simulate for action in self.place.loaded.actions.values())
        if fixtures or simulates or self._is_of_action:
            form.append(Stores(at / "fixtures", fixtures, ORDER).fixtures())
        steps = find(data, ("steps",))
        if steps is None:
            form.append(
                Expectations(self.words, at / "expected", find(data, ("expected",))).section()
            )
            return [
                *form,
                *fields.kept(data, ORDER),
                *fields.kept(find(data, ("input",)), ["context"]),
            ]
        for number, (place, step) in enumerate(fields.members(at / "steps", steps), 1):
            expected = Expectations(self.words, place / "expected", find(step, ("expected",)))
            form.append(expected.section(f"Expected after step {number}"))
        return [*form, *fields.kept(data, (*ORDER[:4], "allowLiveAi", "fixtures", "steps"))]

    def _plain(self) -> Context:
        node = next(read_documents(self.draft.text.encode()), None)
        document: Context = plain(node) if isinstance(node, Map) else {}
        if isinstance(given := _at(document, ("input", "context")), dict):
            declared = self.place.loaded.reach(self.place.definition.name).declared
            written = find(self.data, ("input", "context"))
            document["input"]["context"] = _as_typed(given, written, declared, "")
        return document

    def _fill_scenario(self, posted: QueryDict) -> None:
        try:
            entered = read_scenario(posted)
        except ScenarioError as error:
            raise EditRefused(str(error)) from None
        before, text = self._plain(), self.draft.text
        entered = self._completed(entered, before)
        for path in self.scenario_paths:
            old, new = _at(before, path), _at(entered, path)
            if same(old, new) or not (old or new):
                continue
            if not new:
                text = fields.pruning(path, 0)(text)
                continue
            wanted = respelled(new, old, find(read(text), path))
            if path[0] == "input" and not isinstance(find(read(text), path[:1]), dict):
                path, wanted = path[:1], {"context": wanted}
            text = edits.set_value(text, path, wanted, (*ORDER, "steps"))
        self.write(text)

    def _completed(self, entered: Context, before: Context) -> Context:
        """What the scenario's fields gave, with whatever of it they were not shown."""
        return entered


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
        data = data.get(step) if isinstance(data, dict) else None
    return data
