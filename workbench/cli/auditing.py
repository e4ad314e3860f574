"""`export --format html`: the audit report of a folder, or of a release on the server."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from workbench.adapters.folder_run import FolderRun
from workbench.adapters.target import Target, refuse
from workbench.adapters.writing import write_whole
from workbench.apps.backtests.grouping import without_rare_values
from workbench.audit_report.evidence import Audited, AuditReport, Backtested, CaseLine, Run
from workbench.audit_report.rendering import render
from workbench.audit_report.summary import Tone
from workbench.cli.backtesting import BacktestOptions, fold_rows
from workbench.cli.output import Exit, print_json, say
from workbench.cli.progress import progress_bar
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.core.analysis.reports import Obligation, Progress, Safety
from workbench.core.analysis.safety import check_safety
from workbench.core.analysis.verify import verify
from workbench.core.formats.cases import read_cases
from workbench.core.formats.folder import find_project
from workbench.core.formats.hashing import connections_hash, content_hash
from workbench.core.formats.layout import owner_of
from workbench.core.model.effects import CannotRun
from workbench.core.testing.pacing import waits
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.selection import Selection

_EXITS = {Tone.GOOD: Exit.GREEN, Tone.NOTED: Exit.GREEN, Tone.FAILED: Exit.FAILED}
_SAID = {
    Exit.GREEN: ("The tests and checks hold.", "green"),
    Exit.FAILED: ("Something failed. Its first page says what.", "red"),
    Exit.NO_PROOF: ("The evidence is not complete. Its first page says what is open.", "yellow"),
}
_CONCLUSION = re.compile(rb'<meta name="casewright-conclusion" content="(\w+)">')
_WITHHELD = "An export starts no script, request, agent or model for a safety check"
_REMEDY = "The command casewright safety does, and can settle this."


def export_release(path: Path, number: int, out: Path, as_json: bool) -> Exit:
    name = syncing.scope_of(find_project(path), path).project
    file, client = _file(out, f"{name}-release-{number}"), Client(credentials.current())
    html = client.fetch("GET", f"{project_path(name)}/releases/{number}/audit-report")
    if not (found := _CONCLUSION.search(html)):
        raise RemoteError(f"{client.url} does not answer as a Casewright server does.")
    return _finish(file, html, found[1].decode(), (), as_json)


def export_folder(
    path: Path, out: Path, environment: str | None, rows: BacktestOptions | None, as_json: bool
) -> Exit:
    with closing(FolderRun(path, RunOptions(environment))) as run:
        target = run.target
        if target.within:
            refuse("A report is of all an automation's cases. Give its folder, or the project's.")
        if not target.names:
            refuse("There is no automation to report on yet.")
        file = _file(out, target.project.name)
        _keep_out_of_hashes(target, file)
        backtests = _backtests(target, rows) if rows else {}
        with progress_bar(as_json) as progress:
            subjects = tuple(
                replace(each, backtest=backtests.get(each.name))
                for each in _examined(run, progress)
            )
    touched = {
        path: data
        for path, data in target.files.items()
        if any(target.project.touches(name, path) for name in target.names)
    }
    made = render(AuditReport(target.project, touched, subjects, datetime.now(UTC)))
    return _finish(file, made.html, made.conclusion.tone, subjects, as_json)


def _file(out: Path, stem: str) -> Path:
    if out.is_dir():
        return out / f"{stem}-audit.html"
    if out.suffix.lower() not in (".html", ".htm"):
        refuse(f"--out takes a file that ends in .html, or a folder that exists. {out} is neither.")
    return out


def _keep_out_of_hashes(target: Target, file: Path) -> None:
    real, root, project = file.resolve(), target.root.resolve(), target.project
    path = real.relative_to(root).as_posix() if real.is_relative_to(root) else ""
    is_owned = owner_of(path) in project.automations.keys() - project.rulesets.keys()
    if path and (is_owned or any(project.is_code_of(name, path) for name in project.automations)):
        refuse(f"{file} would become part of the content that it reports on. Choose another --out.")


def _backtests(target: Target, options: BacktestOptions) -> dict[str, Backtested]:
    name = target.only_automation()
    if name not in target.project.rulesets or name not in target.names:
        refuse("A back-test is of a rule set. Give a rule set's folder.")
    if not options.against:
        refuse("Say what to compare with: --against another copy, git:REF or release:N.")
    done = fold_rows(target, name, options)
    made = Backtested(
        f"the dataset {options.rows.name}",
        f"the version at {options.against}",
        "",  # A commit or a release comes without its cases, which a content hash covers.
        datetime.now(UTC),
        done.question,
        without_rare_values(done.figures, done.question, done.versions),
        warnings=tuple(done.warnings),
    )
    return {name: made}


def _examined(run: FolderRun, progress: Progress) -> Iterator[Audited]:
    target, now = run.target, datetime.now(UTC)
    project, files, suites = target.project, target.files, target.suite_tally()
    cases: dict[str, list[CaseLine]] = defaultdict(list)
    for done, result in enumerate(run.results(run.cases), 1):
        suites.add(result)
        cases[result.automation].append(CaseLine.of(result))
        progress(done, len(run.cases), "")
    rates = suites.judge(Selection(), "")
    used = {each for name in target.names for each in project.uses(name)}
    for name in project.automations:
        if name not in target.names and name not in used:
            continue
        hashes = content_hash(project, files, name), connections_hash(project, name)
        subject = Audited(name, *hashes, is_only_used=name not in target.names)
        if not subject.is_only_used:
            own = tuple(each for each in rates if each.automation == name)
            subject = replace(
                subject,
                run=Run(run.environment, now, tuple(cases[name]), own),
                verification=verify(project, files, [name], now, progress),
                verified_at=now,
                safety=_safety(target, name, now, progress),
                safety_at=now,
            )
        yield subject


def _safety(target: Target, name: str, now: datetime, progress: Progress) -> Safety:
    """With no outside, since `safety` asks models and runs scripts that `test` would not."""
    project, files = target.project, target.files

    def withheld(name: str) -> NoReturn:
        raise CannotRun(f"{_WITHHELD}.")

    def told(owed: Obligation) -> Obligation:
        if _WITHHELD in owed.message:
            return replace(owed, message=f"{_WITHHELD}. {_REMEDY}")
        if not owed.met and owed.needs == "effect-asserted" and needs_outside():
            return replace(owed, message=f"No case that runs here shows it. {_WITHHELD}. {_REMEDY}")
        return owed

    def needs_outside() -> bool:
        cases = read_cases(project, files, name, [])
        return bool(project.simulator_folders(name)) or any(waits(project, each) for each in cases)

    found = check_safety(project, files, [name], now, outside_for=withheld, progress=progress)
    return replace(found, obligations=tuple(map(told, found.obligations)))


def _finish(
    file: Path, html: bytes, conclusion: str, subjects: tuple[Audited, ...], as_json: bool
) -> Exit:
    write_whole(file.resolve(), html)
    code = next((code for tone, code in _EXITS.items() if tone == conclusion), Exit.NO_PROOF)
    hashes = {each.name: each.content_hash for each in subjects}
    if as_json:
        answer = {"files": [str(file)], "conclusion": conclusion}
        print_json(answer | ({"contentHashes": hashes} if hashes else {}))
        return code
    for name, hashed in hashes.items():
        say(f"{hashed}  {name}", dim=True)
    text, colour = _SAID[code]
    say(f"Wrote {file}. {text}", colour, bold=True)
    return code
