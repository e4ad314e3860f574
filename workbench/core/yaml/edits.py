"""Set, insert, remove, move and rename in the text of one YAML document.

No edit reaches other places through anchors, aliases and merge keys.
"""

from collections.abc import Callable, Iterator, Sequence

from workbench.core.yaml import rendering, splices
from workbench.core.yaml.outline import NodeShape, Spot, is_merge, outline, read
from workbench.core.yaml.tree import EditRefused, Path, Tree, find, is_null, replaced, show_path


def own(text: str, path: Path) -> str:
    """The same data, with every step of `path` written where it stands rather than borrowed."""
    for depth, step in enumerate(path):
        parent = outline(text).at(path[:depth])
        if parent is None:
            break
        position = parent.position(step)
        if position is not None and parent.values[position].shape is NodeShape.ALIAS:
            text = splices.replace(text, parent, position, parent.values[position].data)
        elif position is None and isinstance(parent.data, dict) and step in parent.data:
            key = str(step)
            text = splices.insert(text, parent, len(parent.values), key, parent.data[key])
    return text


def unmerge(text: str, path: Path, key: str) -> str:
    """The same data, with the mapping at `path` no longer getting `key` from a merge."""
    mapping = outline(text).at(path)
    if mapping is None or not isinstance(mapping.data, dict):
        return text
    position = next((at for at, name in enumerate(mapping.keys) if is_merge(name)), None)
    if position is None:
        return text
    merged = mapping.values[position].data
    sources = merged if isinstance(merged, list) else [merged]
    if not any(isinstance(source, dict) and key in source for source in sources):
        return text
    for name, value in mapping.data.items():
        current = outline(text).at(path)
        if current is not None and current.position(name) is None:
            text = splices.insert(text, current, len(current.values), name, value)
    text = release(text, (*path, "<<"), along=False)
    return splices.remove(text, outline(text).at(path) or mapping, position)


def release(text: str, path: Path, *, along: bool = True, within: bool = True) -> str:
    """The same data, with aliases written out if they point along `path` or within its end."""
    root = outline(text)
    touched: set[Spot | None] = {root.at(path[:depth]) for depth in range(len(path) + 1) if along}
    if within and (spot := root.at(path)):
        touched.update(spot.walk())
    aliases = [spot for spot in root.walk() if spot.target and spot.target in touched]
    for alias in reversed(aliases):
        text = text[: alias.start] + rendering.flow(alias.data) + text[alias.end :]
    return text


Splice = Callable[[str, Spot], str]


def set_value(text: str, path: Path, value: Tree, order: Sequence[str] = ()) -> str:
    """Make `path` hold `value`, touching only the parts that differ.

    Missing parents are made. A new key goes before the keys that follow it in `order`.
    """
    current = find(read(text), path)
    if current == value:
        return text
    if current is None:
        return _add_key(text, path, value, order)
    if isinstance(current, dict) and isinstance(value, dict) and current.keys() & value.keys():
        for key, member in value.items():
            text = set_value(text, (*path, key), member, list(value))
        for key in current:
            text = text if key in value else remove(text, (*path, key))
        return text
    if isinstance(current, list) and isinstance(value, list) and current and value:
        return _set_list(text, path, current, value)
    return replace(text, path, value)


def set_prose(text: str, path: Path, prose: str, order: Sequence[str] = ()) -> str:
    """As `set_value`, but several lines are written as a `|` block where one can hold them."""
    quoted = set_value(text, path, prose, order)
    if "\n" not in prose or quoted == text:
        return quoted

    def as_block() -> str:
        parent = _spot(quoted, path[:-1])
        return splices.as_block(quoted, parent, parent.position(path[-1]) or 0, prose)

    return _first_faithful(iter([as_block, lambda: quoted]), read(quoted), path)


def replace(text: str, path: Path, value: Tree) -> str:
    """Write `value` afresh in the place of what is at `path`."""
    wanted = replaced(read(text), path, value)
    return _first_faithful(_rewrites(text, path, wanted), wanted, path)


def insert(text: str, path: Path, position: int, value: Tree, order: Sequence[str] = ()) -> str:
    """Add a member to the list at `path`, making the list if need be."""
    current = find(read(text), path)
    if is_null(current) or current == []:
        return set_value(text, path, [value], order)
    members = _list(text, path)
    position = max(0, min(position, len(members)))
    wanted = [*members[:position], value, *members[position:]]
    return _edit(text, path, wanted, lambda t, at: splices.insert(t, at, position, None, value))


def remove(text: str, path: Path) -> str:
    """Take out a key or a list's member. Nothing there is nothing to do."""
    parent, step = path[:-1], path[-1]
    data = read(text)
    if find(data, path) is None:
        return text
    holder = find(data, parent)
    wanted: Tree
    if isinstance(holder, dict):
        wanted = {key: member for key, member in holder.items() if key != step}
    else:
        wanted = [member for at, member in enumerate(_list(text, parent)) if at != step]
    if not wanted:
        return replace(text, parent, wanted)

    def splice(text: str, _: Spot) -> str:
        text = unmerge(text, parent, str(step))
        text = release(text, path, along=False)
        spot = _spot(text, parent)
        return splices.remove(text, spot, spot.position(step) or 0)

    return _edit(text, parent, wanted, splice)


