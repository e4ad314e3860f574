"""Renames a key in an expression. The tree says which names are that key, and only their
characters change."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.formats.table_cells import name_of
from workbench.core.language.grammar import parse
from workbench.core.language.scanning import NAME, NUMBER, QUOTED, TEXT, unescape
from workbench.core.language.spelling import squeezed
from workbench.core.language.terms import NULL, Term, names_read, scoped, set_against_item
from workbench.core.renaming.key_change import CONTEXT, KeyChange, Place

_TOKEN = re.compile("|".join(each.pattern for each in (TEXT, QUOTED, NUMBER, NAME)))
# The functions that give back items as they got them, and how many arguments hold those items.
_PASS_ON: dict[str, int | None] = {
    **dict.fromkeys(("distinctValues", "flatten", "remove", "reverse", "sort", "sublist"), 1),
    **dict.fromkeys(("append", "concatenate", "union"), None),
}
_TAKE_A_TYPE = ("coerce", "instanceOf")
COLUMN = "?"  # in a table's cell, the value of its column


class _Bound(NamedTuple):
    """A loop's variable, a parameter or an earlier entry of an object."""

    name: str
    new_name: str
    place: Place


class _Filtered(NamedTuple):
    """The inside of a filter, where a bare name may be a field of the items."""

    place: Place
    test: Term


_Frames = tuple[_Bound | _Filtered, ...]  # the innermost first


def renamed_formula(source: str, change: KeyChange, lands: Place, column: Place = None) -> str:
    """`lands` is where its value is put, or what that is compared with."""
    if not (change.holds(lands) or change.holds(column) or may_name(source, change)):
        return source
    term = parse(source)
    renamed, place = _Renamer(change).term(term, (_Bound(COLUMN, COLUMN, column),), lands)
    change.check_move(place, lands)
    was, wanted = list(atoms(term)), list(atoms(renamed))
    if was == wanted:
        return source
    text = source
    for start, end, token in reversed(list(_candidates(source, change))):
        if _is_on_the_way(was, _atoms_of(source[:start] + token + source[end:]), wanted):
            text = text[:start] + token + text[end:]
    if _atoms_of(text) != wanted:
        raise BadValue(f'`{source[:80]}` cannot be written with "{change.name}" in it')
    return text


def may_name(text: str, change: KeyChange) -> bool:
    """A quick look, which spares most formulas and cells a closer one."""
    names = (*change.old, change.name) if change.old else ()
    if change.is_loose:
        return any(squeezed(name) in squeezed(text) for name in names)
    return "\\" in text or any(name in text for name in names)


def atoms(term: Term) -> Iterator[object]:
    """The tree as a row, in which each name has a position. A function's own text is left out."""
    yield term.kind, len(term.parts)
    if term.kind == "function":
        yield term.detail.names, term.detail.types
    elif term.kind in ("path", "field", "record"):
        yield from term.detail
    else:
        yield term.detail
    for part in term.parts:
        yield from atoms(part)


def spelt(key: str, was: str) -> str:
    """The key in place of the token `was`, in backticks if it needs them or had them by choice."""
    is_by_choice = was.startswith("`") and _is_bare(was[1:-1])
    return key if _is_bare(key) and not is_by_choice else f"`{key}`"


def _is_bare(key: str) -> bool:
    names = key.split(".")
    return all(NAME.fullmatch(n) and (not n.isascii() or name_of(n) == n) for n in names)


def _atoms_of(source: str) -> list[object]:
    with suppress(BadValue):
        return list(atoms(parse(source)))
    return []


def _is_on_the_way(was: list[object], tried: list[object], wanted: list[object]) -> bool:
    if len(tried) != len(was) or tried == was:
        return False
    return all(now in (old, new) for old, now, new in zip(was, tried, wanted, strict=True))


