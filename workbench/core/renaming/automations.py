"""Renames a rule set, an action or an assistant: its folder, and every use of it."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from workbench.core.connections import Role, plays
from workbench.core.expectations.wording import is_in_name
from workbench.core.formats.layout import is_recording, owner_of
from workbench.core.formats.loading import load_project
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.formats.renames import OF_AUTOMATION, RENAMES_FILE, PastRename
from workbench.core.language.wording import count, suggest
from workbench.core.model.definitions import ASK, SEARCH, Assistant, Automation, RuleSet
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.renaming.noting import with_rename
from workbench.core.renaming.plan import RenamePlan, refuse
from workbench.core.renaming.uses import Use, renamed_text, rewrite_uses
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.tree import EditRefused

_PART_KEY = re.compile(r"(?i)used[ _-]?tool")


def rename_automation(files: Files, old: str, new: str) -> RenamePlan:
    project = load_project(files)
    if (automation := project.automations.get(old)) is None:
        refuse(f'There is no automation "{old}".{suggest(old, project.automations)}')
    _require_free(files, automation, new)
    uses = _Rewriter(project, automation, new)
    try:
        written = rewrite_uses(project, files, uses.rewrite, uses.may_be_in)
    except EditRefused as fault:
        refuse(f"{fault} Nothing was changed.")
    if uses.obstacles:
        raise ProblemsError(uses.obstacles)
    to_check = (
        *uses.doubts,
        *_outside(project, files, automation),
        *_mentions({**files, **written}, automation),
    )
    written |= with_rename(files, PastRename(OF_AUTOMATION, old, new))
    moved = {automation.folder: uses.new_folder}
    return RenamePlan(automation.kind.noun, old, new, written, moved, to_check)


def _require_free(files: Files, automation: Automation, new: str) -> None:
    def folded(name: str) -> str:
        """As macOS and Windows compare the names of folders."""
        return normalize("NFC", name).casefold()

    if not NAME_PATTERN.fullmatch(new) or new.endswith("."):
        refuse(f'"{new}" cannot be its name: a name is {NAME_RULE}, and does not end in a dot.')
    if new == automation.name:
        refuse(f'It is already called "{new}".')
    if new in (ASK, SEARCH):
        refuse(f'"{new}" is the name of a built-in tool. Nothing was changed.')
    for path in files:
        folder = "/".join(path.split("/")[:2])
        if folded(owner_of(path) or "") == folded(new) and folder != automation.folder:
            refuse(f'The name "{new}" is taken by {folder}. Nothing was changed.')


class _Rewriter:
    """Gives each use its new text, and notes those that the new name would change the sense of."""

    def __init__(self, project: ParsedProject, automation: Automation, new: str) -> None:
        self.project, self.automation = project, automation
        self.old, self.new = automation.name, new
        self.new_folder = f"{automation.kind.folder}/{new}"
        self.obstacles: list[Problem] = []
        self.doubts: list[Problem] = []

    def may_be_in(self, text: str) -> bool:
        # In quotes, a name may be spelt with escapes.
        return any(each in text for each in (self.old, self.new, "\\")) or bool(
            _PART_KEY.search(text)
        )

    def rewrite(self, file: str, line: int, use: Use, text: str) -> str:
        if use is Use.PATH:
            folder = rf"(?<![^\s=])(\./)?{re.escape(self.automation.folder)}(?![^/\s])"
            return re.sub(folder, lambda found: (found[1] or "") + self.new_folder, text)
        if isinstance(self.automation, Assistant):
            return text  # nothing can call one, so its name in a case means something else
        if use is Use.PART:
            return self._part(file, line, text)
        owner = self.project.automations.get(owner_of(file) or "")
        if use is Use.RULE and isinstance(owner, RuleSet):
            if any(rule.name == text for rule in owner.rules):
                return text
        elif use is Use.NAME and text == self.new:
            message = f'This already says "{text}", and would come to mean {self.old}.'
            self.obstacles.append(Problem(file, line, f"{message} Choose another name."))
        return renamed_text(use, text, {self.old: self.new})

    def _part(self, file: str, line: int, part: str) -> str:
        """`usedTool` takes a part of a name, which must go on meaning the same tools."""
        owner = owner_of(file) or ""
        tools = {owner, *self.project.uses(owner)}
        did = is_in_name(part, self.old)
        if self.old not in tools or (did == is_in_name(part, self.new) and part != self.old):
            return part
        others = sorted(tools - {owner, self.old})
        shared = [name for name in others if is_in_name(part, name) != is_in_name(self.new, name)]
        if did and not shared:
            return self.new
        if did and is_in_name(part, self.new):
            return part
        if part == self.old:
            message = f'"{part}" is now "{self.new}", which changes whether {shared[0]} counts too.'
            self.doubts.append(Problem(file, line, message))
            return self.new
        would = "no longer" if did else "then also"
        message = f'"{part}" would {would} be a part of the name of {self.old}.'
        self.obstacles.append(Problem(file, line, f"{message} Write whole names here first."))
        return part


def _outside(project: ParsedProject, files: Files, automation: Automation) -> Iterator[Problem]:
    """What knows a tool by its name, and is not ours to change."""
    name = automation.name
    for user in project.automations.values():
        if not isinstance(user, Assistant):
            continue
        varied = (project.with_variant(user.name, each) for each in user.variants)
        if not any(name in each.uses(user.name) for each in (project, *varied)):
            continue
        used = filter(None, (project.connection(user.connection, e) for e in project.environments))
        if any(not plays(each.type, Role.MODEL) for each in used):
            message = f"Its agent or bot may have a tool called {name}. Rename that too."
            yield Problem(user.file, 1, message)
        if tapes := sorted(p for p in files if is_recording(p) and owner_of(p) == user.name):
            message = f"{count(len(tapes), 'recording')} here may have offered the model {name}."
            yield Problem(tapes[0], 1, f"{message} Record again with --record.")


def _mentions(files: Files, automation: Automation) -> Iterator[Problem]:
    """Wherever the name still stands as a word: in prose, in code, or as something else's name."""
    name = automation.name
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
    for path in files:
        if path == RENAMES_FILE or is_recording(path):
            continue
        try:
            text = open_text(files[path])
        except EditRefused:
            continue
        if name in text:
            lines = [(at, each) for at, each in enumerate(text.split("\n"), 1) if word.search(each)]
            if lines:
                more = f" (and {count(len(lines) - 1, 'more line')})" * (len(lines) > 1)
                shown = lines[0][1].strip()[:100]
                yield Problem(path, lines[0][0], f'Still says "{name}"{more}: {shown}')
