"""A JDM file as records, and the order in which ZEN goes through its nodes."""

from collections.abc import Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec

from workbench.core.faults import BadValue
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.language.codec import from_json
from workbench.core.text import FileFault, check_size, decode

MAX_NODES = 500


class _Part(msgspec.Struct, rename="camel", frozen=True):
    """Keys that only the editor needs, such as positions, are passed over."""


class GraphColumn(_Part, frozen=True):
    id: str
    name: str | None = None
    field: str | None = None


class Entry(_Part, frozen=True):
    key: str = ""
    value: str = ""


class Statement(_Part, frozen=True):
    id: str
    condition: str = ""


class Content(_Part, frozen=True):
    """Of any type of node."""

    schema: Any = None
    key: str = ""
    hit_policy: Literal["first", "collect"] = "first"
    inputs: list[GraphColumn] = []
    outputs: list[GraphColumn] = []
    rules: list[dict[str, str | None]] = []
    expressions: list[Entry] = []
    statements: list[Statement] = []
    pass_through: bool | None = None
    input_field: str | None = None
    output_path: str | None = None
    execution_mode: Literal["single", "loop"] | None = None


class Node(_Part, frozen=True):
    id: str
    type: str
    name: str = ""
    content: Content | str | None = None

    @property
    def body(self) -> Content:
        return self.content if isinstance(self.content, Content) else Content()

    @property
    def label(self) -> str:
        return self.name or self.id


class Edge(_Part, frozen=True):
    source_id: str
    target_id: str
    source_handle: str | None = None


class Test(_Part, frozen=True):
    input: Any = None
    output: Any = msgspec.UNSET
    name: str | None = None


class _Document(_Part, frozen=True):
    nodes: list[Node]
    edges: list[Edge]
    tests: list[Test] = []


class Graph:
    """One JDM file: its nodes, its edges and its tests.

    Raises FileFault for a file that ZEN would not run either.
    """

    def __init__(self, file: str, data: bytes) -> None:
        check_size(data)
        try:
            self.text = decode(data)
            document = msgspec.convert(from_json(self.text), _Document)
        except (BadValue, msgspec.ValidationError) as fault:
            raise FileFault(1, f"It cannot be read as a GoRules graph: {fault}.") from None
        self.file, self.tests = file, document.tests
        self.nodes = {node.id: node for node in document.nodes}
        if len(self.nodes) > MAX_NODES or len(document.edges) > 10 * MAX_NODES:
            limit = f"{MAX_NODES} nodes and {10 * MAX_NODES:,} edges"
            raise FileFault(1, f"A graph may have up to {limit}. Split it.")
        if len(self.nodes) < len(document.nodes):
            raise FileFault(1, "Two of its nodes have the same id. Give each its own.")
        self.into: dict[str, list[Edge]] = {id: [] for id in self.nodes}
        self.out_of: dict[str, list[Edge]] = {id: [] for id in self.nodes}
        # ZEN takes the newest edge first.
        for edge in reversed(document.edges):
            if lost := {edge.source_id, edge.target_id} - self.nodes.keys():
                raise FileFault(
                    1, f'An edge names the node "{min(lost)}", which is not in the graph.'
                )
            self.into[edge.target_id].append(edge)
            self.out_of[edge.source_id].append(edge)
        self.start = self._checked_start()

    def _checked_start(self) -> Node:
        try:
            parents = {id: [edge.source_id for edge in self.into[id]] for id in self.nodes}
            TopologicalSorter(parents).prepare()
        except CycleError as cycle:
            names = " → ".join(self.nodes[id].label for id in cycle.args[1])
            raise FileFault(
                1, f"Its nodes form a cycle: {names}. Remove one of these edges."
            ) from None
        starts = [node for node in self.nodes.values() if node.type == "inputNode"]
        if len(starts) != 1:
            raise FileFault(1, f"A graph needs exactly one input node, and this has {len(starts)}.")
        return starts[0]

    @cached_property
    def order(self) -> list[Node]:
        """Depth first from the input, each node after its parents."""
        done: dict[str, Node] = {}
        waiting = [self.start.id]
        while waiting:
            if (id := waiting.pop()) in done:
                continue
            if parents := [e.source_id for e in self.into[id] if e.source_id not in done]:
                waiting += [id, *parents]
            else:
                done[id] = self.nodes[id]
                waiting += (edge.target_id for edge in self.out_of[id])
        return list(done.values())

    def line_of(self, node: Node) -> int:
        at = self.text.find(f'"id": "{node.id}"')
        return self.text.count("\n", 0, max(at, 0)) + 1


def graph_named(key: str, beside: Graph, graphs: Mapping[str, Graph]) -> Graph:
    """A key is a path from some folder of the import, and may leave `.json` out."""
    wanted = "/" + key.removesuffix(".json").lstrip("./")
    paths = {"/" + file.removesuffix(".json"): graph for file, graph in graphs.items()}
    found = [graph for path, graph in paths.items() if path.endswith(wanted)]
    found = found or [g for path, g in paths.items() if wanted.endswith(path)]
    folder = PurePosixPath(beside.file).parent
    near = [graph for graph in found if PurePosixPath(graph.file).parent == folder]
    if len(near or found) != 1:
        raise Unsupported(f'{"several graphs" if found else "no graph"} of this import is "{key}"')
    return (near or found)[0]
