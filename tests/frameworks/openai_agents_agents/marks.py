"""Every tool's body leaves a file beside this one."""

from pathlib import Path


def mark(name):
    Path(__file__).with_name(f"{name}.marker").touch()
