"""The two sides of a back-test: the content that is tried, and what it is tried against."""

import re
from typing import NamedTuple

from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release
from workbench.apps.releases.queries import released_in
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import ParsedProject

_NAMED = re.compile(r"(release|revision):([0-9]{1,9})")


class Side(NamedTuple):
    """A rule set as it is in one revision, which may be a release's."""

    name: str
    revision: Revision
    release: Release | None = None

    @property
    def definitions(self) -> ParsedProject:
        return snapshot_of(self.revision).definitions

    @property
    def has_it(self) -> bool:
        is_left_out = self.release is not None and self.name in self.release.left_out
        return self.name in self.definitions.rulesets and not is_left_out

    @property
    def content_hash(self) -> str:
        """Of the rule set with all that it uses. It may parse files, so ask in no transaction."""
        return self._hash(with_cases=True)

    def has_the_rules_of(self, other: "Side") -> bool:
        """Whether the two differ in nothing but their cases, which no back-test reads."""
        return self._hash(with_cases=False) == other._hash(with_cases=False)

    def _hash(self, with_cases: bool) -> str:
        definitions, files, name = self.definitions, snapshot_of(self.revision).files, self.name
        return definitions.once(
            ("content hash", name, with_cases),
            lambda: cached_content_hash(definitions, files, name, with_cases),
        )

    def checked(self) -> "Side":
        if not self.has_it:
            where = self.release or self.revision
            noun = "Release" if self.release else "Revision"
            which = f"rule set named {self.name}" if self.name else "version of this rule set"
            raise Invalid(f"{noun} {where.number} has no {which}.")
        if problems := self.definitions.problems_of(self.name):
            raise ProblemsError(problems)
        return self


def versions_of(before: Revision, after: Revision) -> tuple[ParsedProject, ParsedProject]:
    """Both under the names that `after` has, so that a rename is no difference."""
    named = NamedAsIn(after.project_id, after.number)
    return named.definitions(before), named.definitions(after)


def at_revision(automation: Automation, number: int | None) -> Side:
    """With no number, the draft."""
    revisions = automation.project.revisions.defer("changed").order_by("-number")
    found = (revisions if number is None else revisions.filter(number=number)).first()
    if found is None:
        raise NotFound(f"{automation.project.name} has no revision {number}.")
    return Side(automation.name_at(found.number), found)


def in_release(automation: Automation, release: Release) -> Side:
    return Side(automation.name_at(release.revision.number), release.revision, release)


def released(automation: Automation, environment: str = "") -> Side | None:
    """As that environment serves it; else as the last one does that serves it, which is the
    nearest to real callers; else as it is in the newest release that has it."""
    project = automation.project
    order = [environment, *reversed(list(newest_snapshot(project).definitions.environments))]
    for each in filter(None, order):
        if (release := released_in(project, each)) and in_release(automation, release).has_it:
            return in_release(automation, release)
    holding = project.releases.filter(versions__automation=automation).select_related("revision")
    newest = holding.order_by("-number").first()
    return in_release(automation, newest) if newest else None


def against(automation: Automation, named: str, environment: str = "") -> Side:
    """`named` is `release:N`, `revision:N`, or empty for what is released."""
    if not named:
        if side := released(automation, environment):
            return side
        raise Conflict(
            f"{automation.name} is in no release yet. Name an earlier revision to compare with.",
            code="not-released",
        )
    if (parts := _NAMED.fullmatch(named)) is None:
        raise Invalid("against must be release:N or revision:N. Leave it out for what is released.")
    number = int(parts[2])
    if parts[1] == "revision":
        return at_revision(automation, number)
    if release := automation.project.releases.filter(number=number).first():
        return in_release(automation, release)
    raise NotFound(f"{automation.project.name} has no release {number}.")