def _candidates(source: str, change: KeyChange) -> Iterator[tuple[int, int, str]]:
    """Each token that has the old name, and what it would be with the new one."""
    for found in _TOKEN.finditer(source):
        token, is_text = found[0], found[0].startswith('"')
        names = (unescape(token) if is_text else token.strip("`")).split(".")
        for at in (at for at, name in enumerate(names) if change.same(name, change.old[-1])):
            key = ".".join((*names[:at], change.name, *names[at + 1 :]))
            new = json.dumps(key, ensure_ascii=False) if is_text else spelt(key, token)
            if source.startswith("(", found.end()) and token.startswith("`"):
                new = f"`{key}`"  # bare, it would be taken for one of our functions
            yield found.start(), found.end(), new


class _Renamer:
    """Follows each value to its place. Only what is known to keep fields' names may take an
    object that holds the key."""

    def __init__(self, change: KeyChange) -> None:
        self.change = change

    def term(self, term: Term, frames: _Frames, lands: Place) -> tuple[Term, Place]:
        change, parts = self.change, term.parts
        new: tuple[Term, ...]
        match term.kind:
            case "constant":
                return term, lands
            case "path":
                head, place = self._resolve(term.detail[0], frames)
                rest, place = change.follow(place, term.detail[1:])
                return term._replace(detail=(head, *rest)), place
            case "field":
                holder, place = self.term(parts[0], frames, None)
                names, place = change.follow(place, term.detail)
                return term._replace(detail=names, parts=(holder,)), place
            case "record":
                return self._record(term, frames, lands), lands
            case "filter":
                source, place = self.term(parts[0], frames, lands)
                new = (source, self._plain(parts[1], (_Filtered(place, parts[1]), *frames)))
            case "each" | "some" | "every":
                source, place = self.term(parts[0], frames, None)
                inner = (_Bound(term.detail, term.detail, place), *frames)
                body, place = self.term(parts[1], inner, lands if term.kind == "each" else None)
                new, place = (source, body), place if term.kind == "each" else None
            case "choice":
                branches, place = self._alike(parts[1:], frames, lands)
                new = (self._plain(parts[0], frames), *branches)
            case "items" | "joined":
                new, place = self._alike(parts, frames, lands)
            case "binary" | "member" if term.detail in ("=", "!=", None):
                left, place = self.term(parts[0], frames, None)
                right, other = self.term(parts[1], frames, place)
                if NULL not in parts:
                    change.check_move(other, place)
                new, place = (left, right), None
            case "call":
                new, place = self._call(term, frames, lands)
            case "function":
                return self._function(term, frames, None), None
            case _:
                new, place = tuple(self._plain(part, frames) for part in parts), None
        return term._replace(parts=new), place

    def _plain(self, term: Term, frames: _Frames) -> Term:
        renamed, place = self.term(term, frames, None)
        self.change.check_move(place, None)
        return renamed

    def _alike(
        self, parts: tuple[Term, ...], frames: _Frames, lands: Place
    ) -> tuple[tuple[Term, ...], Place]:
        """Values of which any may be the result."""
        found = [self.term(part, frames, lands) for part in parts]
        places = [place for part, place in found if part.kind != "constant" and any(part[1:3])]
        for place in places[1:]:
            self.change.check_move(place, places[0])
        common = None if len(set(places)) > 1 else next(iter(places), lands)
        return tuple(part for part, _ in found), common

    def _call(self, term: Term, frames: _Frames, lands: Place) -> tuple[tuple[Term, ...], Place]:
        name, parts = term.detail, term.parts
        takes_any = name in _TAKE_A_TYPE and parts[1].kind == "constant"
        takes_any = takes_any and self.change.old[-1] not in str(parts[1].detail)
        if name not in _PASS_ON and name != "count" and not takes_any:
            return tuple(self._plain(part, frames) for part in parts), None
        held, passes_on = parts[: _PASS_ON.get(name, 1)], name in _PASS_ON or name == "coerce"
        items, place = self._alike(held, frames, lands if passes_on else None)
        rest = (
            self._function(part, frames, place)
            if name == "sort" and part.kind == "function"
            else self._sorter(part, frames, place if name == "sort" else None)
            for part in parts[len(held) :]
        )
        return (*items, *rest), place if passes_on else None

    def _sorter(self, term: Term, frames: _Frames, given: Place) -> Term:
        """A function that is written elsewhere reads its arguments by their old names."""
        self.change.check_move(given, None)
        return self._plain(term, frames)

    def _function(self, term: Term, frames: _Frames, given: Place) -> Term:
        if self.change.old[-1] in "".join(term.detail.types):
            self.change.check_move(given, None)
        parameters = (_Bound(name, name, given) for name in term.detail.names)
        return term._replace(parts=(self._plain(term.parts[0], (*parameters, *frames)),))

    def _record(self, term: Term, frames: _Frames, lands: Place) -> Term:
        entries = {name: _Bound(name, *self.change.key(name, lands)) for name in term.detail}
        parts = []
        for entry, (part, seen) in zip(entries.values(), scoped(term), strict=True):
            renamed, place = self.term(
                part, (*map(entries.__getitem__, seen), *frames), entry.place
            )
            self.change.check_move(place, entry.place)
            parts.append(renamed)
        names = tuple(entry.new_name for entry in entries.values())
        return term._replace(detail=names, parts=tuple(parts))

    def _resolve(self, name: str, frames: _Frames) -> tuple[str, Place]:
        """What the first name of a path becomes, and the place that it stands for."""
        for at, frame in enumerate(frames):
            if isinstance(frame, _Bound):
                if frame.name != name:
                    continue
                found = frame.new_name, frame.place
            elif name == "item":
                found = name, frame.place
            elif self._is_field(name, frame, frames[at + 1 :]):
                found = self.change.step(frame.place, name)
                if found[0] != name and self._is_hidden(found[0], frame, frames[at + 1 :]):
                    raise self._taken(found[0])
            else:
                continue
            break
        else:
            at, found = len(frames), self.change.step(CONTEXT, name)
        if any(self._captures(frame, name, found[0]) for frame in frames[:at]):
            raise self._taken(found[0])
        return found

    def _is_field(self, name: str, frame: _Filtered, outer: _Frames) -> bool:
        change = self.change
        is_known = frame.place is not None and (*frame.place, name) in change.known
        if "item" in names_read(frame.test):  # a name that has a value outside then means that
            if not is_known or name in set_against_item(frame.test):
                return False
        elif is_known or frame.place in change.declared_lists:
            return is_known
        if not self._is_outside(name, outer):
            return True
        meanings = change.step(frame.place, name), self._resolve(name, outer)
        if any(new != name or change.holds(place) for new, place in meanings):
            raise BadValue(
                f'in this filter "{name}" may be a field of the items, or the key of that name. '
                "Declare the list's items, or write item. before each field"
            )
        return False

    def _is_outside(self, name: str, frames: _Frames) -> bool:
        change = self.change
        return (
            name in change.supplied
            or change.same(name, change.old[0])
            or any(
                frame.name == name
                if isinstance(frame, _Bound)
                else frame.place is None or (*frame.place, name) in change.known
                for frame in frames
                if frame != _Bound(COLUMN, COLUMN, frame.place)
            )
        )

    def _is_hidden(self, name: str, frame: _Filtered, outer: _Frames) -> bool:
        """Whether that bare name would mean something other than the items' field."""
        uses_item = "item" in names_read(frame.test)
        return name == "item" or (uses_item and self._is_outside(name, outer))

    def _captures(self, frame: _Bound | _Filtered, name: str, new: str) -> bool:
        """Whether it would take for its own a name that means something further out."""
        if isinstance(frame, _Bound):
            return frame.new_name == new
        if frame.place is None or new == "item":
            return new == "item"
        if new in set_against_item(self._respelt(frame.test)):
            return False
        if new != name:
            return (*frame.place, new) in self.change.known
        return (*frame.place, new) == (*self.change.old[:-1], self.change.name)

    def _respelt(self, term: Term) -> Term:
        """With the new name wherever a path has the old, whatever it means there."""
        old, new = self.change.old[-1], self.change.name
        if term.kind == "path":
            return term._replace(detail=tuple(new if name == old else name for name in term.detail))
        return term._replace(parts=tuple(map(self._respelt, term.parts)))

    def _taken(self, name: str) -> BadValue:
        return BadValue(
            f'"{name}" already means something else in this formula. Choose another name'
        )
