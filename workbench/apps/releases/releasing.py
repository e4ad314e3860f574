"""Whether the draft may be made a release, and if not, why."""

from collections.abc import Collection, Sequence

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.analyses.basis import seals_in
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import draft_problems
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_of
from workbench.apps.releases.gate import gates
from workbench.apps.releases.models import Release, Version
from workbench.apps.releases.proof import failures, reds
from workbench.apps.releases.reasons import Reason, ReasonCode, project_page, releases_of
from workbench.apps.releases.safety import broken_as_red, found_broken
from workbench.apps.releases.seals import OF_THE_DRAFT, seal_of
from workbench.apps.releases.verifying import lacking_verification


class Contents(msgspec.Struct, frozen=True):
    """What a release of the draft would hold."""

    # For each automation, the newest version that its draft is the same as.
    versions: dict[Automation, Version | None]
    # The names of those that were never published, and that nothing published uses.
    left_out: list[str]

    def has_seals_of(self, release: Release) -> bool:
        """The same files are sealed anew when a plug-in that they use has another version."""
        own = {seal_of(version) for version in self.versions.values() if version}
        return own == set(map(seal_of, release.versions.all()))


def contents_of_draft(project: Project) -> Contents:
    automations = list(project.automations.present().order_by("name"))
    versions = Version.objects.filter(automation__in=automations)
    found = {each.automation_id: each for each in versions.filter(OF_THE_DRAFT).order_by("number")}
    published = set(versions.values_list("automation__name", flat=True))
    needed = published.union(*map(newest_snapshot(project).definitions.uses, published))
    # With nothing published there is nothing to release, and each one says so.
    held = {each: found.get(each.pk) for each in automations if each.name in needed or not needed}
    return Contents(held, [each.name for each in automations if each not in held])


def is_released(project: Project, contents: Contents, release: Release) -> bool:
    """Whether another release would differ from this one only in what it leaves out."""
    draft, released = newest_snapshot(project), snapshot_of(release.revision)
    has_same_files = held_files(draft, contents.left_out) == held_files(released, release.left_out)
    return has_same_files and contents.has_seals_of(release)


def held_files(snapshot: Snapshot, left_out: Collection[str]) -> dict[str, str]:
    """Each path that a release can run, and its digest."""
    tree = snapshot.active_files.tree
    return {path: digest for path, digest in tree.items() if not _belongs(path, left_out)}


def release_reasons(actor: Actor, project: Project, contents: Contents) -> tuple[Reason, ...]:
    for first in draft_problems(actor, project):
        if not _belongs(first.file, contents.left_out) or any(
            first in each.problems for each in contents.versions
        ):
            message = f"The draft has a problem. {first.file}, line {first.line}: {first.message}"
            return (Reason(ReasonCode.PROBLEMS, message, project_page(project, "")),)
    if not (versions := contents.versions):
        message = f"{project.name} has no automation to release."
        return (Reason(ReasonCode.EMPTY, message, project_page(project, "")),)
    unpublished = tuple(
        Reason(
            ReasonCode.UNPUBLISHED, f"{each.name} is not published as it is now.", releases_of(each)
        )
        for each, version in versions.items()
        if version is None
    )
    return unpublished or (
        _unaccepted(actor, project, versions)
        + _held_back(project, list(versions))
        + _unconfirmed(project, [each for each, v in versions.items() if v and not v.red])
    )


def _belongs(path: str, names: Collection[str]) -> bool:
    parts = path.split("/", 2)
    return len(parts) == 3 and parts[1] in names


def _unaccepted(actor: Actor, project: Project, held: Collection[Automation]) -> tuple[Reason, ...]:
    """An AI's comment changes no hash, yet a live execution would stop at the file that has it."""
    if not project.marks.filter(accepted_in=None).exists():
        return ()
    of_held = (gate for gate in gates(actor, project) if gate.automation in held)
    reasons = (reason for gate in of_held for reason in gate.reasons)
    return tuple(dict.fromkeys(each for each in reasons if each.code is ReasonCode.UNACCEPTED))


def _unconfirmed(project: Project, automations: Sequence[Automation]) -> tuple[Reason, ...]:
    """Else publishing before the run would get round the confirmation."""
    red = {} if project.require_tests else reds(automations, [each.pk for each in automations])
    red = broken_as_red(project, automations, newest_snapshot(project)) | red
    remedy = "Mend it, or publish it again and confirm that."
    return tuple(
        _hold(each, f"{red[each.pk].message} {remedy}", releases_of(each))
        for each in automations
        if each.pk in red
    )


def _held_back(project: Project, automations: Sequence[Automation]) -> tuple[Reason, ...]:
    """A version needs no proof again, but what was found against its very content stops it."""
    failed = failures(automations) if project.require_tests else {}
    lacking = lacking_verification(automations) if project.require_tests else {}
    faulty = {pk: each for pk, each in lacking.items() if each.code is ReasonCode.VERIFY_ERROR}
    broken = {}
    if project.require_safety:
        broken = found_broken(project, automations, newest_snapshot(project), seals_in(project))
    return tuple(
        _hold(each, why.message, why.path)
        for each in automations
        for why in (*failed.get(each.pk, ()), faulty.get(each.pk), broken.get(each.pk))
        if why
    )


def _hold(automation: Automation, why: str, path: str) -> Reason:
    message = f"{automation.name} is published, but held back. {why}"
    return Reason(ReasonCode.HELD_BACK, message, path)
