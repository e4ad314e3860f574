"""What every tool body here does: it leaves a file beside this one."""

from pathlib import Path


def ran(name):
    (Path(__file__).parent / f"{name}.marker").touch()
    return "the real result"
