"""A project's files as a commit has them. Nothing is checked out."""

import io
import subprocess
from pathlib import Path

from workbench.adapters.target import refuse
from workbench.core.formats.folder import is_passed_over
from workbench.core.formats.layout import KINDS, is_yaml
from workbench.core.limits import MAX_FILE_BYTES
from workbench.core.model.project import (
    PROJECT_FILE,
    RECORDS_FOLDER,
    SIMULATORS_FOLDER,
    is_for_testing,
)

_FOLDERS = (*KINDS, RECORDS_FOLDER, SIMULATORS_FOLDER)


def definitions_at(root: Path, ref: str) -> dict[str, bytes]:
    """`root` is the project's folder, at any depth of its repository. Raises ProblemsError."""
    _git(root, "rev-parse", "--git-dir")
    is_name = ref and not ref.startswith(("-", "^")) and ref.isprintable()
    asked = f"{ref}^{{commit}}\n".encode()
    # On standard input a name can never be taken for an option.
    found = _git(root, "cat-file", "--batch-check", given=asked).split() if is_name else []
    if len(found) != 3 or found[1] != b"commit":
        refuse(f'git:{ref}: there is no commit, branch or tag "{ref}" in the repository of {root}.')
    commit, paths = found[0].decode(), []
    for entry in _git(root, "ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
        about, _, path = entry.decode(errors="replace").partition("\t")
        if not _is_definition(path):
            continue
        if (size := about.split()[3]).isdigit() and int(size) > MAX_FILE_BYTES:
            refuse(f"git:{ref}: {path} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        paths.append(path)
    if PROJECT_FILE not in paths:
        refuse(f"git:{ref} has no {PROJECT_FILE} in {root}. The project was not there yet.")
    prefix = _git(root, "rev-parse", "--show-prefix").decode(errors="replace").removesuffix("\n")
    asked = "".join(f"{commit}:{prefix}{path}\n" for path in paths).encode()
    answers = io.BytesIO(_git(root, "cat-file", "--batch", "--follow-symlinks", given=asked))
    files = {}
    for path in paths:
        header = answers.readline().split()
        if header[1:2] != [b"blob"]:
            refuse(
                f"git:{ref}: {path} is a submodule, or a link to no file of that commit. "
                "Check the commit out in another folder, and give that to --against."
            )
        files[path] = answers.read(int(header[2]) + 1)[:-1]
    return files


def _is_definition(path: str) -> bool:
    first, *inner = parts = path.split("/")
    if not path.isprintable() or any(map(is_passed_over, parts)) or is_for_testing(path):
        return False
    return first in _FOLDERS or (not inner and is_yaml(first))


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, input=given, capture_output=True)
    except FileNotFoundError:
        refuse("--against git:REF needs the program git, which is not installed.")
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        refuse(f"git cannot read {root}: {said}")
    return done.stdout
