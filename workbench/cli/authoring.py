"""`init`, `validate` and `schema`."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.target import open_target
from workbench.cli.arguments import PathArgument
from workbench.cli.output import AsJson, fail, print_json, say
from workbench.core.formats.examples import STARTER, example_files, example_names
from workbench.core.formats.schemas import FILE_PATTERNS, json_schemas
from workbench.core.language.wording import count, suggest
from workbench.core.model.project import PROJECT_FILE


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")],
    example: Annotated[str, typer.Option(help="starter, support-desk or shop-agent.")] = STARTER,
    as_json: AsJson = False,
) -> None:
    """Make a new project from an example, with schemas for your editor."""
    if example not in example_names():
        fail(f'There is no example "{example}".{suggest(example, example_names())}', as_json)
    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name).strip(".-")[:100] or example
    files = example_files(example) | _schema_files(".schemas/")
    named = f"name: {name}".encode() if name != "null" else b'name: "null"'
    files[PROJECT_FILE] = re.sub(rb"(?m)^name: .*$", lambda _: named, files[PROJECT_FILE])
    if taken := [path for path in files if (folder / path).exists()]:
        fail(
            f"{folder / taken[0]} already exists, so nothing was written. Choose a new folder.",
            as_json,
        )
    if not (folder / ".vscode/settings.json").exists():
        patterns = {f"./.schemas/{kind}.json": globs for kind, globs in FILE_PATTERNS.items()}
        files[".vscode/settings.json"] = _pretty({"yaml.schemas": patterns})
    _write(folder, files)
    if as_json:
        print_json({"project": name, "folder": str(folder), "files": sorted(files)})
    else:
        say(
            f"Made the project {name}. Run its cases with:\n\n"
            f"    casewright test {shlex.quote(str(folder))}"
        )


def validate(path: PathArgument = Path(), as_json: AsJson = False) -> None:
    """Report every problem in the files, and run nothing."""
    target = open_target(path)
    if as_json:
        print_json({"problems": []})
    else:
        say(
            f"No problems in {target.automation or target.project.name}: "
            f"{count(len(target.cases), 'case')}.",
            "green",
        )


def schema(
    name: Annotated[str | None, typer.Argument(help="One kind of file, such as case.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a file for each.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the JSON Schemas of the files."""
    schemas = json_schemas()
    if name is not None and name not in schemas:
        fail(f'There is no schema "{name}".{suggest(name, schemas)}', as_json)
    if out is None:
        typer.echo(_pretty(schemas[name] if name else schemas), nl=False)
        return
    files = {path: data for path, data in _schema_files("").items() if name in (None, path[:-5])}
    _write(out, files)
    if as_json:
        print_json({"files": sorted(files)})
    else:
        say(f"Wrote {count(len(files), 'schema')} to {out}.")


def _schema_files(prefix: str) -> dict[str, bytes]:
    return {f"{prefix}{name}.json": _pretty(body) for name, body in json_schemas().items()}


def _pretty(document: object) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
