"""Where two sets of records differ, field by field."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from itertools import islice, zip_longest

from workbench.core.language.keys import ABSENT
from workbench.core.language.operators import equal
from workbench.core.language.values import Context, Value, show
from workbench.core.model.records import Collection, is_place, own_id
from workbench.core.model.results import FieldDifference

MOST_SHOWN = 20
_MOST_TRIED = 200

ById = dict[str, Context]


def bounded(found: Iterable[FieldDifference]) -> tuple[FieldDifference, ...]:
    """The first of them. A last one with no values says that there are more."""
    first = tuple(islice(found, MOST_SHOWN + 1))
    return (*first[:-1], FieldDifference("and more", "", "")) if first[MOST_SHOWN:] else first


def between(
    name: str, expected: Collection, actual: Collection, zone: tzinfo
) -> Iterator[FieldDifference]:
    """Both have the same start, so only what either wrote can differ."""
    loose: tuple[ById, ById] = {}, {}
    for id_ in expected.written | actual.written:
        sides = [expected.get(id_), actual.get(id_)]
        for at, record in enumerate(sides):
            # Its id says nothing that the record does not, so it may match one with another.
            if record is not None and (
                is_place(id_) or (own_id(record) == id_ and not actual.start.is_mapping)
            ):
                loose[at][id_], sides[at] = record, None
        wanted, found = (ABSENT if record is None else record for record in sides)
        yield from _of_values(_path(name, id_), wanted, found, zone)
    yield from of_unmatched(name, *unmatched(loose[0].values(), loose[1], zone), zone)


def unmatched(
    expected: Iterable[Context], actual: Mapping[str, Context], zone: tzinfo
) -> tuple[list[Context], ById]:
    """The expected records that are missing, and those that are there besides."""
    missing, extra = [], dict(actual)
    for record in expected:
        id_ = next((id_ for id_, held in extra.items() if equal(held, record, zone)), None)
        if id_ is None:
            missing.append(record)
        else:
            del extra[id_]
    return missing, extra


def of_unmatched(
    name: str, missing: list[Context], extra: ById, zone: tzinfo
) -> Iterator[FieldDifference]:
    """Each missing record is held against the extra one that is most like it."""
    extra = dict(extra)
    for record in missing:
        if (id_ := _most_like(record, extra, zone)) is None:
            yield _difference(_path(name, own_id(record)), record, ABSENT)
        else:
            yield from _of_values(_path(name, id_), record, extra.pop(id_), zone)
    for id_, record in extra.items():
        yield _difference(_path(name, id_), ABSENT, record)


def _most_like(record: Context, others: ById, zone: tzinfo) -> str | None:
    def shared(id_: str) -> int:
        other = others[id_]
        return sum(key in other and bool(equal(v, other[key], zone)) for key, v in record.items())

    if (wanted := own_id(record)) is not None:
        return next((id_ for id_, other in others.items() if own_id(other) == wanted), None)
    best = max(islice(others, _MOST_TRIED), key=shared, default=None)
    return best if best is not None and (shared(best) or len(others) == 1) else None


def _of_values(
    path: str, expected: Value, actual: Value, zone: tzinfo
) -> Iterator[FieldDifference]:
    if type(expected) is type(actual) is dict:
        for key in expected | actual:
            pair = expected.get(key, ABSENT), actual.get(key, ABSENT)
            yield from _of_values(f"{path}.{key}", *pair, zone)
    elif type(expected) is type(actual) is list:
        for at, pair in enumerate(zip_longest(expected, actual, fillvalue=ABSENT)):
            yield from _of_values(f"{path}.{at}", *pair, zone)
    elif expected is not actual and (
        expected is ABSENT or actual is ABSENT or not equal(expected, actual, zone)
    ):
        yield _difference(path, expected, actual)


def _difference(path: str, expected: Value, actual: Value) -> FieldDifference:
    wanted, found = ("nothing" if each is ABSENT else show(each) for each in (expected, actual))
    return FieldDifference(path[:200], wanted, found)


def _path(name: str, id_: str | None) -> str:
    return name if id_ is None else name + id_ if is_place(id_) else f"{name}.{id_}"
