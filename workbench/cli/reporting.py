"""A run, for a person at a terminal or for a program."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import typer

from workbench.cli.observations import print_trace, print_turn, usage_text
from workbench.cli.output import Exit, print_json, say, styled
from workbench.core.analysis.coverage import Coverage
from workbench.core.language.values import show
from workbench.core.model.cases import Case
from workbench.core.model.observation import Usage, total_usage
from workbench.core.model.results import (
    CaseResult,
    Counts,
    Row,
    RowStatus,
    RunReport,
    RunStatus,
    Verdict,
    tolerated,
)
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.shelf import Shelf

_MOST_SHOWN = 50


class TerminalTally:
    """What the terminal will say of a run, gathered without keeping its results."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.scripted = self.replayed = self.dry = self.warned = self.notable = 0
        self.automations: set[str] = set()
        self.usage: Usage | None = None
        self._verdicts: Counter[Verdict] = Counter()
        self._kept = {verdict: Shelf[CaseResult]() for verdict in Verdict}

    def add(self, result: CaseResult) -> None:
        self._verdicts[result.verdict] += 1
        self.scripted += result.scripted
        self.replayed += result.replayed
        self.dry += was_dry(result)
        self.warned += bool(result.warnings)
        self.automations.add(result.automation)
        if result.usage:
            self.usage = total_usage([self.usage, result.usage])
        traced = result.observed is not None and result.observed.trace is not None
        if self.verbose or traced or result.warnings or result.verdict is not Verdict.PASSED:
            self.notable += 1
            kept = self._kept[result.verdict]
            if self.verbose or len(kept) < _MOST_SHOWN:
                kept.add(result)

    @property
    def counts(self) -> Counts:
        return Counts.of(self._verdicts.elements())

    @property
    def left_out(self) -> int:
        return 0 if self.verbose else max(self.notable - _MOST_SHOWN, 0)

    def shown(self) -> Iterator[CaseResult]:
        """The worst first."""
        return islice(chain(*self._kept.values()), self.notable - self.left_out)


def was_dry(result: CaseResult) -> bool:
    return result.observed is not None and result.observed.preview is not None


_VERDICTS = {
    Verdict.PASSED: ("✓", "green"),
    Verdict.FAILED: ("✗", "red"),
    Verdict.ERROR: ("!", "red"),
    Verdict.SOFT: ("~", "yellow"),
    Verdict.INCOMPLETE: ("?", "yellow"),
    Verdict.SKIPPED: ("-", "yellow"),
}
_ROWS = {
    RowStatus.PASS: ("✓", "green"),
    RowStatus.FAIL: ("✗", "red"),
    RowStatus.WARN: ("~", "yellow"),
    RowStatus.SKIP: ("?", "yellow"),
    RowStatus.NOTES: ("·", None),
}


def exit_code(report: RunReport) -> Exit:
    if report.green:
        return Exit.GREEN
    has_failed = report.counts.failed > tolerated(report.rates)
    return Exit.FAILED if has_failed or report.counts.error else Exit.NO_PROOF


def flags_again(options: RunOptions) -> list[str]:
    """What running one case again needs. Without --replay it would ask a real model."""
    environment = ["--env", options.environment] if options.environment else []
    return environment + ["--replay"] * options.replay


def print_run(report: RunReport, root: Path, verbose: bool, again: Sequence[str] = ()) -> None:
    tally = TerminalTally(verbose)
    for result in report.results:
        tally.add(result)
    print_tally(report, tally, root, again)


def print_tally(report: RunReport, tally: TerminalTally, root: Path, again: Sequence[str]) -> None:
    """`again` are the flags that running one of its cases again needs."""
    for result in tally.shown():
        print_result(result, root, tally.verbose, again)
    if tally.left_out:
        say(f"… and {tally.left_out:,} more. --verbose shows them all.\n", dim=True)
    code = exit_code(report)
    word, colour = (("Green", "green"), ("Failed", "red"), ("No proof", "yellow"))[code]
    status = "" if report.status is RunStatus.FINISHED else f" ({report.status})"
    status += " by a pass rate" * bool(report.green and report.rates)
    say(f"{word}{status}: {report.counts}", colour, bold=True)
    for rate in report.rates:
        say(rate.message, "yellow" if rate.accepted else "red")
    if warned := tally.warned:
        say(f"{warned:,} with warnings.", "yellow")
    if report.untested:
        say(f"No cases, so not tested: {', '.join(report.untested)}.", "yellow")
    if report.release:
        say(f"This was release {report.release}, in {report.environment}.", dim=True)
    if scripted := tally.scripted:
        say(f"{scripted:,} scripted, which prove the guards and not the model.", dim=True)
    if replayed := tally.replayed:
        say(f"{replayed:,} replayed from recordings, so no model was asked.", dim=True)
    if dry := tally.dry:
        say(f"{dry:,} as a dry run, without the action's real effect.", dim=True)
    if usage := tally.usage:
        say(usage_text(usage), dim=True)
    if report.url:
        say(report.url)


