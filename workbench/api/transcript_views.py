"""Real conversations, and the tests that are made from them."""

from datetime import datetime
from typing import Any
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire, WireFiles, files_from_wire
from workbench.apps.projects.erasure import RemainingCopy
from workbench.apps.projects.models import Project
from workbench.apps.transcripts import queries
from workbench.apps.transcripts.models import Entry
from workbench.apps.transcripts.queries import Filter, read_filter, read_moment
from workbench.apps.transcripts.services.delete_transcript import delete_transcript
from workbench.apps.transcripts.services.import_transcripts import import_transcripts
from workbench.apps.transcripts.services.pull_transcripts import pull_transcripts
from workbench.apps.transcripts.services.save_tests import SavedTests, save_tests
from workbench.apps.transcripts.storing import Imported
from workbench.core.assistants.transcripts import Heading, Outcome, Suggestions, Summary, Transcript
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
WHOSE = OpenApiParameter("assistant", str, description="Gives the cases mocks of its tools.")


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


class Deleted(Wire, frozen=True):
    """It is not `complete` while the server is known to hold a copy."""

    id: str
    complete: bool
    message: str
    copies: list[RemainingCopy]


def _chosen(view: ApiView) -> Filter:
    return read_filter(view.request.query_params.dict())


class TranscriptsView(ApiView):
    @operation("listTranscripts", parameters=FILTERS)
    def get(self, project: Project) -> Page[Heading]:
        """The conversations, newest first."""
        page: Page[Entry] = self.page(queries.list_transcripts(self.actor, project, _chosen(self)))
        return Page(queries.headings_of(self.actor, project, page.results), page.next)

    @operation("importTranscripts")
    def post(self, project: Project, body: TranscriptFiles) -> Imported:
        """Keep what can be read, and list the problems of the rest. 422 if nothing can be read."""
        imported = import_transcripts(self.actor, project, files_from_wire(body.files).items())
        if not (imported.added or imported.extended or imported.known):
            raise ProblemsError(imported.problems)
        return imported


class TranscriptView(ApiView):
    @operation("getTranscript", answer=dict[str, Any])
    def get(self, project: Project, transcript: str) -> Transcript:
        """One conversation: its outcome, its turns, and the activities as they were read."""
        return queries.get_transcript(self.actor, project, transcript)

    @operation("deleteTranscript")
    def delete(self, project: Project, transcript: str) -> Deleted:
        """Forget a conversation. Cases that were made from it stay, and are named."""
        return Deleted.copy_of(delete_transcript(self.actor, project, transcript), id=transcript)


class SummaryView(ApiView):
    @operation("summarizeTranscripts", parameters=FILTERS)
    def get(self, project: Project) -> Summary:
        """Outcomes, topics, tools and unanswered questions. Every count is of sessions."""
        return queries.summarize_transcripts(self.actor, project, _chosen(self))


class SuggestedTestsView(ApiView):
    @operation("listTranscriptTests", parameters=[*FILTERS, WHOSE])
    def get(self, project: Project) -> Suggestions:
        """Cases from the conversations that went wrong, most frequent first."""
        assistant = self.request.query_params.get("assistant")
        return queries.suggested_tests(self.actor, project, _chosen(self), assistant)

    @operation("saveTranscriptTests", parameters=FILTERS)
    def post(self, project: Project, body: ChosenTests) -> SavedTests:
        """Add some of them to an assistant's suite. One that it has already is left as it is."""
        return save_tests(self.actor, project, body.assistant, body.case_ids, _chosen(self))


class PullsView(ApiView):
    @operation("pullTranscripts", status=202)
    def post(self, project: Project, body: NewTranscriptPull) -> TranscriptPull:
        """Have a worker fetch them from a dataverse connection."""
        since = read_moment(body.since, "since")
        pull = pull_transcripts(self.actor, project, body.connection, since, body.environment)
        return TranscriptPull.copy_of(pull)


class PullView(ApiView):
    @operation("getTranscriptPull")
    def get(self, project: Project, pull: str) -> TranscriptPull:
        """How a pull is going, and what it brought."""
        return TranscriptPull.copy_of(queries.get_pull(self.actor, project, pull))
