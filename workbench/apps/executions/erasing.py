"""Empties executions' rows. What is left says that each took place, and guards against a retry."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import F, Value
from django.db.models.functions import Coalesce

from workbench.apps.executions.keys import stored_key
from workbench.apps.executions.models import Effect, Execution, Status

# What is known to hold nothing of the caller's. Any other field goes back to its default.
_KEPT = {"id", "project", "automation", "release", "environment", "started_by", "key"}
_KEPT |= {"idempotency_key", "position", "as_of", "created_at"}


def empty(ids: Collection[UUID], when: datetime, by: int | None) -> None:
    """Call it in a transaction that has locked them. An open one ends, and its claim is void."""
    rows = Execution.objects.filter(pk__in=ids)
    keys = rows.exclude(idempotency_key="").values_list("automation", "idempotency_key")
    for automation, key in set(keys):
        if (digest := stored_key(automation, key)) != key:  # the others of its list have it too
            alike = Execution.objects.filter(automation=automation, idempotency_key=key)
            alike.exclude(idempotency_key="").update(idempotency_key=digest)
    Effect.objects.filter(execution__in=ids).delete()
    fields = (each for each in Execution._meta.concrete_fields if each.name not in _KEPT)
    erased = {
        "status": Status.ERASED,
        "claims": F("claims") + 1,
        "finished_at": Coalesce("finished_at", Value(when)),
        "erased_at": when,
        "erased_by": by,
    }
    rows.update(**{each.name: each.get_default() for each in fields} | erased)
