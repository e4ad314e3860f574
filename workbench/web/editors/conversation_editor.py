"""One case of an assistant, as a form."""

from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import Tree, find
from workbench.core.language.values import Context, Value
from workbench.core.model.problems import Problem
from workbench.web.editors.case_editor import CaseEditor
from workbench.web.editors.forms import case, conversation
from workbench.web.editors.forms.script import script_section
from workbench.web.editors.forms.widgets import Widget


class ConversationEditor(CaseEditor):
    template = "editors/conversation.html"

    def form(self, text: str) -> list[Widget]:
        data = read(text)
        return [*self.about(data), *self._said(data), *self._below_mocks(data)]

    def context(self, problems: list[Problem]) -> dict[str, object]:
        document = self.document()
        document["mocks"] = [mock for mock in document.get("mocks") or () if "model" not in mock]
        return {
            **self.head(),
            "turns": self.marked(self._said(self.data)),
            "form": self.marked(self._below_mocks(self.data)),
            "scenario": self.scenario(document),
        }

    def completed(self, mocks: list[Value], before: Context) -> list[Value]:
        """The script is not among the mocks that were on show, and goes back to its place."""
        for position, mock in enumerate(before.get("mocks") or ()):
            if "model" in mock:
                mocks.insert(position, mock)
        return mocks

    def _said(self, data: Tree) -> list[Widget]:
        adder = conversation.step_adder("Another turn", {"message": ""})
        said = [*conversation.turns(data, self.words, case.ORDER), adder]
        if not self.words.is_remote or find(data, ("mocks",)):
            said.append(script_section(data, case.ORDER))
        return said

    def _below_mocks(self, data: Tree) -> list[Widget]:
        return [*self.fixtures(data), *self.foot(data, conversation.TURN)]
