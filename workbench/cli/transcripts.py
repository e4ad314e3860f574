"""`transcripts`: learn from real conversations."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from workbench.cli.output import AsJson, Exit, print_json, say, stop_on_problems, styled
from workbench.cli.target import EnvOption, PathArgument, open_target, refuse
from workbench.cli.transcript_reports import (
    add_cases,
    print_headings,
    print_suggestions,
    print_summary,
    print_transcript,
    pull_rows,
)
from workbench.core.assistants import transcripts
from workbench.core.assistants.transcripts import (
    MAX_TRANSCRIPT_BYTES,
    Outcome,
    TranscriptReading,
    read_transcripts,
    suggest_cases,
)
from workbench.core.language.codec import to_data
from workbench.core.language.times import instant, parse_time
from workbench.core.language.wording import count

app = typer.Typer(help="Learn from real conversations.", no_args_is_help=True)
Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Exports or logs, or folders of them.")
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Report what cannot be read, and use the rest.")
]
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")


@app.command("list")
def list_(
    files: Files,
    outcome: Annotated[
        list[str] | None, typer.Option(help="resolved, escalated, abandoned or unresolved.")
    ] = None,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """List the conversations, oldest first."""
    wanted = {word.lower() for word in outcome or Outcome}
    for word in sorted(wanted - set(Outcome)):
        refuse(f'There is no outcome "{word}". Choose from {", ".join(Outcome)}.')
    reading = _read(files, keep_going, as_json)
    headings = [each.heading() for each in reading.transcripts if each.outcome in wanted]
    if not as_json:
        print_headings(headings)
    _finish({"transcripts": headings}, reading, bool(headings), as_json)


@app.command()
def show(
    files: Files,
    wanted: Annotated[
        str | None, typer.Option("--id", help="The start of its id. Needed if there are several.")
    ] = None,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """Show one conversation, turn by turn."""
    reading = _read(files, keep_going, as_json)
    found = [each for each in reading.transcripts if wanted == each.conversation_id] or [
        each
        for each in reading.transcripts
        if any(name.startswith(wanted or "") for name in (each.id, each.conversation_id))
    ]
    if len(found) != 1:
        which = f' with an id like "{wanted}"' if wanted else ""
        refuse(
            f"There are {count(len(found), 'conversation')}{which}. "
            "Choose one with --id; `casewright transcripts list` gives the ids."
        )
    if not as_json:
        print_transcript(found[0])
    _finish(to_data(found[0]), reading, True, as_json)


@app.command()
def summarize(
    files: Files,
    top: Annotated[int, typer.Option(min=1, help="How many topics, tools and questions.")] = 10,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """Outcomes, top topics and tools, and the questions that got no answer."""
    reading = _read(files, keep_going, as_json)
    summary = transcripts.summarize(reading.transcripts, top)
    if not as_json:
        print_summary(summary)
    _finish(to_data(summary), reading, bool(summary.sessions), as_json)


@app.command()
def to_tests(
    files: Files,
    into: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Add them to this assistant's tests.")
    ] = None,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """Print cases made from the conversations that went wrong."""
    reading = _read(files, keep_going, as_json)
    suggestions = suggest_cases(reading.transcripts)
    document: dict[str, Any] = {
        "cases": [case.document for case in suggestions.cases],
        "leftOut": suggestions.left_out,
    }
    added = add_cases(open_target(into), suggestions.cases) if into else None
    if added:
        document |= {"file": str(added.file), "added": added.case_ids}
    if not as_json:
        print_suggestions(suggestions, added)
    _finish(document, reading, bool(suggestions.cases), as_json)


@app.command()
def pull(
    out: Annotated[Path, typer.Option(metavar="FILE", help="JSON lines; new rows are added.")],
    path: PathArgument = Path(),
    connection: Annotated[
        str | None, typer.Option(help="By default, the only one of type dataverse.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="A date, a time, or days ago, as in 7d.")
    ] = None,
    env: EnvOption = None,
    as_json: AsJson = False,
) -> None:
    """Fetch Copilot Studio's stored transcripts through a dataverse connection."""
    target = open_target(path)
    start = None
    if since and since.endswith("d") and since[:-1].isdecimal() and len(since) < 6:
        start = datetime.now(UTC) - timedelta(days=int(since[:-1]))
    elif since is not None:
        if not (moment := parse_time(since, target.project.zone)):
            refuse(f'--since: "{since}" is no time. Write it like 2026-01-31, or 7d.')
        start = instant(moment, target.project.zone)
    rows, added = pull_rows(target, target.environment(env), connection, start, out)
    if as_json:
        print_json({"file": str(out), "rows": rows, "added": added})
    else:
        say(f"Pulled {count(rows, 'row')}, and added {added:,} to {out}.")
    raise typer.Exit(Exit.GREEN if rows else Exit.NO_PROOF)


def _read(paths: Sequence[Path], keep_going: bool, as_json: bool) -> TranscriptReading:
    def load(path: Path) -> tuple[str, bytes]:
        with path.open("rb") as file:
            return str(path), file.read(MAX_TRANSCRIPT_BYTES + 1)

    reading = read_transcripts(load(file) for path in paths for file in _files_at(path))
    if reading.problems and not (keep_going and reading.transcripts):
        if reading.transcripts and not as_json:
            rest = count(len(reading.transcripts), "conversation")
            typer.echo(f"Add --keep-going to use the {rest} that could be read.", err=True)
        stop_on_problems(reading.problems, as_json)
    return reading


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES and p.is_file())
    return found or refuse(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}.")


def _finish(
    document: dict[str, Any], reading: TranscriptReading, has_result: bool, as_json: bool
) -> NoReturn:
    problems = reading.problems
    if as_json:
        print_json(document | ({"problems": problems} if problems else {}))
    else:
        for problem in problems:
            typer.echo(styled(f"Not read: {problem}", "yellow"), err=True)
        if reading.duplicates:
            typer.echo(f"Counted once: {count(reading.duplicates, 'duplicate')}.", err=True)
    raise typer.Exit(Exit.GREEN if has_result and not problems else Exit.NO_PROOF)
