"""An observation and its trace, for a person at a terminal."""

from workbench.cli.output import say
from workbench.core.language.keys import flatten
from workbench.core.language.logic import Explanation, Why
from workbench.core.language.values import show
from workbench.core.model.observation import Observation, RuleOutcome, State, Trace, Usage

_MARKS = {
    Explanation.TRUE: "✓",
    Explanation.FALSE: "✗",
    Explanation.UNKNOWN: "?",
    Explanation.NOT_READ: "·",
}


def print_observation(observed: Observation) -> None:
    completed = observed.lifecycle_state is State.COMPLETED
    say(observed.lifecycle_state.capitalize(), "green" if completed else "red", bold=True)
    for error in observed.errors:
        say(f"  error: {error}", "red")
    for warning in observed.warnings:
        say(f"  warning: {warning}", "yellow")
    for key, value in flatten(observed.context).items():
        writer = observed.writer_of(key)
        say(f"  {key} = {show(value)}" + (f"  ← {writer}" if writer else ""), dim=not writer)
    if observed.trace is not None:
        say(f"  rules: {', '.join(observed.rules) or 'none matched'}")
    for call in observed.calls:
        say(f"  call: {call.name} {show(call.inputs)}  {call.how} · {call.tier}")
    for name in ("topics", "citations"):
        if names := getattr(observed, name):
            say(f"  {name}: {', '.join(names)}")
    if observed.waiting:
        say(f"  waiting: {observed.waiting.prompt}", "yellow")
    if observed.reply:
        say(f"\n{observed.reply}")
    for name in ("preview", "stderr", "isolation"):
        if text := getattr(observed, name):
            say(f"  {name}: " + text.rstrip().replace("\n", "\n    "), dim=True)


def print_trace(trace: Trace, margin: str = "") -> None:
    for entry in trace:
        indent = margin + "  " * entry.depth
        matched = entry.outcome is RuleOutcome.MATCHED
        say(
            f"{indent}{entry.rule}: {entry.outcome.replace('-', ' ')}",
            bold=matched,
            dim=not matched,
        )
        if entry.why and (entry.why.parts or entry.why.values):
            _print_why(entry.why, indent + "  ")
        for change in entry.changes:
            say(f"{indent}  {change.path}: {show(change.before)} → {show(change.after)}", "cyan")
        for note in entry.notes:
            say(f"{indent}  {note}")


def _print_why(why: Why, indent: str) -> None:
    values = ", ".join(f"{key} = {show(value, 60)}" for key, value in why.values.items())
    say(f"{indent}{_MARKS[why.outcome]} {why.text}" + (f"  ({values})" if values else ""), dim=True)
    for part in why.parts:
        _print_why(part, indent + "  ")


def print_turn(observed: Observation, margin: str, with_events: bool) -> None:
    if with_events and observed.events:
        for event in observed.events:
            said = (event.name, event.text, "" if event.data in (None, []) else show(event.data))
            if any(said):
                say(f"{margin}{event.kind}: {' '.join(filter(None, said))}", dim=True)
    else:
        say(
            f"{margin}user: {show(observed.message)}\n{margin}reply: {show(observed.reply, 400)}",
            dim=True,
        )


def usage_text(usage: Usage) -> str:
    tokens = f"{usage.input_tokens or 0:,} tokens in, {usage.output_tokens or 0:,} out"
    return tokens + ("" if usage.cost is None else f", cost {show(usage.cost)}")
