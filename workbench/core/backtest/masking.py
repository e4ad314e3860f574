"""Keeps out of a back-test's results whatever either version declares secret."""

from collections.abc import Sequence

from msgspec.structs import replace

from workbench.core.backtest.comparing import Replayed
from workbench.core.backtest.question import Question
from workbench.core.language.values import Context, Value
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.testing.replay import explain
from workbench.core.testing.secret_inputs import Masker, has_secrets


class Masking:
    """The secrets of both versions. It is false if neither has any."""

    def __init__(self, question: Question, before: ParsedProject, after: ParsedProject) -> None:
        self._name, self._versions = question.ruleset, (before, after)
        self._secretive = [each for each in self._versions if has_secrets(each, self._name)]
        keys = filter(None, (*question.counted, question.split))
        self.reaches_figures = any(m.may_reach(key) for key in keys for m in self._maskers())

    def __bool__(self) -> bool:
        return bool(self._secretive)

    def traced(self, found: Replayed) -> Replayed:
        """Before it is masked, since no trace can be made from a masked input."""
        before, after = (
            seen and replace(seen, trace=explain(project, self._name, seen))
            for project, seen in zip(self._versions, (found.before, found.after), strict=True)
        )
        return replace(found, before=before, after=after)

    def sides(self, before: Observation, after: Observation) -> tuple[Observation, Observation]:
        for masker in self._maskers():
            before, after = masker.mask(before), masker.mask(after)
        return before, after

    def replayed(self, found: Replayed, cells: Context) -> Replayed:
        """`cells` are the row's as they were written, which the cause of a bad row may quote."""
        for masker in self._maskers():
            masker.input(cells)
            before, after = masker.mask(found.before), masker.mask(found.after)
            changes, reason = masker.mask(found.changes), masker.mask(found.reason)
            found = Replayed(found.ending, changes, after, reason, before)
        return found

    def cells(self, keys: Sequence[str], cells: list[Value]) -> list[Value]:
        for masker in self._maskers():
            masker.input(dict(zip(keys, cells, strict=True)))
            pairs = zip(keys, cells, strict=True)
            cells = [next(iter(masker.input({key: cell}).values())) for key, cell in pairs]
        return cells

    def _maskers(self) -> list[Masker]:
        return [Masker(project, self._name) for project in self._secretive]