def print_result(result: CaseResult, root: Path, verbose: bool, again: Sequence[str]) -> None:
    mark, colour = _VERDICTS[result.verdict]
    title = f"{mark} {result.verdict} {result.automation} / {result.case_id}"
    if result.repeats:
        title += f" ({result.repeats.passed} of {result.repeats.times} repeats passed)"
        title += " flaky" * result.repeats.is_flaky
    title += " (scripted)" * result.scripted + " (replayed)" * result.replayed
    title += " (dry run)" * was_dry(result)
    typer.echo(
        styled(title, colour, bold=True)
        + styled(f"  {place(root, result.file, result.line)}", dim=True)
    )
    rows = [row for row in result.rows if verbose or row.status is not RowStatus.PASS]
    if result.verdict is not Verdict.PASSED and all(row.message != result.message for row in rows):
        for line in result.message.split("\n"):
            say(f"    {line}".rstrip())
    for row in rows:
        _print_row(row)
    if result.observed and result.observed.trace is not None:
        print_trace(result.observed.trace, "    ")
    for warning in result.warnings:
        say(f"    warning: {warning}", "yellow")
    for turn in filter(None, (*result.earlier, result.observed)):
        if turn.message is not None:
            print_turn(turn, "    ", verbose)
    if result.verdict.is_failure:
        inside = not result.file.startswith("../") and "--cases-root" not in again
        path = os.path.relpath(root / result.file if inside else root)
        say(
            f"    {shlex.join(['casewright', 'test', path, '--case', result.case_id, *again])}",
            dim=True,
        )
    say()


def _print_row(row: Row) -> None:
    mark, colour = _ROWS[row.status]
    where = f"  {row.expectation}" + (f", line {row.line}" if row.line else "")
    typer.echo(f"    {styled(mark, colour)} {styled(row.message)}{styled(where, dim=True)}")
    for each in row.differences or ():
        sides = f": expected {each.expected}, actual {each.actual}" if each.actual else ""
        say(f"      {each.field}{sides}")
    if row.status in (RowStatus.FAIL, RowStatus.WARN) and row.path and not row.differences:
        say(f"      expected  {show(row.expected)}\n      actual    {show(row.actual)}")
    if row.hint:
        say(f"      {row.hint}", dim=True)


def place(root: Path, file: str, line: int) -> str:
    """From the working folder, so that a terminal can open it."""
    return f"{os.path.relpath(root / file)}:{line}"


def list_cases(cases: Sequence[Case] | Shelf[Case], as_json: bool) -> Exit:
    if as_json:
        listed = [
            {
                "automation": c.automation,
                "suite": c.suite,
                "caseId": c.case_id,
                "tags": c.tags,
                "file": c.file,
                "line": c.line,
            }
            for c in cases
        ]
        print_json({"cases": listed})
    else:
        for case in cases:
            say(
                f"{case.automation} / {case.suite} / {case.case_id}"
                + "".join(f"  #{tag}" for tag in case.tags)
            )
    return Exit.GREEN if cases else Exit.NO_PROOF


def print_coverage(coverage: Sequence[Coverage], root: Path) -> None:
    for each in coverage:
        counts = (
            f"{each.tools_called} of {each.tools} tools called"
            if each.tools
            else f"{each.rules_matched} of {each.rules} rules matched, "
            f"{each.clauses_covered} of {each.clauses} clauses seen both true and false"
        )
        say(f"{each.automation}: {counts}", bold=True)
        for gap in (*each.gaps, *each.dead):
            typer.echo(
                styled(f"    {gap.rule}: {gap.message}")
                + styled(f"  {place(root, gap.file, gap.line)}", dim=True)
            )
    say()
