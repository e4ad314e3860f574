"""The worker that `casewright serve` runs as its child.

Without Redis it has a memory broker of its own: tasks arrive as lines of JSON on stdin, and
events leave on stdout. It exits when stdin closes, so it cannot outlive the server.
"""

import json
import logging
import os
import sys
import threading
import time
import warnings
from typing import TextIO

import django
from celery.exceptions import SecurityWarning
from celery.signals import worker_ready
from django.conf import settings
from django.db import connections

from workbench.config.celery import app
from workbench.infra import bus, full_disk

log = logging.getLogger(__name__)

_THREADS = 4


def main() -> None:
    # Anything that prints goes to stderr, so that it cannot garble the pipe.
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Celery's advice to pass --uid cannot be followed here: we run as whoever started the server.
    warnings.simplefilter("ignore", SecurityWarning)
    # Django's checks would import every page, which a worker never serves.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()
    settings.ON_LOOPBACK = "--on-loopback" in sys.argv
    if not settings.REDIS_URL:
        _route_over(pipe)
    threading.Thread(target=_take_tasks, daemon=True).start()
    worker_ready.connect(_start_sweeping)
    app.Worker(
        pool="threads",
        concurrency=_THREADS,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def _route_over(pipe: TextIO) -> None:
    lock = threading.Lock()

    def write_event(group: str, event: bus.Event) -> None:
        with lock:
            print(json.dumps([group, event]), file=pipe, flush=True)

    bus.routes.task = _send_task
    bus.routes.event = write_event


def _send_task(task: str, argument: int | str) -> None:
    app.send_task(task, (argument,))


def _take_tasks() -> None:
    try:
        for line in sys.stdin:
            _send_task(*json.loads(line))
    except Exception:
        log.exception("The worker could not take a task")
    finally:
        # Threads cannot be stopped, and need not be: what they had not committed is still owed.
        os._exit(0)


def _start_sweeping(**_: object) -> None:
    # With no Redis this is the only worker, so whatever was queued or leased died with the last.
    # That holds only until this one takes a task, which it does once this has returned.
    _sweep(everything=not settings.REDIS_URL)
    connections.close_all()
    threading.Thread(target=_sweep_for_ever, name="sweeper", daemon=True).start()


def _sweep_for_ever() -> None:
    while True:
        time.sleep(settings.SWEEP_SECONDS)
        _sweep(everything=False)


def _sweep(*, everything: bool) -> None:
    from workbench.apps.runs.work.sweeper import sweep

    try:
        sweep(everything=everything)
    except Exception as error:
        if full_disk.is_the_cause(error):
            log.error("The disk is full. Runs go on once there is room.")
        else:
            log.exception("The sweep failed, and will be tried again")
            connections.close_all()


if __name__ == "__main__":
    main()
