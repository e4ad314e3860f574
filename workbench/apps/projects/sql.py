"""Plain SQL for two jobs in which the ORM costs more than the database does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from django.db import connection, models

from workbench.apps.projects.models import Project
from workbench.infra.fields import storable


def insert_rows(
    model: type[models.Model],
    shared: Mapping[str, Any],
    names: Sequence[str],
    rows: Iterable[Sequence[str | int]],
) -> None:
    """Insert many rows without making a model of each, which costs several times the insert.

    `shared` holds the fields that every row has alike, and each row those in `names`.
    """
    fields = [cast(models.Field, model._meta.get_field(name)) for name in (*shared, *names)]
    alike = [
        field.get_db_prep_save(value, connection)
        for field, value in zip(fields, shared.values(), strict=False)
    ]
    values = [[*alike, *(storable(v) if type(v) is str else v for v in row)] for row in rows]
    if not values:
        return
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        table = quote(model._meta.db_table)
        cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", values)


def has_any(project: Project, kind: type[models.Model]) -> bool:
    """Whether the project has a row of this kind, asked so as to spare building a query for it.

    Django takes longer to build a query than the database to answer it, and a page asks for many
    things that most projects have none of.
    """
    table = connection.ops.quote_name(kind._meta.db_table)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {table} WHERE project_id = %s LIMIT 1", [project.pk])
        return cursor.fetchone() is not None
