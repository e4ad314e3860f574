"""`transcripts`: learn from real conversations. Its commands only ever add to a file."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn

import typer

from workbench.adapters.target import Target, open_target, refuse
from workbench.cli.arguments import EnvOption, PathArgument
from workbench.cli.output import AsJson, Exit, print_json, say, stop_on_problems, styled
from workbench.core.assistants import transcripts
from workbench.core.assistants.transcripts import (
    MAX_TRANSCRIPT_BYTES,
    Heading,
    Outcome,
    Stage,
    Summary,
    Transcript,
    TranscriptReading,
    read_transcripts,
    suggest_cases,
)
from workbench.core.assistants.transcripts.records import fingerprint
from workbench.core.assistants.transcripts.staging import Document
from workbench.core.assistants.transcripts.suggesting import LeftOut
from workbench.core.connections import Role, plays
from workbench.core.faults import BadValue
from workbench.core.formats.adding_cases import appended
from workbench.core.formats.cases import read_cases
from workbench.core.language.codec import from_json, to_data, to_json
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import show
from workbench.core.language.wording import count, suggest
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.testing.capture import transcript_document
from workbench.core.yaml.writing import dump_yaml

app = typer.Typer(help="Learn from real conversations.", no_args_is_help=True)
Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Exports or logs, or folders of them.")
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Report what cannot be read, and use the rest.")
]
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
SUITE = "from-transcripts"
_COLOURS = {Outcome.RESOLVED: "green", Outcome.ABANDONED: "yellow"}
_BAR = 24


class Added(NamedTuple):
    file: Path
    case_ids: list[str]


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


@app.command("show")
def show_one(
    files: Files,
    wanted: Annotated[
        str | None, typer.Option("--id", help="The start of its id. Needed if there are several.")
    ] = None,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """Show one conversation, turn by turn."""
    reading = _read(files, keep_going, as_json)
    found = _one(reading, wanted)
    if not as_json:
        print_transcript(found)
    _finish(to_data(found), reading, True, as_json)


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
    wanted: Annotated[
        str | None, typer.Option("--id", help="Save this conversation, however it went.")
    ] = None,
    keep_going: KeepGoing = False,
    as_json: AsJson = False,
) -> None:
    """Print cases made from the conversations that went wrong."""
    reading = _read(files, keep_going, as_json)
    target, added = open_target(into) if into else None, None
    stage = Stage(target.project, _assistant(target)) if target else None
    if wanted is None:
        suggestions = suggest_cases(reading.transcripts, stage)
        cases, left_out = [case.document for case in suggestions.cases], suggestions.left_out
    elif stage is None:
        refuse("--id needs --into, the folder of the assistant that is to have the case.")
    else:
        cases, left_out = [transcript_document(stage, _one(reading, wanted))], ()
    document: dict[str, Any] = {"cases": cases, "leftOut": left_out}
    if target:
        added = add_cases(target, cases)
        document |= {"file": str(added.file), "added": added.case_ids}
    if not as_json:
        print_cases(cases, left_out, added)
        if not target and any(any(t.results) for each in reading.transcripts for t in each.turns):
            typer.echo("With --into, the tools' results become mocks.", err=True)
    _finish(document, reading, bool(cases), as_json)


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


def _one(reading: TranscriptReading, wanted: str | None) -> Transcript:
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
    return found[0]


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
        partial = [each for each in reading.transcripts if any(t.unseen for t in each.turns)]
        if partial:
            some = f"{count(len(partial), 'conversation')}, such as {partial[0].id}"
            typer.echo(f"Seen only in part: {some}. `transcripts show` says why.", err=True)
        if reading.duplicates:
            typer.echo(f"Counted once: {count(reading.duplicates, 'duplicate')}.", err=True)
    raise typer.Exit(Exit.GREEN if has_result and not problems else Exit.NO_PROOF)


def _assistant(target: Target) -> Assistant:
    project = target.project
    assistants = {n: each for n, each in project.automations.items() if isinstance(each, Assistant)}
    name = target.automation or (next(iter(assistants)) if len(assistants) == 1 else "")
    if name not in assistants:
        folders = ", ".join(each.folder for each in assistants.values())
        refuse(f"--into takes an assistant's folder: {folders or 'there is none yet'}.")
    return assistants[name]


def add_cases(target: Target, cases: Sequence[Document]) -> Added:
    """A case that the assistant already has, in any suite, stays as it has been edited."""
    project, assistant = target.project, _assistant(target)
    name, path = assistant.name, f"{assistant.folder}/tests/{SUITE}.yaml"
    taken = {case.case_id for case in read_cases(project, target.files, name, [])}
    new = [case for case in cases if case["caseId"] not in taken]
    file = Path(os.path.relpath(target.root / path))
    if new:
        data = appended(target.read(path), _as_suite(new))
        problems: list[Problem] = []
        list(read_cases(project, target.files | {path: data}, name, problems))
        if problems:
            raise ProblemsError(problems)
        target.write(path, data)
    return Added(file, [case["caseId"] for case in new])


def _as_suite(cases: Sequence[Document]) -> str:
    return "---\n".join(map(dump_yaml, cases))


def pull_rows(
    target: Target, environment: str, connection: str | None, since: datetime | None, out: Path
) -> tuple[int, int]:
    """How many rows came, and how many were new. A pull that breaks off keeps what it had."""
    name = _connection(target, environment, connection)
    known, rows, added = _rows_in(out), 0, 0
    is_open_ended = bool(known) and not _ends_line(out)
    try:
        with out.open("ab") as file:
            for row in target.world(environment).pull_transcripts(name, since):
                rows += 1
                if (key := _identity(row)) not in known:
                    file.write(b"\n" * (is_open_ended and not added) + to_json(row) + b"\n")
                    known.add(key)
                    added += 1
    except CannotRun as failure:
        refuse(
            f"{failure} The {added:,} added before that are in {out}." if added else f"{failure}"
        )
    return rows, added


def _connection(target: Target, environment: str, name: str | None) -> str:
    project = target.project
    every = {**project.connections, **project.environments[environment].connections}
    names = [each for each in every if plays(every[each].type, Role.TRANSCRIPTS)]
    if not names:
        refuse("This project has no connection of type dataverse. Add one to project.yaml.")
    if name is None and len(names) > 1:
        refuse(f"Say which connection to pull from, with --connection: {', '.join(names)}.")
    if name is not None and name not in names:
        refuse(f'There is no dataverse connection "{name}".{suggest(name, names)}')
    return name or names[0]


def _identity(row: dict[str, object]) -> str:
    return fingerprint(row.get("conversationtranscriptid"), row.get("name"), row.get("content"))


def _ends_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read() == b"\n"


def _rows_in(file: Path) -> set[str]:
    known: set[str] = set()
    if not file.is_file():
        return known
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = from_json(line.strip() or b"{}")
            except BadValue:
                row = None
            if not isinstance(row, dict):
                message = "This is not a pulled row. Remove the line, or give --out another file."
                raise ProblemsError([Problem(str(file), number, message)])
            known.add(_identity(row))
    return known


def print_headings(headings: Sequence[Heading]) -> None:
    for each in headings:
        outcome = styled(f"{each.outcome:10}", _COLOURS.get(each.outcome, "red"))
        rest = f"{count(each.turns, 'turn'):>8}  {_one_line(each.question)}"
        typer.echo(f"{each.id}  {_time(each.started_at):16}  {outcome}  {styled(rest)}")
    say(f"{count(len(headings), 'conversation')}.", bold=True)


def print_transcript(transcript: Transcript) -> None:
    started = f"{_time(transcript.started_at)} UTC" if transcript.started_at else ""
    about = (transcript.id, started, transcript.bot, transcript.channel)
    say("  ".join(filter(None, about)), bold=True)
    say(
        f"{transcript.outcome}. {transcript.outcome_reason}",
        _COLOURS.get(transcript.outcome, "red"),
    )
    for turn in transcript.turns:
        say()
        if not turn.is_greeting:
            say(_spoken("User", turn.message or f"(sent {show(turn.value)})"), bold=True)
        for topic in turn.topics:
            say(_spoken("", f"topic {topic}"), dim=True)
        for call in turn.calls:
            result = call.error or (show(call.outputs) if call.outputs else "")
            line = f"tool {call.name} {show(call.inputs)}" + f" → {result}" * bool(result)
            say(_spoken("", _one_line(line, 160)), dim=True)
        for reply in (
            *turn.replies,
            *["(a picture, or a reply that was not stored)"] * turn.wordless,
        ):
            say(_spoken("Bot", reply))
        if turn.citations:
            say(_spoken("", f"cites {', '.join(turn.citations)}"), dim=True)
        for why in turn.gaps:
            say(_spoken("", f"seen only in part: {why}"), "yellow")
        for fault in (*turn.errors, *([turn.trouble.phrase] if turn.trouble else [])):
            say(_spoken("", f"✗ {fault}"), "red")


def print_summary(summary: Summary) -> None:
    start, end = summary.window.start, summary.window.end
    window = f", from {_time(start)} to {_time(end)} UTC" if start else ""
    say(f"{count(summary.sessions, 'session')}{window}.", bold=True)
    say(
        f"{summary.escalation_rate:.0%} escalated; "
        f"{summary.sessions_without_topic:,} without a topic."
    )
    if summary.tests_left_out:
        say(f"Left out: {count(summary.tests_left_out, 'chat')} in the test pane.")
    sections = {
        "Outcomes": list(summary.outcomes.items()),
        "Top topics": [(each.name, each.count) for each in summary.top_topics],
        "Top tools": [(each.name, each.count) for each in summary.top_tools],
        "Unanswered questions": [(q.question, q.count) for q in summary.unanswered_questions],
    }
    for title, rows in sections.items():
        if rows and summary.sessions:
            say(f"\n{title}", bold=True)
            for name, number in rows:
                bar = "█" * -(-number * _BAR // summary.sessions)
                say(f"{number:7,}  {bar:{_BAR}}  {_one_line(name)}")


def print_cases(
    cases: Sequence[Document], left_out: Sequence[LeftOut], added: Added | None
) -> None:
    """Only the cases go to stdout, so that it can be saved as a suite."""
    total = len(cases)
    if added:
        had = total - len(added.case_ids)
        say(
            f"Added {count(len(added.case_ids), 'case')} to {added.file}"
            + (f"; it had {had:,} already." if had else ".")
        )
    else:
        typer.echo(_as_suite(cases).encode(), nl=False)
        typer.echo(f"{count(total, 'case')}.", err=True)
    for note in dict.fromkeys(note for case in cases for note in case["metadata"].get("notes", ())):
        typer.echo(styled(note, "yellow"), err=True)
    for reason, times in Counter(each.reason for each in left_out).most_common():
        first = next(each.transcript for each in left_out if each.reason == reason)
        which = f"{count(times, 'conversation')}, such as {first}" if times > 1 else first
        typer.echo(styled(f"No case for {which}: {reason}", dim=True), err=True)


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "-"


def _one_line(text: str, most: int = 70) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _spoken(who: str, text: str) -> str:
    return f"{who:6}" + text.replace("\n", "\n" + " " * 6)
