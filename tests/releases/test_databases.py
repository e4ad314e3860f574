"""What an earlier release stored still opens, and means the same."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connections

from tests.operations.test_backups import manage
from tests.releases.make import KEY, SECRET, WEBHOOK, backups, databases, unpack
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.analyses.queries import latest_analysis
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.queries import figures_of
from workbench.apps.backtests.rows import rows_behind
from workbench.apps.executions.queries import waiting_for
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute
from workbench.apps.operations.backups import tables
from workbench.apps.operations.periods import Periods, periods_of
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import project_named
from workbench.apps.projects.services.rebuild_index import rebuild_index
from workbench.apps.projects.snapshots import numbered_snapshot
from workbench.apps.projects.vault import Vault, unseal
from workbench.apps.releases.comments import comments_on_run
from workbench.apps.releases.gate import gate
from workbench.apps.releases.queries import released_in
from workbench.apps.runs.queries.chats import list_chats, turns_of
from workbench.apps.runs.queries.report import run_report
from workbench.apps.runs.queries.results import get_result
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.notes import Which

ROOT = Path(__file__).parents[2]


def test_each_release_has_a_database_and_a_backup_and_every_model_change_its_migration(db):
    released = re.findall(r"^## (\d[\d.]+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert [each.name for each in databases()] == sorted(f"{n}.sqlite3.xz" for n in released)
    assert [each.name for each in backups()] == sorted(f"{n}.backup.zip" for n in released)
    call_command("makemigrations", check=True, dry_run=True)


def restored(backup, folder):
    manage(folder, "restore", backup, "--keep-waiting", CASEWRIGHT_SECRET_KEY=KEY)
    return folder / "casewright.sqlite3"


def cells(database):
    """Every table's rows, by column."""
    with closing(sqlite3.connect(database)) as opened:
        opened.row_factory = sqlite3.Row
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        names = [row[0] for row in opened.execute(listed)]
        return {n: [dict(row) for row in opened.execute(f'SELECT * FROM "{n}"')] for n in names}


@pytest.mark.parametrize("packed", databases(), ids=lambda path: path.name)
def test_migrating_loses_no_row_and_changes_no_cell(packed, db, tmp_path):
    before = cells(database := unpack(packed, tmp_path))
    with tables.staging(database) as old:
        tables.migrate(old)
    after = cells(database)
    assert sum(map(len, before.values())) > 100
    lost = [
        (table, row)
        for table, rows in before.items()
        for row in rows
        if not any(row.items() <= kept.items() for kept in after[table])
    ]
    assert lost == []


@pytest.mark.parametrize("packed", databases() + backups(), ids=lambda path: path.name)
def test_it_migrates_and_all_in_it_reads_back(packed, db, tmp_path, settings, client):
    settings.SECRET_KEY, is_first = KEY, packed.name.startswith("0.1.0.")
    database = (restored if packed.suffix == ".zip" else unpack)(packed, tmp_path / "data")
    with tables.staging(database) as old:
        tables.migrate(old)
        models = apps.get_models(include_auto_created=True)
        tables.replace_rows(models, old, connections["default"])
    owner, project = Actor(User.objects.get(username="admin")), Project.objects.get(name="shop")
    # Hashes that this release computes must equal those that the runs and versions hold.
    rebuild_index(project)
    named = {each.name: each for each in project.automations.all()}

    rules = [numbered_snapshot(project, n).files[named["discount"].file] for n in (1, 2)]
    assert b"a tenth off" in rules[0] and b"ten percent off" in rules[1]
    assert Vault(project).read("SHOP_TOKEN") == SECRET

    red = project.runs.get(automation=named["discount"])
    verdicts = {each.case_id: each.verdict for each in run_report(owner, red).results}
    assert verdicts == {"gold": "passed", "basic": "passed", "wrong": "failed"}
    (comment,) = comments_on_run(owner, red)
    assert (comment.text, comment.author.username) == ("The case is wrong.", "reviewer")
    assert get_result(owner, red, comment.position)

    (chat,) = list_chats(owner, project)
    assert [turn.observed.reply for turn in turns_of(owner, chat)] == ["Good day."]
    analysis = latest_analysis(owner, named["discount"], "verify")
    assert analysis.report.score and not analysis.is_stale

    shipping = gate(owner, named["shipping"])
    assert shipping.is_published and shipping.latest.certifying_run == shipping.run.run
    # The first release passed cases that later ones fail, so its runs open no gate.
    assert shipping.run.green and (shipping.certifying is None) == is_first
    assert [each.note for each in shipping.approvals] == ["Read and agreed."]
    assert released_in(project, "dev").versions.count() == len(named)

    (step,) = waiting_for(owner)
    client.force_login(owner.user)
    for path in (red.path, red.results.first().path, shipping.review.path, step.execution.path):
        assert client.get(path, follow=True).status_code == 200, path
    done = answer_step(owner, step.execution, {}, step.step)
    assert (done.status, done.observed.context) == ("completed", {"order": "A-17", "done": True})
    if not is_first:
        check_the_lender(owner)


def check_the_lender(owner):
    project = project_named("lender")
    rebuild_index(project)
    credit = project.automations.get()
    assert (project.name, credit.name) == ("bank", "credit")

    erased, kept = credit.executions.order_by("-created_at")
    assert (erased.status, erased.reference, kept.reference) == ("erased", None, "kept")
    assert execute(owner, credit, "dev", kept.input).observed.context == kept.observed.context

    backtest = Backtest.objects.get(automation=credit)
    figures = figures_of(owner, backtest)
    assert (figures.same, figures.different, figures.cannot_tell) == (36, 4, 0)
    changed = rows_behind(owner, backtest, Which(ending=Ending.DIFFERENT))
    assert [row.id for row in changed.rows] == ["A-2", "A-12", "A-22", "A-32"]

    webhook = project.webhooks.get()
    assert unseal(project.pk, webhook.sealed_as, webhook.sealed_url) == WEBHOOK
    assert project.members.get(user__email="rita@example.com").role == "reviewer"
    assert periods_of(owner, project) == Periods(transcript_days=30)
