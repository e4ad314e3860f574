"""`rename`: shows what a new name does to every file, and writes all of it or none."""

import os
from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.writing import write_together
from workbench.cli.output import AsJson, fail, print_json, say, section
from workbench.core.formats.folder import find_project, read_folder
from workbench.core.formats.layout import owner_of
from workbench.core.language.wording import count
from workbench.core.renaming.plan import FilePreview, RenamePlan
from workbench.core.renaming.planning import RenameRequest, plan_rename
from workbench.core.renaming.projects import rename_project

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def rename(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="An automation's folder, or the project's.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The new name.")],
    key: Annotated[
        str | None, typer.Option("--key", metavar="OLD", help="Rename this key of the rule set.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option("--rule", metavar="OLD", help="Rename this rule of the rule set.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the changes, and write nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give something a new name, in every file that uses it."""
    root = find_project(path)
    inside = Path(os.path.relpath(path, root)).as_posix()
    automation = owner_of(f"{inside}/")
    is_project = path.samefile(root)
    # A case file or a table is not taken to mean the automation that holds it.
    if not (is_project or (automation and inside.count("/") == 1)):
        fail(f"{path} is neither an automation's folder nor the project's.", as_json)
    if key is not None and rule is not None:
        fail("Rename one thing at a time: give --key or --rule.", as_json)
    if automation is None and (key, rule) != (None, None):
        fail("For --key or --rule, PATH is a rule set's folder, such as rulesets/refunds.", as_json)
    files = read_folder(root)
    if automation is None:
        plan = rename_project(files, new)
    else:
        plan = plan_rename(files, RenameRequest(automation, new, key, rule))
    previews = plan.preview(files)
    if not dry_run:
        write_together(root, plan.written, plan.moved)
    if as_json:
        names = {"renamed": plan.noun, "old": plan.old, "new": plan.new, "written": not dry_run}
        print_json(names | {"files": previews, "toCheck": plan.places_to_check()})
    else:
        _show(plan, previews, dry_run)


def _show(plan: RenamePlan, previews: list[FilePreview], dry_run: bool) -> None:
    for folder, target in plan.moved.items():
        say(f"{folder}/ → {target}/\n", bold=True)
    for each in (each for each in previews if each.diff):
        say(each.new_path, bold=True)
        for line in each.diff.splitlines():
            say(line, _COLOURS.get(line[:1]))
        say()
    section("Left as it is, for you to check:", list(map(str, plan.places_to_check())), "yellow")
    what = f"the {plan.noun} {plan.old} to {plan.new}, in {count(len(previews), 'file')}"
    say(f"Would rename {what}. Nothing was written." if dry_run else f"Renamed {what}.", "green")
