from collections.abc import Sequence

from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.models import Automation
from workbench.apps.runs.services.add_documents import add_documents
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.queries import item_of, list_suggested_cases, require_over

SUITE = "generated"


def save_suggested_case(actor: Actor, suggestion: Suggestion) -> str:
    """Write its case to tests/generated.yaml, and take it off the strip. Gives the case's id."""
    require_over(actor, suggestion, Right.EDIT)
    if suggestion.case is None:
        raise Invalid("This suggestion has only inputs. Run it, then use Save as test.")
    return _save(actor, item_of(actor, suggestion), [suggestion])[0]


def save_suggested_cases(actor: Actor, automation: Automation) -> list[str]:
    """The same for all that are waiting, in one save."""
    require(actor, automation.project, Right.EDIT, automation)
    return _save(actor, automation, list(list_suggested_cases(actor, automation)))


def _save(actor: Actor, automation: Automation, suggestions: Sequence[Suggestion]) -> list[str]:
    def mark_saved(ids: list[str]) -> None:
        for suggestion, case_id in zip(suggestions, ids, strict=True):
            suggestion.saved_as, suggestion.dismissed_at = case_id, timezone.now()
        Suggestion.objects.bulk_update(suggestions, ["saved_as", "dismissed_at"], batch_size=200)
        announce(automation.project_id, Topic.RUNS)

    cases = [each.case or {} for each in suggestions]
    return add_documents(actor, automation, cases, SUITE, mark_saved)
