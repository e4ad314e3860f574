"""Where an agent failed or hangs, without the frames that say nothing to its author."""

import asyncio
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_OURS = str(Path(__file__).parent)
_LAST_FRAMES = 3
_HEADING = "Traceback (most recent call last):\n"
IsUsers = Callable[[str], bool]


def innermost(fault: BaseException) -> BaseException:
    """A task group wraps what went wrong."""
    while inner := getattr(fault, "exceptions", None):
        fault = inner[0]
    return fault


def is_unset_variable(fault: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(fault.__traceback__)]
    return isinstance(fault, KeyError) and frames[-1].f_locals.get("self") is os.environ


def of_fault(fault: BaseException, is_users: IsUsers) -> str:
    ending = "".join(traceback.format_exception_only(type(fault), fault))
    return _HEADING + _shown(traceback.extract_tb(fault.__traceback__), is_users) + ending


def of_hang(loop: asyncio.AbstractEventLoop, is_users: IsUsers) -> str:
    """The thread or task that is deepest in the user's code."""
    stacks = [traceback.extract_stack(frame) for frame in sys._current_frames().values()]
    stacks += (
        traceback.StackSummary.extract(_awaiting(task.get_coro()))
        for task in asyncio.all_tasks(loop)
    )
    stack = max(stacks, key=lambda each: (sum(is_users(f.filename) for f in each), len(each)))
    return _HEADING + _shown(stack, is_users)


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await


def _shown(stack: traceback.StackSummary, is_users: IsUsers) -> str:
    frames = [each for each in stack if not each.filename.startswith((_OURS, "<frozen"))]
    first = next((at for at, each in enumerate(frames) if is_users(each.filename)), 0)
    last = max(first, len(frames) - _LAST_FRAMES)
    kept = [each for at, each in enumerate(frames) if at >= last or is_users(each.filename)]
    return "".join(traceback.format_list(kept))
