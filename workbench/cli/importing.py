"""`import`: what other tools made becomes project files."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.import_agents import WantedAgent, import_wanted, next_steps
from workbench.cli.import_files import on_disk, read_sources, tests_beside, write_all
from workbench.cli.output import AsJson, Exit, fail, print_json, say, section, stop_on_problems
from workbench.core.formats.folder import read_folder
from workbench.core.formats.layout import KINDS, owner_of
from workbench.core.importing import importable
from workbench.core.importing.records import FileEffect, Imported, SheetHints, SheetsHold, effects
from workbench.core.importing.sources import import_files
from workbench.core.language.wording import count
from workbench.core.model.project import PROJECT_FILE

_MOST_LISTED = 40


def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE…", help="Files, folders or zips to import.")
    ] = None,
    into: Annotated[
        Path, typer.Option(metavar="DIR", help="The project. It is made if need be.")
    ] = Path(),
    automation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose cases or tools they are.")
    ] = None,
    hold: Annotated[
        SheetsHold | None, typer.Option("--as", help="What the sheets hold, if they do not say.")
    ] = None,
    hit: Annotated[
        str, typer.Option(metavar="POLICY", help="The hit policy of decision tables.")
    ] = "",
    output: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING", help="A column that a table sets. May be repeated."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="A Python agent, in place of files.")
    ] = None,
    path: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to import the agent from.")
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="FILE", help="The Python of its environment.")
    ] = None,
    deps: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="What makes its dependencies.")
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A variable that it needs. May be repeated."),
    ] = None,
    model_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address of its model.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model, in place of its own choice.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it and write nothing.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that differ, and write despite problems.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    if into.exists() and not into.is_dir():
        fail(f"{into} is a file. Give --into the project's folder.", as_json)
    root, owner = _project_at(into)
    existing = read_folder(root, everything=False) if root.is_dir() else {}
    paths, assistant = paths or [], None
    if bool(paths) == (agent is not None):
        fail("Name either the files to import, or an agent with --agent MODULE:NAME.", as_json)
    if agent is not None:
        wanted = WantedAgent(agent, path, python, deps, env or [], model_url, model)
        imported, assistant = import_wanted(wanted, root, existing, automation or owner)
    elif any((path, python, deps, env, model_url, model)):
        fail("--path, --python, --deps, --env, --model-url and --model need --agent.", as_json)
    else:
        sources = read_sources(paths, root)
        hints = SheetHints(hold, hit, tuple(output or ()))
        imported = import_files(sources, existing, automation or owner, root.resolve().name, hints)
    changes = effects(imported.files, partial(on_disk, root))
    replaced = [p for p in changes if changes[p] is FileEffect.REPLACED]
    conflicts = [] if force else [p for p in replaced if p not in imported.edited]
    refused = bool(conflicts) or (bool(imported.problems) and not force)
    written = not (dry_run or refused)
    to_write = {p: imported.files[p] for p in changes if changes[p] is not FileEffect.SAME}
    if written:
        write_all(root, to_write)
    beside, command = tests_beside(paths), _next_command(root, imported)
    first_case = ""
    if assistant:
        command, first_case = next_steps(assistant, root, {**existing, **imported.files})

    if as_json:
        print_json(
            {
                "folder": str(root),
                "written": written,
                "made": imported.made,
                "files": [{"path": path, "change": change} for path, change in changes.items()],
                "leftOut": imported.left_out,
                "testsBeside": list(map(str, beside)),
                "conflicts": conflicts,
                "problems": imported.problems,
                "next": command if written else None,
            }
        )
        raise typer.Exit(Exit.CANNOT_START if conflicts or imported.problems else Exit.GREEN)

    words = {
        p: "updated" if p in replaced and p in imported.edited else changes[p] for p in changes
    }
    _show(imported, [f"{word:<9}{file}" for file, word in words.items()], beside)
    if conflicts:
        section("\nThese are there already, and differ:", conflicts, "red")
        fail("Nothing was written. Import into another folder, or replace with --force.", False)
    if imported.problems:
        remedy = "Nothing was written. Mend the source, or add --force and mend these files:"
        say(f"\n{'Written, but with problems to mend:' if written else remedy}", bold=True)
        stop_on_problems(imported.problems, False)
    if dry_run:
        say("\nThis was a dry run: nothing was written.")
    else:
        done = f"Wrote {count(len(to_write), 'file')} to" if to_write else "All this is already in"
        place = "this folder" if root == Path() else root
        say(f"\n{done} {place}. Next{first_case}:\n\n    {command}")


import_.__doc__ = f"Turn a Python agent, {importable()} into project files."


def _project_at(into: Path) -> tuple[Path, str | None]:
    """An automation's folder, or its tests, stands for its project and names it."""
    real = into.resolve()
    for folder in (real, real.parent) if real.name == "tests" else (real,):
        if folder.parent.name in KINDS and (folder.parent.parent / PROJECT_FILE).is_file():
            return folder.parent.parent, folder.name
    return into, None


def _next_command(root: Path, imported: Imported) -> str:
    owned = [path.split("/") for path in imported.files if owner_of(path)]
    folders = {"/".join(parts[:2]) for parts in owned}
    target = root / folders.pop() if len(folders) == 1 else root
    verb = "test" if any(parts[2] == "tests" for parts in owned) else "verify"
    return f"casewright {verb} {shlex.quote(str(target))}"


def _show(imported: Imported, files: list[str], beside: list[Path]) -> None:
    for sentence in imported.made:
        say(sentence)
    more = [f"and {len(files) - _MOST_LISTED} more; --json lists all"]
    section("\nFiles:", files if len(files) <= _MOST_LISTED else files[:_MOST_LISTED] + more)
    left_out = [f"{e.file}:{e.line}: {e.what}: {e.why}" for e in imported.left_out]
    section(f"\nNot carried over ({len(left_out)}):", left_out, "yellow")
    heading = "\nTest files lie beside the model. To import them too, name them or their folder:"
    section(heading, list(map(str, beside)), "yellow")
