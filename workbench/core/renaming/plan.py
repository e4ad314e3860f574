"""A rename that has been worked out, and not yet written."""

import difflib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NoReturn

from workbench.core.formats.validation import validate
from workbench.core.language.conditions import Record
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.tree import EditRefused


class FilePreview(Record, frozen=True):
    """What a rename does to one file. The diff is empty if the file only moves."""

    path: str
    new_path: str
    diff: str


@dataclass(frozen=True)
class RenamePlan:
    noun: str  # what is renamed: "rule set", "key"
    old: str
    new: str
    # The new bytes of each file that changes or is made, by its path before anything moves.
    written: Mapping[str, bytes]
    # Each folder that moves, with all that it holds, and where to.
    moved: Mapping[str, str] = field(default_factory=dict)
    # The places that may name it and were left alone, by their paths before anything moves.
    to_check: tuple[Problem, ...] = ()

    def new_path(self, path: str) -> str:
        for folder, target in self.moved.items():
            if path.startswith(f"{folder}/"):
                return target + path.removeprefix(folder)
        return path

    def apply(self, files: Files) -> dict[str, bytes]:
        """All of the project's files afterwards."""
        return {self.new_path(path): data for path, data in {**files, **self.written}.items()}

    def paths(self, files: Files) -> list[str]:
        """Those that change, move or are made."""
        return sorted({*self.written, *(path for path in files if self.new_path(path) != path)})

    def changes(self, files: Files) -> dict[str, bytes | None]:
        """As a save takes them: None removes a path."""
        paths = self.paths(files)
        after = {
            self.new_path(p): self.written[p] if p in self.written else files[p] for p in paths
        }
        return {**dict.fromkeys(paths), **after}

    def preview(self, files: Files) -> list[FilePreview]:
        return [
            FilePreview(
                path,
                self.new_path(path),
                _diff(files.get(path, b""), self.written[path]) if path in self.written else "",
            )
            for path in self.paths(files)
        ]

    def places_to_check(self) -> list[Problem]:
        """By the paths that the files have afterwards."""
        places = (Problem(self.new_path(p.file), p.line, p.message) for p in self.to_check)
        return sorted(set(places))


def refuse(message: str) -> NoReturn:
    raise ProblemsError([Problem("", 0, message)])


def require_no_new_problem(plan: RenamePlan, files: Files) -> None:
    """A problem's words and line may change with the name, so each file's are counted."""
    after = validate(plan.apply(files)).problems
    if not after:
        return
    had = Counter(plan.new_path(problem.file) for problem in validate(files).problems)
    worse = Counter(problem.file for problem in after) - had
    if worse:
        message = f"Renaming {plan.old} to {plan.new} would break the project. Nothing was changed."
        raise ProblemsError([Problem("", 0, message), *(p for p in after if p.file in worse)])


def _diff(before: bytes, after: bytes) -> str:
    try:
        old, new = open_text(before).splitlines(), open_text(after).splitlines()
    except EditRefused:
        return "This file changes, and is not text."
    return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=1))[2:])
