"""A run of the cases in a folder, the same for the command line, Python and pytest."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from workbench.adapters.target import refuse, stream_target
from workbench.core.model.cases import Case
from workbench.core.model.results import CaseResult
from workbench.core.testing.conversations import with_predecessors
from workbench.core.testing.runner import RunOptions, run_suite
from workbench.core.testing.selection import SeenNames, Selection
from workbench.core.testing.shelf import Shelf


class FolderRun:
    """The selected cases under a path, and one World to run them in. Raises ProblemsError.

    `unknown` tells of a filter that no case has, if that left no cases at all.
    """

    def __init__(
        self,
        path: Path,
        options: RunOptions,
        selection: Selection | None = None,
        cases_root: Path | None = None,
        only_list: bool = False,
    ) -> None:
        if options.record and options.replay:
            refuse("A run either records or replays. Ask for one of them.")
        if options.record and (options.repeat or 1) > 1:
            refuse(
                "A recording holds one round, so record with no repeat, or put repeat in the case."
            )
        self.target, cases = stream_target(path, cases_root, blanks=not only_list)
        seen = SeenNames(selection := selection or Selection())
        if not selection.is_full:
            cases = with_predecessors(seen.noting(cases), selection.matches)
        self.cases = Shelf(cases)
        self.environment = self.target.environment(options.environment)
        self.unknown = next(iter(seen.unknown()), None)
        if self.unknown and self.cases:  # the others would run and pass, and hide the typo
            refuse(self.unknown)
        self._options = replace(options, environment=self.environment)
        self._world = self.target.world(self.environment)
        is_taped = options.record or options.replay
        self._recordings = self.target.recordings(options.record) if is_taped else None

    def results(self, cases: Iterable[Case]) -> Iterator[CaseResult]:
        project, world = self.target.project, self._world
        return run_suite(project, cases, self._options, outside=world, recordings=self._recordings)

    def results_of_variant(
        self, assistant: str, name: str, cases: Iterable[Case]
    ) -> Iterator[CaseResult]:
        """In a World of its own, whose agents end with its last case."""
        target = changed(self.target, project=self.target.project.with_variant(assistant, name))
        with closing(target.world(self.environment)) as world:
            yield from run_suite(target.project, cases, self._options, outside=world)

    def close(self) -> None:
        """Ends the agents that it started."""
        self._world.close()
