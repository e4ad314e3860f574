"""The code under an agent's `path` on this machine, read to tell when it changes."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from workbench.adapters.ignoring import Ignored
from workbench.core.formats.folder import is_passed_over
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE, is_for_testing

MOST_ENTRIES = 10_000
MOST_MB = 200
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
# A file that is written twice within one tick of its clock looks the same both times.
_SETTLED_NS = 2 * 10**9
_REMEDY = "Name a smaller folder, or list what is not code in .gitignore."


class CodeFile(NamedTuple):
    """`stamp` differs after every write, even one that puts the same bytes back."""

    digest: str
    stamp: tuple[int, ...]


def read_code(folder: Path, hidden: Collection[Path] = ()) -> dict[str, CodeFile]:
    """Each file by its path from the folder. Nothing in `hidden` is read. Raises CannotRun."""
    barred = tuple(os.path.join(each.resolve(), "") for each in hidden)  # noqa: PTH118
    try:
        if f"{folder.resolve()}{os.sep}".startswith(barred):
            raise CannotRun("It is in the server's data folder. Keep the code elsewhere.")
        return _folder(folder).read(barred)
    except OSError as error:
        name = os.path.relpath(error.filename or folder, folder)
        raise CannotRun(f"{name} cannot be read there: {error.strerror}.") from None
    except ProblemsError as error:
        raise CannotRun(error.problems[0].message) from None


class _Folder:
    """Remembers what it found, so that a look at unchanged code costs one `stat` for each file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._settled: dict[str, CodeFile] = {}
        self._read_rules()

    def _read_rules(self) -> None:
        self._rules = Ignored(self._path)
        self._is_ignored = cache(self._rules)

    def read(self, barred: tuple[str, ...]) -> dict[str, CodeFile]:
        if not self._rules.is_current():
            self._read_rules()
        found, room, settled_by = {}, MOST_MB * 2**20, time.time_ns() - _SETTLED_NS
        entries = self._walk(os.path.realpath(self._path), "", None, barred, ())
        for number, (name, path, status) in enumerate(entries):
            if number == MOST_ENTRIES:
                raise CannotRun(f"It has over {MOST_ENTRIES:,} files and folders. {_REMEDY}")
            if not stat.S_ISREG(status.st_mode):
                continue
            if (room := room - status.st_size) < 0:
                raise CannotRun(f"It holds over {MOST_MB} MB. {_REMEDY}")
            stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
            known = self._settled.get(name)
            found[name] = (
                known if known and known.stamp == stamp else CodeFile(_digest(path), stamp)
            )
        self._settled = {name: f for name, f in found.items() if f.stamp[0] < settled_by}
        return found

    def _walk(
        self,
        real: str,
        prefix: str,
        project: str | None,
        barred: tuple[str, ...],
        above: tuple[str, ...],
    ) -> Iterator[tuple[str, str, os.stat_result]]:
        """Links are followed, as an import follows them. `project` is the prefix of the nearest."""
        with os.scandir(real) as listing:
            entries = {entry.name: entry for entry in listing}
        if prefix and not entries.keys().isdisjoint(_OF_AN_ENVIRONMENT):
            return
        project = prefix if PROJECT_FILE in entries else project
        above = *above, real + os.sep
        for own in sorted(name for name in entries if not is_passed_over(name)):
            entry = entries[own]
            path = os.path.realpath(entry) if entry.is_symlink() else entry.path
            inside = os.path.join(path, "")  # noqa: PTH118
            if inside.startswith(barred) or any(each.startswith(inside) for each in above):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ELOOP):  # a broken link, or it has just gone
                    continue
                raise
            name = prefix + own + "/" * stat.S_ISDIR(status.st_mode)
            is_a_test = project is not None and is_for_testing(name.removeprefix(project))
            if not (is_a_test or self._is_ignored(name)):
                yield name, path, status
                if name.endswith("/"):
                    yield from self._walk(path, name, project, barred, above)


_folder = lru_cache(maxsize=32)(_Folder)


def _digest(path: str) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
