"""The lease itself, on a chunk's row. What a lapse means is tested with each app."""

from datetime import timedelta

import pytest
from django.db.models import Q
from django.utils import timezone

from workbench.apps.runs.models import Chunk, TestRun
from workbench.infra import leases
from workbench.infra.leases import LeaseFields, LeaseLost, lapsed

FIELDS = LeaseFields({"state": "leased"}, token="leases")
FREE = Q(state="queued")


@pytest.fixture
def row(owner, project):
    run = TestRun.objects.create(
        project=project, revision=project.revisions.first(), started_by=owner.user, is_full=True
    )
    return Chunk.objects.filter(pk=run.chunks.create(number=0, state="queued").pk)


def test_only_the_first_taker_gets_it(row):
    first = FIELDS.take(row, FREE)
    assert FIELDS.take(row, FREE) is None
    first.check()


def test_a_taker_loses_if_a_whole_lease_came_between_its_look_and_its_write(row, monkeypatch):
    def meanwhile():
        row.update(leases=1)
        return timezone.now()

    monkeypatch.setattr(leases, "deadline", meanwhile)
    assert FIELDS.take(row, FREE) is None


def test_an_earlier_holder_can_neither_renew_nor_release(row):
    earlier = FIELDS.take(row, FREE)
    row.update(state="queued")
    later = FIELDS.take(row, FREE)
    with pytest.raises(LeaseLost):
        earlier.check()
    earlier.release(state="done")
    later.check()


def test_it_lapses_unless_it_is_renewed(row):
    lease = FIELDS.take(row, FREE)
    assert not row.filter(lapsed())
    row.update(due_at=timezone.now() - timedelta(seconds=1))
    assert row.filter(lapsed())
    assert lease.renew() and not row.filter(lapsed())


def test_a_late_heartbeat_does_not_bring_back_a_released_lease(row):
    lease = LeaseFields().take(row, Q(due_at=None))
    lease.release()
    assert not lease.renew() and row.get().due_at is None
