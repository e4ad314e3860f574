"""project.yaml, as a form."""

from functools import cache
from zoneinfo import available_timezones

from workbench.core.model.problems import Problem
from workbench.core.yaml.outline import read
from workbench.web.editors.editor import FormEditor
from workbench.web.editors.forms.project import project_form, shape_fault
from workbench.web.editors.forms.widgets import Widget


class ProjectEditor(FormEditor):
    def shape_fault(self) -> str:
        return shape_fault(self.data)

    def form(self, text: str) -> list[Widget]:
        return project_form(read(text))

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {**super().context(problems), "lists": {"zones": _zones()}}


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
