from django.db.models import Max, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.fields import storable
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import draft_problems
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases.gate import gates
from workbench.apps.releases.links import project_page, releases_of
from workbench.apps.releases.models import EnvironmentRule, Promotion, Release, Version
from workbench.apps.releases.reasons import Code, Reason
from workbench.apps.releases.seals import OF_THE_DRAFT

_MOST_RELEASES = 2**31


def list_versions(actor: Actor, automation: Automation) -> QuerySet[Version]:
    require(actor, automation.project, Right.READ, automation)
    return automation.versions.select_related("published_by", "revision").order_by("-number")


def list_releases(actor: Actor, project: Project) -> QuerySet[Release]:
    require(actor, project, Right.READ)
    releases = project.releases.select_related("created_by", "revision")
    return releases.prefetch_related("versions__automation").order_by("-number")


def get_release(actor: Actor, project: Project, number: int) -> Release:
    releases = list_releases(actor, project)
    if 0 < number < _MOST_RELEASES and (release := releases.filter(number=number).first()):
        return release
    raise NotFound(f"{project.name} has no release {number}.")


def served(actor: Actor, project: Project) -> dict[str, Promotion | None]:
    """In promotion order. An environment that left project.yaml but still serves comes last."""
    require(actor, project, Right.READ)
    all_of = Promotion.objects.filter(release__project=project)
    newest = all_of.values("environment").annotate(newest=Max("pk")).values("newest")
    found = Promotion.objects.filter(pk__in=newest).select_related("release", "promoted_by")
    none_yet = dict.fromkeys(newest_snapshot(project).definitions.environments)
    return none_yet | {promotion.environment: promotion for promotion in found}


def released_in(project: Project, environment: str) -> Release | None:
    there = Promotion.objects.filter(release__project=project, environment=storable(environment))
    newest = there.select_related("release__revision", "release__project").order_by("-pk").first()
    return newest.release if newest else None


def versions_of_draft(project: Project) -> dict[Automation, Version | None]:
    """For each automation, the newest version that its draft is the same as."""
    automations = list(project.automations.present().order_by("name"))
    same = Version.objects.filter(OF_THE_DRAFT, automation__in=automations).order_by("number")
    found = {version.automation_id: version for version in same}
    return {automation: found.get(automation.pk) for automation in automations}


def release_reasons(actor: Actor, project: Project) -> tuple[Reason, ...]:
    """Why the draft cannot be made a release now."""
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
    return unpublished or _unaccepted(actor, project)


def _unaccepted(actor: Actor, project: Project) -> tuple[Reason, ...]:
    """An AI's comment changes no hash, yet a live execution would stop at the file that has it."""
    if not project.marks.filter(accepted_in=None).exists():
        return ()
    reasons = (reason for gate in gates(actor, project) for reason in gate.reasons)
    return tuple(dict.fromkeys(each for each in reasons if each.code is Code.UNACCEPTED))


def environment_rules(actor: Actor, project: Project) -> list[EnvironmentRule]:
    require(actor, project, Right.READ)
    rules = {rule.environment: rule for rule in project.environment_rules.all()}
    return [
        rules.get(name) or EnvironmentRule(project=project, environment=name)
        for name in newest_snapshot(project).definitions.environments
    ]
