"""What reviewers have said, oldest first."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import OuterRef, QuerySet, Subquery

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.releases.models import Comment, Review
from workbench.apps.runs.models import Result, TestRun
from workbench.apps.runs.queries.runs import require_reader

MAX_NOTE = 5_000


def comments_on_review(actor: Actor, review: Review) -> QuerySet[Comment]:
    require(actor, review.project, Right.READ, review.automation)
    return review.comments.select_related("author").order_by("pk")


def comments_on_run(actor: Actor, run: TestRun, position: int | None = None) -> QuerySet[Comment]:
    """Each has the `case_id` and the `automation_name` of its result."""
    require_reader(actor, run)
    comments = run.comments.all() if position is None else run.comments.filter(position=position)
    return with_cases(comments).select_related("author").order_by("pk")


def with_cases(comments: QuerySet[Comment]) -> QuerySet[Comment]:
    result = Result.objects.filter(run=OuterRef("run"), position=OuterRef("position"))[:1]
    return comments.annotate(
        case_id=Subquery(result.values("case_id")),
        automation_name=Subquery(result.values("automation__name")),
    )


def layers_by_position(
    actor: Actor, run: TestRun, positions: Iterable[int]
) -> dict[int, list[str]]:
    """One layer for each comment on those results. It is empty where none was named."""
    require_reader(actor, run)
    found: dict[int, list[str]] = defaultdict(list)
    comments = run.comments.filter(position__in=list(positions)).order_by("pk")
    for position, layer in comments.values_list("position", "layer"):
        found[position or 0].append(layer)
    return found


def checked_note(text: str, noun: str = "note") -> str:
    # A browser counts a line break as one character, and sends two.
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE:
        raise Invalid(f"A {noun} can have {MAX_NOTE:,} characters, and this has {len(text):,}.")
    return text
