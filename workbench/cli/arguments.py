"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

PathArgument = Annotated[
    Path, typer.Argument(metavar="[PATH]", help="A project, an automation's folder or a case file.")
]
EnvOption = Annotated[str | None, typer.Option("--env", help="By default, the project's first.")]
Names = list[str] | None
SuiteOption = Annotated[Names, typer.Option(help="Only this suite. May be repeated.")]
CaseOption = Annotated[Names, typer.Option(help="Only this caseId. May be repeated.")]
TagOption = Annotated[Names, typer.Option(help="Only cases with this tag. May be repeated.")]
ConcurrencyOption = Annotated[
    int | None, typer.Option(min=1, max=1000, help="Cases that wait, at once.", metavar="N")
]
CasesRootOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="More cases, in DIR/<automation>/.")
]


def over_rows(metavar: str, help: str, *names: str, min: int | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, min=min, rich_help_panel="On a dataset")


AgainstOption = Annotated[
    str | None, over_rows("OLD", "Another copy of the project, git:REF or release:N.")
]
ByOption = Annotated[str | None, over_rows("KEY", "Count its values, before and after.")]
SumOption = Annotated[list[str] | None, over_rows("KEY", "Add it up. May be repeated.", "--sum")]
SplitOption = Annotated[str | None, over_rows("KEY", "The figures for each of its values.")]
