"""Whole tables, moved between any two databases that have the same migrations."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.core.management.color import no_style
from django.db import OperationalError, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField, Model

Database = BaseDatabaseWrapper
Tables = Sequence[type[Model]]

_ALIAS = "staging"
_ROWS = 200
_LOCK_TRIES = 120


@contextmanager
def staging(path: Path) -> Iterator[Database]:
    """A SQLite file, as a database that the ORM and migrations can work on."""
    wanted = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
    }
    complete = connections.configure_settings({"default": wanted})["default"]
    database = connections[_ALIAS] = DatabaseWrapper(complete, _ALIAS)
    try:
        yield database
    finally:
        database.close()
        del connections[_ALIAS]


def is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            return bool(database.execute("PRAGMA quick_check").fetchone()[0] == "ok")
    except sqlite3.OperationalError:
        raise  # locked or unreadable, which says nothing of what is in it
    except sqlite3.DatabaseError:
        return False


def is_from_newer_release(database: Database) -> bool:
    loader = MigrationLoader(database)
    return not set(loader.applied_migrations) <= set(loader.disk_migrations)


def migrate(database: Database, like: Database | None = None) -> Tables:
    """To this release's schema, or only as far as another database is. Gives its tables."""
    executor = MigrationExecutor(database)
    targets = executor.loader.graph.leaf_nodes()
    if like:
        targets = list(dict(sorted(MigrationLoader(like).applied_migrations)).items())
    return list(executor.migrate(targets).apps.get_models(include_auto_created=True))


def lock_tables(database: Database, tables: Tables, mode: str) -> None:
    """PostgreSQL only. It gives way and tries again, so that no deadlock ends somebody's write."""
    names = ", ".join(database.ops.quote_name(table._meta.db_table) for table in tables)
    for tries_left in reversed(range(_LOCK_TRIES)):
        try:
            with transaction.atomic(database.alias), database.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '400ms'")
                cursor.execute(f"LOCK TABLE {names} IN {mode} MODE")
            return
        except OperationalError:
            if not tries_left:
                raise


def replace_rows(tables: Tables, source: Database, target: Database) -> None:
    """Call it in a transaction on the target: references are checked when that commits."""
    names = [table._meta.db_table for table in tables]
    with target.cursor() as cursor:
        for statement in target.ops.sql_flush(no_style(), names):
            cursor.execute(statement)
    for table in tables:
        _copy(table, source, target)
        if target.vendor == "postgresql" and isinstance(table._meta.pk, AutoField):
            _advance_sequence(table, target)


def _copy(table: type[Model], source: Database, target: Database) -> None:
    # Not bulk_create, which would stamp each row with the time of the copy.
    fields, quote = table._meta.concrete_fields, target.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(table._meta.db_table)} ({columns}) VALUES ({places})"
    found = table._base_manager.using(source.alias).values_list(*(f.attname for f in fields))
    rows = (
        [field.get_db_prep_save(value, target) for field, value in zip(fields, row, strict=True)]
        for row in found.iterator(_ROWS)
    )
    with target.cursor() as cursor:
        while batch := list(islice(rows, _ROWS)):
            cursor.executemany(insert, batch)


def _advance_sequence(table: type[Model], target: Database) -> None:
    """Never back: a queue or an open socket may still hold an id from before."""
    name, column = target.ops.quote_name(table._meta.db_table), str(table._meta.pk.column)
    with target.cursor() as cursor:
        cursor.execute(
            f"SELECT setval(s, GREATEST(nextval(s), (SELECT max({column}) FROM {name}))) "
            "FROM pg_get_serial_sequence(%s, %s) AS s",
            [name, column],
        )
