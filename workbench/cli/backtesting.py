"""`what-if --rows`: a back-test on a folder."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import typer
from msgspec.structs import replace

from workbench.adapters.git_versions import definitions_at
from workbench.adapters.pool import pool, workers_for
from workbench.adapters.row_files import out_format, read_rows, rows_file
from workbench.adapters.target import Target, refuse, stream_target
from workbench.cli.backtest_report import print_backtest
from workbench.cli.output import Exit, print_json
from workbench.cli.progress import progress_bar
from workbench.core.backtest.changed_rows import Changed, Untold, headings_of, summary_of, values_of
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.figures import Figures, merge, report
from workbench.core.backtest.folding import Backtest
from workbench.core.backtest.notes import Which
from workbench.core.backtest.question import Question, ask, read_mocks
from workbench.core.datasets.records import Layout, Piece
from workbench.core.datasets.writing import Form
from workbench.core.formats.cases import read_case
from workbench.core.formats.folder import find_project, read_folder
from workbench.core.formats.loading import load_project
from workbench.core.formats.renames import new_names
from workbench.core.language.codec import pack, unpack
from workbench.core.language.values import Context
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.renaming.earlier import files_as
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.yaml.nodes import parse_value

MOST_CHANGED, MOST_UNTOLD = 10, 1000  # that are listed without --out


@dataclass(frozen=True)
class BacktestOptions:
    """The flags of a back-test, as `what-if` and `export` take them."""

    rows: Path
    against: str | None
    settings: Context
    by: str | None
    sums: Sequence[str]
    split: str | None
    mocks: Sequence[str]
    as_of: str | None
    out: Path | None
    workers: int | None
    as_json: bool


class FinishedBacktest(NamedTuple):
    """What a back-test on a folder found. `versions` are the old one and the new."""

    question: Question
    figures: Figures
    changed: list[Changed]
    untold: list[Untold]
    warnings: list[str]
    versions: tuple[ParsedProject, ParsedProject]


class _ComparedPiece(NamedTuple):
    """What a worker sends back of one piece."""

    figures: Figures
    changed: list[Changed]
    untold: list[Untold]
    written: bytes


def open_ruleset(path: Path) -> tuple[Target, str]:
    """The rule set that `--rows` is for. Its cases are not read, so outdated ones do no harm."""
    target, _ = stream_target(path)
    project = target.project
    if not project.automations and project.problems:
        raise ProblemsError(project.problems)
    name = target.only_automation()
    if problems := project.problems_of(name) if name in project.automations else project.problems:
        raise ProblemsError(problems)
    if name not in project.rulesets:
        refuse(f"--rows is for a rule set, and {path} holds none.")
    return target, name


def backtest(target: Target, name: str, options: BacktestOptions) -> NoReturn:
    question, figures, changed, untold, warnings, _ = fold_rows(target, name, options)
    if options.as_json:
        listed = {"differentRows": changed, "cannotTellRows": untold, "warnings": warnings}
        print_json(report(question, figures) | listed)
    else:
        print_backtest(question, figures, changed, untold, warnings, options.out)
    raise typer.Exit(Exit.NO_PROOF if figures.cannot_tell or not figures.total else Exit.GREEN)


def fold_rows(target: Target, name: str, options: BacktestOptions) -> FinishedBacktest:
    if options.against is None and not options.settings:
        refuse(
            "Say what to compare with: --against FOLDER for another copy of the project, "
            "--against git:REF for a commit, or --set KEY=VALUE for other inputs."
        )
    files = target.files if options.against is None else _files_of(options.against, target, name)
    files, before = _version(files, target, name, options.against or "")
    versions = before, target.project
    format = options.out and out_format(options.out, options.rows)
    with progress_bar(options.as_json) as show:
        show(0, 0, f"Reading {options.rows}")
        dataset = read_rows(options.rows, [Vocabulary.of(each, name) for each in versions])
    layout = dataset.layout
    question = ask(
        name,
        versions,
        layout.headings,
        by=options.by,
        sums=options.sums,
        split=options.split,
        mocks=read_mocks(name, versions, map(parse_value, options.mocks)),
        as_of=read_case(
            target.project, name, {"asOf": options.as_of} if options.as_of else {}
        ).as_of,
        settings=options.settings,
    )
    warnings = Backtest(question, *versions, layout).warnings
    form = Form(format, headings_of(question, layout)) if format else None
    start = partial(_start, pack(question), files, target.files, layout, form)
    figures, changed, untold = Figures(), list[Changed](), list[Untold]()
    with ExitStack() as stack:
        mapped = stack.enter_context(pool(start, workers_for(layout.pieces, options.workers)))
        write = options.out and form and stack.enter_context(rows_file(options.out, form))
        show = stack.enter_context(progress_bar(options.as_json))
        for done in mapped(dataset.pieces()):
            figures = merge([figures, done.figures])
            changed += done.changed[: MOST_CHANGED - len(changed)]
            untold += done.untold[: MOST_UNTOLD - len(untold)]
            if options.out and write:
                out_format(options.out, options.rows, figures.different + figures.cannot_tell)
                write(done.written)
            show(figures.total, layout.rows, f"{figures.total:,} of {layout.rows:,} rows")
    return FinishedBacktest(question, figures, changed, untold, warnings, versions)


def _files_of(against: str, target: Target, name: str) -> Files:
    """Of the version that `--against` names."""
    if against.startswith("git:"):
        return definitions_at(target.root, against.removeprefix("git:"))
    if against.startswith("release:"):
        from workbench.cli.remote.releases import released_files

        return released_files(target.root, against.removeprefix("release:"), name, target.files)
    folder = Path(against).expanduser()
    if not against or not folder.exists():
        refuse(f'--against: there is no folder "{against}". For a commit, write git:{against}.')
    root = find_project(folder)
    # Any folder inside this project would find it again, and then nothing would ever differ.
    own = (root, root / "project.yaml", root / "rulesets", root / "rulesets" / name)
    if root == target.root and not any(each.exists() and folder.samefile(each) for each in own):
        refuse(f"--against: {against} has no project.yaml, so it is no copy of the project.")
    return read_folder(root, everything=False)


def _version(files: Files, target: Target, name: str, against: str) -> tuple[Files, ParsedProject]:
    """Under the target's names, so that a rename is no difference."""
    project = load_project(files)
    renamed = new_names(files, target.files, project.automations)
    names = {old: new for old, new in renamed.items() if new in target.project.automations}
    then = next((old for old, new in names.items() if new == name), name)
    if problems := project.problems_of(then) if then in project.automations else ():
        place = f"{against.rstrip('/')}{':' if against.startswith(('git:', 'release:')) else '/'}"
        raise ProblemsError(replace(each, file=place + each.file) for each in problems)
    if names:
        files = files_as(project, files, names)
        project = load_project(files)
    if name not in project.rulesets:
        refuse(f'--against: {against} has no rule set "{name}", so there is nothing to compare.')
    return files, project


def _start(
    question: str, before: Files, after: Files, layout: Layout, form: Form | None
) -> Callable[[Piece], _ComparedPiece]:
    versions = load_project(before), load_project(after)
    return partial(_work, Backtest(unpack(question, Question), *versions, layout), form)


def _work(test: Backtest, form: Form | None, piece: Piece) -> _ComparedPiece:
    part, details = test.fold_in_detail(piece, sys.maxsize if form else MOST_CHANGED)
    different = [each for each in details if each.replayed.ending is Ending.DIFFERENT]
    untold = part.notes.select(Which(Ending.CANNOT_TELL))
    return _ComparedPiece(
        part.figures,
        [summary_of(test, each) for each in different[:MOST_CHANGED]],
        [Untold(each.line, each.cause) for each in untold],
        form.encode(values_of(test, part.notes, each) for each in details) if form else b"",
    )
