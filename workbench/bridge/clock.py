"""The case's clock, for the user's own code. Libraries keep the real one, for their time limits."""

import ctypes
import gc
import sys
from collections.abc import Callable
from datetime import date, datetime, timezone
from typing import Any

_UTC = timezone.utc


class CaseClock:
    """Answers `datetime.now`, `utcnow` and `today`, so a date in a prompt is the same at a replay.

    The classes are changed in place: a subclass in their stead would break the agent's schemas.
    """

    def __init__(self, is_users: Callable[[str], bool]) -> None:
        self.moment = datetime.now(_UTC)
        self.was_read = False
        self._is_users = is_users
        self._replace(datetime, "now", self._now)
        self._replace(datetime, "utcnow", lambda kind: self._now(kind, _UTC).replace(tzinfo=None))
        self._replace(date, "today", self._today)

    def set(self, moment: str) -> None:
        self.moment = datetime.fromisoformat(moment.replace("Z", "+00:00"))

    def _now(self, kind: type[datetime], tz: Any = None) -> datetime:
        return kind.fromtimestamp(self.moment.timestamp(), tz)

    def _today(self, kind: type[date]) -> date:
        return kind.fromtimestamp(self.moment.timestamp())

    def _replace(self, owner: type, name: str, ours: Callable[..., Any]) -> None:
        real = owner.__dict__[name]

        def read(kind: type, *args: Any, **named: Any) -> Any:
            caller = sys._getframe().f_back
            if not (caller and self._is_users(caller.f_code.co_filename)):
                return real.__get__(None, kind)(*args, **named)
            self.was_read = True
            return ours(kind, *args, **named)

        gc.get_referents(owner.__dict__)[0][name] = classmethod(read)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
