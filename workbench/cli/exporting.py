"""`export`: the choice of a format, and the cases of assistants as CSV."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.target import open_target, refuse
from workbench.cli.arguments import (
    AgainstOption,
    ByOption,
    EnvOption,
    PathArgument,
    SplitOption,
    SumOption,
    over_rows,
)
from workbench.cli.export_tables import export_workbooks
from workbench.cli.output import AsJson, Exit, print_json, say
from workbench.core.formats.copilot_export import export_cases
from workbench.core.model.definitions import Assistant


class Format(StrEnum):
    CSV = "csv"
    HTML = "html"
    XLSX = "xlsx"


def export(
    path: PathArgument = Path(),
    kind: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.CSV,
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The folder for the files, or the one file.")
    ] = Path(),
    release: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Report on this release of the server.")
    ] = None,
    env: EnvOption = None,
    rows: Annotated[Path | None, over_rows("FILE", "A dataset to back-test the report on.")] = None,
    against: AgainstOption = None,
    by: ByOption = None,
    sums: SumOption = None,
    split: SplitOption = None,
    mock: Annotated[list[str] | None, over_rows("MOCK", "As in a case. May be repeated.")] = None,
    as_of: Annotated[str | None, over_rows("TIME", "The clock of rows that have none.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write an auditor's report (html), rule sets' tables (xlsx) or assistants' cases (csv)."""
    of_rows = {"--against": against, "--by": by, "--sum": sums, "--split": split}
    if rows is None:
        of_rows |= {"--mock": mock, "--as-of": as_of}
        _refuse_any(of_rows, "{} is for a back-test, so it needs --rows FILE.")
    of_folder = {"--env": env, "--rows": rows}
    if kind is Format.HTML:
        from workbench.cli import auditing  # Z3 and Django would slow --help
        from workbench.cli.backtesting import BacktestOptions

        if release is None:
            asked = by, sums or (), split, mock or (), as_of
            options = (
                BacktestOptions(rows, against, {}, *asked, None, None, as_json) if rows else None
            )
            raise typer.Exit(auditing.export_folder(path, out, env, options, as_json))
        _refuse_any(of_folder, "A release's report holds what is on record. Leave out {}.")
        raise typer.Exit(auditing.export_release(path, release, out, as_json))
    _refuse_any({**of_folder, "--release": release}, "{} goes with --format html.")
    if kind is Format.XLSX:
        raise typer.Exit(export_workbooks(path, out, as_json))
    _export_cases(path, out, as_json)


def _refuse_any(flags: Mapping[str, object], message: str) -> None:
    if given := [flag for flag, value in flags.items() if value]:
        refuse(message.format(given[0]))


def _export_cases(path: Path, out: Path, as_json: bool) -> None:
    target = open_target(path)
    names = [n for n, each in target.project.automations.items() if isinstance(each, Assistant)]
    if not any(target.automation in (None, name) for name in names):
        refuse("Only an assistant's cases can be exported. Give an assistant's folder.")
    if target.is_among_cases(out):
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
