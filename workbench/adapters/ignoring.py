"""What .gitignore keeps out of an upload, a bundle, and the seal of an agent's code."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from workbench.core.model.problems import Problem, ProblemsError


class _Rule(NamedTuple):
    """One line of a file of rules. `base` is the folder that it is relative to."""

    base: Path
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool

    def names(self, path: Path, is_folder: bool) -> bool:
        if self.only_folders and not is_folder:
            return False
        found = self.regex.search(path.relative_to(self.base).as_posix())
        # A pattern also matches all below a folder that it names, and then fills its one group.
        return found is not None and not any(found.groups())


class Ignored:
    """The rules of a folder, of those in it, and of those above it in its repository."""

    def __init__(self, folder: Path) -> None:
        self._root = root = folder.resolve()
        self._sources: dict[Path, bytes] = {}
        above = []
        for each in (root, *root.parents):
            above.append(each)
            if (each / ".git").exists():
                break
        rules = list(self._read(above[-1] / ".git/info/exclude", above[-1]))
        for each in reversed(above[1:]):
            rules += self._read(each / ".gitignore", each)
        # Whoever names a folder that lies in an ignored place means its files all the same.
        outer = [rule for rule in rules if not (rule.ignores and rule.names(root / "\0", False))]
        self._rules = {root: [*outer, *self._read(root / ".gitignore", root)]}

    def __call__(self, path: str) -> bool:
        """`path` is from the folder, and ends in / if it is a folder itself."""
        *parents, name = path.rstrip("/").split("/")
        folder = self._root
        for parent in parents:
            if self._is_named(folder := folder / parent, True):
                return True
        return self._is_named(folder / name, path.endswith("/"))

    def _is_named(self, path: Path, is_folder: bool) -> bool:
        rules = reversed(self._rules_in(path.parent))
        return next((rule.ignores for rule in rules if rule.names(path, is_folder)), False)

    def _rules_in(self, folder: Path) -> list[_Rule]:
        if folder not in self._rules:
            own = self._read(folder / ".gitignore", folder)
            self._rules[folder] = [*self._rules_in(folder.parent), *own]
        return self._rules[folder]

    def _read(self, file: Path, base: Path) -> Iterator[_Rule]:
        self._sources[file] = _bytes_of(file)
        return _rules_of(self._sources[file], base)

    def is_current(self) -> bool:
        """Whether the files of rules that it has looked for are still as they were."""
        return all(_bytes_of(file) == data for file, data in list(self._sources.items()))


def _bytes_of(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError as error:
        raise ProblemsError([Problem("", 0, f"{file} cannot be read: {error.strerror}.")]) from None


def _rules_of(data: bytes, base: Path) -> Iterator[_Rule]:
    # PowerShell's > writes UTF-16.
    encoding = "utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
    for line in re.split(r"\r?\n", data.decode(encoding, errors="replace")):
        only_folders = line.rstrip().endswith("/")
        written = line.rstrip().removesuffix("/") if only_folders else line
        with suppress(ValueError, re.error):  # git passes over a malformed line too
            for pattern in GitIgnoreSpec.from_lines([written]).patterns:
                if pattern.regex and pattern.include is not None:
                    yield _Rule(base, pattern.regex, pattern.include, only_folders)
