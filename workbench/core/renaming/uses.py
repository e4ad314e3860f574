"""The places in a project's files that name an automation, and how each is rewritten."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache

from workbench.core.formats.layout import CASE_SUFFIXES, is_yaml, owner_of
from workbench.core.formats.message_sheets import column_named
from workbench.core.model.definitions import Assistant
from workbench.core.model.project import ACTION_SETS_FILE, PROJECT_FILE, Files, ParsedProject
from workbench.core.sheets.grid import Grid
from workbench.core.yaml import documents, edits, rendering
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import NodeShape, Spot, outline, read
from workbench.core.yaml.tree import Bare, EditRefused, Path, Tree, replaced


class Use(Enum):
    NAME = auto()
    PART = auto()  # of a tool's name
    RULE = auto()  # which is `ruleset/rule` if another rule set runs it
    PATH = auto()  # which may lead into its folder


# Takes the file, the line, the kind of place and its text, and gives the text that it is to have.
Rewrite = Callable[[str, int, Use, str], str]

# A place is the keys that lead to it, without positions in lists. `%` stands for any one key.
_TESTED = "(/%)?"  # `equals`, `in` or another operator may come between
_EXPECTED = {
    Use.NAME: "capabilities/(required|forbidden)|calls/name|callOrder|blocked"
    "|records/sameAsAfter/call"
    rf"|facts/((calls|trace)(\.\d+\.|{_TESTED}/)name|waiting(\.|{_TESTED}/)key){_TESTED}",
    Use.PART: "usedTool|notUsedTool",
    Use.RULE: rf"rules/(matched|notMatched)|facts/rules(\.\d+)?{_TESTED}",
}
_IN_CASES = {use: f"((steps/)?expected|(tests/)?expect)/({at})" for use, at in _EXPECTED.items()}
_IN_CASES[Use.NAME] += (
    f"|mocks/(action|model/call)|(steps/)?(approvals/when/capability|answers/when/questionKey){_TESTED}"
)
_IN_DEFINITIONS = {use: f"invariants/expected/({at})" for use, at in _EXPECTED.items()}
_IN_DEFINITIONS[Use.NAME] += "|rules/(then|else)/(call|run)|(variants/%/)?tools"
_PLACES = {
    "cases": _IN_CASES,
    "definition": _IN_DEFINITIONS,
    ACTION_SETS_FILE: {Use.NAME: "%/(call|run)"},
    PROJECT_FILE: {Use.PATH: "(environments/%/)?connections/%/(path|python|command)"},
}
_IN_A_CELL = re.compile(r"[^\s,;|\[\]']([^,;|\[\]]*[^\s,;|\[\]])?")


def rewrite_uses(
    project: ParsedProject, files: Files, rewrite: Rewrite, wanted: Callable[[str], bool]
) -> dict[str, bytes]:
    """The files that change. One that cannot be read, or whose text is not `wanted`, does not."""
    written = {}
    for path in files:
        sort = _sort_of(project, path)
        if sort is None:
            continue
        try:
            text = open_text(files[path])
        except EditRefused:
            continue
        if not wanted(text):
            continue
        # A remote assistant's tools are its own. Only a scripted case runs ours.
        is_remote = sort == "cases" and _is_remote(project, owner_of(path) or "")
        if is_yaml(path):
            new = _in_yaml(path, text, sort, rewrite, only_scripted=is_remote)
        else:
            new = text if is_remote else _in_sheet(path, text, rewrite)
        if new != text:
            written[path] = close_text(files[path], new)
    return written


def renamed_text(use: Use, text: str, names: Mapping[str, str]) -> str:
    """For a whole name, or a rule's."""
    if use is Use.RULE:
        ruleset, slash, rule = text.partition("/")
        return f"{names[ruleset]}/{rule}" if slash and ruleset in names else text
    return names.get(text, text) if use is Use.NAME else text


def _is_remote(project: ParsedProject, name: str) -> bool:
    return all(project.is_remote(name, each) for each in project.environments)


