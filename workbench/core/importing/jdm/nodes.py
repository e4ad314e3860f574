"""A graph's nodes as rules, in the order in which ZEN runs them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations

from workbench.core.faults import BadValue
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.cells import operand
from workbench.core.importing.dmn.code import FALSE, NULL, Code
from workbench.core.importing.dmn.elements import Invalid, Unsupported
from workbench.core.importing.dmn.kinds import ANY, FeelType, list_of
from workbench.core.importing.jdm import guards, parsing
from workbench.core.importing.jdm.flow import RESULT, Flow, Given, Layer, View, outermost, overlap
from workbench.core.importing.jdm.functions import patched
from workbench.core.importing.jdm.graphs import Graph, GraphColumn, Node, graph_named
from workbench.core.importing.jdm.guards import ALWAYS, Guard
from workbench.core.importing.jdm.inputs import schema_of
from workbench.core.importing.jdm.pieces import Path, Piece, despite, is_null, nested
from workbench.core.importing.jdm.tables import Table, key_path
from workbench.core.importing.jdm.translating import Reader, ZenTranslator, mapped, within
from workbench.core.importing.records import LeftOut, slug
from workbench.core.language.spelling import in_words
from workbench.core.language.values import Value
from workbench.core.text import FileFault

NOT_IMPORTED = "was not imported"
_MAX_VISITS = 2000
_FOREIGN = {
    "functionNode": "it is JavaScript",
    "customNode": "it is a custom node, whose code is not in the graph",
}


@dataclass
class Visit:
    """One node, as it is translated. `before` has each earlier node's output by its name."""

    graph: Graph
    node: Node
    name: str
    view: View
    guard: Guard
    before: Mapping[str, View]
    callers: tuple[Graph, ...]
    steps: list[Value] = field(default_factory=list)
    checks: list[tuple[str, Code]] = field(default_factory=list)


