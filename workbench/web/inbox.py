"""What awaits a person, over all their projects."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.queries import WaitingStep, waiting_for
from workbench.apps.projects.candidates import Candidate, candidates_for
from workbench.apps.releases.answers import Answer, answers_to
from workbench.apps.releases.models import Review
from workbench.apps.releases.reviews import awaiting
from workbench.web.access import actor_of, page

SHOWN_OF_EACH = 50


class Inbox(msgspec.Struct, frozen=True):
    reviews: list[Review]
    steps: list[WaitingStep]
    evidence: list[Candidate]
    answers: list[Answer]

    @classmethod
    def of(cls, actor: Actor) -> "Inbox":
        return cls(awaiting(actor), waiting_for(actor), candidates_for(actor), answers_to(actor))

    @property
    def count(self) -> int:
        return len(self.reviews) + len(self.steps) + len(self.evidence) + len(self.answers)


@page
@require_GET
def inbox(request: HttpRequest) -> HttpResponse:
    context = {"inbox": Inbox.of(actor_of(request)), "shown": SHOWN_OF_EACH}
    return render(request, "inbox/page.html", context)


@page
@require_GET
def count(request: HttpRequest) -> HttpResponse:
    """The header asks for it once the page is drawn, so that no page waits for it."""
    return render(request, "inbox/count.html", {"count": Inbox.of(actor_of(request)).count})
