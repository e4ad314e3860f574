"""The evidence that waits for a reviewer, over all their projects."""

import msgspec
from django.db.models import F

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import REVIEWING_ROLES, Right
from workbench.apps.projects.access import memberships
from workbench.apps.projects.evidence import EvidenceFile, describe
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.model.definitions import Kind


class Candidate(msgspec.Struct, frozen=True):
    project: Project
    file: EvidenceFile


def candidates_for(actor: Actor) -> list[Candidate]:
    """Those that this actor may promote. A project that has none costs no query of its own."""
    if Right.REVIEW not in actor.ceiling or actor.scope:
        return []
    theirs = memberships(actor).filter(role__in=REVIEWING_ROLES).values("project")
    assistants = Automation.objects.present().filter(kind=Kind.ASSISTANT, project__in=theirs)
    drafts = Revision.objects.filter(
        project__in=assistants.values("project"), number=F("project__revision")
    )
    found: list[Candidate] = []
    for revision in drafts.select_related("project").defer("changed").order_by("project__name"):
        draft = snapshot_of(revision)
        paths = sorted(p for p in draft.files if is_evidence(p) and p not in revision.reviews)
        files = describe(actor, revision.project, draft, paths)
        found += (Candidate(revision.project, file) for file in files if file.may_promote)
    return found