def move(text: str, path: Path, source: int, target: int) -> str:
    """Move a member of the list at `path`, so that it ends up at `target`."""
    wanted = list(_list(text, path))
    if not (0 <= source < len(wanted) and 0 <= target < len(wanted)) or source == target:
        return text
    wanted.insert(target, wanted.pop(source))
    return _edit(text, path, wanted, lambda t, spot: splices.move(t, spot, source, target))


def duplicate(text: str, path: Path, position: int) -> str:
    """Repeat a member of the list at `path` right after itself, comments included."""
    members = _list(text, path)
    wanted = [*members[: position + 1], *members[position:]]
    return _edit(text, path, wanted, lambda t, spot: splices.duplicate(t, spot, position))


def rename(text: str, path: Path, name: str) -> str:
    """Give the key at `path` another name, in the same place."""
    parent, old = path[:-1], str(path[-1])
    holder = find(read(text), parent)
    if not isinstance(holder, dict) or old not in holder or old == name:
        return text
    if name in holder:
        raise EditRefused(f"There is already an entry named “{name}” here.")

    def splice(text: str, _: Spot) -> str:
        text = unmerge(text, parent, old)
        spot = _spot(text, parent)
        return splices.rename(text, spot.keys[spot.position(old) or 0], name)

    wanted = {name if key == old else key: member for key, member in holder.items()}
    return _edit(text, parent, wanted, splice)


def nest(text: str, keys: Sequence[str], name: str) -> str:
    """Move those top-level keys, with their comments, into the one member of a new list `name`."""
    data = read(text)
    if not isinstance(data, dict) or name in data:
        raise EditRefused(f"There is already an entry named “{name}” here.")
    moved = {key: value for key, value in data.items() if key in keys}
    wanted: Tree = {key: value for key, value in data.items() if key not in keys} | {name: [moved]}

    def attempts() -> Iterator[Callable[[], str]]:
        root = outline(text)
        if moved and not root.flow:
            yield lambda: splices.nest(text, root, keys, name)
        yield from _rewrites(text, (), wanted)

    return _first_faithful(attempts(), wanted, (name,))


def _add_key(text: str, path: Path, value: Tree, order: Sequence[str]) -> str:
    parent, key = path[:-1], path[-1]
    holder = find(read(text), parent)
    if isinstance(key, int) or not (is_null(holder) or isinstance(holder, dict)):
        raise EditRefused(f"{show_path(parent)} is not a mapping, so it cannot hold {key}.")
    if not isinstance(holder, dict) or not holder:
        return set_value(text, parent, {key: value}, order)
    later = order[order.index(key) + 1 :] if key in order else ()

    def splice(text: str, spot: Spot) -> str:
        places = (at for at, name in enumerate(spot.keys) if name.text in later)
        return splices.insert(text, spot, next(places, len(spot.keys)), key, value)

    return _edit(text, parent, {**holder, key: value}, splice)


def _set_list(text: str, path: Path, current: list[Tree], wanted: list[Tree]) -> str:
    shortest = min(len(current), len(wanted))
    tail = 0
    while tail < shortest and current[-1 - tail] == wanted[-1 - tail]:
        tail += 1
    kept = shortest - tail
    for position in range(kept):
        text = set_value(text, (*path, position), wanted[position])
    for position in range(kept, len(wanted) - tail):
        text = insert(text, path, position, wanted[position])
    for _ in range(kept, len(current) - tail):
        text = remove(text, (*path, kept))
    return text


def _edit(text: str, path: Path, collection: Tree, splice: Splice) -> str:
    """Change the collection at `path` with `splice`, or failing that by writing it afresh."""
    wanted = replaced(read(text), path, collection)

    def attempts() -> Iterator[Callable[[], str]]:
        # Most edits leave anchors inside the collection alone; a move past an alias cannot.
        for within in (False, True):

            def attempt(within: bool = within) -> str:
                ready = release(own(text, path), path, within=within)
                return splice(ready, _spot(ready, path))

            yield attempt
        yield from _rewrites(text, path, wanted)

    return _first_faithful(attempts(), wanted, path)


def _rewrites(text: str, path: Path, wanted: Tree) -> Iterator[Callable[[], str]]:
    """Write the node afresh; then its parent, for spellings such as `[a: 1]` that have no room."""
    for depth in range(len(path), max(len(path) - 3, -1), -1):

        def attempt(path: Path = path[:depth]) -> str:
            value = find(wanted, path)
            if value is None:
                raise EditRefused(f"There is nothing at {show_path(path)}.")
            if not path:
                return splices.replace_root(text, outline(text), value)
            ready = release(own(text, path[:-1]), path)
            parent, step = _spot(ready, path[:-1]), path[-1]
            position = parent.position(step)
            if position is None:
                return splices.insert(ready, parent, len(parent.values), str(step), value)
            return splices.replace(ready, parent, position, value)

        yield attempt


def _first_faithful(attempts: Iterator[Callable[[], str]], wanted: Tree, path: Path) -> str:
    for attempt in attempts:
        try:
            result = attempt()
            if read(result) == wanted:
                return result
        except EditRefused:
            continue
    raise EditRefused(f"The form cannot change {show_path(path)} safely. Change it in the YAML.")


def _spot(text: str, path: Path) -> Spot:
    spot = outline(text).at(path)
    if spot is None or not spot.values:
        raise EditRefused(f"There is nothing at {show_path(path)}.")
    return spot


def _list(text: str, path: Path) -> list[Tree]:
    members = find(read(text), path)
    if not isinstance(members, list):
        raise EditRefused(f"{show_path(path)} is not a list.")
    return members
