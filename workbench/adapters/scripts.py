"""Runs an action's script."""

import os
import selectors
import signal
import tempfile
import time
from collections.abc import Mapping

from workbench.adapters.isolation import (
    MAX_PROCESSES,
    REMEDY,
    Isolated,
    can_isolate,
    read_tree,
    scratch_folder,
)
from workbench.adapters.policy import Policy
from workbench.core.actions.tiers import dry_by_default
from workbench.core.model.definitions import Action, Script
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import ScriptRun
from workbench.core.model.project import Files

MAX_OUTPUT_BYTES = 1024 * 1024
_KEPT_OF_A_FLOOD = 16 * 1024
_TICK = 0.01
_CENSUS = 0.2


def run_script(
    action: Action,
    project_files: Files,
    stdin: bytes,
    start: Mapping[str, str],
    policy: Policy,
    *,
    dry: bool,
    confined: bool,
) -> ScriptRun:
    assert action.script
    folder = action.script.folder or action.folder
    if dry and dry_by_default(action) and not can_isolate():
        raise CannotRun(
            f"{action.name} is {action.tier}, and nothing here could keep its script from acting "
            f"in a dry run, so it was not started. {REMEDY} Without dryRun: true, a dry run only "
            "shows the command."
        )
    with (
        scratch_folder(project_files, folder, start, bool(action.script.beside)) as scratch,
        tempfile.TemporaryFile(dir=scratch.home) as given,
    ):
        given.write(stdin)
        given.seek(0)
        child = Isolated(
            scratch.resolve(_command(action.script, folder, project_files)),
            folder=scratch.work,
            home=scratch.home,
            variables={"CASEWRIGHT_DRY_RUN": "1"} if dry else {},
            stdin=given,
            network=action.script.network,
            confined=confined,
            hidden=policy.hidden,
        )
        stdout, stderr = bytearray(), bytearray()
        with child.process:
            try:
                stopped = _watch(child, float(action.script.timeout), stdout, stderr)
            finally:
                code = child.end()
        files, too_much = read_tree(scratch.work)
        texts = (
            bytes(each).decode(errors="replace").replace(f"{scratch.own}/", "")
            for each in (stdout, stderr)
        )
        code = 128 - code if code < 0 else code  # as a shell, and bubblewrap, report a signal
        fault = stopped or _death(code) or too_much
        return ScriptRun(
            None if stopped else code, next(texts), next(texts), files, child.isolation, fault
        )


def _command(script: Script, folder: str, files: Files) -> list[str]:
    """A word names a file of the automation's folder, or else one beside the case."""

    def found(word: str) -> str:
        name = word.removeprefix("./")
        is_beside = f"{folder}/{name}" not in files and f"{script.beside}/{name}" in files
        return f"{script.beside}/{name}".removeprefix(f"{folder}/") if is_beside else word

    return list(map(found, script.command))


def _watch(child: Isolated, timeout: float, stdout: bytearray, stderr: bytearray) -> str | None:
    """Gathers its output until it exits, and says why if it has to be stopped."""
    began = counted = time.monotonic()
    with selectors.DefaultSelector() as selector:
        for pipe, kept in ((child.process.stdout, stdout), (child.process.stderr, stderr)):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, kept)
        has_exited = False
        while (ready := selector.select(0 if has_exited else _TICK)) or not has_exited:
            for key, _ in ready:
                if chunk := os.read(key.fd, 65536):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
                if len(key.data) > MAX_OUTPUT_BYTES:
                    del key.data[_KEPT_OF_A_FLOOD:]
                    return (
                        f"The script was stopped: its output passed the "
                        f"limit of {MAX_OUTPUT_BYTES // 2**20} MB."
                    )
            if not has_exited and child.has_exited():
                # What it left running may hold the pipes open, so that goes before the last read.
                has_exited = child.end() is not None
            now = time.monotonic()
            if not has_exited and now - began > timeout:
                return f"The script timed out after {timeout:g} s, and was stopped."
            if now - counted > _CENSUS:
                counted = now
                if len(child.descendants()) > MAX_PROCESSES:
                    return (
                        f"The script was stopped: it passed the limit of {MAX_PROCESSES} processes."
                    )
    return None


def _death(code: int) -> str | None:
    if code - 128 in (
        signal.SIGKILL,
        signal.SIGSEGV,
        signal.SIGABRT,
        signal.SIGTERM,
        signal.SIGBUS,
        signal.SIGXFSZ,
    ):
        return f"The script died of the signal {signal.Signals(code - 128).name}."
    return None
