"""Which cases a run takes."""

from collections.abc import Iterable, Iterator

from workbench.core.language.conditions import Record
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Case


class Selection(Record, frozen=True):
    """Which cases a run takes. A case must meet each filter that is given, by any one of its
    values."""

    suites: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @property
    def is_full(self) -> bool:
        return not (self.suites or self.cases or self.tags)

    def matches(self, case: Case) -> bool:
        return (
            (not self.suites or case.suite in self.suites)
            and (not self.cases or case.case_id in self.cases)
            and (not self.tags or any(tag in self.tags for tag in case.tags))
        )


class SeenNames:
    """The suites, ids and tags of the cases that passed by, for the filters that are in use."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._known: dict[str, set[str]] = {"suite": set(), "case": set(), "tag": set()}

    def note(self, case: Case) -> None:
        self._known["suite"].add(case.suite)
        self._known["tag"].update(case.tags)
        if self._selection.cases:
            self._known["case"].add(case.case_id)

    def noting(self, cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            self.note(case)
            yield case

    def unknown(self) -> list[str]:
        """A sentence for each filter value that no case has."""
        known, chosen = self._known, self._selection
        asked = zip(known, (chosen.suites, chosen.cases, chosen.tags), strict=True)
        return [
            f'There is no {noun} "{name}".{suggest(name, sorted(known[noun]))}'
            for noun, names in asked
            for name in names
            if name not in known[noun]
        ]
