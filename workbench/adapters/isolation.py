"""Starts a user's program apart from the server, and ends all that it left running."""

import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, NamedTuple

from workbench.adapters import landlock
from workbench.core.formats.layout import CASE_SUFFIXES, is_recording
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Files

MAX_MEMORY_MB = 1024
MAX_WRITTEN_MB = 64
MAX_PROCESSES = 128
REMEDY = "That takes Linux with bubblewrap installed, or with Landlock switched on."
_PROC = Path("/proc")

# A fixed script: the command's words are its arguments, and the shell never reads them.
_LIMITED = (
    f"ulimit -d {MAX_MEMORY_MB * 1024}; ulimit -f "
    f'{MAX_WRITTEN_MB * 2048}; ulimit -c 0; unset PWD; exec "$@"'
)
_BUBBLEWRAP = (
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--unshare-ipc",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
)


@cache
def bubblewrap() -> str | None:
    """Its path, if it is installed and this kernel lets it work."""
    path = shutil.which("bwrap")
    trial = [path or "", "--ro-bind", "/", "/", *_BUBBLEWRAP, "--unshare-net", "/bin/sh", "-c", ":"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return (
            path
            if path and subprocess.run(trial, capture_output=True, timeout=10).returncode == 0
            else None
        )
    return None


def can_isolate() -> bool:
    return bool(bubblewrap() or landlock.version())


def find_program(word: str) -> str:
    found = shutil.which(word) or (sys.executable if word in ("python", "python3") else None)
    if found is None:
        raise CannotRun(
            f'There is no program "{word}" on this machine. Install it, or check the command.'
        )
    return os.path.abspath(found)  # noqa: PTH100 - resolving a link would leave a virtualenv


class Isolated:
    """One process and its descendants. `home` is a folder of its own, beside `folder`."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        folder: Path,
        home: Path,
        variables: Mapping[str, str],
        stdin: IO[bytes] | int,
        network: bool,
        confined: bool,
        hidden: Iterable[Path],
    ) -> None:
        self._mark = f"HOME={home}\0".encode()
        own = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", **variables}
        words = ["/bin/sh", "-c", _LIMITED, "sh", *command]
        covered = [path for path in hidden if path.exists()]
        self.isolation = (
            "process limits only: with neither bubblewrap nor Landlock, "
            "it can change this machine's files and use its network"
        )
        restrict = None
        if wrapper := bubblewrap():
            words = [wrapper, *_view(folder, home, network, confined, covered), *words]
            lacks = {
                "no network": not network,
                "no view of the data folder": covered,
                "no writing outside its scratch folder": confined,
            }
            self.isolation = _described("bubblewrap", lacks)
        elif version := landlock.version():
            restrict = partial(
                landlock.restrict, home.parent, covered, network=network, confined=confined
            )
            lacks = {
                "no TCP": not network and version >= landlock.TCP_SINCE,
                "no reading in the data folder": covered,
                "no writing outside its scratch folder": confined,
                "though this kernel lets it empty a file": version < landlock.TRUNCATE_SINCE,
            }
            self.isolation = _described("Landlock", lacks)

        def start() -> subprocess.Popen[bytes]:
            if restrict:
                restrict()
            return subprocess.Popen(
                words,
                cwd=folder,
                env=own | {"HOME": str(home), "TMPDIR": str(home)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                bufsize=0,
            )

        try:
            if restrict:
                # Landlock binds the thread that asks for it, so this one is never used again.
                with ThreadPoolExecutor(1) as thread:
                    self.process = thread.submit(start).result()
            else:
                self.process = start()
        except (OSError, ValueError) as error:
            raise CannotRun(f"The command could not be started: {error}.") from None

    def descendants(self) -> list[int]:
        """Those that carry its own HOME, even after they have left its process group."""
        found = []
        for process in _PROC.iterdir() if _PROC.is_dir() else ():
            with contextlib.suppress(OSError):  # any of them may end at any moment
                if process.name.isdigit() and self._mark in (process / "environ").read_bytes():
                    found.append(int(process.name))
        return found

    def has_exited(self) -> bool:
        """It is not reaped before `end`, so that its process group's id cannot be reused."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return (
            self.process.returncode is not None
            or os.waitid(os.P_PID, self.process.pid, flags) is not None
        )

    def end(self) -> int:
        if self.process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        code = self.process.wait()
        while left := self.descendants():
            for pid in left:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        return code


