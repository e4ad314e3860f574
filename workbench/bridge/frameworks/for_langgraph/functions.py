"""Takes the body out of a function, so that not even code which holds the function can run it."""

import inspect
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

_STANDARD = sysconfig.get_path("stdlib")
_emptied: WeakKeyDictionary[Any, CodeType] = WeakKeyDictionary()
# A function's new code must have as many free variables as the old.
_SOURCE = """
def outer({free}):
    {kind}def body(*args, **named):
        [{free}]
        instead = "instead"
        return {wait}instead(*args, **named)
    return body
"""


def is_own(function: Any) -> bool:
    """Whether the user wrote it. A library's functions serve other callers too."""
    if not inspect.isfunction(function):
        return False
    file = written_code(function).co_filename
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    is_other = is_installed or file.startswith((_STANDARD, "<", str(Path(__file__).parent)))
    return not is_other


def written_code(function: Any) -> CodeType:
    return _emptied.get(function, function.__code__)


def redirect(function: Any, instead: Callable[..., Any]) -> None:
    """`instead` is a coroutine function if `function` is."""
    if function in _emptied:
        return
    _emptied[function] = function.__code__
    free = [f"free{at}" for at in range(len(function.__code__.co_freevars))]
    kind, wait = ("async ", "await ") if inspect.iscoroutinefunction(function) else ("", "")
    made: dict[str, Any] = {}
    exec(_SOURCE.format(free=", ".join(free), kind=kind, wait=wait), made)
    code = made["outer"](*free).__code__
    function.__signature__ = inspect.signature(function)
    constants = tuple(instead if each == "instead" else each for each in code.co_consts)
    function.__code__ = code.replace(co_consts=constants)
