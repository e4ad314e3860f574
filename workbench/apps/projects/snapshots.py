"""A revision, opened: its files, and the definitions that they hold."""

import msgspec

from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects import blobs, parsing
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.models import EvidenceState, Project, Revision
from workbench.apps.projects.parsing import Sizes, TreeCache
from workbench.core.formats.hashing import connections_hash, installed_mark, mark_in
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.model.project import ParsedProject

_NO_TREE = ""
# Written out, because a page asks several times and building it costs more than running it.
_NEWEST = (
    "SELECT id, project_id, number, tree_id, reviews FROM projects_revision "
    "WHERE project_id = %s ORDER BY number DESC LIMIT 1"
)
_OVERHEAD_BYTES = 4_000

_listings = TreeCache[StoredFiles](most_bytes=32_000_000, most_per_project=64)
_definitions = TreeCache[ParsedProject](most_bytes=48_000_000, most_per_project=12)


class Snapshot(msgspec.Struct, frozen=True):
    number: int
    tree_digest: str
    # The paths of the evidence that is active.
    evidence: frozenset[str] = frozenset()
    project_id: int | None = None
    # An assistant, and the variant of it that stands in its place in `definitions`.
    variant: tuple[str, str] | None = None

    def with_variant(self, assistant: str, name: str) -> "Snapshot":
        """Every guard that is handed this then holds for the variant's own connection."""
        return msgspec.structs.replace(self, variant=(assistant, name)) if name else self

    @property
    def files(self) -> StoredFiles:
        return _listings.get(self.tree_digest, self.project_id, lambda: _open(self.tree_digest))

    @property
    def active_files(self) -> StoredFiles:
        """All that an execution may see."""
        tree = self.files.tree
        return StoredFiles({p: tree[p] for p in tree if p in self.evidence or not is_evidence(p)})

    @property
    def definitions(self) -> ParsedProject:
        written, variant = self.written, self.variant
        active = written.once(self.evidence, lambda: written.with_evidence(self.evidence))
        if variant is None:
            return active
        return active.once(("snapshot", variant), lambda: active.with_variant(*variant))

    @property
    def written(self) -> ParsedProject:
        """With all the evidence, active or not. It is for showing, and never for running."""
        return _definitions.get(self.tree_digest, self.project_id, lambda: _load(self.files))

    def has_other_plugins(self, name: str, seal: str) -> bool:
        """Whether this process has other plug-ins for an automation than its seal was made with."""
        definitions = self.definitions

        def marks() -> list[str]:
            content = cached_content_hash(definitions, self.files, name)
            return [mark_in(content), mark_in(connections_hash(definitions, name))]

        sealed = [mark_in(each) for each in seal.split("/")]
        if not (any(sealed) or installed_mark()):
            return False
        return sealed != definitions.once(("marks", name), marks)


EMPTY = Snapshot(0, _NO_TREE)


def snapshot_of(revision: Revision) -> Snapshot:
    evidence = EvidenceState.active_in(revision.reviews)
    return Snapshot(revision.number, revision.tree_id, evidence, revision.project_id)


def newest_snapshot(project: Project) -> Snapshot:
    """Asks the database, because the row in hand may be from before the last save."""
    row = next(iter(Revision.objects.raw(_NEWEST, [project.pk])), None)
    return snapshot_of(row) if row else EMPTY


def numbered_snapshot(project: Project, number: int) -> Snapshot | None:
    row = project.revisions.defer("changed").filter(number=number).first()
    return snapshot_of(row) if row else None


def snapshot_at(project: Project, number: int | None) -> Snapshot:
    """With no number, the newest."""
    found = newest_snapshot(project) if number is None else numbered_snapshot(project, number)
    if found is None:
        raise NotFound(f"{project.name} has no revision {number}.")
    return found


def _open(tree_digest: str) -> tuple[StoredFiles, Sizes]:
    listing = b"{}" if tree_digest == _NO_TREE else blobs.fetch(tree_digest)
    tree = msgspec.json.decode(listing, type=dict[str, str])
    return StoredFiles(tree), {tree_digest: len(listing)}


def _load(files: StoredFiles) -> tuple[ParsedProject, Sizes]:
    definitions, sizes = parsing.load(files)
    return definitions, {**sizes, definitions: sizes[definitions] + _OVERHEAD_BYTES}
