"""Writes the audit log."""

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import AuditEntry


def record(actor: Actor, action: str, subject: str = "", project_id: int | None = None) -> None:
    """Note who did what. Call it inside the transaction that does it."""
    AuditEntry.objects.create(
        user=actor.user,
        key=actor.key,
        by_ai=actor.is_ai,
        project_id=project_id,
        action=action,
        subject=subject,
    )
