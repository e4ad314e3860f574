"""An assistant's suite beside pydantic-evals, as whole processes on one loopback server."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.measuring import CASEWRIGHT, Ratio, median_seconds

PROGRAMS = Path(__file__).with_name("programs")
_IDEAL_SECONDS = 3.2  # 1,000 cases of 100 ms are 32 rounds of 32


def _suites(folder: Path, url: str, cases: int, concurrency: int) -> list[list[str]]:
    """Our command, and the peer's. Each exits with 0 only if every case passed."""
    numbers = range(cases)
    ours = (
        f"caseId: c{n}\ninput: {{message: Where is order {n}}}\nexpected: {{contains: parcel}}"
        for n in numbers
    )
    theirs = (
        f"- {{name: c{n}, inputs: Where is order {n}, evaluators: [Contains: parcel]}}"
        for n in numbers
    )
    files = {
        "project.yaml": (
            f"name: bench\nconnections: {{m: {{type: openai, url: '{url}', model: m}}}}"
        ),
        "assistants/a/assistant.yaml": "connection: m",
        "assistants/a/tests/cases.yaml": "\n---\n".join(ours),
        "peer/cases.yaml": "name: bench\ncases:\n" + "\n".join(theirs),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return [
        [CASEWRIGHT, "test", str(folder), "--concurrency", str(concurrency)],
        [
            sys.executable,
            str(PROGRAMS / "peer_evals.py"),
            str(folder / "peer/cases.yaml"),
            url,
            str(concurrency),
        ],
    ]


def peak_megabytes(command: list[str]) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


@contextmanager
def model_server() -> Iterator[str]:
    start = [sys.executable, str(PROGRAMS / "model_server.py")]
    with subprocess.Popen(
        start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


def measure() -> Iterator[Ratio]:
    with model_server() as url, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, cases, rounds, bound in (
            ("1 case", 1, 9, 0.6),
            ("1,000 cases, no delay, 4 at once", 1000, 3, 1),
        ):
            ours, peer = median_seconds(_suites(folder, f"{url}/0", cases, 4), rounds)
            yield Ratio(
                f"{name} / pydantic-evals", ours / peer, f"{ours:.2f} s against {peer:.2f} s", bound
            )
        commands = _suites(folder, f"{url}/100", 1000, 32)
        ours, peer = median_seconds(commands, 3)
        detail = f"{ours:.2f} s; pydantic-evals took {peer:.2f} s"
        yield Ratio(
            "1,000 cases of 100 ms, 32 at once / the ideal 3.2 s",
            ours / _IDEAL_SECONDS,
            detail,
            1.4,
        )
        ours, peer = map(peak_megabytes, commands)
        yield Ratio(
            "peak memory of that run / 100 MB",
            ours / 100,
            f"{ours:.0f} MB; pydantic-evals took {peer:.0f} MB",
            1,
        )
