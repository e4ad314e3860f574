"""Transcripts in a terminal."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import typer

from workbench.cli.output import say, styled
from workbench.cli.transcript_files import Added
from workbench.core.assistants.transcripts import (
    Heading,
    Outcome,
    Suggestions,
    Summary,
    Transcript,
    cases_yaml,
)
from workbench.core.language.values import show
from workbench.core.language.wording import count

_COLOURS = {Outcome.RESOLVED: "green", Outcome.ABANDONED: "yellow"}
_BAR = 24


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


def print_suggestions(suggestions: Suggestions, added: Added | None) -> None:
    """Only the cases go to stdout, so that it can be saved as a suite."""
    total = len(suggestions.cases)
    if added:
        had = total - len(added.case_ids)
        say(
            f"Added {count(len(added.case_ids), 'case')} to {added.file}"
            + (f"; it had {had:,} already." if had else ".")
        )
    else:
        typer.echo(cases_yaml(suggestions.cases).encode(), nl=False)
        typer.echo(f"{count(total, 'case')}.", err=True)
    for reason, times in Counter(each.reason for each in suggestions.left_out).most_common():
        first = next(each.transcript for each in suggestions.left_out if each.reason == reason)
        which = f"{count(times, 'conversation')}, such as {first}" if times > 1 else first
        typer.echo(styled(f"No case for {which}: {reason}", dim=True), err=True)


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "-"


def _one_line(text: str, most: int = 70) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _spoken(who: str, text: str) -> str:
    return f"{who:6}" + text.replace("\n", "\n" + " " * 6)
