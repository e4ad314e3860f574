from collections.abc import Mapping
from typing import Any

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, require_somewhere
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Project
from workbench.apps.runs.inputs import inputs_text
from workbench.apps.suggestions.models import AI, Suggestion
from workbench.apps.suggestions.queries import find_item

LONGEST_REASON = 2000


@atomic_on_draft
def suggest_test(
    actor: Actor,
    project: Project,
    type: str,
    name: str,
    inputs: Mapping[str, Any],
    reason: str = "",
) -> Suggestion:
    """Leave inputs for a person to try. Nothing is run or queued."""
    require_somewhere(actor, project, Right.TEST)
    # The same answer for every other name, so that a scoped key learns of none.
    if actor.scope and not project.automations.filter(pk=actor.scope, name=name).exists():
        require(actor, project, Right.TEST)
    item = find_item(actor, project, type, name)
    if len(reason) > LONGEST_REASON:
        raise Invalid(f"The reason is over the limit of {LONGEST_REASON:,} characters.")
    added = project.suggestions.create(
        author=AI if actor.is_ai else actor.name,
        by_ai=actor.is_ai,
        user=actor.user,
        type=type,
        name=item.name,
        inputs_json=inputs_text(inputs),
        reason=reason.strip(),
    )
    record_change(actor, project.pk, Topic.RUNS, "suggestion.add", str(added.pk), added.pk)
    return added
