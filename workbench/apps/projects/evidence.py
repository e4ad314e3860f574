"""Where each evidence file stands, and which ones wait for a reviewer.

A revision holds its reviews, so a run pins them too.
"""

from collections.abc import Iterable

import msgspec
from django.db.models import F

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import REVIEWING_ROLES, Right
from workbench.apps.projects.access import memberships, require, rights_in
from workbench.apps.projects.models import Automation, EvidenceState, Project, Revision
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_of
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.layout import owner_of
from workbench.core.model.definitions import Assistant, Evidence, Kind

__all__ = ["EvidenceFile", "EvidenceState", "describe", "list_evidence"]


class EvidenceFile(msgspec.Struct, frozen=True):
    """An evidence file, and where it stands. `authors` changed it since it was last active.
    `why_not` is why the actor cannot promote."""

    path: str
    assistant: str
    digest: str
    state: EvidenceState
    authors: tuple[str, ...]
    reviewer: str
    evidence: Evidence | None
    why_not: str

    @property
    def may_promote(self) -> bool:
        return not self.why_not


def list_evidence(
    actor: Actor, project: Project, automation: Automation | None = None
) -> list[EvidenceFile]:
    """In the newest draft, candidates first."""
    require(actor, project, Right.READ, automation)
    draft = newest_snapshot(project)
    paths = filter(is_evidence, draft.files)
    own = (path for path in paths if automation is None or owner_of(path) == automation.name)
    found = describe(actor, project, draft, own)
    return sorted(found, key=lambda each: (list(EvidenceState).index(each.state), each.path))


def describe(
    actor: Actor, project: Project, draft: Snapshot, paths: Iterable[str]
) -> list[EvidenceFile]:
    if not (paths := list(paths)):
        return []
    reviews = project.revisions.values_list("reviews", flat=True).get(number=draft.number)
    authors = _authors(project, draft, paths)
    readable = {
        evidence.file: evidence
        for each in draft.written.automations.values()
        if isinstance(each, Assistant)
        for evidence in each.evidence.values()
    }
    rights = rights_in(actor, project)
    members = project.members.filter(role__in=REVIEWING_ROLES, user__is_active=True)
    reviewers = set(members.values_list("user__username", flat=True))

    def why_not(path: str) -> str:
        if Right.REVIEW not in rights:
            return "Only a reviewer or an owner can promote evidence."
        if path not in readable:
            return f"{path} has problems. Fix them first."
        others = sorted(reviewers - authors[path])
        if actor.name in authors[path] and (others or Right.ADMINISTER not in rights):
            return f"You wrote this, so ask {' or '.join(others) or 'an owner'} to promote it."
        return ""

    unreviewed = {"state": EvidenceState.CANDIDATE, "by": ""}
    return [
        EvidenceFile(
            path=path,
            assistant=owner_of(path) or "",
            digest=draft.files.tree[path],
            state=EvidenceState(reviews.get(path, unreviewed)["state"]),
            authors=tuple(sorted(authors[path])),
            reviewer=reviews.get(path, unreviewed)["by"],
            evidence=readable.get(path),
            why_not=why_not(path),
        )
        for path in paths
    ]


def _authors(project: Project, draft: Snapshot, paths: list[str]) -> dict[str, set[str]]:
    """All of them: else a colleague's small fix would let an author promote their own work."""
    authors: dict[str, set[str]] = {path: set() for path in paths}
    pending = set(paths)
    saves = project.revisions.filter(number__lte=draft.number).order_by("-number")
    for changed, reviews, author in saves.values_list("changed", "reviews", "author__username"):
        pending -= EvidenceState.active_in(reviews)
        if not pending:
            break
        for path in pending.intersection(changed):
            authors[path].add(author)
    return authors


class Candidate(msgspec.Struct, frozen=True):
    """An evidence file that waits for a reviewer, in any of their projects."""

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
