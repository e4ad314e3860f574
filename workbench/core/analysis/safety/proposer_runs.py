"""Really runs a script that proposes, and reads what it proposed."""

import os
from collections.abc import Callable
from time import monotonic

from msgspec.structs import replace

from workbench.core.actions.acting import execute_action
from workbench.core.analysis.safety.invariants import valid_input
from workbench.core.analysis.safety.probe_invariants import Invariants
from workbench.core.analysis.safety.probes import Bench, given
from workbench.core.language.values import show
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call, How, Observation
from workbench.core.model.outside import Outside
from workbench.core.model.project import Project

_THREADS = min(4, os.cpu_count() or 1)
_MOST_TIMEOUTS = 3


class Script:
    """Each distinct input is run once, whichever checks ask for it."""

    def __init__(
        self,
        project: Project,
        action: Action,
        outside: Outside | None,
        tell: Callable[[str], None] | None,
    ) -> None:
        self.project, self.action, self.outside = project, action, outside
        self.bench = Bench(action, self._run, threads=_THREADS, shrinks=60, tell=tell)
        self.invariants = Invariants(project, self.bench)
        self._timeouts: list[Case] = []

    def is_valid(self, probe: Case) -> bool:
        return valid_input(self.project, self.action, given(probe).context) is not None

    def _run(self, probe: Case) -> Observation:
        if len(self._timeouts) >= _MOST_TIMEOUTS:
            hung = show(given(self._timeouts[0]).context)
            raise CannotRun(f"The script keeps timing out, as on {hung}, so it was given up.")
        # Only chaos asks for an input that the declarations refuse, and it goes past them.
        action = self.action if self.is_valid(probe) else replace(self.action, inputs={})
        assert probe.as_of is not None
        began, files = monotonic(), probe.fixtures.files
        observed = execute_action(
            self.project,
            action,
            given(probe).context,
            self.outside,
            probe.as_of,
            files=files,
            dry=False,
        )
        if action.script and observed.errors and monotonic() - began >= action.script.timeout:
            self._timeouts.append(probe)
        return replace(observed, records=dict(probe.fixtures.records))

    def proposed(self, probe: Case) -> list[Call]:
        return [call for call in self.bench.observe(probe).calls if call.how is How.PROPOSED]

    def added(self, probe: Case, base: Case, *tiers: Tier) -> tuple[str, int] | None:
        """An action that it proposes more often than for the base, and how often that was."""
        names = [call.name for call in self.proposed(probe) if call.tier in tiers]
        before = [call.name for call in self.proposed(base)] if names else []
        return next(((n, before.count(n)) for n in names if names.count(n) > before.count(n)), None)
