"""The pool of worker processes."""

import os
from itertools import count, islice

import pytest

from workbench.adapters.pool import pool, workers_for
from workbench.core.model.problems import Problem, ProblemsError


def start():
    return work


def work(item):
    if item == "die":
        os._exit(1)
    if item == "refuse":
        raise ProblemsError([Problem("a.csv", 3, "No.")])
    return item, os.getpid()


@pytest.mark.parametrize("workers", [1, 2])
def test_results_come_in_order_and_few_items_are_taken_ahead(workers):
    items = count()
    with pool(start, workers) as mapped:
        found = list(islice(mapped(items), 50))
    assert [item for item, _ in found] == list(range(50))
    assert next(items) <= 50 + 3 * workers
    assert (os.getpid() in {pid for _, pid in found}) == (workers == 1)


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(ProblemsError, match="worker process ended"), pool(start, 2) as mapped:
        list(mapped([1, "die", 3]))


def test_a_refusal_in_a_worker_keeps_its_place():
    with pytest.raises(ProblemsError) as raised, pool(start, 2) as mapped:
        list(mapped([1, "refuse"]))
    assert list(raised.value.problems) == [Problem("a.csv", 3, "No.")]


def test_little_work_starts_no_process():
    assert [workers_for(items, 8) for items in (0, 3, 4, 100)] == [1, 1, 2, 8]
