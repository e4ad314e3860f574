"""One case of a YAML file as a form, be it a rule set's, an action's or an assistant's."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from django.http import QueryDict

from workbench.apps.runs.queries.cases import find_cases
from workbench.core.language.values import Context, Value
from workbench.core.model.problems import Problem
from workbench.core.yaml import documents, eliding
from workbench.core.yaml.tree import EditRefused
from workbench.web.editors import case_files
from workbench.web.editors.drafts import EditorDraft, open_part, original_of
from workbench.web.editors.editor import Parts
from workbench.web.editors.forms import case, conversation, fields, simulated_user
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.widgets import At, Group, Line, Widget
from workbench.web.editors.scenario_editor import ScenarioEditor, defaults_above

_OF_A_STEP = ("input", "expected")


class CaseEditor(ScenarioEditor):
    template = "editors/case.html"

    @property
    def case_id(self) -> str:
        return case_files.id_of(self.draft.text)

    def fill(self, posted: QueryDict) -> None:
        super().fill(posted)
        if self.draft.is_new and (suite := posted.get("suite", "").strip()):
            self.draft = self.draft.but(file=case_files.suite_file(self.place, suite))

    def before_saving(self) -> None:
        eliding.require_intact(self.draft.text, original_of(self.place, self.draft))
        if self.obstacle():
            return
        if not self.case_id:
            raise EditRefused("Give the case a name, then save it.")
        cases = find_cases(self.place.actor, self.place.automation)
        if self.case_id != self.draft.opened and cases.filter(case_id=self.case_id).exists():
            raise EditRefused(f"Another case is named “{self.case_id}”. Choose a different name.")

    def reopened(self, saved: EditorDraft) -> EditorDraft:
        position = case_files.position_of(saved.text, self.case_id, self.draft.part)
        if position is None or len(documents.split(self.draft.text)) != 1:
            return saved
        return open_part(saved, position).but(view=self.draft.view, opened=self.case_id)

    def address(self) -> Mapping[str, str]:
        return {} if self.draft.is_new else {"case": self.draft.opened, "new": ""}

    def parts(self, text: str) -> Parts:
        top = At.top(text)
        own = self._expected(top, "Expected") if "steps" not in top.keys else []
        adder = conversation.step_adder("Another step", {"context": {}})
        overall = conversation.overall(top, self.words, "Expected of all steps together")
        return {
            "about": [self.about(top)],
            "fixtures": self.fixtures(top),
            **{f"step{at}": form for at, form in enumerate(self._step_forms(top))},
            "form": [*own, adder, *overall, *self.foot(top, _OF_A_STEP)],
        }

    def context(self, problems: list[Problem]) -> dict[str, object]:
        shown = super().context(problems)
        given = [] if self.words.converses else self.step_scenarios()
        return shown | {
            "steps": [(scenario, shown[f"step{at}"]) for at, scenario in enumerate(given)],
            "without_inputs": self.has_steps,
            "lists": {**self.words.lists(), "suites": case_files.suites(self.place)},
            "suite": PurePosixPath(self.draft.file).stem,
        }

    def about(self, top: At) -> Group:
        return case.about(top, has_defaults=bool(defaults_above(self.place, self.draft.file)))

    def foot(self, top: At, of_a_step: tuple[str, ...]) -> list[Widget]:
        """`of_a_step` are the keys that the form shows in each step, or else in the case itself."""
        shown = {*case.ORDER} - {*conversation.TURN} | {"expected"}
        if "steps" in top.keys or not self.words.converses:
            shown.remove("user")
        if "steps" not in top.keys:
            shown.update(of_a_step)
        how = Group("fields", [*self.running(top), case.metadata(top)])
        return [how, *fields.kept(top, shown)]

    def _step_forms(self, top: At) -> list[list[Widget]]:
        """Each one's heading, and then what follows its inputs."""
        listed = (top / "steps").members()
        forms: list[list[Widget]] = []
        for number, at in enumerate(listed, 1):
            head = Line([], [fields.remover(at, f"Remove step {number}")]) if listed[1:] else None
            heading = Group("section turn", [], f"Step {number}", head)
            expected = self._expected(at, f"Expected after step {number}")
            forms.append([heading, *expected, *fields.kept(at, _OF_A_STEP)])
        return forms

    def _expected(self, at: At, title: str) -> list[Widget]:
        expected = Expectations(self.words, at / "expected").section(title)
        return [expected, *fields.kept(at / "input", ["context"])]


class ConversationEditor(CaseEditor):
    template = "editors/conversation.html"

    def parts(self, text: str) -> Parts:
        top = At.top(text)
        turns = conversation.turns(top, self.words)
        if "steps" in top.keys or "user" not in top.keys:
            played = [] if "steps" in top.keys else [simulated_user.adder(top)]
            turns.append(conversation.step_adder("Another turn", {"message": ""}, *played))
        turns += conversation.overall(top, self.words)
        if not self.words.is_remote or (top / "mocks").value:
            turns.append(conversation.script_section(top))
        below = [*self.fixtures(top), *self.foot(top, conversation.TURN)]
        return {"about": [self.about(top)], "turns": turns, "form": below}

    def on_show(self) -> Context:
        document = self.document()
        document["mocks"] = [mock for mock in document.get("mocks") or () if "model" not in mock]
        return document

    def completed(self, mocks: list[Value], before: Context) -> list[Value]:
        """The script is not among the mocks that were on show, and goes back to its place."""
        for position, mock in enumerate(before.get("mocks") or ()):
            if "model" in mock:
                mocks.insert(position, mock)
        return mocks
