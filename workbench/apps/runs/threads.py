"""Cases that wait run on threads of their own, where Django would open a connection for each."""

import threading
from collections.abc import Callable
from typing import TypeVar

from django.db import connections

T = TypeVar("T")


def from_any_thread(query: Callable[[], T]) -> Callable[[], T]:
    """The same query, leaving no connection behind on any thread but this one."""
    home = threading.current_thread()

    def ask() -> T:
        try:
            return query()
        finally:
            if threading.current_thread() is not home:
                connections.close_all()

    return ask
