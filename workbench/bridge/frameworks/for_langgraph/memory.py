"""Gives each conversation its own checkpointers, stores and caches in the place of the user's."""

import sys
import uuid
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache, wraps
from itertools import count
from types import SimpleNamespace
from typing import Any

from langchain_core import caches
from langchain_core.globals import get_llm_cache, set_llm_cache
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

# By the id of what is stood in for, which is kept so that no other object gets its id.
_stand_ins: dict[int, tuple[Any, Any]] = {}


def begin() -> None:
    _stand_ins.clear()
    _replace_in_graphs()
    for kind in _descendants(BaseStore):
        _replace_in_store(kind)
    if get_llm_cache() is not None:
        set_llm_cache(caches.InMemoryCache())
    # It makes up the ids of calls that the model is then shown, and a replay needs the same ones.
    if supervisor := sys.modules.get("langgraph_supervisor.handoff"):
        numbers = count(1)
        vars(supervisor)["uuid"] = SimpleNamespace(uuid4=lambda: uuid.UUID(int=next(numbers)))


def _instead(real: Any, make: Callable[[Any], Any]) -> Any:
    if real is None or isinstance(real, bool):
        return real
    if id(real) not in _stand_ins:
        ours = make(real)
        _stand_ins.setdefault(id(ours), (ours, ours))
        _stand_ins.setdefault(id(real), (real, ours))
    return _stand_ins[id(real)][1]


def _store(real: Any) -> Any:
    """It starts with what the user's code put into a store in memory while it was loaded."""
    store = InMemoryStore()
    if isinstance(real, InMemoryStore):
        store._data = deepcopy(real._data)
    return store


@cache
def _replace_in_graphs() -> None:
    """On the class, for the sake of graphs that nodes and tools make or call."""

    def replace(name: str, make: Callable[[Any], Any]) -> None:
        def keep(graph: Any, value: Any) -> None:
            vars(graph)[name] = value

        setattr(Pregel, name, property(lambda graph: _instead(vars(graph).get(name), make), keep))

    replace("checkpointer", lambda real: InMemorySaver(serde=real.serde))
    replace("store", _store)
    replace("cache", lambda real: InMemoryCache())


@cache
def _replace_in_store(kind: type) -> None:
    """A node may use the store by its own name for it. Every operation comes down to a batch."""

    def replace(name: str) -> None:
        method = vars(kind)[name]

        @wraps(method)
        def redirected(store: Any, *args: Any, **named: Any) -> Any:
            ours = _instead(store, _store)
            if ours is store:
                return method(store, *args, **named)
            return getattr(ours, name)(*args, **named)

        setattr(kind, name, redirected)

    for name in {"batch", "abatch"} & vars(kind).keys():
        replace(name)


def _descendants(kind: Any) -> Iterator[type]:
    for each in kind.__subclasses__():
        yield each
        yield from _descendants(each)
