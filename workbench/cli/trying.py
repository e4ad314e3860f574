"""`run` and `what-if`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.adapters.target import Target, open_target, refuse
from workbench.cli.arguments import (
    AgainstOption,
    ByOption,
    EnvOption,
    PathArgument,
    SplitOption,
    SumOption,
    over_rows,
)
from workbench.cli.observations import print_observation, print_trace
from workbench.cli.output import AsJson, Exit, print_json, say
from workbench.core.faults import BadValue
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case
from workbench.core.language.codec import from_json
from workbench.core.language.values import Value, ValueType, show
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Actor, Case
from workbench.core.model.channels import Channel
from workbench.core.model.fields import field_at
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.testing import whatif
from workbench.core.testing.capture import capture, default_picks
from workbench.core.testing.capture_chat import saw_all_calls
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.varying import saying, set_up, vary
from workbench.core.text import decode
from workbench.core.yaml.nodes import parse_value

AsOf = Annotated[str | None, typer.Option(metavar="TIME", help="Run as of this date or time.")]
SaveAs = Annotated[str | None, typer.Option(metavar="CASE", help="Save the run as a test.")]
Workers = Annotated[int | None, over_rows("N", "By default, one for each core.", min=1)]


def run(
    path: PathArgument = Path(),
    given: Annotated[
        str | None,
        typer.Option("--input", metavar="JSON", help="The context; or @FILE, or - for stdin."),
    ] = None,
    message: Annotated[str | None, typer.Option(help="What to say to an assistant.")] = None,
    role: Annotated[list[str] | None, typer.Option(help="A role of whoever says it.")] = None,
    mock: Annotated[
        list[str] | None, typer.Option(help='As in a case: "{ai: message, matches: true}".')
    ] = None,
    as_of: AsOf = None,
    save_as: SaveAs = None,
    pin_inputs: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="With --save-as: expect the same inputs of this tool."),
    ] = None,
    env: EnvOption = None,
    live_ai: Annotated[
        bool, typer.Option("--allow-live-ai", help="Ask the model if no mock answers.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the trace.")] = False,
    rows: Annotated[Path | None, over_rows("FILE", "A dataset, in place of --input.")] = None,
    out: Annotated[Path | None, over_rows("FILE", "Write each row and its decision.")] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run an automation once, or a rule set on every row of a dataset, in the sandbox."""
    mocks = {"mocks": list(map(parse_value, mock or ()))}
    if rows is not None:
        from workbench.cli.backtesting import open_ruleset
        from workbench.cli.deciding import decide_rows

        of_one = {"input": given, "message": message, "role": role, "save-as": save_as, "env": env}
        flags = {"pin-inputs": pin_inputs, "allow-live-ai": live_ai or None, "debug": debug or None}
        _refuse_flags({**of_one, **flags}, "is for one input, so it cannot go with --rows")
        target, name = open_ruleset(path)
        asked = read_case(target.project, name, mocks | _as_of(as_of))
        decide_rows(target, asked, rows, out, workers, as_json)
    _refuse_flags({"out": out, "workers": workers}, "is for a dataset, so it needs --rows FILE")
    if pin_inputs and not save_as:
        refuse("--pin-inputs is for a case that is saved, so it needs --save-as.")
    target = open_target(path)
    said = {} if message is None else {"message": message, "actor": {"roles": role or []}}
    document = {
        "input": {"context": _context("{}" if given is None else given), **said},
        **mocks,
    }
    case = read_case(
        target.project,
        target.only_automation(),
        document | _as_of(as_of) | {"allowLiveAi": live_ai},
    )
    world = target.world(target.environment(env))
    result = run_case(target.project, case, RunOptions(world.environment, trace=True), world)
    observed, stopped = result.observed, result.verdict is Verdict.ERROR
    saved = None
    if save_as and observed and not stopped:
        saved = _save(target, case, result, save_as, pin_inputs or ())
    if as_json:
        more = {
            "error": result.message if stopped else None,
            "missingMock": result.missing_mock,
            "savedTo": saved,
        }
        print_json((observed.report() if observed else {}) | {k: v for k, v in more.items() if v})
    else:
        if observed and debug:
            print_trace(observed.trace or ())
        print_observation(observed) if observed else say(result.message, "red")
        if result.missing_mock:
            say(f"Here, give it with: --mock '{show(result.missing_mock)}'")
        if saved:
            say(f"Saved as {save_as} in {saved}.", "green")
            if observed and observed.message is not None and not saw_all_calls(observed):
                say(f"It denies no tool, since {observed.sight(Channel.CALLS).why}.", "yellow")
    raise typer.Exit(Exit.FAILED if result.verdict.is_failure else Exit.GREEN)


