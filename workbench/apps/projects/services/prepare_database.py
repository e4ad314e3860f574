"""Makes the database ready. Several processes may ask at once, as when a platform starts them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections

from workbench.apps.projects.services.first_start import set_up_if_new
from workbench.apps.projects.services.rebuild_index import follow_plugins
from workbench.infra.data_folder import folder_lock

_ADVISORY_LOCK = int.from_bytes(b"prepare")


def prepare_database() -> None:
    with _database_lock() if connection.vendor == "postgresql" else folder_lock():
        call_command("migrate", verbosity=0, interactive=False)
        set_up_if_new()
        follow_plugins()


@contextmanager
def _database_lock() -> Iterator[None]:
    """On a connection of its own, so that it ends with that whatever became of the migration."""
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as own, own.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        yield