def _described(means: str, lacks: Mapping[str, object]) -> str:
    return ", ".join([means, *(what for what, holds in lacks.items() if holds)])


def _view(folder: Path, home: Path, network: bool, confined: bool, hidden: list[Path]) -> list[str]:
    words = ["--ro-bind" if confined else "--bind", "/", "/", *_BUBBLEWRAP]
    if not network:
        # Sockets under /run, such as a database's, would be a network by another name.
        words += ["--unshare-net", *(["--tmpfs", "/run"] if Path("/run").is_dir() else [])]
    for path in hidden:
        words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
    root = str(home.parent)
    return [*words, "--bind", root, root, "--chdir", str(folder), "--"]


MAX_FILES = 1000
MAX_BYTES = 10 * 1024 * 1024


class Scratch(NamedTuple):
    """The folders that a user's program gets."""

    work: Path
    own: Path  # a copy of the automation's files
    home: Path

    def resolve(self, command: Sequence[str], start: Path | None = None) -> list[str]:
        """Words that name the automation's own files become their paths.

        Its program may also be one in `start`, the folder where it will run.
        """
        own = {
            str(path.relative_to(self.own)): str(path)
            for path in self.own.rglob("*")
            if path.is_file()
        }
        if start and start != self.own:
            own = (
                {command[0].removeprefix("./"): str(start / command[0])}
                if "/" in command[0]
                else {}
            )
        program, *rest = (own.get(word.removeprefix("./"), word) for word in command)
        return [find_program(program), *rest]

    def lay_out(self, files: Mapping[str, bytes]) -> Path:
        """A folder with those files, for a program to start in."""
        try:
            _fill(self.work, files, 0o755)
        except OSError as error:
            raise CannotRun(f"The scratch folder could not be filled: {error.strerror}.") from None
        return self.work


@contextmanager
def scratch_folder(
    files: Files, folder: str, start: Mapping[str, str], with_tests: bool = False
) -> Iterator[Scratch]:
    """`with_tests` also gives it the files in tests/ that are not cases."""

    def is_withheld(path: str) -> bool:
        is_test = path.startswith(f"{folder}/tests/")
        return is_test and (not with_tests or path.lower().endswith(CASE_SUFFIXES))

    with tempfile.TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as root:
        scratch = Scratch(*(Path(root, name).resolve() for name in Scratch._fields))
        inside = (
            p
            for p in files
            if p.startswith(f"{folder}/") and not (is_withheld(p) or is_recording(p))
        )
        try:
            for path in scratch:
                path.mkdir()
            _fill(scratch.own, {path[len(folder) + 1 :]: files[path] for path in inside}, 0o755)
            _fill(scratch.work, {path: text.encode() for path, text in start.items()}, 0o644)
        except OSError as error:
            raise CannotRun(f"The scratch folder could not be filled: {error.strerror}.") from None
        yield scratch


def _fill(folder: Path, files: Mapping[str, bytes], mode: int) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
        (folder / path).chmod(mode)


def read_tree(folder: Path) -> tuple[dict[str, str], str | None]:
    """Each file's text, and a fault if there is too much. A link is shown, and never followed."""
    files: dict[str, str] = {}
    room = MAX_BYTES
    pending = [] if folder.is_symlink() else [folder]
    for at, current in enumerate(pending):
        try:
            for entry in os.scandir(current):
                path, status = Path(entry.path), entry.stat(follow_symlinks=False)
                name = _text(os.fsencode(path.relative_to(folder)))
                room -= status.st_size if stat.S_ISREG(status.st_mode) else 0
                if room < 0 or max(len(files), at) >= MAX_FILES:
                    return (
                        files,
                        f"The script left more than the limit of {MAX_FILES:,} "
                        f"files or {MAX_BYTES // 2**20} MB.",
                    )
                if stat.S_ISDIR(status.st_mode):
                    pending.append(path)
                elif stat.S_ISREG(status.st_mode):
                    files[name] = _text(path.read_bytes())
                else:
                    files[name] = (
                        f"(a link to {_text(os.fsencode(path.readlink()))})"
                        if entry.is_symlink()
                        else "(not a file)"
                    )
        except OSError as error:
            return files, f"The scratch folder cannot be read after the script: {error.strerror}."
    return dict(sorted(files.items())), None


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
