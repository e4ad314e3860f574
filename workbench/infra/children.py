"""How the server starts a process that reads what users wrote, and so must hold no secret."""

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress

OUT_OF_MEMORY = 12
_PASSED_ON = ("PATH", "PYTHON", "LD_", "LANG", "LC_", "TZ", "HOME", "TMPDIR")


def command(module: str) -> tuple[str, ...]:
    """With -P, no file in the server's working folder can stand in for a module."""
    return sys.executable, "-P", "-m", module


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}


def answer_capped(answer: Callable[[bytes], bytes]) -> int:
    """The whole life of such a process. Its arguments cap its memory and its seconds."""
    memory, seconds = map(int, sys.argv[1:])
    # The limit on processor time ends it even if the server has died meanwhile.
    for limit, most in (resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds):
        with suppress(ValueError, OSError):  # a lower limit is in force, or macOS has none
            resource.setrlimit(limit, (most, most))
    try:
        sys.stdout.buffer.write(answer(sys.stdin.buffer.read()))
    except MemoryError:
        return OUT_OF_MEMORY
    return 0
