"""`safety`."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from workbench.adapters.target import open_target, refuse
from workbench.cli.arguments import EnvOption, PathArgument
from workbench.cli.output import AsJson, Exit, print_json, say, styled
from workbench.cli.progress import progress_bar
from workbench.core.analysis.reports import Safety, SafetyCheck
from workbench.core.analysis.safety import check_safety
from workbench.core.language.values import show
from workbench.core.language.wording import count
from workbench.core.yaml.writing import dump_yaml

_EXAMPLES = 500
_LOOKS = {
    "proved": ("✓", "green"),
    "tested": ("✓", "green"),
    "met": ("✓", "green"),
    "broken": ("✗", "red"),
    "not-decided": ("?", "yellow"),
    "unmet": ("!", "yellow"),
}


def safety(
    path: PathArgument = Path(),
    examples: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="To try where nothing is proved.")
    ] = _EXAMPLES,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Repeat an earlier report.")
    ] = None,
    env: EnvOption = None,
    remote: Annotated[
        bool, typer.Option("--remote", help="Check the server's draft, for its gate.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Prove or test the invariants, and say what each automation's tier still asks for."""
    if remote and env:
        refuse("The server checks in the project's first environment. Leave out --env.")
    if remote:
        from workbench.cli.remote.checking import check_remote

        with progress_bar(as_json) as progress:
            report = check_remote(path, seed, examples, progress)
    else:
        target = open_target(path)
        if not target.names:
            refuse("There is no automation to check yet.")
        world = target.world(target.environment(env))
        with progress_bar(as_json) as progress:
            report = check_safety(
                target.project,
                target.files,
                target.names,
                datetime.now(UTC),
                seed=seed,
                examples=examples,
                outside_for=lambda name: world,
                progress=progress,
            )
    if as_json:
        print_json(report)
    else:
        _print(report)
        again = [str(path), *["--remote"] * remote]
        again += ["--examples", str(examples)] if examples != _EXAMPLES else []
        again += ["--env", env] if env else []
        command = shlex.join(["casewright", "safety", *again, "--seed", str(report.seed)])
        say(f"Seed {report.seed}. To repeat: {command}", dim=True)
    raise typer.Exit(_exit_code(report))


def _exit_code(report: Safety) -> Exit:
    statuses = {check.status.value for check in report.checks}
    if "broken" in statuses:
        return Exit.FAILED
    is_owing = "not-decided" in statuses or not all(each.met for each in report.obligations)
    return Exit.NO_PROOF if is_owing else Exit.GREEN


def _print(report: Safety) -> None:
    for name in dict.fromkeys(each.automation for each in report.obligations):
        owed = [each for each in report.obligations if each.automation == name]
        typer.echo(styled(name, bold=True) + styled(f"  {owed[0].tier}", dim=True))
        for check in (each for each in report.checks if each.automation == name):
            _line(check.status, check.name, check.message)
            _print_counterexample(check)
        for each in owed:
            _line("met" if each.met else "unmet", each.needs, each.message)
        say()
    statuses = [check.status.value for check in report.checks]
    tally = ", ".join(f"{statuses.count(each)} {each}" for each in _LOOKS if each in statuses)
    met = sum(each.met for each in report.obligations)
    colour = {Exit.GREEN: "green", Exit.FAILED: "red"}.get(_exit_code(report), "yellow")
    summary = f"{met} of {count(len(report.obligations), 'obligation')} met."
    say(f"{count(len(statuses), 'check')}: {tally}. {summary}" if tally else summary, colour, True)


def _line(status: str, name: str, message: str) -> None:
    mark, colour = _LOOKS[status]
    is_fine = colour == "green"
    label = styled(f"  {mark} {status:<11} ", colour) + styled(f"{name}  ", bold=not is_fine)
    typer.echo(label + styled(message, dim=is_fine))


def _print_counterexample(check: SafetyCheck) -> None:
    if check.status == "broken" and check.file:
        say(f"      {check.file}:{check.line}", dim=True)
    if check.case is not None:
        say("      To keep it as a test, put this in a file of cases:", dim=True)
        say(indent(dump_yaml(check.case).rstrip(), " " * 8))
    elif check.counterexample is not None:
        say(f"      Input: {show(check.counterexample, 2000)}")
