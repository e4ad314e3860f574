"""Real conversations, and the tests that are made from them."""

from datetime import datetime
from typing import Any
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, WireFiles, body_of, files_from_wire
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import get_project
from workbench.apps.transcripts import queries
from workbench.apps.transcripts.models import Pull
from workbench.apps.transcripts.queries import Filter, read_filter, read_moment
from workbench.apps.transcripts.services.delete_transcript import delete_transcript
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.apps.transcripts.services.pull_transcripts import pull_transcripts
from workbench.apps.transcripts.services.save_tests import SavedTests, save_tests
from workbench.apps.transcripts.storing import Imported
from workbench.core.assistants.transcripts import Heading, Outcome, Suggestions, Summary
from workbench.core.model.problems import Problem, ProblemsError

FILTERS = [
    OpenApiParameter("outcome", str, enum=[each.value for each in Outcome]),
    OpenApiParameter("wentWrong", bool, description="Whether some turn had trouble."),
    OpenApiParameter("topic", str),
    OpenApiParameter("tool", str),
    OpenApiParameter("bot", str),
    OpenApiParameter("search", str, description="Text that either side said."),
    OpenApiParameter("since", str, description="A date or time. UTC unless it says otherwise."),
    OpenApiParameter("before", str, description="A date or time. UTC unless it says otherwise."),
]


class TranscriptFiles(Wire, frozen=True):
    """Each file's name and content. Its format is told by the content."""

    files: WireFiles


class NewTranscriptPull(Wire, frozen=True):
    """A request to fetch transcripts. Without `since`, a date or time, everything that is stored is
    fetched."""

    connection: str
    since: str = ""
    environment: str | None = None


class ChosenTests(Wire, frozen=True):
    assistant: str
    case_ids: list[str]


class TranscriptPull(Wire, frozen=True):
    """One fetch of transcripts. `status` is queued, running, finished, error or interrupted. A
    problem's line is its row."""

    id: UUID
    status: str
    message: str
    connection: str
    environment: str
    since: datetime | None
    added: int
    extended: int
    known: int
    problems: tuple[Problem, ...]
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, row: Pull) -> "TranscriptPull":
        return cls(**{name: getattr(row, name) for name in cls.__struct_fields__})


def _asker(request: Request, name: str) -> tuple[Actor, Project]:
    actor = actor_of(request)
    return actor, get_project(actor, name)


def _chosen(request: Request) -> Filter:
    return read_filter(request.query_params.dict())


class TranscriptsView(APIView):
    @operation("listTranscripts", Page[Heading], parameters=[*FILTERS, *PAGING])
    def get(self, request: Request, name: str) -> Response:
        """The conversations, newest first."""
        actor, project = _asker(request, name)
        found = queries.list_transcripts(actor, project, _chosen(request))
        rows, following = page_of(request, found)
        return Response(Page(queries.headings_of(actor, project, rows), following))

    @operation("importTranscripts", Imported, body=TranscriptFiles)
    def post(self, request: Request, name: str) -> Response:
        """Keep what can be read, and list the problems of the rest. 422 if nothing can be read."""
        actor, project = _asker(request, name)
        files = files_from_wire(body_of(request, TranscriptFiles).files)
        imported = import_transcripts(actor, project, files.items())
        if not (imported.added or imported.extended or imported.known):
            raise ProblemsError(imported.problems)
        return Response(imported)


class TranscriptView(APIView):
    @operation("getTranscript", dict[str, Any])
    def get(self, request: Request, name: str, transcript: str) -> Response:
        """One conversation: its outcome, its turns, and the activities as they were read."""
        return Response(queries.get_transcript(*_asker(request, name), transcript))

    @operation("deleteTranscript", dict[str, str])
    def delete(self, request: Request, name: str, transcript: str) -> Response:
        """Forget a conversation. Cases that were made from it stay."""
        delete_transcript(*_asker(request, name), transcript)
        return Response({"id": transcript})


class SummaryView(APIView):
    @operation("summarizeTranscripts", Summary, parameters=FILTERS)
    def get(self, request: Request, name: str) -> Response:
        """Outcomes, topics, tools and unanswered questions. Every count is of sessions."""
        return Response(queries.summarize_transcripts(*_asker(request, name), _chosen(request)))


class SuggestedTestsView(APIView):
    @operation("listTranscriptTests", Suggestions, parameters=FILTERS)
    def get(self, request: Request, name: str) -> Response:
        """Cases from the conversations that went wrong, most frequent first."""
        return Response(queries.suggested_tests(*_asker(request, name), _chosen(request)))

    @operation("saveTranscriptTests", SavedTests, body=ChosenTests, parameters=FILTERS)
    def post(self, request: Request, name: str) -> Response:
        """Add some of them to an assistant's suite. One that it has already is left as it is."""
        actor, project = _asker(request, name)
        body = body_of(request, ChosenTests)
        return Response(save_tests(actor, project, body.assistant, body.case_ids, _chosen(request)))


class PullsView(APIView):
    @operation("pullTranscripts", TranscriptPull, body=NewTranscriptPull, status=202)
    def post(self, request: Request, name: str) -> Response:
        """Have a worker fetch them from a dataverse connection."""
        actor, project = _asker(request, name)
        new = body_of(request, NewTranscriptPull)
        since = read_moment(new.since, "since")
        pull = pull_transcripts(actor, project, new.connection, since, new.environment)
        return Response(TranscriptPull.of(pull), 202)


class PullView(APIView):
    @operation("getTranscriptPull", TranscriptPull)
    def get(self, request: Request, name: str, pull: str) -> Response:
        """How a pull is going, and what it brought."""
        return Response(TranscriptPull.of(queries.get_pull(*_asker(request, name), pull)))
