"""How the server starts a process that reads what users wrote, and so must hold no secret."""

import os
import sys

_PASSED_ON = ("PATH", "PYTHON", "LD_", "LANG", "LC_", "TZ", "HOME", "TMPDIR")


def command(module: str) -> tuple[str, ...]:
    """With -P, no file in the server's working folder can stand in for a module."""
    return sys.executable, "-P", "-m", module


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
