"""Importing other tools' files into the draft."""

from typing import Annotated

from msgspec import Meta

from workbench.api.views import ApiView, operation
from workbench.api.wire import Binary, Wire, WireFiles, body_of, files_from_wire, files_to_wire
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.converting import check_upload
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.import_sources import import_sources
from workbench.core.importing.records import FileEffect, LeftOut, SheetHints, SheetsHold
from workbench.core.model.problems import Problem


class NewImport(Wire, frozen=True):
    """The files to import. `automation` takes sheets of cases. With a dry run's `revision`, what it
    showed is saved. `sheetsHold`, `hit` and `outputs` say how to read spreadsheets."""

    files: WireFiles
    automation: str | None = None
    sheets_hold: SheetsHold | None = None
    hit: str = ""
    outputs: tuple[str, ...] = ()
    dry_run: bool = False
    force: bool = False
    revision: Annotated[int, Meta(ge=1, le=10**9)] | None = None


class ImportedFile(Wire, frozen=True):
    """A file that an import writes. Only a dry run gives `content`."""

    path: str
    change: FileEffect
    content: str | Binary | None


class ImportReport(Wire, frozen=True):
    revision: int
    written: bool
    made: tuple[str, ...]
    files: list[ImportedFile]
    left_out: tuple[LeftOut, ...]
    problems: tuple[Problem, ...]


class ImportsView(ApiView):
    @operation("importFiles", body=NewImport)
    def post(self, project: Project) -> ImportReport:
        """Import as one revision. Replacing a file, or adding problems, takes `force`."""
        require(self.actor, project, Right.EDIT)
        # Before the body is parsed. Base64 and escapes are allowed to double its size.
        check_upload(0, int(self.request.META.get("CONTENT_LENGTH") or 0) // 2)
        new = body_of(self.request, NewImport)
        done = import_sources(
            self.actor,
            project,
            files_from_wire(new.files),
            new.automation,
            hints=SheetHints(new.sheets_hold, new.hit, new.outputs),
            base=new.revision,
            dry_run=new.dry_run,
            force=new.force,
        )
        contents = files_to_wire(done.imported.files) if new.dry_run else {}
        files = [ImportedFile(p, each, contents.get(p)) for p, each in done.effects.items()]
        return ImportReport.copy_of(
            done.imported, revision=done.revision, written=not new.dry_run, files=files
        )
