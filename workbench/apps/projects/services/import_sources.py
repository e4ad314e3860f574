from collections.abc import Mapping

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import indexing, plans
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import admit
from workbench.apps.projects.converter import Order
from workbench.apps.projects.converting import convert
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.save_files import save_files
from workbench.core.importing.records import NO_HINTS, FileEffect, Imported, SheetHints, effects
from workbench.core.model.problems import ProblemsError


class Import(msgspec.Struct, frozen=True):
    """An import's outcome. `revision` is the one saved or, after a dry run, the one that it was
    worked out against."""

    revision: int
    imported: Imported
    effects: dict[str, FileEffect]
    replaced: dict[str, bytes]


def import_sources(
    actor: Actor,
    project: Project,
    sources: Mapping[str, bytes],
    automation: str | None = None,
    *,
    hints: SheetHints = NO_HINTS,
    base: int | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> Import:
    """Save what the sources become, as one revision.

    With a dry run's revision as `base`, exactly what that showed is saved, unless somebody has
    changed one of those files since. `force` replaces files that differ, and accepts problems.
    """
    require(actor, project, Right.EDIT)
    if not sources:
        raise Invalid("Choose at least one file to import.")
    draft = open_draft(actor, project, base)
    existing = draft.files.read_all()
    imported = convert(Order(dict(sources), existing, automation, project.name, hints))
    changes = effects(imported.files, existing.get)
    replaced = {path: existing[path] for path in changes if changes[path] is FileEffect.REPLACED}
    if dry_run:
        # A preview must not promise what the save would refuse.
        real = admit(actor, project, draft.files, imported.files)
        if real and plans.case_limit(project) is not None:
            files = draft.files.changed_by(real)
            plans.admit_cases(project, indexing.survey(project, draft.definitions, files, real))
        return Import(draft.number, imported, changes, replaced)
    conflicts = [path for path in replaced if path not in imported.edited]
    if conflicts and not force:
        first, *others = conflicts
        more = f" and {len(others)} more" if others else ""
        message = f"Nothing was saved: this would replace {first}{more}. Send force to do so."
        raise Conflict(message, code="would-replace", conflicts=conflicts)
    if imported.problems and not force:
        raise ProblemsError(imported.problems)
    saved = save_files(actor, project, draft.number, imported.files)
    return Import(saved.revision, imported, changes, replaced)
