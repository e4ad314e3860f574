from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.models import Comment, Layer, Review
from workbench.apps.runs.models import Result


@transaction.atomic
def add_comment(actor: Actor, on: Result | Review, text: str, layer: str = "") -> Comment:
    """`layer` is where the fault lies, if there is one. A comment changes no verdict or gate."""
    about = on if isinstance(on, Review) else on.run
    require(actor, about.project, Right.REVIEW, about.automation)
    comment = Comment(
        project=about.project, author=actor.user, text=_checked(text), layer=_known(layer)
    )
    if isinstance(on, Review):
        comment.review, subject = on, f"review {on.pk}"
    else:
        comment.run, comment.position = on.run, on.position
        subject = f"{on.case_id} in run {on.run_id}"
    comment.save()
    audit.record(actor, "comment.add", subject, about.project_id)
    announce(about.project_id, Topic.RELEASES)
    return comment


def _checked(text: str) -> str:
    if not (text := checked_note(text, "comment")):
        raise Invalid("The comment is empty. Write what you found.")
    return text


def _known(layer: str) -> str:
    if layer and layer not in Layer.values:
        raise Invalid(f"The layer at fault must be one of {', '.join(Layer.values)}.")
    return layer
