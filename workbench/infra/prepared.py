"""SQL for the paths that every call takes, where building a statement costs more than running it.

Only the statement is kept. Every call asks the database, so nothing here can be stale.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from inspect import signature
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet, UUIDField
from django.db.models.query import get_related_populators

M = TypeVar("M", bound=Model)

_UUID: Any = UUIDField()


class _Slot(Expression):
    """Stands in a query for one of the values that it will be run with."""

    def __init__(self, place: int) -> None:
        super().__init__(output_field=Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class FirstOf(Generic[M]):
    """Decorates a function that builds a query, and gives the query's first row or None.

    The function is called once, with stand-ins for its arguments, so it may only hand them to
    filters. They are whole numbers, UUIDs or storable text. `select_related` is followed.
    """

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self._build = build

    @cached_property
    def _plan(self) -> tuple[Any, ...]:
        rows = self._build(*map(_Slot, range(len(signature(self._build).parameters))))[:1]
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns = [column for column, _, _ in compiler.select]
        own = [(at, columns[at].target.attname) for at in compiler.klass_info["select_fields"]]
        populators: Any = get_related_populators  # its stubs are those of a later Django
        related = populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)
        return compiler, sql, parameters, compiler.get_converters(columns), own, related

    def __call__(self, *values: int | str | UUID) -> M | None:
        compiler, sql, parameters, converters, own, related = self._plan
        connection = connections[DEFAULT_DB_ALIAS]
        given = [_UUID.get_db_prep_value(v, connection) if type(v) is UUID else v for v in values]
        with connection.cursor() as cursor:
            cursor.execute(sql, [given[p.place] if type(p) is _Slot else p for p in parameters])
            found = cursor.fetchall()
        for row in compiler.apply_converters(found, converters):
            names, cells = [name for _, name in own], [row[at] for at, _ in own]
            instance: M = compiler.klass_info["model"].from_db(DEFAULT_DB_ALIAS, names, cells)
            for populator in related:
                populator.populate(row, instance)
            return instance
        return None


def insert_all(rows: Sequence[Model]) -> None:
    """New rows of one model, each with its key and every value set: no `auto_now` is filled in."""
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields, quote = meta.concrete_fields, connection.ops.quote_name

    def column(field: Any) -> Iterator[Any]:
        last = stored = object()
        for row in rows:
            # Most values are the very one of the row above.
            if (value := getattr(row, field.attname)) is not last:
                last, stored = value, field.get_db_prep_save(value, connection)
            yield stored

    names = ", ".join(quote(str(field.column)) for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(meta.db_table)} ({names}) VALUES ({slots})",
            list(zip(*map(column, fields), strict=True)),
        )
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
