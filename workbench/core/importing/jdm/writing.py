"""The files that graphs become: for each a rule set, its tables and its cases."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from workbench.core.faults import BadValue
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.jdm.cases import case_of, settle
from workbench.core.importing.jdm.flow import Crowded, Flow
from workbench.core.importing.jdm.graphs import Graph
from workbench.core.importing.jdm.inputs import Inputs, declaration, schema_of
from workbench.core.importing.jdm.nodes import Rules
from workbench.core.importing.records import Imported, LeftOut, slug
from workbench.core.language.values import Value
from workbench.core.language.wording import count
from workbench.core.text import FileFault
from workbench.core.yaml.writing import dump_yaml

_MAX_ROUNDS = 500


def import_graphs(sources: Mapping[str, bytes]) -> Imported:
    """A graph that cannot be imported is listed, and does not hold up the others."""
    graphs: dict[str, Graph] = {}
    files: dict[str, bytes] = {}
    made: list[str] = []
    left_out: list[LeftOut] = []
    names: set[str] = set()
    for file, data in sources.items():
        try:
            graphs[file] = Graph(file, data)
        except FileFault as fault:
            left_out.append(LeftOut(file, 1, "This graph", str(fault)))
    for file, graph in graphs.items():
        name = slug(PurePosixPath(file).stem, names, "graph")
        try:
            part = _imported(name, graph, graphs)
        except (FileFault, Unsupported, BadValue, RecursionError) as fault:
            why = str(fault) if isinstance(fault, FileFault) else "It is too involved. Split it."
            left_out.append(LeftOut(file, 1, "This graph", why))
            continue
        names.add(name)
        files |= part.files
        made += part.made
        left_out += part.left_out
    return Imported(files, tuple(made), tuple(dict.fromkeys(left_out)))


def _translated(graph: Graph, graphs: Mapping[str, Graph], inputs: Inputs) -> Rules:
    """Again and again, until nothing more is learnt of the inputs and every result has room."""
    runs_others = any(node.type == "decisionNode" for node in graph.order)
    texts = [each.text for each in (graphs.values() if runs_others else [graph])]
    words = {word for text in texts for word in re.findall(r"\b(?:item\d*|steps_*)\b", text)}
    moved: set[str] = set()
    for _ in range(_MAX_ROUNDS):
        version, flow = inputs.version, Flow(inputs, set(moved))
        try:
            rules = Rules(graph, graphs, flow, words)
        except Crowded as crowded:
            moved.update(crowded.args)
            continue
        if version == inputs.version:
            inputs.admit([*rules.results, *(key for each in flow.in_place for key in each.keys)])
        if version == inputs.version:
            return rules
    raise Unsupported("it does not settle")


def _imported(name: str, graph: Graph, graphs: Mapping[str, Graph]) -> Imported:
    inputs = Inputs(schema_of(graph.start.body.schema), (test.input for test in graph.tests))
    rules, folder = _translated(graph, graphs, inputs), f"rulesets/{name}"
    document = {
        "description": f"From {PurePosixPath(graph.file).name}",
        "inputs": inputs.declared(),
        "assume": inputs.assumed,
        "outputs": _outputs(rules),
    }
    text = dump_yaml({key: part for key, part in document.items() if part} | {"rules": rules.rules})
    used = [step["lookup"] for rule in rules.rules for step in rule["then"] if "lookup" in step]
    files = {f"{folder}/ruleset.yaml": text.encode()}
    files |= {f"{folder}/{file}": rules.tables[file] for file in used}
    counts = f"{count(len(rules.rules), 'rule')} and {count(len(used), 'table')}"
    made, left_out = [f"The rule set {name}, with {counts}, from {graph.file}."], rules.left_out
    if words := ", ".join(dict.fromkeys(inputs.unchecked)):
        why = f"These words of it are not checked: {words}. Add assumptions that say the same."
        left_out.append(LeftOut(graph.file, graph.line_of(graph.start), "The input's schema", why))
    taken: set[str] = set()
    if cases := [case_of(test, at, rules, taken) for at, test in enumerate(graph.tests, 1)]:
        settle(name, files, cases)
        path = f"{folder}/tests/{name}.yaml"
        files[path] = "---\n".join(map(dump_yaml, cases)).encode()
        skipped = [case for case in cases if "skip" in case]
        note = f" ({len(skipped)} skipped)" if skipped else ""
        made.append(f"{count(len(cases), 'case')} in {path}{note}.")
        left_out += (
            LeftOut(graph.file, 1, f'The test "{c["caseId"]}"', c["skip"]) for c in skipped
        )
    return Imported(files, tuple(made), tuple(left_out))


def _outputs(rules: Rules) -> dict[str, Value]:
    """None for a graph that passes its input through, or whose results' types are not all known."""
    if any(each.is_input or each.is_unknown for each in rules.final.sources):
        return {}
    found = {".".join(k): declaration(".".join(k), kind) for k, kind in rules.results.items()}
    return (
        {key: {"type": each["type"]} for key, each in found.items() if each}
        if all(found.values())
        else {}
    )
