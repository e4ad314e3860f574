from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.models import Project


def require_keeper(actor: Actor, project: Project) -> None:
    """Transcripts pass for what really happened, so an AI may neither add nor remove one."""
    require(actor, project, Right.EDIT)
    if actor.is_ai:
        raise Forbidden(
            "An AI may read transcripts, but not import, pull or delete them. "
            "Ask a person to do that on the Transcripts page."
        )


def sees_raw(actor: Actor, project: Project) -> bool:
    """Editors and owners do. What an AI reads goes to its model's maker, so it never does."""
    return not actor.is_ai and Right.EDIT in rights_in(actor, project)
