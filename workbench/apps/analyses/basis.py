"""A digest of all that an analysis rests on. The content hash alone leaves some of it out."""

from collections.abc import Mapping

import msgspec

from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.formats.layout import is_recording
from workbench.core.model.project import ParsedProject

# Each automation's content hash and connections hash, by its name.
Seals = Mapping[str, str]
# Raise it when a check that held might no longer hold, so that stored checks go stale.
_SAFETY_EDITION = "2"


def seals_in(project: Project) -> Seals:
    rows = project.automations.present().values_list("name", "content_hash", "connections_hash")
    return {name: f"{content}/{connections}" for name, content, connections in rows}


def rests_on(definitions: ParsedProject, name: str) -> list[str]:
    """The other automations that a safety check reads or runs. A script may propose any action."""
    action = definitions.actions.get(name)
    proposable = definitions.actions if action and action.proposes else ()
    return sorted({*definitions.uses(name), *proposable} - {name})


def basis_of(kind: AnalysisKind, name: str, draft: Snapshot, seals: Seals) -> str:
    parts = [seals.get(name)]
    if name in draft.definitions.automations:
        if kind is AnalysisKind.SAFETY:
            # An action's own cases and connection meet its obligations, and no caller hashes them.
            parts += (seals.get(used) for used in rests_on(draft.definitions, name))
            parts.append(_SAFETY_EDITION)
        elif kind is AnalysisKind.VERIFY:
            parts += _sources(name, draft)
    return digest_of(msgspec.json.encode(parts))


def _sources(name: str, draft: Snapshot) -> list[str]:
    """A finding has a line, which a comment moves, and a caller may supply a key."""
    definitions, tree = draft.definitions, draft.files.tree
    callers = [each for each in definitions.automations if name in definitions.uses(each)]
    return [
        f"{path} {tree[path]}"
        for path in sorted(tree)
        if "/tests/" not in path
        and not is_recording(path)
        and any(definitions.touches(n, path) for n in (name, *callers))
    ]
