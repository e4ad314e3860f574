"""`mutate` and `generate`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from workbench.adapters.target import Target, open_target, refuse
from workbench.cli.arguments import PathArgument
from workbench.cli.output import AsJson, Exit, print_json, say, styled
from workbench.cli.progress import progress_bar
from workbench.cli.reporting import place, print_coverage
from workbench.core.analysis import generating, mutation
from workbench.core.analysis.reports import GeneratedCase, Mutation
from workbench.core.formats.adding_cases import appended
from workbench.core.language.values import show
from workbench.core.language.wording import count
from workbench.core.yaml.writing import dump_yaml


def mutate(path: PathArgument = Path(), as_json: AsJson = False) -> None:
    """Change the rules one thing at a time, and list the changes that no test notices."""
    target, now = open_target(path), datetime.now(UTC)
    names = [target.automation] if target.automation else _rule_sets(target)
    with progress_bar(as_json) as progress:
        parts = [mutation.mutate(target.project, target.files, n, now, progress) for n in names]
    report = Mutation(
        sum(each.total for each in parts),
        sum(each.killed for each in parts),
        sum(each.equivalent for each in parts),
        tuple(survivor for each in parts for survivor in each.survivors),
        tuple(coverage for each in parts for coverage in each.coverage),
        tuple(note for each in parts for note in each.notes),
    )
    if as_json:
        print_json(report)
    else:
        _print_mutation(report, target, path)
    raise typer.Exit(Exit.GREEN if report.killed and not report.survivors else Exit.NO_PROOF)


def generate(
    path: PathArgument = Path(),
    write: Annotated[
        bool, typer.Option("--write", help="Add them to tests/generated.yaml.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the cases that the rules lack, with today's outcomes as their expectations."""
    target, now = open_target(path), datetime.now(UTC)
    with progress_bar(as_json) as progress:
        cases = [
            case
            for name in _rule_sets(target)
            for case in generating.generate(target.project, target.files, name, now, progress)
        ]
    written = _write(target, cases) if write else {}
    if as_json:
        print_json({"cases": cases, "written": list(written)})
    elif not cases:
        say("No case to add. `casewright mutate` lists any change that still goes unnoticed.")
    elif write:
        for file, number in written.items():
            say(f"Added {count(number, 'case')} to {file}")
        say("They expect what the rules do today, right or wrong. Read them before you commit.")
    else:
        say("---\n".join(f"# {each.automation}\n{dump_yaml(each.case)}" for each in cases))
        typer.echo(f"{count(len(cases), 'case')}. Add --write to keep them.", err=True)


def _rule_sets(target: Target) -> list[str]:
    name, rulesets = target.automation, target.project.rulesets
    if name is not None and name not in rulesets:
        refuse(f"{name} is not a rule set. Name a rule set's folder, or the project.")
    if not rulesets:
        refuse("This project has no rule set yet. Add one under rulesets/.")
    return [name] if name else list(rulesets)


def _write(target: Target, cases: Sequence[GeneratedCase]) -> dict[str, int]:
    written = {}
    for name, own in groupby(cases, lambda each: each.automation):
        file = f"{target.project.automations[name].folder}/tests/generated.yaml"
        documents = [dump_yaml(each.case) for each in own]
        target.write(file, appended(target.read(file), "---\n".join(documents)))
        written[file] = len(documents)
    return written


def _print_mutation(report: Mutation, target: Target, path: Path) -> None:
    print_coverage(report.coverage, target.root)
    for name, survivors in groupby(report.survivors, lambda each: each.automation):
        say(name, bold=True)
        for each in survivors:
            typer.echo(styled("  ✗ ", "yellow") + styled(each.message))
            shown = f"shows on {show(each.witness.context)}" if each.witness else "not decided"
            say(f"    {place(target.root, each.file, each.line)}  {shown}", dim=True)
        say()
    for note in report.notes:
        say(note, "yellow")
    if report.total or report.equivalent:
        harmless = f"; {report.equivalent:,} more can make no difference" * bool(report.equivalent)
        colour = "green" if report.killed and not report.survivors else "yellow"
        noticed = f"The tests notice {report.killed:,} of {count(report.total, 'change')}"
        say(f"{noticed}{harmless}.", colour, bold=True)
    if any(each.witness for each in report.survivors):
        say(f"To add the missing cases: casewright generate {quote(str(path))} --write", dim=True)
