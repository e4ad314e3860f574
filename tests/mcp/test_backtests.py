"""An agent starts a back-test and reads its figures, but never a row."""

from tests.fixtures.lender import LOANS, history_csv, stricter_draft, upload
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.services.cancel_backtest import cancel_backtest
from workbench.core.language.codec import to_json
from workbench.mcp.catalogue import call

ASKED = {"name": "loan", "dataset": "history.csv", "wait": 0}


def test_an_agent_reads_figures_and_nothing_of_a_row(owner, make_project, work):
    project = make_project("lender", LOANS)
    stricter_draft(owner, project)
    upload(owner, project, history_csv(40) + b"A-40,a-private-word,700,north,,\n")
    assert call(owner, "list_datasets", {}).data["datasets"][0]["rows"] == 41
    assert call(owner, "backtest", ASKED | {"dataset": "hist"}).data["nearest"] == ["history.csv"]
    started = call(owner, "backtest", ASKED | {"sums": ["lent"], "split": "email"})
    assert "get_run" in started.text and "same" not in started.data
    work()
    answer = call(owner, "get_run", {"id": started.data["id"]})
    assert "36 same, 4 different, 1 cannot tell" in answer.text
    assert "approve → decline: 4" in answer.text and answer.data["different"] == 4
    assert not any(word in to_json(answer) for word in (b"@example", b"private", b"pin-"))
    second = call(owner, "backtest", ASKED).data["id"]
    cancel_backtest(owner, Backtest.objects.get(pk=second))
    assert call(owner, "get_run", {"id": second}).data["code"] == "not-decided"
