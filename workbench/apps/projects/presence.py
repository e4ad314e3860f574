"""Django takes longer to build a query than the database to answer it, and a page asks for many
things that most projects have none of. Asking first, in plain SQL, spares it the building."""

from django.db import connection, models

from workbench.apps.projects.models import Project


def has_any(project: Project, kind: type[models.Model]) -> bool:
    table = connection.ops.quote_name(kind._meta.db_table)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {table} WHERE project_id = %s LIMIT 1", [project.pk])
        return cursor.fetchone() is not None
