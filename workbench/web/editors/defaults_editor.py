"""`_defaults.yaml`, as a form."""

from workbench.core.formats.case_shapes import DEFAULTS
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import Tree, find
from workbench.core.model.problems import Problem
from workbench.web.editors.forms import case, fields
from workbench.web.editors.forms.conversation import Turn
from workbench.web.editors.forms.widgets import At, Group, Line, Widget, Words
from workbench.web.editors.inherited import inherited
from workbench.web.editors.scenario_editor import ScenarioEditor

_NOTE = "Every case in this folder starts from these. What a case gives itself wins."


class DefaultsEditor(ScenarioEditor):
    template = "editors/case.html"

    def shape_fault(self) -> str:
        return "It has steps, which only a case can." if self.has_steps else super().shape_fault()

    def form(self, text: str) -> list[Widget]:
        data = read(text)
        return [*self._about(data), *self._rest(data)]

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {
            "about": self.marked(self._about(self.data)),
            "inherited": inherited(self.place, self.draft.file, self.data),
            "scenario": self.scenario(self.document()),
            "without_inputs": self.words.converses,
            "form": self.marked(self._rest(self.data)),
        }

    def _about(self, data: Tree) -> list[Widget]:
        about: list[Widget] = [Line([Words(_NOTE)]), Group("fields", [case.tags(data)])]
        if self.words.converses:
            return [*about, *Turn(self.words, At(), data, case.ORDER).given()]
        return [*about, *fields.kept(find(data, ("input",)), ["context"])]

    def _rest(self, data: Tree) -> list[Widget]:
        running = Group("fields", self.running(data))
        return [*self.fixtures(data), running, *fields.kept(data, DEFAULTS.shapes)]
