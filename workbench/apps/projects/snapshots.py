"""A revision, opened: its files, and the definitions that they hold."""

from functools import lru_cache

import msgspec

from workbench.apps.projects import blobs
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import EvidenceState, Project, Revision
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.loading import load_project
from workbench.core.model.project import Project as Definitions

_NO_TREE = ""
# Written out, because a page asks several times and building it costs more than running it.
_NEWEST = (
    "SELECT id, number, tree_id, reviews FROM projects_revision "
    "WHERE project_id = %s ORDER BY number DESC LIMIT 1"
)


class Snapshot(msgspec.Struct, frozen=True):
    number: int
    tree_digest: str
    # The paths of the evidence that is active.
    evidence: frozenset[str] = frozenset()

    @property
    def files(self) -> StoredFiles:
        return _files(self.tree_digest)

    @property
    def active_files(self) -> StoredFiles:
        """All that an execution may see."""
        tree = self.files.tree
        return StoredFiles({p: tree[p] for p in tree if p in self.evidence or not is_evidence(p)})

    @property
    def definitions(self) -> Definitions:
        written = self.written
        return written.once(self.evidence, lambda: written.with_evidence(self.evidence))

    @property
    def written(self) -> Definitions:
        """With all the evidence, active or not. It is for showing, and never for running."""
        return _definitions(self.tree_digest)


def snapshot_of(revision: Revision) -> Snapshot:
    return Snapshot(revision.number, revision.tree_id, EvidenceState.active_in(revision.reviews))


def newest_snapshot(project: Project) -> Snapshot:
    """Asks the database, because the row in hand may be from before the last save."""
    row = next(iter(Revision.objects.raw(_NEWEST, [project.pk])), None)
    return snapshot_of(row) if row else Snapshot(0, _NO_TREE)


def numbered_snapshot(project: Project, number: int) -> Snapshot | None:
    row = project.revisions.defer("changed").filter(number=number).first()
    return snapshot_of(row) if row else None


# Both caches are keyed by a hash of the content, so neither can go stale.
@lru_cache(maxsize=64)
def _files(tree_digest: str) -> StoredFiles:
    if tree_digest == _NO_TREE:
        return StoredFiles({})
    return StoredFiles(msgspec.json.decode(blobs.fetch(tree_digest), type=dict[str, str]))


@lru_cache(maxsize=16)
def _definitions(tree_digest: str) -> Definitions:
    return load_project(_files(tree_digest))
