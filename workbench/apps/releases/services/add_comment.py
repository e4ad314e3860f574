from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.models import Comment, Layer, Review
from workbench.apps.runs.models import Result


@transaction.atomic
def add_comment(actor: Actor, on: Result | Review, text: str, layer: str = "") -> Comment:
    """`layer` is where the fault lies, if there is one. A comment changes no verdict or gate."""
    about = on if isinstance(on, Review) else on.run
    require(actor, about.project, Right.REVIEW, about.automation)
    if not (text := checked_note(text, "comment")):
        raise Invalid("The comment is empty. Write what you found.")
    if layer and layer not in Layer.values:
        raise Invalid(f"The layer at fault must be one of {', '.join(Layer.values)}.")
    comment = Comment(project=about.project, author=actor.user, text=text, layer=layer)
    if isinstance(on, Review):
        comment.review, subject = on, f"review {on.pk}"
    else:
        comment.run, comment.position = on.run, on.position
        subject = f"{on.case_id} in run {on.run_id}"
    comment.save()
    record_change(actor, about.project_id, Topic.RELEASES, "comment.add", subject)
    return comment
