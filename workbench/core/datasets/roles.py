"""Which columns of a dataset are a rule set's inputs, and which are only carried along."""

from typing import NamedTuple

from workbench.core.datasets.records import Layout
from workbench.core.faults import BadValue
from workbench.core.language.keys import overlap, segments
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.shapes.vocabulary import Vocabulary, any_item


class Roles(NamedTuple):
    inputs: dict[int, str]  # the key of each column that is one
    id: int | None
    as_of: int | None
    missing: tuple[str, ...]  # keys that the rules read, and that no column gives


def roles_of(layout: Layout, vocabulary: Vocabulary) -> Roles:
    """Raises ProblemsError if the rule set could not decide these rows as they were meant."""
    faults: list[str] = []
    inputs: dict[int, str] = {}
    own: dict[str, int] = {}
    for at, heading in enumerate(layout.headings):
        key = vocabulary.spelt(heading) or heading
        if (name := squeezed(heading)) in ("id", "caseid", "asof"):
            own.setdefault(name, at)
        if not _is_input(key, vocabulary):
            continue
        if key in inputs.values():
            faults.append(f'The column "{heading}" is there twice. Keep one.')
        inputs[at] = key
    given = set(map(any_item, inputs.values()))
    wanted = {*vocabulary.declared, *(key for key in vocabulary.read if _is_input(key, vocabulary))}
    absent = sorted(key for key in wanted if not any(overlap(key, each) for each in given))
    meant = set()
    for at, heading in enumerate(layout.headings):
        if at in inputs or at in own.values() or vocabulary.spelt(heading):
            continue
        if key := misspelt(any_item(heading), absent + ["asOf"] * ("asof" not in own)) or "":
            meant.add(key)
            faults.append(
                f'The column "{heading}" is not an input. Did you mean "{key}"? If not, give it '
                f'a name that is less like it, or add an empty column "{key}".'
            )
    required = [key for key, field in vocabulary.automation.inputs.items() if field.required]
    if lacking := [key for key in required if key in absent and key not in meant]:
        faults.append(
            f"No column gives {', '.join(lacking)}, which {vocabulary.name} requires. Add or "
            f"rename one. {_columns(layout)}"
        )
    elif absent and not inputs and not faults:
        faults.append(
            f"No column is an input of {vocabulary.name}, which reads {', '.join(absent[:12])}. "
            f"Name the columns after those. {_columns(layout)}"
        )
    if faults:
        raise ProblemsError([Problem(layout.name, layout.line, fault) for fault in faults])
    missing = tuple(key for key in absent if any(overlap(key, each) for each in vocabulary.read))
    return Roles(inputs, own.get("id", own.get("caseid")), own.get("asof"), missing)


def _columns(layout: Layout) -> str:
    shown = ", ".join(f'"{heading[:40]}"' for heading in layout.headings[:20]) or "none"
    return f"The columns are {shown}{', …' * (len(layout.headings) > 20)}."


def _is_input(key: str, vocabulary: Vocabulary) -> bool:
    try:
        segments(key)
    except BadValue:
        return False
    if vocabulary.declares(key):
        return True
    key = any_item(key)
    is_written = any(key == name or key.startswith(f"{name}.") for name in vocabulary.written)
    return vocabulary.takes(key) and not is_written
