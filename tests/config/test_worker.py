from unittest.mock import Mock, call

import pytest

from workbench.apps.runs.work import sweeper
from workbench.config import worker


@pytest.mark.parametrize("fault", [None, RuntimeError("the database is away")])
def test_work_that_is_not_overdue_is_taken_back_only_before_any_task_starts(
    monkeypatch, settings, fault
):
    settings.REDIS_URL = ""
    sweep, thread = Mock(side_effect=fault), Mock()
    monkeypatch.setattr(sweeper, "sweep", sweep)
    monkeypatch.setattr(worker, "threading", Mock(Thread=thread))
    monkeypatch.setattr(worker, "time", Mock(sleep=Mock(side_effect=[None, KeyboardInterrupt])))
    monkeypatch.setattr(worker, "connections", Mock())
    worker._start_sweeping()
    assert sweep.mock_calls == [call(everything=True)]
    with pytest.raises(KeyboardInterrupt):
        thread.call_args.kwargs["target"]()
    assert sweep.mock_calls[1:] == [call(everything=False)]
