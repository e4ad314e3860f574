"""Whether a release may go to an environment, and if not, why."""

import msgspec
from django.db.models import Q

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import code_of, paths_on_disk
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.approvals import approvals_in, decisions_on, lacking_approval
from workbench.apps.releases.models import Decision, Release, Review
from workbench.apps.releases.proof import (
    LAXLY_JUDGED,
    full_runs,
    is_scripted_only,
    newest_per,
    shortfall,
)
from workbench.apps.releases.reasons import Reason, ReasonCode, project_page
from workbench.apps.releases.seals import seal_of
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.runnable import choose_environment
from workbench.core.formats.cases import read_cases


class WayIn(msgspec.Struct, frozen=True):
    release: Release
    environment: str
    before: str | None
    reasons: tuple[Reason, ...]
    review: Review | None
    approvals: tuple[Decision, ...]
    certifying_runs: tuple[TestRun, ...]

    @property
    def open(self) -> bool:
        return not self.reasons

    @property
    def tried_in(self) -> str:
        """Where its green run has to be, if one is asked for."""
        return self.before or self.environment


def way_in(actor: Actor, release: Release, environment: str) -> WayIn:
    project = release.project
    require(actor, project, Right.READ)
    definitions = snapshot_of(release.revision).definitions
    environment = choose_environment(definitions, environment)
    order = list(definitions.environments)
    before = order[order.index(environment) - 1] if environment != order[0] else None
    rule = project.environment_rules.filter(environment=environment).first()
    review = release.reviews.filter(environment=environment).select_related("asked_by").first()
    decisions = decisions_on([review])[review.pk] if review else ()
    page, what = project_page(project, "releases"), f"release {release.number}"
    reasons: list[Reason] = []
    runs: tuple[TestRun, ...] = ()
    if rule is None or rule.is_removed:
        message = f"{environment} is no longer an environment of {project.name}."
        return WayIn(
            release, environment, before, (Reason(ReasonCode.REMOVED, message),), review, (), ()
        )
    if message := other_plugins(release):
        reasons.append(Reason(ReasonCode.STALE, message, page))
    if message := other_code(release):
        reasons.append(Reason(ReasonCode.STALE, message, page))
    if before and not release.promotions.filter(environment=before).exists():
        message = f"Release {release.number} has not been in {before}. Promote it there first."
        reasons.append(Reason(ReasonCode.OUT_OF_ORDER, message, page))
    elif before and rule.require_green_before:
        is_return = release.promotions.filter(environment=environment).exists()
        runs, unproven = _proof_in(release, before, page, is_return)
        reasons += unproven
    elif rule.require_green_before and _skips_its_run(release, environment):
        message = (
            f"Release {release.number} has no environment before {environment}, so it cannot have "
            "the green run that is asked for. Make a new release."
        )
        reasons.append(Reason(ReasonCode.OUT_OF_ORDER, message, page))
    elif rule.require_green_before and not release.promotions.filter(environment=environment):
        # It has come to be the first. That must not shed its rule, so the run is its own.
        runs, unproven = _proof_in(release, environment, page, is_return=False)
        reasons += unproven
    if rule.require_approval:
        reasons += lacking_approval(f"{what} for {environment}", review, decisions, page)
    return WayIn(
        release, environment, before, tuple(reasons), review, approvals_in(decisions), runs
    )


def other_plugins(release: Release, automation: str | None = None) -> str:
    """Why what was proved of a release, or of one automation in it, does not hold here, if so."""
    snapshot = snapshot_of(release.revision)

    def changed() -> list[str]:
        marked = Q(content_hash__contains="-") | Q(connections_hash__contains="-")
        versions = release.versions.filter(marked).select_related("automation")
        seals = {each.name: seal_of(each) for each in versions}
        return [name for name in sorted(seals) if snapshot.has_other_plugins(name, seals[name])]

    # Neither a release nor a process's plug-ins change, so an execution pays no query for it.
    names = snapshot.definitions.once(("other plug-ins", release.pk, release.created_at), changed)
    if automation:
        used = automation, *snapshot.definitions.uses(automation)
        names = [name for name in names if name in used]
    return (
        f"Release {release.number} has {', '.join(names)} as published with other plug-in versions "
        "than are installed. Put those versions back, or test, publish and release it again."
    ) * bool(names)


def other_code(release: Release, automation: str | None = None) -> str:
    """The same, for agents' code on the server's disk, which a release names and does not hold."""
    snapshot = snapshot_of(release.revision)
    meant = [automation] if automation else snapshot.definitions.automations
    if not (agents := [name for name in meant if paths_on_disk(snapshot.definitions, name)]):
        return ""
    versions = release.versions.select_related("automation")
    sealed = sorted((each.name, each.connections_hash) for each in versions if each.name in agents)
    names = [
        n for n, own in sealed if code_of(release.project, snapshot, n).connections_hash != own
    ]
    return (
        f"Release {release.number} has {', '.join(names)} as published with other code than is on "
        "the server's disk. Put that code back, or test, publish and release it again."
    ) * bool(names)


def require_same_plugins(release: Release, automation: str) -> None:
    """Call it before a live execution starts or goes on."""
    if message := other_plugins(release, automation):
        raise Conflict(f"Nothing was done. {message}", code="plugins-changed")


def _skips_its_run(release: Release, environment: str) -> bool:
    """Its first environment is no longer the project's. One that was served there may go back."""
    first = newest_snapshot(release.project).definitions.default_environment
    return environment != first and not release.promotions.filter(environment=environment).exists()


def _proof_in(
    release: Release, environment: str, page: str, is_return: bool
) -> tuple[tuple[TestRun, ...], list[Reason]]:
    """Each automation that has cases needs its latest full run there to be green."""
    ran = full_runs().filter(run__revision=release.revision, run__environment=environment)
    latest = {target.automation_id: target for target in newest_per(ran, "automation")}
    what = f"release {release.number} in {environment}"
    tested = [
        version.automation
        for version in release.versions.select_related("automation").order_by("automation__name")
        if _has_cases(release, version.name)
    ]
    if not tested:
        return (), [
            Reason(ReasonCode.NO_TESTS, f"Release {release.number} has no cases to run.", page)
        ]
    reasons = []
    if missing := [each.name for each in tested if each.pk not in latest]:
        which = "" if len(missing) == len(tested) else f" for {', '.join(missing)}"
        message = f"There is no full run of {what}{which}. Run its tests there."
        reasons.append(Reason(ReasonCode.NOT_RUN, message, page))
    found = [(each, latest[each.pk]) for each in tested if each.pk in latest]
    for automation, target in found:
        if not target.green:
            message = f"For {automation.name}, the latest run of {what} {shortfall(target)}."
            reasons.append(Reason(ReasonCode.NOT_GREEN, message, target.run.path))
        elif target.run.is_laxly_judged and not is_return:
            # The way back to what was served stays open: an upgrade must not delay a rollback.
            message = f"For {automation.name}, the latest run of {what} {LAXLY_JUDGED}."
            reasons.append(
                Reason(ReasonCode.NOT_RUN, f"{message} Run its tests there again.", page)
            )
        elif is_scripted_only(target, automation.kind):
            message = f"No case of {automation.name} reached its real model in {environment}."
            reasons.append(Reason(ReasonCode.SCRIPTED_ONLY, message, target.run.path))
    return tuple({target.run for _, target in found}), reasons


def _has_cases(release: Release, name: str) -> bool:
    snapshot = snapshot_of(release.revision)
    return snapshot.definitions.once(
        ("has cases", name),
        lambda: any(True for _ in read_cases(snapshot.definitions, snapshot.files, name, [])),
    )
