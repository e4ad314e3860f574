from workbench.core.language.conditions import Record
from workbench.core.model.problems import Problem


class LeftOut(Record, frozen=True):
    """Something in a source that could not be carried over. `why` says what to do about it."""

    file: str
    line: int
    what: str
    why: str


class Imported(Record, frozen=True):
    """`made` has a sentence for each automation and each set of cases.

    `problems` are those that the project would gain; only `import_files` looks for them.
    """

    files: dict[str, bytes] = {}
    made: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()
