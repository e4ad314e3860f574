"""What test runs tell a reviewer."""

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.releases.models import Release, Version
from workbench.apps.releases.proof import full_runs, newest_per
from workbench.apps.runs.models import Target, TestRun
from workbench.apps.runs.queries.comparison import Shift, compare_runs


class Difference(msgspec.Struct, frozen=True):
    title: str
    tone: str
    shifts: list[Shift]


class Against(msgspec.Struct, frozen=True):
    """A run beside the one that let the last version through."""

    earlier: TestRun
    differences: list[Difference]


def against_version(actor: Actor, target: Target | None, base: Version | None) -> Against | None:
    if target is None or base is None or base.certifying_run is None:
        return None
    found = compare_runs(actor, base.certifying_run, target.run)
    kinds = (
        ("Newly failing", "bad", found.newly_failing),
        ("Still failing", "bad", found.still_failing),
        ("Flaky", "warn", found.flaky),
        # Deleting a case that would fail is the easy way to a green run.
        ("Cases removed", "warn", found.removed),
        ("Fixed", "good", found.fixed),
        ("Cases added", "quiet", found.added),
    )
    # Either run may have been of the whole project.
    name = target.automation.name
    differences = [
        Difference(title, tone, [shift for shift in shifts if shift.automation == name])
        for title, tone, shifts in kinds
    ]
    return Against(base.certifying_run, [each for each in differences if each.shifts])


def runs_of_release(release: Release, environment: str) -> list[Target]:
    """Each automation's latest full run of the release there."""
    ran = full_runs().filter(run__revision=release.revision, run__environment=environment)
    latest = [target.pk for target in newest_per(ran, "automation") if target.planned]
    held = Target.objects.exclude(automation__name__in=release.left_out)
    found = held.filter(pk__in=latest).select_related("run", "automation")
    return list(found.order_by("automation__name"))
