"""Uploading, storing and deleting datasets."""

import io
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.fixtures.lender import LOANS, applications, history_csv, stricter_draft, upload
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid, NotFound
from workbench.apps.accounts.models import AuditEntry
from workbench.apps.backtests import cutter
from workbench.apps.backtests.models import Backtest, BacktestPart, Dataset, StoredPiece
from workbench.apps.backtests.queries import figures_of, get_dataset, list_datasets
from workbench.apps.backtests.services.delete_dataset import delete_dataset
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.backtests.services.upload_dataset import upload_dataset
from workbench.apps.backtests.work import work_on_part
from workbench.apps.projects import converting
from workbench.apps.runs.work.sweeper import sweep
from workbench.core.model.problems import ProblemsError


@pytest.fixture
def project(make_project):
    return make_project("lender", LOANS)


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_workbook(rows):
    import openpyxl

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in ["Applications of last year"], [], list(rows[0]), *(list(r.values()) for r in rows):
        book.active.append(line)
    book.save(saved)
    return saved.getvalue()


def as_parquet(rows):
    import pyarrow.parquet

    saved = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.jsonl", as_json_lines), ("a.xlsx", as_workbook), ("a.parquet", as_parquet)],
)
def test_every_format_gives_the_figures_of_the_csv(owner, project, work, name, write):
    loan = stricter_draft(owner, project)
    datasets = [
        upload(owner, project, history_csv(30)),
        upload(owner, project, write(list(applications(30))), name),
    ]
    for dataset in datasets:
        start_backtest(owner, loan, dataset, sums=["lent"], split="region")
    work()
    plain, other = (figures_of(owner, dataset.backtests.get()) for dataset in datasets)
    assert (plain.different, other) == (3, plain)


def test_it_is_stored_compressed_and_changes_no_file(owner, project):
    data, before = history_csv(2500), project.automations.get().content_hash
    dataset = upload(owner, project, data, "C:\\exports\\history.csv")
    project.refresh_from_db()
    assert (dataset.name, dataset.rows, dataset.size) == ("history.csv", 2500, len(data))
    assert sum(len(each.data) for each in dataset.pieces.all()) < len(data) / 3
    assert (project.revision, project.automations.get().content_hash) == (1, before)
    assert AuditEntry.objects.get(action="dataset.upload").subject == "history.csv"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("empty.csv", b""),
        ("headings.csv", b"amount,score\n"),
        ("cut.xlsx", b"PK\x03\x04 and no more"),
        ("cut.parquet", b"PAR1\x15 and no more"),
    ],
)
def test_a_file_with_no_rows_to_read_is_refused_by_name(owner, project, name, data):
    with pytest.raises(ProblemsError, match=name):
        upload(owner, project, data, name)
    assert not Dataset.objects.exists()


@pytest.mark.parametrize("name", ["", " ", "a\0.csv", "a\n.csv", "x" * 300])
def test_it_needs_a_name(owner, project, name):
    with pytest.raises(Invalid, match="name"):
        upload(owner, project, history_csv(1), name)


def test_one_past_the_limit_is_not_read_to_its_end(owner, project, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    content = io.BytesIO(bytes(10 * 2**20))
    with pytest.raises(converting.TooLarge, match="up to 1 MB"):
        upload_dataset(owner, project, "large.csv", content)
    assert content.tell() <= 2 * 2**20


def test_one_that_takes_too_long_to_read_is_refused(owner, project, monkeypatch):
    monkeypatch.setattr(converting, "SECONDS", 0)
    with pytest.raises(converting.TooLarge, match="what-if --rows"):
        upload(owner, project, history_csv(1))


def cut_off(monkeypatch, happen):
    whole = cutter.compressed_pieces

    def pieces(file):
        for at, piece in enumerate(whole(file)):
            if at == 8:
                happen()
            yield piece

    monkeypatch.setattr(cutter, "compressed_pieces", pieces)


def sweep_later():
    Dataset.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))
    sweep()


def test_a_half_finished_upload_is_never_usable_and_is_swept(owner, project, monkeypatch):
    def die():
        raise KeyboardInterrupt

    kept = upload(owner, project, history_csv(1))
    cut_off(monkeypatch, die)
    with pytest.raises(KeyboardInterrupt):
        upload(owner, project, history_csv(9000))
    half = Dataset.objects.exclude(pk=kept.pk).get()
    sweep(everything=True)
    assert half.pieces.exists() and list(list_datasets(owner, project)) == [kept]
    with pytest.raises(NotFound):
        get_dataset(owner, half.pk)
    with pytest.raises(NotFound):
        start_backtest(owner, project.automations.get(), half, against="revision:1")
    sweep_later()
    assert (Dataset.objects.get(), StoredPiece.objects.get().dataset) == (kept, kept)


def test_an_upload_that_was_swept_meanwhile_says_so(owner, project, monkeypatch):
    cut_off(monkeypatch, sweep_later)
    with pytest.raises(Conflict, match="Send it again"):
        upload(owner, project, history_csv(9000))
    assert not Dataset.objects.exists() and not StoredPiece.objects.exists()


def test_deleting_leaves_nothing_of_it_even_under_a_worker(owner, ai, project, work):
    loan, dataset = stricter_draft(owner, project), upload(owner, project, history_csv(30))
    start_backtest(owner, loan, dataset)
    work()
    queued = start_backtest(owner, loan, dataset, sums=["lent"]).parts.get()
    with pytest.raises(Forbidden):
        delete_dataset(ai, dataset)
    delete_dataset(owner, dataset)
    work_on_part(queued.pk)
    assert [kind.objects.count() for kind in (Dataset, StoredPiece, Backtest, BacktestPart)] == [
        0
    ] * 4
    assert AuditEntry.objects.filter(action="dataset.delete").count() == 1
