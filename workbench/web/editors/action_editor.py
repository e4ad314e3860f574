"""An action's definition, as a form."""

from workbench.core.model.problems import Problem
from workbench.core.yaml.tree import Tree, find
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.forms.action import action_form, shape_fault, way_of
from workbench.web.editors.forms.widgets import At, Widget
from workbench.web.editors.languages import is_script
from workbench.web.editors.starters import COMMAND, http_connections


class ActionEditor(DefinitionEditor):
    template = "editors/action.html"

    @property
    def takes_invariants(self) -> bool:
        return "proposes" in self.top.keys

    def shape_fault(self) -> str:
        return shape_fault(self.top)

    def context(self, problems: list[Problem]) -> dict[str, object]:
        form = self.marked(self.own_form(self.draft.text))
        words = (at.text for at in (self.top / "script" / "command").members())
        absent = (w for w in words if is_script(w) and w not in self.place.own_files())
        return {
            **super().context(problems),
            "head": form[:3],
            "form": form[3:],
            "has_script": way_of(self.top) == "script",
            "unwritten": next((word for word in absent if "/" not in word), ""),
        }

    def own_form(self, text: str) -> list[Widget]:
        connections = http_connections(self.place.loaded)
        starts: dict[str, Tree] = {
            "script": {"command": [*COMMAND]},
            "http": {"connection": next(iter(connections), "")},
        }
        # Looking at another way to run it, and coming back, loses nothing that was saved.
        saved = self.place.tree_of(self.draft.file)
        starts = {way: find(saved, (way,)) or start for way, start in starts.items()}
        return action_form(At.top(text), connections, starts)
