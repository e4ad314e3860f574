"""Puts a backup's rows in place of the server's, in one transaction."""

import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from django.apps import apps
from django.core.management import call_command
from django.db import IntegrityError, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.models import User
from workbench.apps.operations.backups import tables
from workbench.apps.operations.backups.archive import Manifest, damaged, read_archive, too_new
from workbench.apps.operations.backups.backing_up import back_up
from workbench.apps.operations.backups.settling import known_now, reseal_inputs, settle
from workbench.apps.projects.vault import reseal
from workbench.apps.runs.models import Pulse
from workbench.config.data_folder import data_folder


class Restored(msgspec.Struct, frozen=True):
    made_at: datetime
    interrupted: int
    # What was there before, as a backup or, if it was damaged, as the file that it was.
    replaced: Path | None
    was_damaged: bool


def restore(file: Path, confirm: Callable[[Manifest], None], keep_waiting: bool) -> Restored:
    live = connections["default"]
    with TemporaryDirectory(prefix=".restore-", dir=data_folder()) as folder:
        unpacked = Path(folder, "database")
        manifest, key = read_archive(file, unpacked)
        _check_and_migrate(file, manifest, unpacked)
        confirm(manifest)
        wreck = _set_aside_if_damaged(live)
        if tables.is_from_newer_release(live):
            raise Invalid(
                "A newer release of Casewright made this server's database. "
                "Restore into an empty data folder or an empty database instead."
            )
        call_command("migrate", verbosity=0, interactive=False)
        # The pulse is of the workers that are running now.
        models = [each for each in apps.get_models(include_auto_created=True) if each is not Pulse]
        with transaction.atomic():
            if live.vendor == "postgresql":
                tables.lock_tables(live, models, "ACCESS EXCLUSIVE")
            # Under the lock, so that no write falls between the copy and its replacement.
            replaced = _keep_copy() if User.objects.exists() else wreck
            known = known_now()
            with tables.staging(unpacked) as source:
                tables.replace_rows(models, source, live)
            reseal(key)
            reseal_inputs(key)
            interrupted = settle(known, keep_waiting)
    return Restored(manifest.made_at, interrupted, replaced, was_damaged=wreck is not None)


def _check_and_migrate(file: Path, manifest: Manifest, unpacked: Path) -> None:
    if not tables.is_sound(unpacked):
        raise damaged(file)
    with tables.staging(unpacked) as source:
        if not MigrationLoader(source).applied_migrations:
            raise damaged(file)
        if tables.is_from_newer_release(source):
            raise too_new(manifest)
        try:
            source.check_constraints()
        except IntegrityError:
            raise damaged(file) from None
        tables.migrate(source)


def _set_aside_if_damaged(live: tables.Database) -> Path | None:
    path = Path(live.settings_dict["NAME"])
    if live.vendor != "sqlite" or not path.exists() or tables.is_sound(path):
        return None
    live.close()
    wreck = _unused_name("damaged", "sqlite3")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{wreck}{suffix}")
    return wreck


def _keep_copy() -> Path:
    copy = _unused_name("before-restore", "zip")
    try:
        back_up(copy)
    except (OSError, sqlite3.Error) as error:
        raise Invalid(f"Cannot keep a copy of the present data in {copy}: {error}.") from None
    return copy


def _unused_name(stem: str, extension: str) -> Path:
    return data_folder() / f"{stem}-{timezone.now():%Y%m%d-%H%M%S-%f}.{extension}"
