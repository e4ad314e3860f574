"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.target import open_target, refuse
from workbench.cli.arguments import PathArgument
from workbench.cli.output import AsJson, Exit, print_json, say
from workbench.core.formats.copilot_export import export_cases
from workbench.core.model.definitions import Assistant


def export(
    path: PathArgument = Path(),
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Write assistants' cases as Copilot Studio's evaluation CSV."""
    target = open_target(path)
    names = [n for n, each in target.project.automations.items() if isinstance(each, Assistant)]
    if not any(target.automation in (None, name) for name in names):
        refuse("Only an assistant's cases can be exported. Give an assistant's folder.")
    real, root = out.resolve(), target.root.resolve()
    if real.is_relative_to(root) and "tests" in real.relative_to(root).parts:
        refuse("Files written there would be read as cases. Choose another folder with --out.")
    written, notes = [], []
    for name in names:
        exported = export_cases(case for case in target.cases if case.automation == name)
        notes += exported.notes
        for number, data in enumerate(exported.files, 1):
            out.mkdir(parents=True, exist_ok=True)
            written.append(out / f"{name}-evaluation-{number}.csv")
            written[-1].write_bytes(data)
    if as_json:
        print_json({"files": list(map(str, written)), "notes": notes})
    else:
        for line in (*notes, *(f"Wrote {file}." for file in written)) or ["There are no cases."]:
            say(line)
    raise typer.Exit(Exit.GREEN if written else Exit.NO_PROOF)
