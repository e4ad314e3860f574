"""A user's simulator as a running process, which is kept from one call to the next."""

import select
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.resources import files as package_files
from typing import Any

from workbench.adapters.agent_places import Pool
from workbench.adapters.isolation import MAX_PROCESSES, Isolated, scratch_folder
from workbench.adapters.line_process import LineProcess
from workbench.adapters.policy import Policy
from workbench.core.language.codec import to_values
from workbench.core.language.values import Context
from workbench.core.model.definitions import Simulator
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Files

_CENSUS = 0.2


class SimulatorProcess(LineProcess):
    """It starts in a copy of its folder, has no network, and writes only in its scratch folder."""

    def __init__(
        self, simulator: Simulator, files: Files, policy: Policy, mask: Callable[[Any], Any]
    ) -> None:
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(files, simulator.folder, {}))
            module = package_files("workbench.bridge").joinpath("simulator.py").read_bytes()
            path = scratch.lay_out({"casewright_simulator.py": module})
            start = partial(
                Isolated,
                scratch.resolve(simulator.command),
                folder=scratch.own,
                home=scratch.home,
                variables={"PYTHONPATH": str(path), "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.PIPE,
                network=False,
                confined=True,
                hidden=policy.hidden,
            )
            super().__init__(start, stack, mask)
        self._scratch = f"{scratch.own}/"
        self._counted = time.monotonic()

    def begin(self, action: str, seconds: float) -> None:
        self.noun = f"The simulator of {action}"
        self._allow(seconds)

    def exchange(self, line: Context) -> Context:
        self._write(line)
        answer: Context = to_values(self._parsed(self._filled_line()))
        return answer

    def require_silence(self) -> None:
        """A second answer to one call would be taken for the answer to the next."""
        stdout = self._process.stdout
        assert stdout
        waiting = select.poll()
        waiting.register(stdout, select.POLLIN)
        if waiting.poll(0):
            self._stdout += stdout.read(4096) or b""
        if self._stdout.strip():
            raise CannotRun(f"{self.noun} wrote more after its answer. Print logs to stderr.")

    def _check(self) -> None:
        if time.monotonic() - self._counted > _CENSUS:
            self._counted = time.monotonic()
            if len(self._child.descendants()) > MAX_PROCESSES:
                raise CannotRun(f"{self.noun} passed the limit of {MAX_PROCESSES} processes.")

    def _timed_out(self) -> CannotRun:
        return CannotRun(
            f"{self.noun} timed out after {self._allowed:g} s, and was stopped. "
            "It must read a line at a time, and flush each line that it writes."
        )

    def _gone(self) -> CannotRun:
        return CannotRun(str(super()._gone()).replace(self._scratch, ""))


class SimulatedCall:
    """One call's use of a process. Only a process whose call came to rest is used again."""

    def __init__(
        self,
        action: str,
        simulator: Simulator,
        pool: Pool[SimulatorProcess],
        start: Callable[[], SimulatorProcess],
    ) -> None:
        self._pool, self._key = pool, repr((simulator.folder, simulator.command))
        self._process: SimulatorProcess | None = pool.take(self._key) or start()
        try:
            self._process.require_silence()
        except CannotRun:
            self.close()
            raise
        self._process.begin(action, float(simulator.timeout))

    def exchange(self, line: Context) -> Context:
        assert self._process
        return self._process.exchange(line)

    def rest(self) -> None:
        assert self._process
        self._process.require_silence()
        self._pool.keep(self._key, self._process)
        self._process = None

    def close(self) -> None:
        if self._process:
            self._process.close()
