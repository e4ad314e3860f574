"""Writes this release's database and backup here: `python -m tests.releases.make`.

Never remake an old one.
"""

import lzma
import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from tests.fixtures.greeter import GREETER, SCRIPT
from tests.fixtures.shop import RULES, SHOP

HERE = Path(__file__).parent
KEY = "the key of the databases in tests/releases, which guards nothing"
SECRET = "a made-up token"
WEBHOOK = "http://127.0.0.1:9/made-up"
WAITS = b"rules: [{name: ask, then: [{human: manager, prompt: May it go}, {set: {done: true}}]}]"


def databases():
    return sorted(HERE.glob("*.sqlite3.xz"))


def backups():
    return sorted(HERE.glob("*.backup.zip"))


def unpack(packed, folder):
    folder.mkdir(exist_ok=True)
    (folder / "secret-key").write_text(KEY)
    (folder / "casewright.sqlite3").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder / "casewright.sqlite3"


def fill():
    from tests.fixtures.shipping import release_all, rewrite
    from workbench.apps.accounts.actor import Actor
    from workbench.apps.accounts.services.users import ensure_user
    from workbench.apps.analyses.models import Analysis
    from workbench.apps.analyses.services.start_analysis import start_analysis
    from workbench.apps.analyses.work.analysing import work_on_analysis
    from workbench.apps.executions.services.execute import execute
    from workbench.apps.projects.services.create_project import create_project
    from workbench.apps.projects.services.members import add_member
    from workbench.apps.projects.services.secrets import set_secret
    from workbench.apps.releases.services.add_comment import add_comment
    from workbench.apps.releases.services.ask_for_review import ask_for_review
    from workbench.apps.releases.services.decide import decide
    from workbench.apps.releases.services.promote import promote
    from workbench.apps.releases.services.set_gate import set_gate
    from workbench.apps.runs.models import Chunk
    from workbench.apps.runs.request import RunRequest
    from workbench.apps.runs.services.say import say
    from workbench.apps.runs.services.start_chat import Opening, start_chat
    from workbench.apps.runs.services.start_run import start_run
    from workbench.apps.runs.work.dispatch import work_on_chunk

    owner, reviewer = Actor(ensure_user("admin")), Actor(ensure_user("reviewer"))
    files = SHOP | GREETER | {"rulesets/approval/ruleset.yaml": WAITS}
    project = create_project(owner, "shop", files)
    set_gate(owner, project, require_tests=False)
    add_member(owner, project, reviewer.name, "reviewer")
    set_secret(owner, project, "SHOP_TOKEN", SECRET)
    rewrite(owner, project, RULES, b"a tenth off", b"ten percent off")
    named = {each.name: each for each in project.automations.all()}

    red, _ = (start_run(owner, project, named[n], RunRequest()) for n in ("discount", "shipping"))
    while chunk := Chunk.objects.filter(state="queued").first():
        work_on_chunk(chunk.pk)
    add_comment(reviewer, red.results.get(case_id="wrong"), "The case is wrong.", "case")
    say(owner, start_chat(owner, named["greeter"], Opening(mocks=SCRIPT)), "Hello")
    start_analysis(owner, named["discount"], "verify")
    while analysis := Analysis.objects.filter(status="queued").first():
        work_on_analysis(str(analysis.pk))
    decide(reviewer, ask_for_review(owner, named["shipping"]), True, "Read and agreed.")
    promote(owner, release_all(owner, project), "dev")
    execute(owner, named["approval"], "dev", {"order": "A-17"})
    fill_lender(owner)


def fill_lender(owner):
    """What can be stored since 0.2.0. The project and its rule set end up with other names."""
    from tests.fixtures.lender import LOANS, history_csv, stricter_draft, upload
    from workbench.apps.accounts.claims import Vouched
    from workbench.apps.backtests.models import BacktestPart
    from workbench.apps.backtests.services.start_backtest import start_backtest
    from workbench.apps.backtests.work import conclude, work_on_part
    from workbench.apps.executions.services.execute import execute
    from workbench.apps.notifications.services.webhooks import add_webhook
    from workbench.apps.operations.periods import Periods
    from workbench.apps.operations.services.erase_executions import erase_by_reference
    from workbench.apps.operations.services.set_retention import set_retention
    from workbench.apps.projects.services.create_project import create_project
    from workbench.apps.projects.services.group_roles import map_group
    from workbench.apps.projects.services.rename import preview_rename, rename
    from workbench.apps.projects.services.rename_project import rename_project
    from workbench.apps.projects.services.sign_on import admit
    from workbench.apps.releases.services.set_gate import set_gate
    from workbench.core.renaming.planning import RenameRequest

    project = create_project(owner, "lender", LOANS)
    set_gate(owner, project, require_tests=False)
    loan = stricter_draft(owner, project)
    for reference in ("kept", "forgotten"):
        execute(owner, loan, "dev", {"amount": 1000, "score": 700}, reference=reference)
    erase_by_reference(owner, project, "forgotten")
    backtest = start_backtest(owner, loan, upload(owner, project, history_csv(40)), sums=["lent"])
    while part := BacktestPart.objects.filter(state="queued").first():
        work_on_part(part.pk)
    conclude(str(backtest.pk))
    add_webhook(owner, project, "chat", WEBHOOK, "slack", ["run.red"])
    map_group(owner, project, "risk", "reviewer")
    admit(Vouched("https://id.example", "7", "rita@example.com", ("risk",)), timedelta(days=14))
    set_retention(owner, project, Periods(transcript_days=30))
    request = RenameRequest("loan", "credit")
    rename(owner, project, request, preview_rename(owner, project, request)[0].number)
    rename_project(owner, project, "bank")


def main():
    import django
    from django.core.management import call_command

    from workbench.config.startup import configure

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CASEWRIGHT_DATA=folder, CASEWRIGHT_SECRET_KEY=KEY)
        os.environ.update(DATABASE_URL="", REDIS_URL="")
        configure()
        django.setup()
        call_command("migrate", verbosity=0)
        fill()
        call_command("backup", str(HERE / f"{version('casewright')}.backup.zip"))
        compact = Path(folder, "compact")
        with closing(sqlite3.connect(Path(folder, "casewright.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [str(compact)])
        packed = lzma.compress(compact.read_bytes())
    (HERE / f"{version('casewright')}.sqlite3.xz").write_bytes(packed)


if __name__ == "__main__":
    main()
