"""Landlock: how a Linux thread gives up rights, for itself and for all that it starts.

It needs no privilege and no namespace, so it works in containers where bubblewrap does not.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE, _READ, _MOVE, _TRUNCATE, _SOCKET_FILES = 1 << 1, 1 << 2, 1 << 13, 1 << 14, 1 << 16
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_TCP, _ABSTRACT_SOCKETS, _SIGNALS = 0b11, 1 << 0, 1 << 1
# The version of Landlock that first knew each. An older kernel refuses a ruleset that names it.
_MOVE_SINCE, TRUNCATE_SINCE, TCP_SINCE, _SCOPES_SINCE, _SOCKET_FILES_SINCE = 2, 3, 4, 6, 9
_SINKS = (Path("/dev/null"), Path("/dev/zero"))


@cache
def version() -> int:
    """0 where the kernel has no Landlock, or has it switched off."""
    if sys.platform == "linux":
        with suppress(OSError):
            return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    return 0


def restrict(scratch: Path, hidden: Sequence[Path], *, network: bool, confined: bool) -> None:
    """Bind the calling thread for good. Raises OSError."""

    def since(first: int, rights: int) -> int:
        return rights if version() >= first else 0

    of_files = _READ | _WRITE | since(TRUNCATE_SINCE, _TRUNCATE)
    usual = of_files | _REMOVE_AND_MAKE | since(_MOVE_SINCE, _MOVE)
    every = usual | since(_SOCKET_FILES_SINCE, 0 if network else _SOCKET_FILES)
    scopes = _SIGNALS | (0 if network else _ABSTRACT_SOCKETS)
    handled = struct.pack(
        "=3Q", every, since(TCP_SINCE, 0 if network else _TCP), since(_SCOPES_SINCE, scopes)
    )
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)

    def allow(path: Path, rights: int) -> None:
        place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            rule = struct.pack("=Qi", rights if path.is_dir() else rights & of_files, place)
            _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        finally:
            os.close(place)

    try:
        allow(scratch, every)
        elsewhere = _READ if confined else usual
        rest = ((path, elsewhere) for path in _all_but(Path("/"), [p.resolve() for p in hidden]))
        for path, rights in (*rest, *((sink, of_files) for sink in _SINKS)):
            with suppress(OSError):  # what has gone since it was listed stays out of reach
                allow(path, rights)
        _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _all_but(path: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder is hidden by allowing all that lies beside it."""
    if not any(each.is_relative_to(path) for each in hidden):
        yield path
    elif path not in hidden:
        with suppress(OSError):
            for entry in path.iterdir():
                if not entry.is_symlink():
                    yield from _all_but(entry, hidden)


def _call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc(), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
