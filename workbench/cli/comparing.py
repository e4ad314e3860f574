"""`compare`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from msgspec.structs import asdict

from workbench.adapters.folder_run import FolderRun
from workbench.adapters.target import Target, refuse
from workbench.cli.arguments import (
    CaseOption,
    CasesRootOption,
    ConcurrencyOption,
    EnvOption,
    Names,
    PathArgument,
    SuiteOption,
    TagOption,
)
from workbench.cli.output import AsJson, Exit, print_json, say
from workbench.cli.progress import progress_bar
from workbench.core.language.wording import suggest
from workbench.core.limits import MAX_REPEATS
from workbench.core.model.cases import REAL_TOOLS, Case
from workbench.core.model.definitions import BASE, Assistant
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.results import CaseResult
from workbench.core.testing.rates import (
    Against,
    Difference,
    Unit,
    VariantComparison,
    VariantRates,
    comparable,
    compare_variants,
    each_try,
    percent,
    span,
)
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.selection import Selection

_MOST_SHOWN = 20
_MOST_K = 8


def compare(
    path: PathArgument = Path(),
    variant: Annotated[
        Names, typer.Option(metavar="NAME", help="Compare it with base. May be repeated.")
    ] = None,
    repeat: Annotated[
        int, typer.Option(min=1, max=MAX_REPEATS, help="Try each case N times.", metavar="N")
    ] = 1,
    by_metadata: Annotated[
        str | None, typer.Option(metavar="KEY", help="Cases that share this are tries of one.")
    ] = None,
    env: EnvOption = None,
    suite: SuiteOption = None,
    case: CaseOption = None,
    tag: TagOption = None,
    concurrency: ConcurrencyOption = None,
    cases_root: CasesRootOption = None,
    remote: Annotated[bool, typer.Option("--remote", help="Compare the server's draft.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure pass rates, and say whether a variant is better or worse."""
    selection = Selection(tuple(suite or ()), tuple(case or ()), tuple(tag or ()))
    names = list(dict.fromkeys([BASE, *(variant or ())]))
    if remote:
        if by_metadata is not None or cases_root:
            refuse("--by-metadata and --cases-root work on a folder, not with --remote.")
        from workbench.cli.remote.comparing import compare_remote

        options = {"repeat": repeat, "environment": env, "concurrency": concurrency}
        wanted = asdict(selection) | options | {"variants": names}
        comparison, url = compare_remote(path, wanted, as_json)
        _report(comparison, as_json, url)
    run = FolderRun(path, RunOptions(env, concurrency=concurrency), selection, cases_root)
    with closing(run), progress_bar(as_json) as show:
        if run.unknown:
            refuse(run.unknown)
        assistant = _assistant(run.target, names[1]) if names[1:] else ""

        def cases() -> Iterator[Case]:
            if not assistant:
                return iter(run.cases)
            return (comparable(each) for each in run.cases if each.automation == assistant)

        for name in names[1:]:
            _require_runnable(run, assistant, name, cases())
        unit = _by_case if by_metadata is None else _by_metadata(cases(), by_metadata)
        tries = sum(1 for _ in each_try(cases(), repeat))

        def results(name: str) -> Iterator[CaseResult]:
            made = run.results_of_variant(assistant, name, each_try(cases(), repeat))
            for done, result in enumerate(made, names.index(name) * tries + 1):
                show(done, len(names) * tries, "")
                yield result

        comparison = compare_variants({name: results(name) for name in names}, unit)
    _report(comparison, as_json)


def _report(comparison: VariantComparison, as_json: bool, url: str = "") -> NoReturn:
    if as_json:
        print_json(asdict(comparison) | ({"url": url} if url else {}))
    else:
        _print(comparison)
        if url:
            say(url)
    raise typer.Exit(_exit_code(comparison.variants))


def _assistant(target: Target, variant: str) -> str:
    """The one under the path that has this variant."""
    defined = (target.project.automations[name] for name in target.names)
    assistants = [each for each in defined if isinstance(each, Assistant)]
    having = [each for each in assistants if variant in each.variants]
    if len(having) > 1:
        folders = ", ".join(each.folder for each in having)
        refuse(f'Several assistants have a variant "{variant}". Name the folder of one: {folders}.')
    if not having:
        known = [name for each in assistants for name in each.variants]
        remedy = suggest(variant, known) if known else " Variants go in an assistant.yaml."
        refuse(f'There is no variant "{variant}" here.{remedy}')
    return having[0].name


