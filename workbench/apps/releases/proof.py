"""What the test runs say of an automation's draft. A filtered run proves nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

import msgspec
from django.db.models import F, Max, Q, QuerySet

from workbench.apps.projects.models import Automation
from workbench.apps.releases.reasons import Reason, ReasonCode, workbench_of
from workbench.apps.releases.seals import OF_THE_DRAFT, Sealed
from workbench.apps.runs.models import ACTIVE, Target
from workbench.core.formats.hashing import mark_in
from workbench.core.model.definitions import Kind
from workbench.core.model.results import RunStatus, Verdict

LAXLY_JUDGED = "was judged by an earlier Casewright, which let more pass"
_HAS_FAILED = Q(failed__gt=F("tolerated"))


class Proof(msgspec.Struct, frozen=True):
    latest: Target | None
    # Why the runs are no proof. With none, `latest` certifies the draft.
    reasons: tuple[Reason, ...]


def full_runs() -> QuerySet[Target]:
    """Without replays: one can neither prove anything, nor take back what a live run found."""
    return Target.objects.filter(run__is_full=True, is_replay=False).exclude(run__status__in=ACTIVE)


def newest_per(targets: QuerySet[Target], *groups: str) -> list[Target]:
    newest = targets.values(*groups).annotate(newest=Max("pk")).values("newest")
    return list(Target.objects.filter(pk__in=newest).select_related("run").order_by("pk"))


def proofs(automations: Sequence[Automation]) -> dict[UUID, Proof]:
    newest = newest_per(_of_drafts(automations), "automation")
    latest = {target.automation_id: target for target in newest}
    failed = failures(automations)
    reasons = {each: _reasons(each, latest.get(each.pk), failed[each.pk]) for each in automations}
    reasons |= _only_replayed([each for each in automations if _lacks_a_run(each, reasons[each])])
    return {each.pk: Proof(latest.get(each.pk), reasons[each]) for each in automations}


def _lacks_a_run(automation: Automation, reasons: Sequence[Reason]) -> bool:
    lacking = (ReasonCode.NOT_RUN, ReasonCode.STALE)
    return automation.kind == Kind.ASSISTANT and any(each.code in lacking for each in reasons)


def _only_replayed(assistants: Sequence[Automation]) -> dict[Automation, tuple[Reason, ...]]:
    """Whoever has just seen a replay pass is told why that is not the run that is asked for."""
    replays = Target.objects.filter(OF_THE_DRAFT, is_replay=True, automation__in=assistants)
    replayed = set(replays.values_list("automation", flat=True))
    remedy = "was only replayed, which does not show what its model does now. Run all cases."
    return {
        each: (
            Reason(
                ReasonCode.SCRIPTED_ONLY, f"{each.name} {remedy}", workbench_of(each, tab="tests")
            ),
        )
        for each in assistants
        if each.pk in replayed
    }


def failures(automations: Sequence[Automation]) -> dict[UUID, list[Reason]]:
    """For each, the environments in which this very content failed when it last ran there."""
    names = {each.pk: each.name for each in automations}
    ran = conclusive(_of_drafts(automations).filter(OF_THE_DRAFT))
    found: dict[UUID, list[Reason]] = defaultdict(list)
    for each in newest_per(ran, "automation", "run__environment"):
        if each.has_failed:
            message = (
                f"The latest full run of {names[each.automation_id]} in {each.run.environment} "
                f"{shortfall(each)}. Mend it, or run it there again."
            )
            found[each.automation_id].append(Reason(ReasonCode.NOT_GREEN, message, each.run.path))
    return found


def reds(automations: Sequence[Automation], published: Collection[UUID]) -> dict[UUID, Reason]:
    """Those that a run found wanting, and that no full run has shown to be mended since.

    An edit is no such showing, unless it is back to what is `published`. A filtered run of this
    very content counts against it, and never for it.
    """
    tested = {each.pk: each for each in automations if each.case_count}
    ran = Target.objects.filter(automation__in=tested, run__release=None, run__is_comparison=False)
    ran = ran.filter(OF_THE_DRAFT | ~Q(automation__in=published))
    ran = ran.filter(Q(is_replay=False) | _HAS_FAILED)
    wanting = _HAS_FAILED | Q(error__gt=0) | Q(soft__gt=0) | Q(incomplete__gt=0)
    whole = Q(run__is_full=True) & (wanting | Q(run__status=RunStatus.FINISHED, skipped=0))
    found = {pk: each[0] for pk, each in failures(automations).items()}
    for each in newest_per(ran.filter(whole | (OF_THE_DRAFT & wanting)), "automation"):
        if each.has_failed or each.error or each.soft or each.incomplete:
            automation = tested[each.automation_id]
            message = f"{automation.name} is red: {_not_passed(each)}."
            if not each.vouches_for(automation):
                message = (
                    f"{automation.name} was red before its last change ({_not_passed(each)}), "
                    "and has had no full run since."
                )
            found[each.automation_id] = Reason(ReasonCode.RED, message, each.run.path)
    return {pk: Reason(ReasonCode.RED, each.message, each.path) for pk, each in found.items()}


def shortfall(target: Target) -> str:
    """Completes "The run …"."""
    if target.run.status != RunStatus.FINISHED:
        return f"was {target.run.status}"
    unmet = "".join(f". {r.message.rstrip('.')}" for r in target.rates or () if not r.accepted)
    return f"is not green: {_not_passed(target) or 'it has no result for some cases'}{unmet}"


def _not_passed(target: Target) -> str:
    others = ((getattr(target, v.value), v.value) for v in Verdict if v is not Verdict.PASSED)
    return ", ".join(f"{count:,} {verdict}" for count, verdict in others if count)


def is_scripted_only(target: Target, kind: str) -> bool:
    """Whether scripts and recordings stood in for the model in every case."""
    if kind != Kind.ASSISTANT or target.scripted + target.replayed < target.done:
        return False
    may_overlap = target.scripted and target.replayed
    return not (may_overlap and target.results.filter(scripted=False, replayed=False).exists())


def conclusive(targets: QuerySet[Target]) -> QuerySet[Target]:
    """A run that was cancelled, or could not reach a connection, takes back no failure."""
    complete = targets.filter(run__status=RunStatus.FINISHED, error=0, skipped=0, incomplete=0)
    return complete | targets.filter(_HAS_FAILED)


def _of_drafts(automations: Sequence[Automation]) -> QuerySet[Target]:
    return full_runs().filter(automation__in=automations, run__release=None)


def _marks(content: Sealed) -> tuple[str, str]:
    return mark_in(content.content_hash), mark_in(content.connections_hash)


def _reasons(
    automation: Automation, latest: Target | None, failed: Sequence[Reason]
) -> tuple[Reason, ...]:
    name, tests = automation.name, workbench_of(automation, tab="tests")
    if not automation.case_count:
        return (Reason(ReasonCode.NO_TESTS, f"{name} has no cases. Write one, and run it.", tests),)
    if latest is None:
        return (
            Reason(ReasonCode.NOT_RUN, f"{name} has never had a full run. Run all cases.", tests),
        )
    if not latest.vouches_for(automation):
        what = name if latest.content_hash != automation.content_hash else f"A connection of {name}"
        if what != name and automation.project.has_code_on_disk:
            what = f"The code or a connection of {name}"
        if _marks(latest) != _marks(automation):
            what = f"The plug-ins of {name}"
        message = f"{what} changed after its latest full run. Run all cases again."
        return (Reason(ReasonCode.STALE, message, tests),)
    if not latest.green:
        message = f"The latest full run of {name} {shortfall(latest)}."
        return (Reason(ReasonCode.NOT_GREEN, message, latest.run.path),)
    if failed:
        # Green in one environment must not hide that the same content failed in another.
        return tuple(failed)
    if latest.run.is_laxly_judged:
        message = f"The latest full run of {name} {LAXLY_JUDGED}. Run all cases again."
        return (Reason(ReasonCode.STALE, message, tests),)
    if is_scripted_only(latest, automation.kind):
        how, lack = (
            ("scripts or replays", " or replay: true") if latest.replayed else ("scripts", "")
        )
        message = (
            f"Every case of {name} {how} its model, so none shows what the real one does. "
            f"Add a case without a model mock{lack}."
        )
        return (Reason(ReasonCode.SCRIPTED_ONLY, message, tests),)
    return ()
