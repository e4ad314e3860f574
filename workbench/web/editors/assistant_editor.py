"""An assistant's definition as a form, with its knowledge, its evidence and its own files."""

from workbench.core.connections import Role
from workbench.core.model.problems import Problem
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.evidence import evidence_of
from workbench.web.editors.forms.assistant import AssistantForm, shape_fault
from workbench.web.editors.forms.widgets import At, Group, Widget

_NOT_ITS_OWN = ("knowledge/", "evidence/", "tests/", "assistant.yaml")


class AssistantEditor(DefinitionEditor):
    template = "editors/assistant.html"

    def shape_fault(self) -> str:
        return shape_fault(self.top)

    def context(self, problems: list[Problem]) -> dict[str, object]:
        source = AssistantForm(self.top, self.place.loaded)
        form = self.marked(source.build())
        last = max(at for at, widget in enumerate(form) if isinstance(widget, Group))
        inside = self.place.own_files().items()
        return {
            **super().context(problems),
            "head": form[:last],
            "form": form[last:],
            "is_only_remote": source.is_only_remote,
            "is_command": source.can_be(Role.AGENT),
            "knowledge": [
                (name.removeprefix("knowledge/"), path)
                for name, path in inside
                if name.startswith("knowledge/")
            ],
            "own_files": [each for each in inside if not each[0].startswith(_NOT_ITS_OWN)],
            **evidence_of(self.place),
        }

    def own_form(self, text: str) -> list[Widget]:
        return AssistantForm(At.top(text), self.place.loaded).build()
