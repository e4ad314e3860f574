"""An AI cannot make an action look safer: a tier that it lowered holds until that is accepted."""

from msgspec.structs import replace

from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.projects.unaccepted import Unaccepted, UnacceptedChange, unaccepted_in
from workbench.core.formats.layout import is_yaml
from workbench.core.formats.loading import load_project
from workbench.core.model.definitions import Action, Kind, Tier
from workbench.core.model.project import PROJECT_FILE


def with_held_tier(project: Project, draft: Snapshot, action: Action) -> Action:
    """The action, at the higher of its tier and the last that a person accepted."""
    changes = [each for each in unaccepted_in(project, draft) if _defines_an_action(each.path)]
    own = [each for each in changes if each.path.startswith(f"{action.folder}/")]
    if any(each.change is UnacceptedChange.ADDED for each in own):
        # It may be one of these under a new name.
        own += [each for each in changes if each.change is UnacceptedChange.REMOVED]
    tiers = [action.tier, *(tier for each in own for tier in _accepted_tiers(each))]
    return replace(action, tier=max(tiers, key=list(Tier).index))


def _defines_an_action(path: str) -> bool:
    return path.startswith(f"{Kind.ACTION.folder}/") and path.count("/") == 2 and is_yaml(path)


def _accepted_tiers(change: Unaccepted) -> list[Tier]:
    if (before := change.before()) is None:
        return []
    alone = load_project({PROJECT_FILE: b"name: alone\n", change.path: before})
    return [action.tier for action in alone.actions.values()]
