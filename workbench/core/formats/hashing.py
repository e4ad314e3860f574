"""The content hash of an automation: what it is, all that it uses, and its cases.

Stored runs and versions hold these hashes, so `v1` must never change its meaning. It is taken
from the source's tree and from no model: aliases are expanded, no defaults are filled in, key
order and the spelling of numbers are kept, and comments and layout are ignored.

The hash of content that uses plug-ins ends in a mark: a digest of those packages' names and
versions. It stands apart, so that a stored hash tells whether it was made with other plug-ins.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from workbench.core.connections import CONNECTIONS
from workbench.core.expectations import KINDS
from workbench.core.faults import BadValue
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.layout import is_recording, is_yaml, owner_of, test_files
from workbench.core.formats.record_files import file_named
from workbench.core.language.codec import to_json
from workbench.core.language.conditions import Named, walk
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.spelling import squeezed
from workbench.core.model.definitions import Action, Assistant, Automation, RuleSet
from workbench.core.model.project import (
    ACTION_SETS_FILE,
    CONDITIONS_FILE,
    SIMULATORS_FOLDER,
    Files,
    ParsedProject,
)
from workbench.core.plugins import Plugin
from workbench.core.sheets.reader import all_rows
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, read_documents, resolve

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_CALLED = re.compile(r"\b(\w++)\s*+\(")


class CaseNeed(NamedTuple):
    """What a case rests on outside its file: a user's connection, a check's files, or records."""

    key: str
    connection: str = ""
    file: str = ""


_CHECK = CaseNeed("check")
# The named conditions, the packages and whatever else some content uses.
Mention = str | Plugin | CaseNeed
Mentions = set[Mention]
# `lines_of` without its first argument.
Lines = Callable[[str, Mentions], Iterable[bytes]]


def content_hash(
    project: ParsedProject,
    files: Files,
    name: str,
    lines: Lines | None = None,
    with_cases: bool = True,
) -> str:
    """With `lines`, a caller can supply those of the files that it has parsed before. A hash
    without the cases is only for comparing with another such hash, and is never stored."""
    digest, mentioned = hashlib.sha256(), Mentions()
    lines = lines or partial(lines_of, files)
    for part in _parts(project, files, name, lines, mentioned, with_cases):
        digest.update(part if type(part) is bytes else _line(part))
    return f"v1:{digest.hexdigest()}{_mark(each for each in mentioned if type(each) is Plugin)}"


def lines_of(files: Files, path: str, mentioned: Mentions) -> Iterator[bytes]:
    """What a YAML or CSV file adds to the hash. What it uses goes into `mentioned`."""
    return map(_line, _noting_plugins(_content(path, files[path], mentioned), mentioned))


def _line(part: Any) -> bytes:
    return _encode(part).encode() + b"\n"


def connections_hash(project: ParsedProject, name: str, code: str = "") -> str:
    """The connections that its cases can really use, as written, in every environment.

    `code` is a digest of its agent's code, where that lies outside the project.
    """
    automation = project.automations[name]
    used = (
        [project.ai] if isinstance(automation, Assistant) or project.reach(name).questions else []
    )
    if isinstance(automation, Assistant):
        used += [automation.connection, *project.models_behind(automation.connection)]
    elif isinstance(automation, Action) and automation.http:
        used.append(automation.http.connection)
    written = [
        (environment.name, environment.disposable, project.connection(each, environment.name))
        for each in filter(None, used)
        for environment in project.environments.values()
    ]
    types = {connection.type for _, _, connection in written if connection}
    mark = _mark(plugin for each, plugin in CONNECTIONS.plugged_in().items() if each in types)
    digest = hashlib.sha256(to_json(written) + code.encode()).hexdigest()
    return f"v1:{digest}{mark}" if written else ""


def installed_mark() -> str:
    """The mark of all that packages add to this process. It is empty if they add nothing."""
    registries = FUNCTIONS, KINDS, CONNECTIONS
    return _mark(entry for each in registries for entry in each.plugged_in().items())


def mark_in(hashed: str) -> str:
    """A hash's mark. It is empty if no plug-in had a part in it."""
    return "".join(hashed.partition("-")[1:])


def _mark(parts: Iterable[Any]) -> str:
    listed = sorted(set(parts))
    return f"-{hashlib.sha256(_line(listed)).hexdigest()[:12]}" if listed else ""


def _noting_plugins(parts: Iterable[Any], mentioned: Mentions) -> Iterator[Any]:
    """Any text that reads as a call counts as one, so no place for a formula can be overlooked."""
    functions = FUNCTIONS.plugged_in()
    keys = {squeezed(key): plugin for key, plugin in KINDS.plugged_in().items()}

    def used(part: Any) -> Iterator[Plugin | None]:
        if type(part) is str:
            yield from map(functions.get, _CALLED.findall(part) if "(" in part else ())
            holder, dot, key = part.partition(".")
            if dot and squeezed(holder) == "expected":  # a column's heading
                yield keys.get(squeezed(key.partition(".")[0]))
        elif type(part) is dict:
            for key, item in part.items():
                if key in ("expected", "expect") and type(item) is dict:
                    yield from map(keys.get, map(squeezed, item))
                if key != "description" or type(item) is not str:
                    yield from used(item)
        elif isinstance(part, list | tuple):
            for item in part:
                yield from used(item)

    for part in parts:
        if functions or keys:
            mentioned.update(filter(None, used(part)))
        yield part


