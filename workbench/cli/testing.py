"""`test`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.folder_run import FolderRun
from workbench.cli.arguments import (
    CaseOption,
    CasesRootOption,
    ConcurrencyOption,
    EnvOption,
    PathArgument,
    SuiteOption,
    TagOption,
)
from workbench.cli.output import AsJson, Exit, fail
from workbench.cli.progress import progress_bar
from workbench.cli.reporting import list_cases
from workbench.cli.run_outputs import Outputs, WantedOutputs
from workbench.cli.writing import forget_reports
from workbench.core.limits import MAX_REPEATS
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.selection import Selection

_WORTH_A_BAR = 2


def test(
    path: PathArgument = Path(),
    env: EnvOption = None,
    suite: SuiteOption = None,
    case: CaseOption = None,
    tag: TagOption = None,
    only_list: Annotated[bool, typer.Option("--list-cases", help="List them; run none.")] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Skip all after a failure.")
    ] = False,
    repeat: Annotated[
        int | None, typer.Option(min=1, max=MAX_REPEATS, help="Run each case N times.", metavar="N")
    ] = None,
    concurrency: ConcurrencyOption = None,
    cases_root: CasesRootOption = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="Show what no case reaches.")
    ] = False,
    record: Annotated[
        bool, typer.Option("--record", help="Keep what the models answer, in recordings/.")
    ] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Answer from recordings/, and ask no model.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Run again on every change.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a zip of the run.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show every row.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Keep and show the traces.")] = False,
    remote: Annotated[
        bool, typer.Option("--remote", "--from-dataplane", help="Run the server's draft.")
    ] = False,
    released: Annotated[
        bool, typer.Option("--released", help="With --remote: run what --env serves.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run cases in the sandbox."""
    selection = Selection(tuple(suite or ()), tuple(case or ()), tuple(tag or ()))
    if released and not remote:
        fail("Releases are on the server, so --released needs --remote.", as_json)
    if released and only_list:
        fail("--list-cases lists the draft's cases, so it does not go with --released.", as_json)
    if record and (replay or watch):
        fail(f"--record does not go with {'--replay' if replay else '--watch'}.", as_json)
    options = RunOptions(env, repeat, fail_fast, concurrency, debug, record=record, replay=replay)
    request = WantedOutputs(
        path, cases_root, selection, options, only_list, coverage, junit, bundle, verbose, as_json
    )
    if remote:
        local = {"--watch": watch, "--cases-root": cases_root, "--coverage": coverage}
        if given := [flag for flag, value in local.items() if value]:
            fail(f"{given[0]} works on a folder, not with --remote.", as_json)
        from workbench.cli.remote.testing import run_remote

        run_remote(request, released)
    if watch:
        from workbench.cli.watching import keep_running

        keep_running(lambda: _run(request), path, cases_root, [junit, bundle], as_json)
    raise typer.Exit(_run(request))


def _run(request: WantedOutputs) -> Exit:
    if not request.only_list:
        forget_reports([request.junit, request.bundle])
    run = FolderRun(
        request.path, request.options, request.selection, request.cases_root, request.only_list
    )
    if run.unknown:
        typer.echo(run.unknown, err=True)
    if request.only_list:
        return list_cases(run.cases, request.as_json)
    with closing(run), closing(Outputs(request, run.target)) as outputs:
        total = len(run.cases)
        with progress_bar(request.as_json or total < _WORTH_A_BAR) as show:
            show(0, total, "")
            for done, result in enumerate(run.results(run.cases), 1):
                outputs.add(result)
                show(done, total, "")
        return outputs.finish(run.environment)
