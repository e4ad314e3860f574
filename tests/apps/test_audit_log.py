from uuid import uuid4

import pytest

from workbench.apps.accounts.models import AuditEntry
from workbench.apps.projects.audit_log import in_words


@pytest.mark.parametrize(
    ("action", "subject", "words"),
    [
        ("comment.add", "gold in run {}", "commented on a result of gold"),
        ("comment.add", "review in run 2 in run {}", "commented on a result of review in run 2"),
        ("comment.add", "review {}", "commented on a review"),
        ("execution.answer", "check: it: {}", "answered the step check: it"),
        ("run.start", "{}", "started a test run"),
    ],
)
def test_an_entry_in_words_has_no_id(action, subject, words):
    assert in_words(AuditEntry(action=action, subject=subject.format(uuid4()))) == words