class Rules:
    """One translation of a graph. `results` are the keys that it gives, with their kinds."""

    def __init__(
        self, graph: Graph, graphs: Mapping[str, Graph], flow: Flow, words: set[str]
    ) -> None:
        self.graphs, self.flow, self.words = graphs, flow, words
        self.working = next(name for at in range(99) if (name := "steps" + "_" * at) not in words)
        self.rules: list[dict[str, Value]] = []
        self.tables: dict[str, bytes] = {}
        self.left_out: list[LeftOut] = []
        self._keys_set: set[str] = set()
        self._names: set[str] = {"result"}
        self.final = self._walk(graph, View(is_input=True), ALWAYS, ())
        self.results = self._finish(self.final)

    def _finish(self, view: View) -> dict[Path, FeelType]:
        hidden = [key for layer in self.flow.in_place for key in layer.keys if view.has_input]
        values = {k: self.flow.read(view, k, ALWAYS) for k in outermost([*view.keys, *hidden])}
        keys = {".".join(key): value for key, value in values.items()}
        if late := {key: operand(value) for key, value in keys.items() if value.key != key}:
            self.rules.append({"name": "result", "then": [{"set": late}]})
        return {key: value.kind for key, value in values.items()}

    def _walk(self, graph: Graph, entry: View, guard: Guard, callers: tuple[Graph, ...]) -> View:
        given: dict[str, tuple[Guard, View]] = {}
        branches: dict[tuple[str, str | None], Guard] = {}
        reached: dict[str, Guard] = {}
        ended = guards.NEVER  # ZEN stops at the first output node that it reaches
        for node in graph.order:
            parts = []
            for edge in graph.into[node.id]:
                own, view = given[edge.source_id]
                if graph.nodes[edge.source_id].type == "switchNode":
                    own = branches.get((edge.source_id, edge.source_handle), guards.NEVER)
                parts.append((own, view))
            parts = parts or [(guard, entry if node is graph.start else View())]
            reached[node.id] = guards.any_of(each for each, _ in parts)
            own = guards.without(reached[node.id], ended)
            view = _merged(parts)
            if own:
                before = {graph.nodes[id].name: View(parts=(each,)) for id, each in given.items()}
                visit = Visit(graph, node, self._name(node), view, own, before, (*callers, graph))
                view = self._visit(visit, branches)
            given[node.id] = own, view
            ended = guards.any_of([ended, own]) if node.type == "outputNode" else ended
        ends = [given[id] for id in graph.nodes if id in given and not graph.out_of[id]]
        self._list_rivals(graph, ends)
        if branches:
            self._list_races(graph, {id: reached[id] for id in reached if not graph.out_of[id]})
        return _merged(ends, guard)

    def _list_races(self, graph: Graph, ends: Mapping[str, Guard]) -> None:
        """Which branch ZEN takes first can change with the edges that its switches close."""
        for node in (graph.nodes[id] for id in ends if graph.nodes[id].type == "outputNode"):
            if any(id != node.id and guards.meet(ends[node.id], ends[id]) for id in ends):
                why = (
                    "It ends the run while another branch may be open, and ZEN may take them in "
                    "another order. Lead both to one output node."
                )
                what = f'The node "{node.label}"'
                self.left_out.append(LeftOut(graph.file, graph.line_of(node), what, why))

    def _list_rivals(self, graph: Graph, ends: list[tuple[Guard, View]]) -> None:
        """ZEN merges the last nodes' objects in place, so what they share changes as it goes."""
        for (own, one), (theirs, other) in permutations(ends, 2):
            layers = set(one.layers) - set(other.layers) if guards.meet(own, theirs) else ()
            inner = (key for layer in layers for key in layer.keys if len(key) > 1)
            if key := min((key for key in inner if self.flow.found(other, key)), default=None):
                why = (
                    "Two of the graph's last nodes give it. The later in the file wins here, "
                    "and ZEN may take the other. Join them in one output node."
                )
                self.left_out.append(LeftOut(graph.file, 1, f'The key "{".".join(key)}"', why))

    def _name(self, node: Node) -> str:
        if len(self._names) > _MAX_VISITS:
            raise FileFault(1, f"With the graphs that it runs, it has over {_MAX_VISITS:,} nodes.")
        name = slug(in_words(node.name), self._names, "node")
        self._names.add(name)
        return name

    def _visit(self, visit: Visit, branches: dict[tuple[str, str | None], Guard]) -> View:
        node, known = visit.node, len(self.rules)
        try:
            if node.type in ("inputNode", "outputNode"):
                is_first = node is visit.graph.start and len(visit.callers) == 1
                if not is_first and schema_of(node.body.schema):
                    self._list(visit, "Its schema is not checked. Declare or assume what it says.")
                return visit.view
            if node.type == "switchNode":
                view = self._switch(visit, branches)
            elif node.type in ("decisionTableNode", "expressionNode", "decisionNode"):
                view = self._transform(visit)
            else:
                raise Unsupported(_FOREIGN.get(node.type, f'its type "{node.type}" is not known'))
            self._flush(visit)
            return view
        except FileFault:
            raise
        except (Unsupported, BadValue) as fault:
            del self.rules[known:]
            why, place = str(fault), "".join(getattr(fault, "__notes__", ()))
            remedy = f'The rule "{visit.name}" fails in its place until you write it.'
            self._list(visit, f"{why[:1].upper()}{why[1:]}. {remedy}", place)
            visit.checks, visit.steps = [], [{"fail": f'The node "{node.label}" {NOT_IMPORTED}.'}]
            self._flush(visit)
            branches |= {(node.id, each.id): visit.guard for each in node.body.statements}
            return View(is_unknown=True)

    def _list(self, visit: Visit, why: str, place: str = "") -> None:
        what = f'The node "{visit.node.label}"' + f", {place}" * bool(place)
        self.left_out.append(LeftOut(visit.graph.file, visit.graph.line_of(visit.node), what, why))

    def _flush(self, visit: Visit) -> None:
        """Ends the rule. Where ZEN would have raised an error, the rules that follow fail."""
        when = {} if visit.guard == ALWAYS else {"when": guards.as_condition(visit.guard)}
        if visit.steps:
            self._rule(visit.name, when, visit.steps)
        for key, fault in visit.checks:
            test = {"key": fault.key, "isNull": True} if fault.key else {"expr": fault.at()}
            message = f'The node "{visit.node.label}" cannot work out {key}.'
            own = {"all": [when["when"], test]} if when else test
            self._rule(f"{visit.name}-needs-{in_words(key)}", {"when": own}, [{"fail": message}])
        visit.steps, visit.checks = [], []

    def _rule(self, stem: str, when: dict[str, Value], steps: list[Value]) -> None:
        name = slug(stem, {rule["name"] for rule in self.rules})
        self.rules.append({"name": name, **when, "then": steps})

    def _set(self, visit: Visit, path: Path, value: Code) -> Code:
        key = ".".join(path)
        if not visit.steps or key in visit.steps[-1].get("set", [key]):
            visit.steps.append({"set": {}})
        visit.steps[-1]["set"][key] = operand(value)
        self._keys_set.add(key)
        return replace(code.path(key, value.kind), sure=value.sure)

    def _home(self, visit: Visit) -> Path:
        first, *others = visit.name.split("-")
        name = first + "".join(map(str.title, others))
        return self.working, f"node{name}" if name[0].isdigit() else name

    def _translator(self, visit: Visit, read: Reader) -> ZenTranslator:
        def hint(value: Code, kind: FeelType) -> None:
            path = tuple(value.key.split("."))
            if value.key and not any(each.touches(path) for each in self.flow.in_place):
                self.flow.inputs.hint(path, kind)

        def nodes(path: Path) -> Code:
            if not path or "$nodes" in path:
                raise Unsupported("$nodes is imported only with the name of a node of this graph")
            return self._reader(visit.before.get(path[0], View()), visit.guard)(path[1:])

        return ZenTranslator(read, hint, self.words, {"$nodes": nodes})

    def _reader(self, view: View, guard: Guard) -> Reader:
        def read(path: Path) -> Code:
            if path and not code.key_of(path[0]) == path[0]:
                raise Unsupported(f'"{path[0]}" cannot be a key')
            if not _is_list(view):
                return self.flow.read(view, path, guard)
            return NULL if path else self.flow.read(view, RESULT, guard)

        return read

    def _switch(self, visit: Visit, branches: dict[tuple[str, str | None], Guard]) -> View:
        translator = self._translator(visit, self._reader(visit.view, visit.guard))
        rest = visit.guard
        for number, statement in enumerate(visit.node.body.statements, 1):
            taken = rest
            if statement.condition:
                try:
                    with _at(f"statement {number}"):
                        test = translator.verdict(parsing.expression(statement.condition))
                except Invalid as fault:
                    self._never(visit, f"statement {number}", fault)
                    test = FALSE
                key = self._set(visit, (*self._home(visit), f"branch{number}"), test).key
                taken = guards.all_of(rest, guards.where(key, True))
            branches[visit.node.id, statement.id] = taken
            if visit.node.body.hit_policy == "first":
                otherwise = guards.where(key, False) if statement.condition else guards.NEVER
                rest = guards.all_of(rest, otherwise)
        return visit.view

    def _never(self, visit: Visit, place: str, fault: Invalid) -> None:
        self._list(visit, f"It never matches: {fault}.", place)

    def _transform(self, visit: Visit) -> View:
        node, body = visit.node, visit.node.body
        translator = self._translator(visit, self._reader(visit.view, visit.guard))
        target = key_path(body.output_path or "") if (body.output_path or "").strip() else ()
        under = visit.view if body.pass_through and not _is_list(visit.view) else View()
        source = parsing.Tree("name", "$root")
        if (body.input_field or "").strip():
            with _at("its input field"):
                source = parsing.expression(body.input_field or "")
        if body.execution_mode == "loop":
            return self._give(visit, target, self._loop(visit, translator, source), under)
        translator = replace(translator, read=self._field(visit, translator, source))
        if node.type == "expressionNode":
            return self._expressions(visit, translator, target, under)
        if node.type == "decisionTableNode":
            return self._table(visit, translator, target, under)
        entry = visit.view if source.detail == "$root" else View(reader=translator.read)
        return self._decision(visit, entry, target, under)

    def _field(self, visit: Visit, translator: ZenTranslator, source: parsing.Tree) -> Reader:
        if path := parsing.path_of(source):
            return lambda rest: translator.path(path + rest).code
        piece = translator.piece(source)
        self._check(visit, "its input", piece)
        return within(self._set(visit, (*self._home(visit), "input"), piece.code))

    def _check(self, visit: Visit, what: str, piece: Piece) -> None:
        if not piece.is_safe:
            visit.checks.append((what, replace(piece.fault, key="")))

    def _loop(self, visit: Visit, translator: ZenTranslator, source: parsing.Tree) -> Piece:
        node, items = visit.node, translator.items_of(source)
        if node.type == "decisionNode":
            raise Unsupported("a rule set cannot run another for each item of a list")
        item, inner = translator.fresh(items.kind.item or ANY)
        inner = replace(inner, read=within(item))
        if node.type == "decisionTableNode":
            never = partial(self._never, visit)
            each = Piece(Table(node.body, inner, _at, lambda _, piece: piece, never).formula())
        else:
            values: dict[Path, Code] = {}
            faults = []
            for path, piece in _entries(
                node, inner.binding("$", lambda p: within(nested(values))(p))
            ):
                values[path] = piece.code
                faults.append(piece.fault)
            each = despite(nested(values), *faults)
        if node.body.pass_through:
            each = replace(each, code=patched(item, each.code))
        return mapped(item, items, each)

    def _layer(self, visit: Visit, name: str, keys: Mapping[Path, Given], under: View) -> Layer:
        layer = Layer(f"{visit.name} {name}", keys, visit.guard)
        layer.keeps_nulls = not visit.node.body.pass_through
        return self.flow.add(layer, self._home(visit), under)

    def _entry(self, visit: Visit, path: Path, piece: Piece, under: View, name: str = "") -> Layer:
        key = ".".join(path)
        is_held = self.flow.inputs.found(path) or any(e.touches(path) for e in self.flow.in_place)
        if is_held or ".".join(self._home(visit) + path) in self._keys_set:
            # The checks so far, and this one, may read what is about to be replaced.
            if not piece.strict:
                self._check(visit, key, piece)
                piece = Piece(piece.code)
            if any(not fault.key or overlap(path, _path(of)) for of, fault in visit.checks):
                self._flush(visit)
        given = Given(piece.code.kind, True, piece.is_solid)
        layer = self._layer(visit, name, {path: given}, under)
        value = self._set(visit, layer.home + path, piece.code)
        if piece.strict:
            visit.checks.append((key, replace(is_null(value), key=value.key)))
        else:
            self._check(visit, key, piece)
        return layer

    def _give(self, visit: Visit, target: Path, piece: Piece, under: View) -> View:
        """One value. Without a path it is a list, which takes the place of the whole input."""
        under = under if target else View()
        layer = self._entry(visit, target or RESULT, piece, under)
        return View(layer=layer, below=under, is_list=not target)

    def _expressions(
        self, visit: Visit, translator: ZenTranslator, target: Path, under: View
    ) -> View:
        own = View()
        scope = translator.binding(
            "$", lambda path: self.flow.read(own, target + path, visit.guard)
        )
        for number, (path, piece) in enumerate(_entries(visit.node, scope)):
            # A key that the node sets again is replaced, not merged.
            is_again = any(target + path == key[: len(target + path)] for key in own.keys)
            layer = self._entry(
                visit, target + path, piece, View() if is_again else under, str(number)
            )
            own, under = View(layer=layer, below=own), View(layer=layer, below=under)
        return under

    def _table(self, visit: Visit, translator: ZenTranslator, target: Path, under: View) -> View:
        def keep(column: GraphColumn, piece: Piece) -> Piece:
            if piece.code.key or piece.code.literal:
                return piece
            name = f"column{visit.node.body.inputs.index(column) + 1}"
            value = self._set(visit, (*self._home(visit), name), piece.value)
            return Piece(value, is_null(value), True) if piece.strict else Piece(value, piece.fault)

        table = Table(visit.node.body, translator, _at, keep, partial(self._never, visit))
        # With no match, ZEN removes what was at the output path.
        is_cleared = target and not table.is_total and self.flow.found(under, target)
        if table.fits_csv and (table.is_collect or not is_cleared):
            return self._lookup(visit, table, target, under)
        if target or table.is_collect:
            return self._give(visit, target, Piece(table.formula()), under)
        row = self._set(visit, (*self._home(visit), "row"), table.formula())
        gives = table.gives() | dict.fromkeys(table.gathers, Given(list_of(ANY), False, True))
        if not gives:
            return under
        layer = Layer(
            visit.name, gives, visit.guard, _path(row.key), not visit.node.body.pass_through
        )
        return View(layer=layer, below=under)

    def _lookup(self, visit: Visit, table: Table, target: Path, under: View) -> View:
        home: Path
        step: dict[str, Value] = {"lookup": (file := f"{visit.name}.csv")}
        if table.is_collect:
            under = under if target else View()
            kind = list_of(code.shared_kind(table.records()))
            layer = self._layer(visit, "", {target or RESULT: Given(kind, True, True)}, under)
            key, home = ".".join(layer.home + (target or RESULT)), ()
            step |= {"hit": "collect", "into": key, "default": {key: []}}
        else:
            keys = {target + path: given for path, given in table.gives().items()}
            layer = self._layer(visit, "", keys, under)
            home = layer.home + target
            step |= {} if table.is_total else {"optional": True}
        self.tables[file] = table.csv(home, self._is_known)
        visit.steps.append(step)
        return View(layer=layer, below=under, is_list=table.is_collect and not target)

    def _is_known(self, key: str) -> bool:
        """Whether it is declared or set."""
        path = _path(key)
        found = self.flow.inputs.found(path)
        is_set = key in self._keys_set or any(path in each.keys for each in self.flow.in_place)
        return is_set or (found is not None and found.kind is not ANY)

    def _decision(self, visit: Visit, entry: View, target: Path, under: View) -> View:
        graph = graph_named(visit.node.body.key, visit.graph, self.graphs)
        if graph in visit.callers:
            raise Unsupported(f"it runs {graph.file}, which leads back to this node")
        self._flush(visit)
        view = self._walk(graph, entry, visit.guard, visit.callers)
        if target:
            value = self._reader(view, visit.guard)(())
            return self._give(visit, target, Piece(value), under)
        if entry.reader and entry in view.sources:
            raise Unsupported("its graph passes its input field through. Give it an output path")
        return view if _is_list(view) else _merged([(visit.guard, under), (visit.guard, view)])


