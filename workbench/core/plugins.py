"""A registry of named entries, which Casewright's own modules and installed packages both fill."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from workbench.core.faults import BadValue

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")

OTHER_PLUGINS = (
    "This content was sealed with other plug-in versions than the worker has. Install the same "
    "ones wherever Casewright runs, and restart it. A release needs those that it was made with."
)


class Plugin(NamedTuple):
    """An installed package that adds an entry."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class BrokenPlugin(BadValue):
    """An installed package offers an entry that cannot be used."""


class Registry(Mapping[str, T], Generic[T]):
    """Entries by name. Each is imported when it is first asked for, so a start pays for none.

    `modules` are our own, and call `register` when imported. A package names its entries in the
    entry-point `group`, and is asked last: it cannot change what a built-in name means. `admit`
    makes an entry of what either hands in, or raises TypeError to say what is wrong with it.
    """

    def __init__(self, group: str, admit: Callable[[str, Any], T], *modules: str) -> None:
        self._group = group
        self._admit = admit
        self._modules = modules
        self._entries: dict[str, T] = {}
        self._plugins: dict[str, Plugin] = {}

    def register(self, name: str, offered: Any) -> T:
        entry = self._admit(name, offered)
        return self._entries.setdefault(name, entry)

    def plugin_of(self, name: str) -> Plugin | None:
        """The package that an entry comes from. None for one of our own, or an unknown name."""
        return self._plugins.get(name) if name in self else None

    def built_in(self) -> dict[str, T]:
        """Our own entries. Unlike a walk over all, it does not look at what is installed."""
        for module in self._modules:
            import_module(module)
        entries = list(self._entries.items())
        return {name: entry for name, entry in entries if name not in self._plugins}

    def plugged_in(self) -> dict[str, Plugin]:
        """Every name that a package adds and that works, with that package."""
        return {n: self._plugins[n] for n in sorted(self._offers) if self._is_plugged_in(n)}

    def __getitem__(self, name: str) -> T:
        """Raises BrokenPlugin for a name that a package offers and fails to supply."""
        if name in self._entries:
            return self._entries[name]
        for module in self._modules:
            import_module(module)
            if name in self._entries:
                return self._entries[name]
        return self._load(name, self._offers[name])

    def __iter__(self) -> Iterator[str]:
        """Every name that works. A broken package only troubles the content that uses it."""
        return iter([*self.built_in(), *self.plugged_in()])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @cached_property
    def _offers(self) -> dict[str, list["EntryPoint"]]:
        from importlib.metadata import entry_points

        offers: dict[str, list[EntryPoint]] = {}
        for point in entry_points(group=self._group):
            offers.setdefault(point.name, []).append(point)
        return offers

    def _is_plugged_in(self, name: str) -> bool:
        try:
            return self.plugin_of(name) is not None
        except BrokenPlugin:
            return False

    def _load(self, name: str, points: list["EntryPoint"]) -> T:
        plugins = [Plugin(point.dist.name, point.dist.version) for point in points if point.dist]
        if len(plugins) > 1:
            names = " and ".join(sorted(plugin.name for plugin in plugins))
            raise BrokenPlugin(f'the packages {names} both add "{name}"; uninstall one of them')
        try:
            entry = self._admit(name, points[0].load())
        except (Exception, SystemExit) as error:  # an exit with 0 would look like a green run
            raise BrokenPlugin(
                f'"{name}" of the package {plugins[0].name} cannot be loaded '
                f"({type(error).__name__}: {error}); upgrade or uninstall that package"
            ) from error
        # Its origin first: another thread must never find the entry and take it for a built-in.
        self._plugins[name] = plugins[0]
        return self._entries.setdefault(name, entry)
