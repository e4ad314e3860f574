"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

PathArgument = Annotated[
    Path, typer.Argument(metavar="[PATH]", help="A project, an automation's folder or a case file.")
]
EnvOption = Annotated[str | None, typer.Option("--env", help="By default, the project's first.")]
