"""One moment of the whole database, taken while others go on writing."""

import os
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.db import connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from workbench.apps.accounts.errors import Invalid
from workbench.apps.operations.backups import tables
from workbench.apps.operations.backups.archive import FORMAT, Manifest, write_archive
from workbench.infra.data_folder import data_folder

_DAMAGED = "The database is damaged, so no backup was made. Restore an earlier one."


def back_up(file: Path) -> None:
    """The file appears whole or not at all, and one that was there stays until then."""
    live = connections["default"]
    file = file.resolve()
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} is not a file. Name one, such as casewright-backup.zip.")
    if file.parent == data_folder() and file.name.startswith(("casewright.sqlite3", "secret-key")):
        raise Invalid(f"{file} is the server's own. Choose another name.")
    if not MigrationLoader(live).applied_migrations:
        raise Invalid("This database is empty. Check CASEWRIGHT_DATA and DATABASE_URL.")
    manifest = Manifest(FORMAT, version("casewright"), timezone.now())
    with TemporaryDirectory(prefix=".casewright-backup-", dir=file.parent) as folder:
        snapshot, draft = Path(folder, "snapshot"), Path(folder, "draft")
        (_copy_sqlite if live.vendor == "sqlite" else _copy_postgresql)(live, snapshot)
        if not tables.is_sound(snapshot):
            raise Invalid(_DAMAGED)
        write_archive(draft, manifest, settings.SECRET_KEY, snapshot)
        draft.replace(file)
    _sync(file.parent)


def _copy_sqlite(live: tables.Database, snapshot: Path) -> None:
    """In one read transaction. Row by row, since a page may hold what was erased from it."""
    with closing(sqlite3.connect(live.settings_dict["NAME"], timeout=60)) as source:
        try:
            source.execute("VACUUM INTO ?", [str(snapshot)])
        except sqlite3.OperationalError:
            raise  # locked or full, which says nothing of what is in it
        except sqlite3.DatabaseError:
            raise Invalid(_DAMAGED) from None


def _copy_postgresql(live: tables.Database, snapshot: Path) -> None:
    if tables.is_from_newer_release(live):
        raise Invalid("A newer release of Casewright made this database. Back it up with that one.")
    with tables.staging(snapshot) as copy:
        found = tables.migrate(copy, like=live)
        is_held = live.in_atomic_block  # by a restore, which has locked every table
        with transaction.atomic(), transaction.atomic(copy.alias):
            if not is_held:
                with live.cursor() as cursor:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                # A snapshot alone would see a table as empty once a restore has truncated it.
                tables.lock_tables(live, found, "ACCESS SHARE")
            tables.replace_rows(found, live, copy)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