def _sort_of(project: ParsedProject, path: str) -> str | None:
    if path in (ACTION_SETS_FILE, PROJECT_FILE):
        return path
    if (owner := project.automations.get(owner_of(path) or "")) is None:
        return None
    if path == owner.file:
        return "definition"
    is_case = path.startswith(f"{owner.folder}/tests/") and path.lower().endswith(CASE_SUFFIXES)
    # The other kinds' sheets hold only inputs and results.
    return "cases" if is_case and (is_yaml(path) or isinstance(owner, Assistant)) else None


@lru_cache(maxsize=4096)
def _use_at(sort: str, keys: tuple[str, ...]) -> Use | None:
    place = "/".join(key.replace("/", "_") for key in keys)
    patterns = _PLACES[sort].items()
    return next((u for u, at in patterns if re.fullmatch(at.replace("%", "[^/]+"), place)), None)


def _in_yaml(file: str, text: str, sort: str, rewrite: Rewrite, only_scripted: bool) -> str:
    parts, done = list[str](), 0
    for document in documents.split(text):
        own = text[document.start : document.end]
        try:
            root = outline(own)
        except EditRefused:
            continue
        scalars = list(_scalars(root.data, ()))
        if only_scripted and not any(_keys(at)[:2] == ("mocks", "model") for at, _ in scalars):
            continue
        changes = {}
        for path, value in scalars:
            if use := _use_at(sort, _keys(path)):
                line = document.line + own.count("\n", 0, _nearest(root, path).start)
                if (new := rewrite(file, line, use, value)) != value:
                    changes[path] = new
        if changes:
            parts += text[done : document.start], _with_values(own, root, changes)
            done = document.end
    return "".join(parts) + text[done:]


def _keys(path: Path) -> tuple[str, ...]:
    return tuple(step for step in path if isinstance(step, str))


def _scalars(tree: Tree, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(tree, dict | list):
        for step, inner in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _scalars(inner, (*path, step))
    else:
        yield path, tree.text if isinstance(tree, Bare) else tree


def _nearest(spot: Spot, path: Path) -> Spot:
    """What is written at that path, or else the alias or the merge that brings it."""
    for step in path:
        if (position := spot.position(step)) is None:
            break
        spot = spot.values[position]
    return spot


def _with_values(text: str, root: Spot, changes: Mapping[Path, str]) -> str:
    """Each is changed where it is written. An alias is spelt out only if its uses part ways."""
    wanted, spliced = root.data, text
    for path, new in changes.items():
        wanted = replaced(wanted, path, new)
    spots = {_nearest(root, path): new for path, new in changes.items()}
    for spot in sorted(spots, key=lambda each: -each.start):
        if spot.shape is NodeShape.SCALAR:
            anchor = f"&{spot.anchor} " if spot.anchor else ""
            scalar = rendering.scalar(spots[spot], spot.in_flow, spot.style)
            spliced = spliced[: spot.start] + anchor + scalar + spliced[spot.end :]
    with suppress(EditRefused):
        if read(spliced) == wanted:
            return spliced
    for path, new in changes.items():
        text = edits.set_value(text, path, new)
    return text


def _in_sheet(file: str, text: str, rewrite: Rewrite) -> str:
    try:
        grid = Grid(text)
    except EditRefused:
        return text
    lines, is_changed = grid.lines(), False
    for column, heading in enumerate(grid.cells(grid.header)):
        keys = (column_named(heading.strip()) or "").split(".", 2)
        if (use := _use_at("cases", tuple(keys))) is None:
            continue
        for row in range(grid.header + 1, len(lines)):
            cell = "".join(grid.cells(row)[column : column + 1])
            new = _in_cell(cell, file, lines[row], use, rewrite)
            is_changed |= new != cell
            grid.set(row, column, new)
    return grid.text() if is_changed else text


def _in_cell(cell: str, file: str, line: int, use: Use, rewrite: Rewrite) -> str:
    return _IN_A_CELL.sub(lambda found: rewrite(file, line, use, found[0]), cell)