def what_if(
    path: PathArgument = Path(),
    case_id: Annotated[
        str | None, typer.Option("--case", metavar="ID", help="The case to start from.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="May be repeated.")
    ] = None,
    message: Annotated[str | None, typer.Option(help="What the user says instead.")] = None,
    step: Annotated[
        int | None, typer.Option(metavar="N", help="The step whose message changes, from 1.")
    ] = None,
    variant: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the assistant's variants.")
    ] = None,
    instructions: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Other instructions; or @FILE.")
    ] = None,
    mock: Annotated[
        list[str] | None, typer.Option(help="As in a case. It comes before the case's own.")
    ] = None,
    actor: Annotated[str | None, typer.Option(metavar="ID", help="Who speaks instead.")] = None,
    role: Annotated[
        list[str] | None, typer.Option(help="The speaker's roles instead; '' for none.")
    ] = None,
    as_of: AsOf = None,
    save_as: SaveAs = None,
    env: EnvOption = None,
    rows: Annotated[Path | None, over_rows("FILE", "A dataset, in place of a case.")] = None,
    against: AgainstOption = None,
    by: ByOption = None,
    sums: SumOption = None,
    split: SplitOption = None,
    out: Annotated[Path | None, over_rows("FILE", "Write the rows that are not the same.")] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Show what a change does to one case, or to every row of a dataset. Neither is changed."""
    if rows is not None:
        from workbench.cli.backtesting import BacktestOptions, backtest, open_ruleset

        of_a_case = {"case": case_id, "message": message, "step": step, "variant": variant}
        of_a_case |= {"instructions": instructions, "actor": actor, "save-as": save_as, "env": env}
        _refuse_flags({**of_a_case, "role": role}, "is for one case, so it cannot go with --rows")
        target, name = open_ruleset(path)
        values = dict(
            _setting(text, Vocabulary.of(target.project, name)) for text in settings or ()
        )
        asked = by, sums or (), split, mock or (), as_of
        backtest(
            target, name, BacktestOptions(rows, against, values, *asked, out, workers, as_json)
        )
    of_rows = {"against": against, "by": by, "sum": sums, "split": split, "out": out}
    _refuse_flags({**of_rows, "workers": workers}, "is for a dataset, so it needs --rows FILE")
    if case_id is None:
        refuse("Say what to start from: --case ID for one case, or --rows FILE for a dataset.")
    target = open_target(path)
    case, project = _find_case(target, case_id), target.project
    vocabulary = Vocabulary.of(project, case.automation)
    values = dict(_setting(text, vocabulary) for text in settings or ())
    mocks = {"mocks": list(map(parse_value, mock))} if mock else {}
    given = read_case(project, case.automation, _as_of(as_of) | mocks)
    speaker = Actor(actor or "", tuple(filter(None, role)) if role else None)
    try:
        modified = vary(
            saying(case, message, step),
            values,
            given.mocks + case.mocks,
            given.as_of,
            speaker if actor or role else None,
        )
    except BadValue as fault:
        refuse(f"--set: {fault}.")
    world = target.world(target.environment(env))
    changed = set_up(project, case.automation, world.environment, variant, _text(instructions))
    with closing(world):
        options, other = RunOptions(world.environment), whatif.Setting(changed, world)
        comparison = whatif.what_if(project, case, modified, options, world, other)
    stopped = [
        side for side in (comparison.baseline, comparison.modified) if side.verdict is Verdict.ERROR
    ]
    result = comparison.modified
    saved = (
        _save(target, modified, result, save_as)
        if save_as and result.observed and not stopped
        else None
    )
    if as_json:
        print_json(comparison.report() | ({"savedTo": saved} if saved else {}))
    else:
        _print_comparison(comparison)
        for side in stopped:
            say(side.message, "red")
        if saved:
            say(f"Saved as {save_as} in {saved}.", "green")
    raise typer.Exit(Exit.FAILED if stopped else Exit.GREEN)


def _refuse_flags(flags: dict[str, object], why: str) -> None:
    for flag, value in flags.items():
        if value is not None:
            refuse(f"--{flag} {why}.")


def _as_of(text: str | None) -> dict[str, Any]:
    return {} if text is None else {"asOf": text}


def _context(given: str) -> Value:
    source: str | bytes = given
    if given == "-" or given.startswith("@"):
        source = sys.stdin.buffer.read() if given == "-" else Path(given[1:]).read_bytes()
    try:
        context = from_json(source)
    except BadValue as fault:
        refuse(f"--input: {fault}. Write it like '{{\"total\": 100}}'.")
    if not isinstance(context, dict):
        refuse("--input must be a JSON object, such as '{\"total\": 100}'.")
    return context


def _text(given: str | None) -> str | None:
    if given is None or not given.startswith("@"):
        return given
    try:
        return StringIO(decode(Path(given[1:]).read_bytes()), newline=None).read()
    except BadValue as fault:
        refuse(f"{given[1:]}: {fault}")


def _find_case(target: Target, case_id: str) -> Case:
    found = [case for case in target.cases if case.case_id == case_id]
    if not found:
        refuse(
            f'There is no case "{case_id}".{suggest(case_id, (c.case_id for c in target.cases))}'
        )
    if len(found) > 1:
        refuse(
            f'{" and ".join(c.automation for c in found)} each have "{case_id}". '
            "Give the folder of one."
        )
    return found[0]


def _setting(text: str, vocabulary: Vocabulary) -> tuple[str, Value]:
    key, equals, value = text.partition("=")
    if not equals:
        refuse(f'--set takes KEY=VALUE, such as total=100, not "{text}".')
    if meant := vocabulary.meant_input(key):
        refuse(f'Nothing declares or reads the input "{key}". Did you mean "{meant}"?')
    field = field_at(vocabulary.reach.declared, key)
    is_text = (
        field and field.type is ValueType.STRING and value not in ("", "null") and value[0] != '"'
    )
    return key, value if is_text else parse_value(value)


def _save(
    target: Target, case: Case, result: CaseResult, case_id: str, pinned: Sequence[str] = ()
) -> str:
    observed = result.turns[-1]
    if observed.message is None:
        captured = capture(target.project, case, observed, case_id, default_picks(observed))
    else:
        captured = whatif.conversation_as_test(target.project, case, result, case_id, pinned)
    path, data = add_case(target.project, target.files, captured)
    target.write(path, data)
    return path


def _print_comparison(comparison: whatif.Comparison) -> None:
    changes = comparison.changes
    for note in comparison.notes:
        say(note, "yellow")
    if comparison.parting:
        changes = tuple(each for each in changes if each.path.startswith(("records", "files")))
        for line in comparison.parting.lines() if comparison.is_telling else ():
            say(line, {"-": "red", "+": "green"}.get(line[0]))
    elif not changes:
        say("Nothing changes.")
    for change in changes:
        say(f"{change.path}: {show(change.before)} → {show(change.after)}")
    for flip in comparison.flips:
        before, after = (row.status if row else "no row" for row in (flip.before, flip.after))
        say(
            f"{flip.expectation}: {before} → {after}"
            + (f"  {flip.after.message}" if flip.after else ""),
            "yellow",
        )
