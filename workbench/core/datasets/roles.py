"""Which columns of a dataset are a rule set's inputs, and which are only carried along."""

from collections.abc import Iterable, Iterator

from workbench.core.datasets.records import Format, Layout
from workbench.core.datasets.wanted import wanted_by
from workbench.core.faults import BadValue
from workbench.core.language.keys import lies_in, overlap, segments
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.language.wording import first_few
from workbench.core.model.fields import declared_keys
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import Standing, admission_of
from workbench.core.shapes.vocabulary import Vocabulary, any_item

OWN = ("id", "caseid", "asof")  # the headings that every dataset may have, as they are squeezed
COLUMNS_ARE = "The columns are"  # a fault ends with this and the headings, or has none of them


class Roles:
    """What each column is to one rule set: an input, the id, the clock, or none of these.

    Raises ProblemsError if the rule set could not decide these rows as they were meant.
    """

    def __init__(self, layout: Layout, project: ParsedProject, name: str) -> None:
        self._layout, self._ruleset = layout, project.rulesets[name]
        self._vocabulary = vocabulary = Vocabulary.of(project, name)
        self._admission = admission_of(project, self._ruleset)
        self._wanted = project.once(("wanted", name), lambda: wanted_by(project, self._ruleset))
        self._keys = [vocabulary.spelt(heading) or heading for heading in layout.headings]
        self.inputs = {at: key for at, key in enumerate(self._keys) if self._is_input(key)}
        names = list(map(squeezed, layout.headings))
        own, case_id, self.as_of = (names.index(each) if each in names else None for each in OWN)
        self.id = case_id if own is None else own
        # The keys that the rules read, and that no column gives.
        self.missing = self._absent(self._wanted | self._declared_and_read())
        # Each line of JSON spells its own keys, so one may misspell an input that others give.
        places = {key: at for at, key in self.inputs.items()}
        self.misspellings = [
            (at, places[meant])
            for at, key in enumerate(self._keys if layout.format is Format.JSON_LINES else ())
            if names[at] not in OWN and not vocabulary.spelt(key) and at not in self.inputs
            if (meant := misspelt(key, places))
        ]
        if faults := list(self._faults()):
            raise ProblemsError([Problem(layout.name, layout.line, fault) for fault in faults])

    @property
    def doubts(self) -> Iterator[str]:
        """With no declared inputs, a key that the rules write may also be one."""
        for at, key in enumerate(self._keys) if not self._ruleset.inputs else ():
            if self._is_written(key) and any(overlap(key, each) for each in self._vocabulary.read):
                yield f"The rules both read and write {key}, and its column is taken for " + (
                    "an input. If it holds an earlier result, rename it."
                    if at in self.inputs
                    else "an earlier result. If it is an input, declare it under inputs."
                )

    def _is_input(self, key: str) -> bool:
        try:
            segments(key)
        except BadValue:
            return False
        if not self._vocabulary.takes(key) or self._admission.standing(key) is Standing.REFUSED:
            return False
        key = any_item(key)
        if any(overlap(key, each) for each in (*self._ruleset.inputs, *self._wanted)):
            return True
        return not self._is_written(key)

    def _is_written(self, key: str) -> bool:
        return any(lies_in(any_item(key), each) for each in self._vocabulary.written)

    def _declared_and_read(self) -> set[str]:
        read = self._vocabulary.read
        return {key for key in self._ruleset.inputs if any(overlap(key, each) for each in read)}

    def _absent(self, keys: Iterable[str]) -> tuple[str, ...]:
        """Those that a column could give, and none does. What is inside another is left out."""
        given = set(map(any_item, self.inputs.values()))
        found = {k for k in keys if self._is_input(k) and not any(overlap(k, g) for g in given)}
        return tuple(sorted(k for k in found if not any(lies_in(k, e) for e in found - {k})))

    def _faults(self) -> Iterator[str]:
        headings, ruleset = self._layout.headings, self._ruleset
        first: dict[str, int] = {}
        for at, key in enumerate(self._keys):
            key = key if at in self.inputs else "asOf" * (squeezed(key) == "asof")
            if key and first.setdefault(key, at) != at:
                yield f'The column "{headings[at]}" is there twice. Keep one.'
        known = {*declared_keys(ruleset.inputs), *self._vocabulary.declared, *self._wanted}
        absent = sorted(key for key in known if self._absent([key]))
        absent += ["asOf"] * (self.as_of is None)
        meant = set()
        for at, heading in enumerate(headings):
            if at in self.inputs or squeezed(heading) in OWN or self._vocabulary.spelt(heading):
                continue
            if slip := misspelt(any_item(heading), absent):
                meant.add(slip)
                yield (
                    f'The column "{heading}" is not an input. Did you mean "{slip}"? If not, give '
                    f'it a name that is less like it, or add an empty column "{slip}".'
                )
        required = self._absent(key for key, field in ruleset.inputs.items() if field.required)
        if lacking := [key for key in required if not any(overlap(key, each) for each in meant)]:
            yield (
                f"No column gives {', '.join(lacking)}, which {ruleset.name} requires. Add or "
                f"rename one. {self._columns()}"
            )
        elif self.missing and not self.inputs and not meant:
            yield (
                f"No column is an input of {ruleset.name}, which reads "
                f"{', '.join(self.missing[:12])}. Name the columns after those. {self._columns()}"
            )

    def _columns(self) -> str:
        quoted = [f'"{heading[:40]}"' for heading in self._layout.headings]
        return f"{COLUMNS_ARE} {first_few(quoted, 20) or 'none'}."
