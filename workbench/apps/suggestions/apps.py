from collections.abc import Mapping
from typing import Any

from django.apps import AppConfig
from django.db.models import Case, Value, When

from workbench.apps.projects.signals import automations_renamed


def _follow_a_rename(project: Any, names: Mapping[str, str], **_: Any) -> None:
    """A suggestion knows its automation by name. One statement, since two may swap theirs."""
    now = Case(*(When(name=old, then=Value(new)) for old, new in names.items()))
    project.suggestions.filter(name__in=list(names)).update(name=now)


class SuggestionsConfig(AppConfig):
    name = "workbench.apps.suggestions"

    def ready(self) -> None:
        automations_renamed.connect(_follow_a_rename)
