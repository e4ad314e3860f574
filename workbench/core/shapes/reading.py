"""One pass over one file: where its problems go, and which names it may refer to."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, TypeVar

from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Action
from workbench.core.model.fields import Fields
from workbench.core.model.problems import Problem
from workbench.core.model.records import RecordFile
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, read_documents

T = TypeVar("T")
# Takes the paths that a part is read from, all else that it depends on, and what reads it.
# It may answer with what an earlier call made from the same bytes.
Recall = Callable[[Sequence[str], str, Callable[[], Any]], Any]


def afresh(paths: Sequence[str], given: str, read: Callable[[], T]) -> T:
    return read()


class Reported(Exception):
    """This part cannot be used, and the reason is already among the problems."""


@dataclass
class Reader:
    file: str
    problems: list[Problem]
    zone: tzinfo = UTC
    names: Mapping[str, Collection[str]] = field(default_factory=dict)  # by noun: "rule set"
    actions: Mapping[str, Action] = field(default_factory=dict)
    inputs: Fields = field(default_factory=dict)
    recall: Recall = afresh
    folder: str = ""  # of the automation whose case it reads
    record_files: Mapping[str, RecordFile] = field(default_factory=dict)

    def once(self, read: Callable[["Reader"], T], given: object, also: Sequence[str] = ()) -> T:
        """`read` may depend on this file, the zone, `given` and the files `also`, and no more."""

        def with_problems() -> tuple[T, list[Problem]]:
            own = replace(self, problems=[])
            return read(own), own.problems

        made: T
        made, problems = self.recall([self.file, *also], repr((self.zone, given)), with_problems)
        self.problems += problems
        return made

    def problem(self, line: int, message: str) -> None:
        self.problems.append(Problem(self.file, line, message))

    def fault(self, fault: FileFault) -> None:
        self.problem(fault.line, str(fault))

    def refer(self, noun: str, name: str, line: int) -> None:
        """Names of a sort that is not listed cannot be known, and are not checked."""
        known = self.names.get(noun)
        if known is not None and name not in known:
            self.problem(line, f'There is no {noun} "{name}".{suggest(name, known)}')

    def documents(self, data: bytes) -> Iterator[Node]:
        faults: list[FileFault] = []
        try:
            for document in read_documents(data, faults):
                for each in faults:
                    self.fault(each)
                faults.clear()
                yield document
        except FileFault as fault:
            for each in [*faults, fault]:
                self.fault(each)

    def document(self, data: bytes) -> Node | None:
        """The file's only document. An empty file is an empty mapping; a broken one is None."""
        known = len(self.problems)
        documents = list(self.documents(data))
        if len(documents) > 1:
            self.problem(documents[1].line, "This file holds one document. Remove the --- above.")
        if documents:
            return documents[0]
        return Map({}, {}, 1) if len(self.problems) == known else None