def _parts(
    project: ParsedProject,
    files: Files,
    name: str,
    lines: Lines,
    mentioned: Mentions,
    with_cases: bool,
) -> Iterator[Any]:
    yield ["timeZone", project.time_zone]
    reach = project.reach(name)
    automations = [
        project.automations[n] for n in (name, *reach.automations) if n in project.automations
    ]
    parsed = set(test_files(files, automations[0].folder) if with_cases else ())
    for automation in automations:
        parsed |= _parsed_files(automation)
    opaque = {path for each in automations for path in _other_files(each, files)} - parsed
    if project.code_paths(name):
        opaque |= {path for path in files if project.is_code_of(name, path)}
    if SIMULATORS_FOLDER in project.simulator_folders(name):
        opaque |= {path for path in files if path.startswith(f"{SIMULATORS_FOLDER}/")}
    mentioned.update(reach.conditions)
    for path in sorted((parsed | opaque) & files.keys()):
        yield ["file", path]
        yield from (lines(path, mentioned) if path in parsed else [_digest(files[path])])
    if _CHECK in mentioned:
        inside = f"{automations[0].folder}/"
        for path in sorted({p for p in files if p.startswith(inside)} - parsed - opaque):
            if not is_recording(path):
                yield ["file", path, _digest(files[path])]
    for need in sorted(each for each in mentioned if type(each) is CaseNeed and each.connection):
        written = [project.connection(need.connection, each) for each in project.environments]
        yield [need.key, need.connection, to_json(written).decode()]
    # A mention does not say which case made it, so every file that it could mean is taken.
    named = tuple(f"/{each.file}" for each in mentioned if type(each) is CaseNeed and each.file)
    for path in sorted(project.record_files.keys() - opaque) if named else ():
        if path.endswith(named) and owner_of(path) in (name, None):
            yield ["records", path, project.record_files[path].digest]
    if isinstance(assistant := automations[0], Assistant):
        for key in sorted(assistant.evidence):
            yield ["evidence", to_json(assistant.evidence[key].data).decode()]
    conditions = _with_inner({each for each in mentioned if type(each) is str}, project)
    for file, names in (CONDITIONS_FILE, conditions), (ACTION_SETS_FILE, reach.action_sets):
        yield from _noting_plugins(_entries(files, file, names), mentioned)


def _parsed_files(automation: Automation) -> set[str]:
    tables = automation.tables.values() if isinstance(automation, RuleSet) else ()
    return {automation.file, *(table.file for table in tables)}


def _other_files(automation: Automation, files: Files) -> Iterable[str]:
    """A script or an assistant may read anything in its folder; a rule set cannot."""
    if isinstance(automation, RuleSet):
        return ()
    inside, tests = f"{automation.folder}/", f"{automation.folder}/tests/"
    own = (path for path in files if path.startswith(inside) and not path.startswith(tests))
    return (path for path in own if not (is_evidence(path) or is_recording(path)))


def _digest(data: bytes) -> list[str]:
    return ["bytes", hashlib.sha256(data).hexdigest()]


def _content(path: str, data: bytes, mentioned: Mentions) -> Iterator[Any]:
    try:
        if is_yaml(path):
            for document in read_documents(data):
                mentioned.update(_needs(document))
                yield _tree(document, mentioned)
        else:
            yield from all_rows(data)
    except BadValue:
        yield _digest(data)


def _needs(node: Node) -> Iterator[CaseNeed]:
    """Of a case, a step or a list of tests. The same keys in a case's data ask for nothing."""
    if isinstance(node, Seq):
        yield from (need for item in node.items for need in _needs(item))
    elif isinstance(node, Map):
        for key, item in node.entries.items():
            if key in ("steps", "tests"):
                yield from _needs(item)
            elif not isinstance(item, Map):
                continue
            elif key in ("expected", "expect") and "check" in item.entries:
                yield _CHECK
            elif key == "user" and isinstance(name := item.entries.get("connection"), Scalar):
                yield CaseNeed(key, name.text)
            elif key == "fixtures" and isinstance(records := item.entries.get("records"), Map):
                names = filter(None, map(file_named, records.entries.values()))
                yield from (CaseNeed(key, file=each) for each in names)


def _tree(node: Node, mentioned: Mentions) -> Any:
    """Also notes each `condition: name` that it passes, since cases may use them too."""
    if isinstance(node, Seq):
        return [_tree(item, mentioned) for item in node.items]
    if isinstance(node, Map):
        if isinstance(name := node.entries.get("condition"), Scalar):
            mentioned.add(name.text)
        return {key: _tree(item, mentioned) for key, item in node.entries.items()}
    return _unquoted(node.text) if node.plain else "'" + node.text


@lru_cache(maxsize=1024)
def _unquoted(text: str) -> str | None:
    try:
        value = resolve(text)
    except BadValue:
        return "=" + text
    return None if value is None else ("'" if type(value) is str else "=") + text


def _with_inner(names: set[str], project: ParsedProject) -> set[str]:
    parts = (part for name in names for part in walk(Named(name), project.conditions))
    return {part.name for part in parts if isinstance(part, Named)}


def _entries(files: Files, file: str, names: set[str]) -> Iterator[Any]:
    if not names or file not in files:
        return
    try:
        for document in read_documents(files[file]):
            entries = document.entries if isinstance(document, Map) else {}
            for name in sorted(names & entries.keys()):
                yield [file, name, _tree(entries[name], set())]
    except BadValue:
        yield _digest(files[file])
