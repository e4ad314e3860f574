import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.apps.projects import snapshots
from workbench.apps.projects.parsing import TreeCache
from workbench.core.model.project import ParsedProject


def test_many_projects_are_each_loaded_once(make_project):
    projects = [
        make_project(f"p{n}", {"project.yaml": f"format: 1\nname: p{n}\n".encode()})
        for n in range(20)
    ]
    first = [snapshots.newest_snapshot(each).definitions for each in projects]
    again = [snapshots.newest_snapshot(each).definitions for each in projects]
    assert [id(each) for each in again] == [id(each) for each in first]


def test_saves_push_out_only_their_own_project_until_the_cache_is_full():
    cache, made = TreeCache(most_bytes=100, most_per_project=3), []

    def get(digest, project, size=1):
        cache.get(digest, project, lambda: (made.append(digest) or digest, {digest: size}))

    get("served", 1)
    for n in range(50):
        get(f"draft-{n}", 2)
    made.clear()
    for digest, project in ("served", 1), ("draft-47", 2), ("draft-46", 2):
        get(digest, project)
    assert made == ["draft-46"]
    get("huge", 3, 500)
    get("huge", 3, 500)
    get("served", 1)
    assert made == ["draft-46", "huge", "served"]


def test_a_table_that_revisions_share_counts_once():
    cache = TreeCache(most_bytes=100, most_per_project=12)
    cache.get("served", 1, lambda: ("first", {"served": 30}))
    for n in range(10):
        cache.get(f"draft-{n}", 2, lambda n=n: (n, {"table": 50, n: 1}))
    assert cache.get("served", 1, lambda: ("again", {})) == "first"


@pytest.mark.parametrize("kept_by", ["cache", "project"])
def test_callers_that_miss_together_make_it_once_and_hold_up_no_other(kept_by):
    cache, project = TreeCache(100, 3), ParsedProject()
    together, made = threading.Barrier(17), []
    begun, finish = threading.Event(), threading.Event()

    def get(key, make):
        if kept_by == "project":
            return project.once(key, make)
        return cache.get(key, 1, lambda: (make(), {}))

    def slowly():
        made.append(object())
        begun.set()
        assert finish.wait(30)
        return made[-1]

    def call():
        together.wait()
        return get("release", slowly)

    with ThreadPoolExecutor(16) as pool:
        calls = [pool.submit(call) for _ in range(16)]
        together.wait()
        assert begun.wait(30) and get("other", lambda: "quick") == "quick"
        finish.set()
    assert [each.result() for each in calls] == made * 16


def test_a_load_that_fails_is_tried_again():
    cache = TreeCache(100, 3)
    with pytest.raises(ZeroDivisionError):
        cache.get("a", 1, lambda: (1 / 0, {}))
    assert cache.get("a", 1, lambda: ("made", {})) == "made"
