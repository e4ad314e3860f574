"""Packed values: what is stored, and when it is unpacked."""

from datetime import date
from decimal import Decimal
from uuid import uuid4

import msgspec
import pytest

from workbench.apps.accounts.models import User
from workbench.apps.analyses.models import Analysis, Break
from workbench.apps.projects.models import Automation, Case, Project
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.suggestions.models import Suggestion
from workbench.core.model.problems import Problem
from workbench.infra import fields

CASE = {"on": date(2026, 1, 2), "total": Decimal("1.10")}
TEXT = '{"on":{"$date":"2026-01-02"},"total":{"$number":"1.10"}}'


@pytest.fixture
def row(db):
    user, project = User.objects.create(username="ada"), Project.objects.create(name="shop")
    return Suggestion.objects.create(project=project, user=user, by_ai=False, case=CASE)


@pytest.fixture
def calls(monkeypatch):
    made = []
    for name in ("pack", "unpack"):
        real = getattr(fields, name)
        monkeypatch.setattr(fields, name, lambda *a, n=name, f=real: made.append(n) or f(*a))
    return made


def test_a_value_is_stored_as_its_text_and_comes_back_with_its_types(row):
    assert Suggestion.objects.values_list("packed_case", flat=True).get() == TEXT
    assert repr(Suggestion.objects.get().case) == repr(CASE)
    assert repr(Suggestion.objects.defer("case").get().case) == repr(CASE)


@pytest.mark.parametrize(("value", "text"), [(None, ""), ({}, "{}"), (CASE, TEXT)])
def test_an_update_takes_a_value_or_its_text(row, value, text):
    for given in (value, text):
        Suggestion.objects.update(case={"other": 1})
        Suggestion.objects.update(case=given)
        found = Suggestion.objects.get()
        assert (found.packed_case, found.case) == (text, value)


def test_moving_rows_about_neither_packs_nor_unpacks(row, calls):
    loaded = Suggestion.objects.get()
    loaded.save()
    loaded.refresh_from_db()
    loaded.pk = uuid4()
    Suggestion.objects.bulk_create([loaded])
    Suggestion.objects.bulk_update([loaded], ["case"])
    assert list(Suggestion.objects.values_list("case", flat=True)) == [TEXT, TEXT]
    assert calls == []
    assert loaded.case is loaded.case
    assert calls == ["unpack"]


def test_what_was_read_is_outdated_by_a_write_and_by_a_refresh(row):
    assert row.case == CASE
    row.case = {"n": 1}
    assert row.case == {"n": 1}
    row.refresh_from_db()
    assert row.case == CASE


def test_an_empty_column_is_not_taken_for_a_value_that_is_required():
    with pytest.raises(msgspec.DecodeError):
        _ = TestRun().request


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (TestRun, "request", RunRequest(tags=("é",), fail_fast=True, failed_in=uuid4())),
        (Automation, "problems", (Problem("a.yaml", 3, 'Say "no".'),)),
        (Case, "tags", ("$date", "naïve\n")),
        (Analysis, "breaks", [Break("discount", "seal", "never-negative")]),
    ],
)
def test_the_columns_that_are_written_or_searched_as_plain_json_hold_just_that(model, name, value):
    row = model(**{name: value})
    assert getattr(row, f"packed_{name}") == msgspec.json.encode(value).decode()
    assert getattr(row, name) == value
