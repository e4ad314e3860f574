"""python -m tests.scaled [pytest's arguments]: `pytest --scaled`, on a new PostgreSQL and Redis."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack

from tests.fixtures.services import Postgres, Redis


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        postgres = Postgres(folder, "max_connections=400")
        stack.callback(postgres.stop)
        redis = Redis(folder)
        stack.callback(redis.stop)
        env = {**os.environ, "DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        tests = subprocess.Popen(
            [sys.executable, "-m", "pytest", "--scaled", *sys.argv[1:]], env=env
        )
        # Ctrl+C reaches pytest too, which needs the servers until it has cleaned up and reported.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: tests.send_signal(signal.SIGINT))
        return tests.wait()


if __name__ == "__main__":
    sys.exit(main())
