"""Automations under the heading of their kind, for the tree and the Project page."""

from collections.abc import Sequence

import msgspec

from workbench.apps.runs.queries.standing import Standing

KINDS = {
    "ruleset": ("Rule sets", "workflow"),
    "assistant": ("Assistants", "bot"),
    "action": ("Actions", "zap"),
}


class KindGroup(msgspec.Struct, frozen=True):
    kind: str
    title: str
    icon: str
    standings: list[Standing]


def by_kind(standings: Sequence[Standing], *, even_empty: bool = False) -> list[KindGroup]:
    groups = (
        KindGroup(kind, title, icon, [each for each in standings if each.automation.kind == kind])
        for kind, (title, icon) in KINDS.items()
    )
    return [group for group in groups if group.standings or even_empty]


def tab_of(path: str) -> str:
    """The workbench's tab in which a file opens."""
    return "tests" if path.split("/")[2:3] == ["tests"] else "definition"
