"""`export --format xlsx`: each rule set's tables as a workbook."""

from pathlib import Path

from workbench.adapters.target import open_target, refuse
from workbench.cli.output import Exit, print_json, say
from workbench.core.faults import BadValue
from workbench.core.formats.table_books import export_tables


def export_workbooks(path: Path, out: Path, as_json: bool) -> Exit:
    """`out` is a folder, or the name of the one workbook."""
    target = open_target(path)
    project = target.project
    chosen = [
        r for r in project.rulesets.values() if r.tables and target.automation in (None, r.name)
    ]
    if not chosen:
        refuse("There is no table to export. Give the folder of a rule set that looks one up.")
    is_file = out.suffix.lower() == ".xlsx" and not out.is_dir()
    if is_file and len(chosen) > 1:
        refuse("Each rule set gets a workbook. Give one rule set's folder, or --out a folder.")
    if target.is_among_cases(out):
        refuse("A workbook does not belong among the cases. Choose another place with --out.")
    try:
        books = {
            out if is_file else out / f"{each.name}.xlsx": export_tables(
                project, target.files, each
            )
            for each in chosen
        }
        for file, data in books.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
    except BadValue as fault:
        refuse(f"{fault}.")
    except OSError as error:
        refuse(f"{error.filename} cannot be written: {error.strerror}. Choose another --out.")
    if as_json:
        print_json({"files": list(map(str, books)), "notes": []})
    else:
        for file in books:
            say(f"Wrote {file}.")
    return Exit.GREEN
