import secrets
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.basis import basis_of, rests_on, seals_in
from workbench.apps.analyses.kinds import DEFAULT_EXAMPLES, AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import follow_code
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.runs.models import ACTIVE
from workbench.apps.runs.runnable import require_sound
from workbench.apps.runs.work.jobs import offer
from workbench.core.model.definitions import Kind
from workbench.core.model.problems import ProblemsError

MOST_EXAMPLES = 100_000
LARGEST_SEED = 2**63 - 1
# Reading a page makes these, so they would pile up.
_VERIFY_IS_KEPT = timedelta(days=2)


@atomic_on_draft
def start_analysis(
    actor: Actor,
    automation: Automation,
    kind: str,
    *,
    seed: int | None = None,
    examples: int | None = None,
) -> Analysis:
    """Queue an analysis of the newest draft, or give the one that already answers the question."""
    project, name = automation.project, automation.name
    require(actor, project, Right.READ if kind == AnalysisKind.VERIFY else Right.TEST, automation)
    kind = _checked(kind, automation, seed, examples)
    follow_code(project)
    draft, fresh = newest_snapshot(project), Automation.objects.get(pk=automation.pk)
    require_sound(draft, fresh)
    if fresh.problems:
        raise ProblemsError(fresh.problems)
    actions = draft.definitions.actions.keys() & rests_on(draft.definitions, name)
    if kind is AnalysisKind.SAFETY and actions:
        # It runs those actions' own cases, which a key for one automation may not.
        require(actor, project, Right.TEST)
    seals = seals_in(project)
    analysis = Analysis(
        project=project,
        automation=fresh,
        revision=project.revisions.defer("changed").get(number=draft.number),
        environment=draft.definitions.default_environment,
        kind=kind.value,
        started_by=actor.user,
        by_ai=actor.is_ai,
        content_hash=fresh.content_hash,
        connections_hash=fresh.connections_hash,
        basis=basis_of(kind, name, draft, seals),
        seals={n: seals[n] for n in (name, *draft.definitions.uses(name)) if n in seals},
        seed=seed,
        examples=(examples or DEFAULT_EXAMPLES) if kind is AnalysisKind.SAFETY else None,
    )
    if same := _same_as(analysis, draft):
        return same
    if kind is AnalysisKind.SAFETY and seed is None:
        analysis.seed = secrets.randbelow(10**9)
    analysis.save()
    if kind is AnalysisKind.VERIFY:
        old = Q(created_at__lt=timezone.now() - _VERIFY_IS_KEPT)
        own = Analysis.objects.filter(kind=kind, automation=fresh)
        # The gate goes by the last answer until the new one is there.
        last = own.filter(status=AnalysisStatus.FINISHED).order_by("-created_at")[:1]
        own.filter(old).exclude(pk__in=last.values("pk")).delete()
    else:
        audit.record(actor, f"analysis.{kind.value}", name, project.pk)
    offer(analysis)
    return analysis


def _checked(
    kind: str, automation: Automation, seed: int | None, examples: int | None
) -> AnalysisKind:
    if kind not in AnalysisKind.values:
        raise Invalid(f"kind must be one of {', '.join(AnalysisKind.values)}.")
    if kind != AnalysisKind.SAFETY and (seed is not None or examples is not None):
        raise Invalid("Only safety takes a seed or a number of examples. Leave them out.")
    if seed is not None and not 0 <= seed <= LARGEST_SEED:
        raise Invalid(f"seed must be a whole number from 0 to {LARGEST_SEED}.")
    if examples is not None and not 1 <= examples <= MOST_EXAMPLES:
        raise Invalid(f"examples must be between 1 and {MOST_EXAMPLES:,}.")
    if kind == AnalysisKind.GENERATE and automation.kind != Kind.RULESET:
        raise Invalid(f"Cases are generated from rules, and {automation.name} is not a rule set.")
    if kind == AnalysisKind.MUTATE and automation.kind == Kind.ACTION:
        raise Invalid(f"{automation.name} is an action, and has no rules to mutate.")
    return AnalysisKind(kind)


def _same_as(wanted: Analysis, draft: Snapshot) -> Analysis | None:
    usable = Q(status__in=ACTIVE)
    if wanted.kind == AnalysisKind.VERIFY:
        # A window ends with a day, in the project's own zone.
        now = timezone.now().astimezone(draft.definitions.zone)
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        usable |= Q(status=AnalysisStatus.FINISHED, created_at__gte=midnight, errors__isnull=False)
    elif wanted.kind == AnalysisKind.SAFETY:
        # An AI's executes nothing, so it cannot stand in for a person's.
        usable &= Q(by_ai=wanted.by_ai, examples=wanted.examples)
        usable &= Q() if wanted.seed is None else Q(seed=wanted.seed)
    alike = Analysis.objects.filter(automation=wanted.automation, kind=wanted.kind)
    newest = alike.order_by("-created_at")
    found = newest.filter(usable, basis=wanted.basis).first()
    # After an edit that was undone, an older report must not leave a stale one the latest.
    is_passed = found and not found.is_active and newest.values_list("pk").first() != (found.pk,)
    return None if is_passed else found
