"""One revision under the names of another, for comparing the two across a rename."""

from collections.abc import Iterable

from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.formats.loading import load_project
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.renaming.earlier import files_as, observation_as, paths_as


class NamedAsIn:
    """Calls every automation what that revision of the project does. It makes one query."""

    def __init__(self, project_id: int | None, revision: int) -> None:
        self._renamed = list(Automation.objects.filter(project=project_id).exclude(names=[]))
        self._revision = revision

    def definitions(self, revision: Revision) -> ParsedProject:
        snapshot, names = snapshot_of(revision), self._names(revision)
        own = snapshot.definitions
        key = "named as", *sorted(names.items())
        return (
            own.once(key, lambda: load_project(files_as(own, snapshot.files, names)))
            if names
            else own
        )

    def observation(self, revision: Revision, observed: Observation) -> Observation:
        return observation_as(snapshot_of(revision).definitions, observed, self._names(revision))

    def paths(self, revision: Revision, paths: Iterable[str]) -> dict[str, str]:
        """Those paths of that revision, each under the one that it would have."""
        if not (names := self._names(revision)):
            return {path: path for path in paths}
        return paths_as(snapshot_of(revision).definitions, paths, names)

    def _names(self, revision: Revision) -> dict[str, str]:
        pairs = ((r.name_at(revision.number), r.name_at(self._revision)) for r in self._renamed)
        return {old: new for old, new in pairs if old and new and old != new}
