"""Adds a rename to `renames.yaml`."""

from workbench.core.formats.renames import RENAMES_FILE, PastRename, read_renames
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files
from workbench.core.yaml import edits, rendering
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import Tree

_HEADING = """\
# Written by `casewright rename`, oldest first. Keep it, and commit it: by this list a server
# knows what was only renamed, and keeps its id, versions and history.
"""


def with_rename(files: Files, rename: PastRename) -> dict[str, bytes]:
    problems: list[Problem] = []
    earlier = read_renames(files, problems)
    if problems:
        raise ProblemsError(problems)
    data = files.get(RENAMES_FILE, b"")
    text = open_text(data)
    entry: Tree = {rename.of: rename.old, "to": rename.new}
    added = f"{(text or _HEADING).removesuffix(chr(10))}\n- {rendering.flow(entry)}\n"
    if read_renames({RENAMES_FILE: added.encode()}, []) != (*earlier, rename):
        # Somebody has laid it out otherwise.
        listed: Tree = [{each.of: each.old, "to": each.new} for each in (*earlier, rename)]
        added = edits.replace(text, (), listed)
    return {RENAMES_FILE: close_text(data, added)}
