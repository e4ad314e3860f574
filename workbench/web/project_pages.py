"""The pages that every project has. Its bar, the workbench's menu and Ctrl+K all list these."""

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project


class ProjectPage(msgspec.Struct, frozen=True):
    route: str
    title: str
    icon: str
    # Other words that find it.
    words: str
    right: Right = Right.READ


_PAGES = (
    ProjectPage("project", "Overview", "layers", "automations"),
    ProjectPage("runs", "Runs", "history", "results"),
    ProjectPage("releases", "Releases", "tag", "publish promote gate roll back"),
    ProjectPage("history", "History", "zap", "live executions"),
    ProjectPage("transcripts", "Transcripts", "scroll-text", "conversations"),
    ProjectPage(
        "settings",
        "Settings",
        "settings",
        "members invite keys connections secrets plan audit",
        Right.ADMINISTER,
    ),
)


def pages_of(actor: Actor, project: Project) -> list[ProjectPage]:
    rights = rights_in(actor, project)
    return [each for each in _PAGES if each.right in rights]
