"""`casewright verify`."""

from datetime import UTC, datetime
from pathlib import Path

import typer

from workbench.adapters.target import open_target
from workbench.cli.arguments import PathArgument
from workbench.cli.output import AsJson, Exit, print_json, say, styled
from workbench.cli.reporting import place
from workbench.core.analysis.reports import Finding, Severity
from workbench.core.formats.documents import mock_document
from workbench.core.language.values import show
from workbench.core.language.wording import count

_LONGEST_WITNESS = 600


def verify(path: PathArgument = Path(), as_json: AsJson = False) -> None:
    """Find dead rules, holes in tables, conflicts, missing keys and unguarded actions."""
    from workbench.core.analysis import verify as core  # Z3 would slow --help

    target = open_target(path)
    report = core.verify(target.project, target.files, target.names, datetime.now(UTC))
    errors = len(report.errors)
    if as_json:
        print_json(report)
    else:
        for finding in report.findings:
            _show(finding, target.root)
        for each in report.unchecked:
            label = styled("? not checked", "yellow", bold=True)
            typer.echo(f"{label}  {styled(place(target.root, each.file, each.line), dim=True)}")
            say(f"  {each.message}\n")
        warnings = len(report.findings) - errors
        found = (
            f"{count(errors, 'error')}, {count(warnings, 'warning')}"
            if report.findings
            else "No findings"
        )
        left = f", and {len(report.unchecked):,} not checked" * bool(report.unchecked)
        colour = "red" if errors else "yellow" if warnings or left else "green"
        say(
            f"{found} in {count(len(target.names), 'automation')}{left}. Score "
            f"{report.score.normalize():f} of 10.",
            colour,
            bold=True,
        )
    raise typer.Exit(Exit.FAILED if errors else Exit.GREEN)


def _show(finding: Finding, root: Path) -> None:
    is_error = finding.severity is Severity.ERROR
    label = styled(
        f"{'✗' if is_error else '!'} {finding.severity} {finding.code}",
        "red" if is_error else "yellow",
        bold=True,
    )
    typer.echo(f"{label}  {styled(place(root, finding.file, finding.line), dim=True)}")
    say(f"  {finding.message}")
    if witness := finding.witness:
        say(
            f"  Input: {show(witness.context, _LONGEST_WITNESS)} as of "
            f"{witness.as_of:%Y-%m-%dT%H:%M:%S%z}"
        )
        for mock in witness.mocks:
            say(f"  Mock: {show(mock_document(mock), _LONGEST_WITNESS)}")
    say(f"  Fix: {finding.fix}\n")
