"""python -m tests.scaled [pytest's arguments]: the tests, on a PostgreSQL and a Redis of their own."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack

from tests.fixtures.services import Postgres, Redis

# These touch neither a database nor a server, or start the very same ones either way.
_LEFT_OUT = (
    "tests/core",
    "tests/adapters",
    "tests/cli",
    "tests/recovery",
    "tests/config/test_scaling_out.py",
    "tests/test_docs.py",
    "tests/test_wheel.py",
)


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        postgres = Postgres(folder, "max_connections=400")
        stack.callback(postgres.stop)
        redis = Redis(folder)
        stack.callback(redis.stop)
        env = {**os.environ, "DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        ignored = [f"--ignore={path}" for path in _LEFT_OUT]
        tests = subprocess.Popen([sys.executable, "-m", "pytest", *ignored, *sys.argv[1:]], env=env)
        # Ctrl+C reaches pytest too, which needs the servers until it has cleaned up and reported.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: tests.send_signal(signal.SIGINT))
        return tests.wait()


if __name__ == "__main__":
    sys.exit(main())