def _path(key: str) -> Path:
    return tuple(key.split("."))


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Notes the place on a fault."""
    try:
        try:
            yield
        except RecursionError:
            raise Unsupported("it is too long. Split it") from None
    except (Unsupported, BadValue) as fault:
        fault.add_note(place)
        raise


def _entries(node: Node, translator: ZenTranslator) -> Iterator[tuple[Path, Piece]]:
    for entry in node.body.expressions:
        if entry.key and entry.value:
            with _at(f'key "{entry.key}"'):
                found = key_path(entry.key), translator.piece(parsing.expression(entry.value))
                operand(found[1].code)
            yield found


def _merged(parts: list[tuple[Guard, View]], guard: Guard | None = None) -> View:
    """With `guard`, of a graph's last nodes, none of which may have run."""
    parts = [(own, view) for own, view in parts if own]
    is_one = len({view for _, view in parts}) == 1
    if is_one and not (guard and guards.without(guard, guards.any_of(own for own, _ in parts))):
        return parts[0][1]
    # A list takes the place of what came before it, and an object that follows takes a list's.
    for at, (own, view) in enumerate(parts):
        later = [g for g, other in parts[at + 1 :] if _is_list(view) or _is_list(other)]
        parts[at] = guards.without(own, guards.any_of(later)), view
    return View(parts=tuple(part for part in parts if part[0]))


def _is_list(view: View) -> bool:
    return view.is_list or (bool(view.parts) and all(_is_list(each) for _, each in view.parts))
