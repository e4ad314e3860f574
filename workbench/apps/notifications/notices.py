"""What is said of each event. It is made of names, counts and reviewers' notes, and nothing else:
inputs, outputs, prompts, references and error messages can all hold personal data."""

from typing import Any

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.models import Execution
from workbench.apps.notifications.models import NoticeEvent
from workbench.apps.releases.models import Decision, Promotion, Review
from workbench.apps.runs.models import TestRun
from workbench.core.model.results import RunStatus, Verdict


class Notice(msgspec.Struct, frozen=True):
    """An event in words, before it has receivers."""

    project_id: int
    event: str
    summary: str
    page: str
    facts: dict[str, Any] = {}
    note: str = ""
    # Whoever did it, and so needs no e-mail.
    doer_id: int | None = None
    # If it concerns only some of the members.
    only_for: tuple[int, ...] | None = None


def of_request(review: Review) -> Notice:
    by = review.asked_by.username
    return Notice(
        review.project_id,
        NoticeEvent.REVIEW_ASKED,
        f"{by} asked for a review of {review.subject}",
        review.path,
        {**_facts_of(review), "by": by},
        review.note,
        review.asked_by_id,
    )


def of_decision(decision: Decision) -> Notice:
    review, by = decision.review, decision.reviewer.username
    # Content has one review, whoever asked first, so its last author hears the answer too.
    authors = () if review.release else (review.revision.author_id,)
    return Notice(
        review.project_id,
        NoticeEvent.REVIEW_DECIDED,
        f"{by} {'approved' if decision.approved else 'rejected'} {review.subject}",
        review.path,
        {**_facts_of(review), "by": by, "approved": decision.approved},
        decision.note,
        decision.reviewer_id,
        (review.asked_by_id, *authors),
    )


def _facts_of(review: Review) -> dict[str, Any]:
    return {
        "review": str(review.pk),
        "automation": review.automation and review.automation.name,
        "release": review.release and review.release.number,
        "environment": review.environment or None,
    }


def of_promotion(promotion: Promotion) -> Notice:
    number, place = promotion.release.number, promotion.environment
    by, is_rollback = promotion.promoted_by.username, promotion.is_rollback
    went = f"rolled {place} back to release {number}"
    return Notice(
        promotion.release.project_id,
        NoticeEvent.RELEASE_PROMOTED,
        f"{by} {went}" if is_rollback else f"{by} promoted release {number} to {place}",
        "releases",
        {"release": number, "environment": place, "rollback": is_rollback, "by": by},
        doer_id=promotion.promoted_by_id,
    )


def of_step(actor: Actor, execution: Execution, name: str, step: int) -> Notice:
    automation, place = execution.automation.name, execution.environment
    facts = {"execution": str(execution.pk), "automation": automation, "environment": place}
    return Notice(
        execution.project_id,
        NoticeEvent.STEP_WAITING,
        f"{automation} in {place} waits for an answer to {name}",
        execution.path,
        {**facts, "name": name, "step": step},
        # A program that calls with somebody's key does not show them the question.
        doer_id=None if actor.key else actor.user.pk,
    )


def of_run(run: TestRun) -> Notice | None:
    """None unless it is red, and is more than somebody's try at a change."""
    request = run.request
    is_a_try = run.by_ai or run.is_comparison or request.cases or request.path or request.failed_in
    is_red = not run.green and run.status != RunStatus.CANCELLED
    if is_a_try or not is_red or not (run.by_key or run.release):
        return None
    name = run.automation.name if run.automation else None
    release = f"release {run.release}" if run.release else None
    subject = " of ".join(filter(None, (name, release))) or "the draft"
    counts = {verdict.value: getattr(run, verdict.value) for verdict in Verdict}
    outcome = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    if run.status == RunStatus.INTERRUPTED:
        outcome = "it was interrupted"
    facts = {"run": str(run.pk), "automation": name, "release": run.release}
    return Notice(
        run.project_id,
        NoticeEvent.RUN_RED,
        f"A run of {subject} in {run.environment} is red: {outcome or 'it has no cases'}",
        run.path,
        {**facts, "environment": run.environment, "status": run.status, "counts": counts},
        doer_id=None if run.by_key else run.started_by_id,
    )
