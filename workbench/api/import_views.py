"""Importing other tools' files into the draft."""

from typing import Annotated

from msgspec import Meta
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.wire import Binary, Wire, WireFiles, body_of, files_from_wire, files_to_wire
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.converting import check_upload
from workbench.apps.projects.queries import get_project
from workbench.apps.projects.services.import_sources import import_sources
from workbench.core.importing.records import FileEffect, LeftOut
from workbench.core.model.problems import Problem


class NewImport(Wire, frozen=True):
    """The files to import. `automation` takes sheets of cases. With a dry run's `revision`, what it
    showed is saved."""

    files: WireFiles
    automation: str | None = None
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


class ImportsView(APIView):
    @operation("importFiles", ImportReport, body=NewImport)
    def post(self, request: Request, name: str) -> Response:
        """Import as one revision. Replacing a file, or adding problems, takes `force`."""
        actor = actor_of(request)
        project = get_project(actor, name)
        require(actor, project, Right.EDIT)
        # Before the body is parsed. Base64 and escapes are allowed to double its size.
        check_upload(0, int(request.META.get("CONTENT_LENGTH") or 0) // 2)
        new = body_of(request, NewImport)
        done = import_sources(
            actor,
            project,
            files_from_wire(new.files),
            new.automation,
            base=new.revision,
            dry_run=new.dry_run,
            force=new.force,
        )
        imported = done.imported
        contents = files_to_wire(imported.files) if new.dry_run else {}
        return Response(
            ImportReport(
                revision=done.revision,
                written=not new.dry_run,
                made=imported.made,
                files=[ImportedFile(p, each, contents.get(p)) for p, each in done.effects.items()],
                left_out=imported.left_out,
                problems=imported.problems,
            )
        )
