"""What a test run was asked to do."""

from uuid import UUID

import msgspec

from workbench.core.model.cases import Case
from workbench.core.testing.selection import Selection


class RunRequest(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """What to run and how: the filters and options of `casewright test`."""

    suites: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    environment: str | None = None
    repeat: int | None = None
    fail_fast: bool = False
    # Only the cases in this file or folder of the project.
    path: str | None = None
    # Only the cases that did not pass in the run with this id.
    failed_in: UUID | None = None
    # How many cases that wait on something outside may do so at once.
    concurrency: int | None = None
    record: bool = False
    replay: bool = False
    # In a comparison, `base` and then the others. Each of them tries every case `repeat` times.
    variants: tuple[str, ...] = ()

    @property
    def selection(self) -> Selection:
        return Selection(suites=self.suites, cases=self.cases, tags=self.tags)

    @property
    def is_full(self) -> bool:
        """Whether it can prove the content. A comparison never can."""
        return self.takes_all and not self.variants

    @property
    def takes_all(self) -> bool:
        return self.selection.is_full and self.path is None and self.failed_in is None

    def takes(self, case: Case) -> bool:
        in_path = self.path is None or f"{case.file}/".startswith(f"{self.path}/")
        return in_path and self.selection.matches(case)
