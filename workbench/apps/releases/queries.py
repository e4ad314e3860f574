from datetime import datetime

from django.db.models import Max, Q, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases.environments import strictest_rules
from workbench.apps.releases.models import EnvironmentRule, Promotion, Release, Version
from workbench.infra.fields import storable
from workbench.infra.prepared import FirstOf

_MOST_RELEASES = 2**31


def list_versions(actor: Actor, automation: Automation) -> QuerySet[Version]:
    require(actor, automation.project, Right.READ, automation)
    return automation.versions.select_related(
        "published_by", "red_confirmed_by", "revision", "certifying_run"
    ).order_by("-number")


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
    """In promotion order. While project.yaml has a problem, those that it hides come last."""
    require(actor, project, Right.READ)
    all_of = Promotion.objects.filter(release__project=project, ended_at=None)
    newest = all_of.values("environment").annotate(newest=Max("pk")).values("newest")
    found = Promotion.objects.filter(pk__in=newest).select_related("release", "promoted_by")
    none_yet = dict.fromkeys(newest_snapshot(project).definitions.environments)
    return none_yet | {promotion.environment: promotion for promotion in found}


def released_in(project: Project, environment: str) -> Release | None:
    newest = _in_force(project.pk, storable(environment))
    return newest.release if newest else None


def released_before(project: Project, environment: str, moment: datetime) -> Release | None:
    there = Promotion.objects.filter(release__project=project, environment=environment)
    then = there.filter(Q(ended_at=None) | Q(ended_at__gt=moment), created_at__lt=moment)
    newest = _newest_first(then).first()
    return newest.release if newest else None


@FirstOf
def _in_force(project: int, environment: str) -> QuerySet[Promotion]:
    there = Promotion.objects.filter(release__project=project, environment=environment)
    # A revision that an upload made lists every file as changed.
    return _newest_first(there.filter(ended_at=None)).defer("release__revision__changed")


def _newest_first(promotions: QuerySet[Promotion]) -> QuerySet[Promotion]:
    return promotions.select_related("release__revision", "release__project").order_by("-pk")


def environment_rules(actor: Actor, project: Project) -> list[EnvironmentRule]:
    require(actor, project, Right.READ)
    rules = {rule.environment: rule for rule in project.environment_rules.all()}
    return [
        rules.get(name)
        or EnvironmentRule(project=project, environment=name, **strictest_rules(project))
        for name in newest_snapshot(project).definitions.environments
    ]
