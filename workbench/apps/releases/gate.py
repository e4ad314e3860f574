"""Whether an automation's draft may be published, and if not, why."""

from collections.abc import Sequence

import msgspec
from django.db.models import Max

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import code_of, follow_code
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.projects.unaccepted import Unaccepted, named, unaccepted_in
from workbench.apps.releases.approvals import approvals_in, decisions_on, lacking_approval
from workbench.apps.releases.models import Decision, Review, Version
from workbench.apps.releases.proof import proofs, reds
from workbench.apps.releases.reasons import (
    Reason,
    ReasonCode,
    Shut,
    project_page,
    releases_of,
    workbench_of,
)
from workbench.apps.releases.safety import broken_as_red, lacking_safety
from workbench.apps.releases.seals import OF_THE_DRAFT, seal_of
from workbench.apps.releases.verifying import lacking_verification
from workbench.apps.runs.models import Target
from workbench.core.model.definitions import Action


class Gate(msgspec.Struct, frozen=True):
    automation: Automation
    reasons: tuple[Reason, ...]
    # The latest full run, and the same again if it proves this very content.
    run: Target | None
    certifying: Target | None
    review: Review | None
    approvals: tuple[Decision, ...]
    latest: Version | None
    is_published: bool
    # Verify has found no error in this content. It is asked only where tests are required.
    is_verified: bool = False
    # What publishing has to confirm. A failure of what is required is a reason instead.
    red: Reason | None = None

    @property
    def open(self) -> bool:
        return not self.reasons

    @property
    def seal(self) -> str:
        return seal_of(self.automation)

    def require_seal(self, seen: str | None) -> None:
        """`seen` is the seal, or only the content hash, of what the person was shown."""
        if seen and seen not in (self.seal, self.automation.content_hash):
            message = f"{self.automation.name} changed after you looked at it. Look again."
            raise Shut([Reason(ReasonCode.CHANGED, message, releases_of(self.automation))])


def gate(actor: Actor, automation: Automation) -> Gate:
    require(actor, automation.project, Right.READ, automation)
    return gate_of(automation)


def gate_of(automation: Automation) -> Gate:
    # Read again: the row in hand may hold the hash, and its project the settings, of a moment ago.
    present = Automation.objects.present().select_related("project")
    if (fresh := present.filter(pk=automation.pk).first()) is None:
        raise NotFound(f"{automation.name} is no longer in the draft.")
    if follow_code(fresh.project):
        fresh.refresh_from_db(fields=["connections_hash"])
    return _gates(fresh.project, [fresh])[0]


def gates(actor: Actor, project: Project) -> list[Gate]:
    follow_code(fresh := Project.objects.get(pk=project.pk))
    return _gates(fresh, list_automations(actor, project))


def _gates(project: Project, automations: Sequence[Automation]) -> list[Gate]:
    proven = proofs(automations)
    versions = Version.objects.filter(automation__in=automations)
    newest = versions.values("automation").annotate(newest=Max("pk")).values("newest")
    with_people = Version.objects.select_related("published_by", "revision")
    latest = {each.automation_id: each for each in with_people.filter(pk__in=newest)}
    published = set(versions.filter(OF_THE_DRAFT).values_list("automation", flat=True))
    red = {} if project.require_tests else reds(automations, published)
    asked = Review.objects.filter(OF_THE_DRAFT, automation__in=automations)
    reviews = {each.automation_id: each for each in asked.select_related("asked_by")}
    decided = decisions_on(reviews.values())
    draft = newest_snapshot(project)
    unaccepted = unaccepted_in(project, draft)
    unsafe = lacking_safety(project, automations, draft) if project.require_safety else {}
    to_confirm = broken_as_red(project, automations, draft) | red
    unverified = lacking_verification(automations) if project.require_tests else {}

    def one(automation: Automation) -> Gate:
        proof, review = proven[automation.pk], reviews.get(automation.pk)
        decisions = decided[review.pk] if review else ()
        reasons = _problems(automation) or _unsealed(project, automation, draft)
        lack = unverified.get(automation.pk)
        if not reasons:
            reasons += _unread(automation, draft, unaccepted)
            if project.require_tests and not _is_only_declared(automation, draft):
                reasons += proof.reasons
            # The run that is still owed will have it verified too.
            if lack and (lack.code is ReasonCode.VERIFY_ERROR or not proof.reasons):
                reasons.append(lack)
            if automation.pk in unsafe and not _is_only_declared(automation, draft):
                reasons.append(unsafe[automation.pk])
            if project.require_approval:
                what = f"{automation.name} as it is now"
                reasons += lacking_approval(what, review, decisions, releases_of(automation))
        return Gate(
            automation=automation,
            reasons=tuple(reasons),
            run=proof.latest,
            certifying=None if proof.reasons or automation.pk in red else proof.latest,
            review=review,
            approvals=approvals_in(decisions),
            latest=latest.get(automation.pk),
            is_published=automation.pk in published,
            is_verified=project.require_tests and lack is None,
            red=None
            if _is_confirmed(latest.get(automation.pk), automation)
            else to_confirm.get(automation.pk),
        )

    return [one(automation) for automation in automations]


def _is_confirmed(latest: Version | None, automation: Automation) -> bool:
    return latest is not None and bool(latest.red) and seal_of(latest) == seal_of(automation)


def _is_only_declared(automation: Automation, draft: Snapshot) -> bool:
    """An action with no script and no request has nothing that a case could run."""
    action = draft.definitions.actions.get(automation.name)
    return action is not None and not action.is_runnable and not automation.case_count


def _problems(automation: Automation) -> list[Reason]:
    if not (problems := automation.problems):
        return []
    first = problems[0]
    message = f"{automation.name} cannot run. {first.file}, line {first.line}: {first.message}"
    return [Reason(ReasonCode.PROBLEMS, message, workbench_of(automation, tab="definition"))]


def _unsealed(project: Project, automation: Automation, draft: Snapshot) -> list[Reason]:
    if not draft.definitions.code_paths(automation.name):
        return []
    faults = dict.fromkeys(code_of(project, draft, automation.name).faults.values())
    return [Reason(ReasonCode.PROBLEMS, each, project_page(project, "settings")) for each in faults]


def _unread(automation: Automation, draft: Snapshot, changes: list[Unaccepted]) -> list[Reason]:
    """Nothing real is done for an unaccepted file, so such a version would fail once it is live."""
    name, definitions = automation.name, draft.definitions
    reaching = [change for change in changes if definitions.touches(name, change.path)]
    if not reaching:
        return []
    used = (definitions.automations.get(each) for each in (name, *definitions.uses(name)))
    acts = any(isinstance(each, Action) and (each.http or each.script) for each in used)
    acts = acts or any(definitions.is_code_of(name, change.path) for change in reaching)
    if not acts and not definitions.reach(name).questions:
        return []
    message = f"An AI changed {named(reaching)}, and nobody has accepted it. Read its diff first."
    return [Reason(ReasonCode.UNACCEPTED, message, project_page(automation.project, "unaccepted"))]
