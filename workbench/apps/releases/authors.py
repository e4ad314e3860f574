"""Who wrote a change, and so may not be the one to approve it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.db.models import OuterRef, Q, Subquery

from workbench.apps.projects import parsing
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.models import Revision
from workbench.apps.projects.snapshots import Snapshot, snapshot_of
from workbench.apps.releases.models import Review, Version
from workbench.core.formats.hashing import connections_hash
from workbench.core.formats.layout import SHARED_FILES


def written_by(user_id: int, reviews: Sequence[Review]) -> set[Review]:
    """Those in which they, or an AI with their key, have a hand. Two queries for any number."""
    found = {each for each in reviews if each.release and each.release.created_by_id == user_id}
    spans = _spans([each for each in reviews if each.automation])
    of_project: dict[int, list[Review]] = defaultdict(list)
    for review in spans:
        of_project[review.project_id].append(review)
    for save in _saves(user_id, spans):
        for review in of_project[save.project_id]:
            if review not in found and save.number in spans[review] and _changed(review, save):
                found.add(review)
    return found


def _spans(reviews: Sequence[Review]) -> dict[Review, range]:
    """For each, the revisions since the last version that had other content."""
    same = Q(content_hash=OuterRef("content_hash"), connections_hash=OuterRef("connections_hash"))
    earlier = Version.objects.filter(
        ~same, automation=OuterRef("automation"), revision__number__lt=OuterRef("revision__number")
    )
    last = Subquery(earlier.order_by("-number").values("revision__number")[:1])
    since = dict(Review.objects.filter(pk__in=[r.pk for r in reviews]).values_list("pk", last))
    return {each: range((since[each.pk] or 0) + 1, each.revision.number + 1) for each in reviews}


def _saves(user_id: int, spans: dict[Review, range]) -> Iterator[Revision]:
    """Theirs, in any of the spans. Each has the `tree_before` it."""
    numbers: dict[int, list[int]] = defaultdict(list)
    for review, span in spans.items():
        numbers[review.project_id] += span.start, span.stop - 1
    within = Q(pk__in=[])
    for project_id, ends in numbers.items():
        within |= Q(project=project_id, number__range=(min(ends), max(ends)))
    before = Revision.objects.filter(project=OuterRef("project"), number=OuterRef("number") - 1)
    theirs = Revision.objects.filter(within, author=user_id)
    return theirs.annotate(tree_before=Subquery(before.values("tree"))).iterator()


def _changed(review: Review, save: Revision) -> bool:
    assert review.automation is not None
    name, reviewed = review.automation.name, snapshot_of(review.revision)
    touched = [path for path in save.changed if reviewed.definitions.touches(name, path)]
    if not touched:
        return False
    tree_before = vars(save)["tree_before"]
    if tree_before is None or any(path not in SHARED_FILES for path in touched):
        return True
    # Everything depends on a part of these files, so the question is whether it was that part.
    before, after = Snapshot(save.number - 1, tree_before), snapshot_of(save)
    return _shared_part(before, reviewed, name) != _shared_part(after, reviewed, name)


@lru_cache(maxsize=256)
def _shared_part(snapshot: Snapshot, reviewed: Snapshot, name: str) -> tuple[str, str]:
    """The hashes of the reviewed automation, had it the shared files of another revision."""
    files = reviewed.files.changed_by({path: snapshot.files.get(path) for path in SHARED_FILES})
    definitions = parsing.load(files).definitions
    return cached_content_hash(definitions, files, name), connections_hash(definitions, name)
