"""An action's definition, as a form."""

from workbench.core.model.problems import Problem
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree, find
from workbench.web.editors.action_starters import COMMAND, http_connections
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.forms import typed
from workbench.web.editors.forms.action import ActionForm, shape_fault, way_of
from workbench.web.editors.forms.widgets import Widget
from workbench.web.editors.languages import is_script


class ActionEditor(DefinitionEditor):
    template = "editors/action.html"

    @property
    def takes_invariants(self) -> bool:
        return find(self.data, ("proposes",)) is not None

    def shape_fault(self) -> str:
        return shape_fault(self.data)

    def context(self, problems: list[Problem]) -> dict[str, object]:
        form = self.marked(self.own_form(self.draft.text))
        words = map(typed.shown_text, typed.as_list(find(self.data, ("script", "command"))))
        folder = self.place.definition.folder
        absent = (w for w in words if is_script(w) and f"{folder}/{w}" not in self.place.files)
        return {
            **super().context(problems),
            "head": form[:3],
            "form": form[3:],
            "has_script": way_of(self.data) == "script",
            "unwritten": next((word for word in absent if "/" not in word), ""),
        }

    def own_form(self, text: str) -> list[Widget]:
        connections = http_connections(self.place.loaded)
        starts: dict[str, Tree] = {
            "script": {"command": [*COMMAND]},
            "http": {"connection": next(iter(connections), "")},
        }
        # Looking at another way to run it, and coming back, loses nothing that was saved.
        saved = self._saved()
        starts = {way: find(saved, (way,)) or start for way, start in starts.items()}
        return ActionForm(read(text), connections, starts).build()

    def _saved(self) -> Tree:
        try:
            return read(open_text(self.place.files.get(self.draft.file, b"")))
        except EditRefused:
            return {}
