"""Generated cases, kept as suggestions until a person confirms them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.db import transaction

from workbench.apps.accounts.models import User
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Automation
from workbench.apps.runs.inputs import inputs_text
from workbench.apps.suggestions.models import SOLVER
from workbench.apps.suggestions.services.suggest_test import LONGEST_REASON
from workbench.core.analysis.reports import GeneratedCase
from workbench.core.language.codec import pack


@transaction.atomic
def store_generated(
    automation: Automation, user: User, cases: Sequence[GeneratedCase], now: datetime
) -> int:
    """Gives how many are new. `now` is when they were generated, in the project's zone.

    What is waiting or was dismissed is not suggested again. What is waiting and was not generated
    again is withdrawn: it expects outcomes that the rules no longer have, or is no longer needed.
    """
    project = lock(automation.project)
    wanted = {_fingerprint(each, now): each for each in cases}
    unsaved = project.suggestions.filter(name=automation.name, saved_as="").exclude(fingerprint="")
    rows = list(unsaved.values_list("pk", "fingerprint", "dismissed_at"))
    outdated = [pk for pk, mark, dismissed in rows if not dismissed and mark not in wanted]
    unsaved.filter(pk__in=outdated).delete()
    known = {mark for _, mark, _ in rows}
    new = [(mark, each) for mark, each in wanted.items() if mark not in known]
    # The strip lists the newest first.
    for mark, each in reversed(new):
        given: Any = each.case.get("input") or {}
        project.suggestions.create(
            author=SOLVER,
            by_ai=False,
            user=user,
            type=automation.kind,
            name=automation.name,
            inputs_json=inputs_text(given.get("context") or {}),
            reason=each.reason[:LONGEST_REASON],
            case=each.case,
            fingerprint=mark,
        )
    return len(new)


def _fingerprint(generated: GeneratedCase, now: datetime) -> str:
    """Its id, and a clock that only says "today", differ from one time to the next."""
    case = {key: value for key, value in generated.case.items() if key != "caseId"}
    today = (now.date().isoformat(), now.astimezone(UTC).date().isoformat())
    if str(case.get("asOf", "")).startswith(today):
        del case["asOf"]
    return digest_of(pack([generated.reason, case]).encode())
