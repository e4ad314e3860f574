import threading
import uuid

from tests.fixtures.server import eventually
from workbench.apps.projects.events import Topic, announce, group_name
from workbench.infra import bus

PROJECT = 987_654


def test_a_flood_of_changes_is_merged_and_none_is_dropped(
    db, monkeypatch, django_capture_on_commit_callbacks
):
    sent, flooded = [], threading.Event()

    def receive(group, event):
        flooded.wait()
        if group == group_name(PROJECT):
            sent.append(event)

    monkeypatch.setattr(bus.routes, "event", receive)
    runs = [uuid.uuid4() for _ in range(1000)]
    with django_capture_on_commit_callbacks(execute=True) as waiting:
        for run in runs:
            announce(PROJECT, Topic.RUNS, run)
        announce(PROJECT, Topic.FILES)
    flooded.set()
    eventually(lambda: any("files" in event["topics"] for event in sent))
    assert len(waiting) == 1001 and len(sent) <= 2
    assert {run for event in sent for run in event["runs"]} == set(map(str, runs))
