"""Reading a project's audit log, and each entry in plain words."""

from enum import StrEnum

from django.db.models import Q, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.models import AuditEntry
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Project
from workbench.infra.fields import storable


class Via(StrEnum):
    BROWSER = "browser"
    KEY = "key"
    AI = "ai"


_VIA = {
    Via.BROWSER: Q(key=None, by_ai=False),
    Via.KEY: Q(key__isnull=False),
    Via.AI: Q(by_ai=True),
}

# Each area, and the first words of the actions that belong to it.
AREAS = {
    "edits": ("draft", "automation", "evidence", "transcripts", "dataset"),
    "tests": ("run", "sandbox", "action", "chat", "suggestion", "analysis", "backtest"),
    "releases": ("review", "comment", "version", "release"),
    "executions": ("execution", "retention"),
    "members": ("member", "invitation", "group"),
    "settings": ("project", "gate", "plan", "secret", "connection", "webhook", "delivery"),
}

# Each completes a sentence that starts with who did it. {} is the entry's subject.
_WORDS = {
    "project.create": "made the project {}",
    "project.rename": "renamed the project {}",
    "automation.rename": "renamed {}",
    "project.delete": "deleted the project {}",
    "draft.save": "saved {}",
    "draft.accept": "accepted an AI's change to {}",
    "evidence.promote": "promoted the evidence {}",
    "evidence.disable": "disabled the evidence {}",
    "evidence.archive": "archived the evidence {}",
    "transcripts.import": "imported transcripts: {}",
    "transcripts.pull": "pulled transcripts from {}",
    "transcripts.delete": "deleted the transcript {}",
    "run.start": "started a test run",
    "run.cancel": "cancelled a test run",
    "sandbox.run": "tried an input in the sandbox",
    "action.run": "ran an action",
    "action.dry-run": "made a dry run of an action",
    "chat.start": "started a chat",
    "suggestion.add": "suggested a test",
    "suggestion.dismiss": "dismissed a suggested test",
    "suggestion.ask": "asked the AI to suggest tests for {}",
    "analysis.mutate": "started mutation testing of {}",
    "analysis.generate": "generated cases for {}",
    "analysis.safety": "checked the safety of {}",
    "analysis.cancel": "cancelled an analysis of {}",
    "dataset.upload": "uploaded the dataset {}",
    "dataset.delete": "deleted the dataset {}",
    "backtest.start": "started a back-test of {}",
    "backtest.cancel": "cancelled a back-test of {}",
    "review.ask": "asked for a review of {}",
    "review.approve": "approved {}",
    "review.reject": "rejected {}",
    "comment.add": "commented on {}",
    "version.publish": "published {}",
    "release.create": "made {}",
    "release.promote": "promoted {}",
    "release.roll-back": "rolled back, bringing {}",
    "execution.start": "executed {}",
    "execution.answer": "answered the step {}",
    "execution.resume": "resumed a live execution",
    "execution.cancel": "cancelled a live execution",
    "execution.erase": "erased a live execution",
    "execution.erase-all": "erased {} by reference",
    "retention.set": "chose to keep {}",
    "retention.erase": "had the retention period erase {}",
    "member.add": "added {}",
    "member.change": "changed the role of {}",
    "member.remove": "removed the member {}",
    "invitation.create": "made an invitation as {}",
    "invitation.revoke": "revoked the invitation as {}",
    "invitation.accept": "joined by an invitation as {}",
    "group.map": "gave the group {}",
    "group.unmap": "took the role from the group {}",
    "group.grant": "gave {}",
    "group.withdraw": "took from {}",
    "gate.set": "set the gate to {}",
    "plan.set": "set the plan to {}",
    "secret.set": "set the secret {}",
    "secret.remove": "removed the secret {}",
    "webhook.add": "added the webhook {}",
    "webhook.change": "changed the webhook {}",
    "webhook.remove": "removed the webhook {}",
    "delivery.test": "sent a test to {}",
    "delivery.retry": "retried a delivery to {}",
    "connection.test": "tested the connection {}",
}


def list_entries(
    actor: Actor, project: Project, *, user: str = "", area: str = "", via: str = ""
) -> QuerySet[AuditEntry]:
    """Newest first. A filter that is empty lets everything through."""
    require(actor, project, Right.ADMINISTER)
    entries = AuditEntry.objects.filter(project_id=project.pk)
    if user:
        entries = entries.filter(user__username=storable(user))
    if area:
        if area not in AREAS:
            raise Invalid(f"{area} is not an area of the log. Choose from {', '.join(AREAS)}.")
        starts = (Q(action__startswith=f"{word}.") for word in AREAS[area])
        entries = entries.filter(Q(*starts, _connector=Q.OR))
    if via:
        if via not in _VIA:
            raise Invalid(f"via cannot be {via}. Choose from {', '.join(Via)}.")
        entries = entries.filter(_VIA[Via(via)])
    return entries.select_related("user", "key").order_by("-pk")


def people_in(actor: Actor, project: Project) -> list[str]:
    """Everyone whom the log names, whether or not they are still a member."""
    names = list_entries(actor, project).values_list("user__username", flat=True)
    return list(names.order_by("user__username").distinct())


def in_words(entry: AuditEntry) -> str:
    if entry.action not in _WORDS:
        return f"{entry.action} {entry.subject}".strip()
    return _WORDS[entry.action].format(_without_id(entry))


def _without_id(entry: AuditEntry) -> str:
    """Some subjects end with an id, which is for links and programs."""
    if entry.action.startswith("execution.") and entry.action != "execution.erase-all":
        return entry.subject.rpartition(": ")[0]
    if entry.action == "comment.add":
        case_id, in_run, _ = entry.subject.rpartition(" in run ")
        return f"a result of {case_id}" if in_run else "a review"
    return entry.subject
