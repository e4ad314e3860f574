"""Changes to the SDK's classes. A method that is missing raises, so that nothing is run."""

from collections.abc import Callable
from functools import wraps
from typing import Any

Method = Callable[..., Any]


def around(owner: Any, name: str, ours: Method) -> None:
    """`ours` is called in the method's stead, with the method before its arguments."""
    real = getattr(owner, name)

    @wraps(real)
    def method(*args: Any, **named: Any) -> Any:
        return ours(real, *args, **named)

    setattr(owner, name, method)


def around_overrides(base: Any, name: str, ours: Method) -> None:
    """The same in every subclass too, whenever it is defined."""

    def change(kind: Any) -> None:
        around(kind, name, ours)
        for each in kind.__subclasses__():
            change(each)

    def on_subclass(kind: Any, /, **named: Any) -> None:
        super(base, kind).__init_subclass__(**named)
        change(kind)

    change(base)
    base.__init_subclass__ = classmethod(on_subclass)
