"""A backup's file: a zip of a manifest, the secret key and a SQLite database."""

import os
import shutil
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

import msgspec

from workbench.apps.accounts.errors import Invalid

FORMAT = 1
_MANIFEST = "manifest.json"
_KEY = "secret-key"
_DATABASE = "casewright.sqlite3"


class Manifest(msgspec.Struct, frozen=True, rename="camel"):
    format: int
    release: str
    made_at: datetime


def write_archive(draft: Path, manifest: Manifest, key: str, database: Path) -> None:
    draft.touch(mode=0o600)
    with draft.open("wb") as stream:
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
            archive.writestr(_KEY, key)
            archive.write(database, _DATABASE)
        stream.flush()
        os.fsync(stream.fileno())


def read_archive(file: Path, database: Path) -> tuple[Manifest, str]:
    """Unpack its database, which checks every byte against its checksum. Also gives the key."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
            if manifest.format > FORMAT:
                raise too_new(manifest)
            with archive.open(_DATABASE) as packed, database.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            return manifest, archive.read(_KEY).decode()
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        raise damaged(file) from None


def damaged(file: Path) -> Invalid:
    return Invalid(f"{file} is damaged, or is not a backup. Use a file from `manage backup`.")


def too_new(manifest: Manifest) -> Invalid:
    return Invalid(
        f"This backup is from a newer release of Casewright ({manifest.release}). "
        "Upgrade first, then restore it."
    )
