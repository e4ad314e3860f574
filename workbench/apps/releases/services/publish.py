from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.gate import Gate, gate_of
from workbench.apps.releases.models import Version
from workbench.apps.releases.reasons import Reason, Shut
from workbench.apps.releases.seals import hashes_of, seal_of


@atomic_on_draft
def publish(
    actor: Actor,
    automation: Automation,
    *,
    seal: str | None = None,
    note: str = "",
    confirm_red: bool = False,
) -> Version:
    """Freeze the draft as the next version. The same content again gives the same one."""
    require(actor, automation.project, Right.PUBLISH, automation)
    project = lock(automation.project)
    gate = gate_of(automation)
    gate.require_seal(seal)
    if not gate.open:
        raise Shut(gate.reasons)
    if gate.red and not confirm_red:
        message = f"{gate.red.message} Publishing it takes a confirmation."
        raise Shut([Reason(gate.red.code, message, gate.red.path)])
    version = _version_of(actor, project, gate, note)
    if gate.red:
        version.red, version.red_confirmed_by = gate.red.message, actor.user
        version.save(update_fields=["red", "red_confirmed_by"])
        subject = f"{automation.name} version {version.number}"
        record_change(actor, project.pk, Topic.RELEASES, "version.confirm-red", subject)
    return version


def _version_of(actor: Actor, project: Project, gate: Gate, note: str) -> Version:
    if gate.latest and seal_of(gate.latest) == gate.seal:
        if gate.certifying and not gate.latest.certifying_run_id:
            gate.latest.certifying_run = gate.certifying.run
            gate.latest.save(update_fields=["certifying_run"])
        return gate.latest
    version = Version.objects.create(
        automation=gate.automation,
        number=gate.latest.number + 1 if gate.latest else 1,
        revision=project.revisions.get(number=project.revision),
        certifying_run=gate.certifying.run if gate.certifying else None,
        published_by=actor.user,
        note=checked_note(note),
        **hashes_of(gate.automation),
    )
    subject = f"{gate.automation.name} version {version.number}"
    audit.record(actor, "version.publish", subject, project.pk)
    return version