def _require_runnable(run: FolderRun, assistant: str, name: str, cases: Iterable[Case]) -> None:
    """What would only come to light after base has been run, and paid for."""
    if run.target.project.with_variant(assistant, name).is_remote(assistant, run.environment):
        for case in cases:
            if case.has_stand_ins and not case.is_scripted and case.skip is None:
                raise ProblemsError([Problem(case.file, case.line, f"As {name}, {REAL_TOOLS}")])


def _by_case(result: CaseResult) -> str:
    return result.case_id


def _by_metadata(cases: Iterable[Case], key: str) -> Unit:
    """A case that lacks the key is refused: alone, it would cut pass^k short for all."""
    values, problems = {}, []
    for case in cases:
        known = case.metadata if isinstance(case.metadata, dict) else {}
        values[case.automation, case.case_id] = str(value := known.get(key))
        if case.skip is None and (value in (None, "") or isinstance(value, dict | list)):
            hint = "" if key in known else suggest(key, known)
            message = f'{case.case_id} needs a name or a number as "{key}" in its metadata.{hint}'
            problems.append(Problem(case.file, case.line, message))
    if problems:
        raise ProblemsError(problems)
    return lambda result: values[result.automation, result.case_id]


def _exit_code(variants: Sequence[VariantRates]) -> Exit:
    if any(each.against is Against.WORSE for each in variants):
        return Exit.FAILED
    is_whole = all(each.cases and not (each.errors or each.incomplete) for each in variants)
    return Exit.GREEN if is_whole else Exit.NO_PROOF


def _print(comparison: VariantComparison) -> None:
    variants, differences = comparison.variants, comparison.differences
    _table([_figures(each) for each in variants])
    _table([_curve(each) for each in variants if len(each.pass_k) > 1])
    _table([_passes(each) for each in differences[:_MOST_SHOWN]])
    if len(differences) > _MOST_SHOWN:
        say(f"… and {len(differences) - _MOST_SHOWN:,} more. --json lists them all.\n", dim=True)
    say(comparison.conclusion, bold=True)
    for note in comparison.notes:
        say(note, dim=True)
    for each in variants:
        if each.first_error:
            say(f"The first error of {each.name} was in {each.first_error}", "red")


def _figures(rates: VariantRates) -> dict[str, str]:
    has_run = rates.pass_rate is not None
    return {
        "variant": rates.name,
        "pass rate": percent(rates.pass_rate or 0) * has_run,
        "95% interval": span(rates.interval) * has_run,
        "cases": f"{rates.cases:,}",
        "tries": f"{rates.tries:,}",
        "errors": f"{rates.errors:,}" if rates.errors else "",
        "median": f"{rates.median_ms or 0:,} ms" * has_run,
        "cost": "" if rates.cost is None else f"{round(rates.cost, 6).normalize():,f}",
        f"against {BASE}": (rates.against or "").replace("-", " "),
    }


def _curve(rates: VariantRates) -> dict[str, str]:
    chances = enumerate(rates.pass_k[:_MOST_K], 1)
    return {"all k tries pass": rates.name} | {f"k={k}": percent(each) for k, each in chances}


def _passes(difference: Difference) -> dict[str, str]:
    row = {"cases that differ": difference.case_id}
    for name, passed in difference.passed.items():
        tries, errors = difference.tries.get(name), difference.errors.get(name)
        row[f"{name} passed"] = (
            f"{passed}" + f" of {tries}" * bool(tries) + f" ({errors} error)" * bool(errors)
        )
    return row


def _table(rows: Sequence[dict[str, str]]) -> None:
    """Each row is its cells by heading. A column with nothing in it is left out."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    columns = [[heading, *(row.get(heading, "") for row in rows)] for heading in headings]
    padded = [[c.ljust(max(map(len, cells))) for c in cells] for cells in columns if any(cells[1:])]
    for number, line in enumerate(zip(*padded, strict=True)):
        say("  ".join(line).rstrip(), dim=not number)
    if rows:
        say()
