"""Whether the draft may be made a release, and if not, why."""

from collections.abc import Sequence

from workbench.apps.accounts.actor import Actor
from workbench.apps.analyses.basis import seals_in
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import draft_problems
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases.gate import gates
from workbench.apps.releases.links import project_page, releases_of
from workbench.apps.releases.models import Version
from workbench.apps.releases.proof import failures
from workbench.apps.releases.reasons import Code, Reason
from workbench.apps.releases.safety import found_broken
from workbench.apps.releases.seals import OF_THE_DRAFT
from workbench.apps.releases.verifying import lacking_verification


def versions_of_draft(project: Project) -> dict[Automation, Version | None]:
    """For each automation, the newest version that its draft is the same as."""
    automations = list(project.automations.present().order_by("name"))
    same = Version.objects.filter(OF_THE_DRAFT, automation__in=automations).order_by("number")
    found = {version.automation_id: version for version in same}
    return {automation: found.get(automation.pk) for automation in automations}


def release_reasons(actor: Actor, project: Project) -> tuple[Reason, ...]:
    if problems := draft_problems(actor, project):
        first = problems[0]
        message = f"The draft has a problem. {first.file}, line {first.line}: {first.message}"
        return (Reason(Code.PROBLEMS, message, project_page(project, "")),)
    versions = versions_of_draft(project)
    if not versions:
        message = f"{project.name} has no automation to release."
        return (Reason(Code.EMPTY, message, project_page(project, "")),)
    unpublished = tuple(
        Reason(Code.UNPUBLISHED, f"{each.name} is not published as it is now.", releases_of(each))
        for each, version in versions.items()
        if version is None
    )
    return unpublished or _unaccepted(actor, project) + _held_back(project, list(versions))


def _unaccepted(actor: Actor, project: Project) -> tuple[Reason, ...]:
    """An AI's comment changes no hash, yet a live execution would stop at the file that has it."""
    if not project.marks.filter(accepted_in=None).exists():
        return ()
    reasons = (reason for gate in gates(actor, project) for reason in gate.reasons)
    return tuple(dict.fromkeys(each for each in reasons if each.code is Code.UNACCEPTED))


def _held_back(project: Project, automations: Sequence[Automation]) -> tuple[Reason, ...]:
    """A version needs no proof again, but what was found against its very content stops it."""
    failed = failures(automations) if project.require_tests else {}
    lacking = lacking_verification(automations) if project.require_tests else {}
    faulty = {pk: each for pk, each in lacking.items() if each.code is Code.VERIFY_ERROR}
    broken = {}
    if project.require_safety:
        broken = found_broken(project, automations, newest_snapshot(project), seals_in(project))
    return tuple(
        Reason(Code.HELD_BACK, f"{each.name} is published, but held back. {why.message}", why.path)
        for each in automations
        for why in (*failed.get(each.pk, ()), faulty.get(each.pk), broken.get(each.pk))
        if why
    )
