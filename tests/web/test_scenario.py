"""The scenario form, drawn and posted back as a browser would."""

from datetime import UTC, date, datetime
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.desk import DESK
from workbench.core.formats.loading import load_project
from workbench.core.language.values import same
from workbench.core.yaml.nodes import parse_value
from workbench.web.scenario.form import ScenarioError, read_scenario, scenario_form
from workbench.web.scenario.sheet import field_text

PROJECT = load_project(DESK)


class Browser(HTMLParser):
    """Collects what a form would post."""

    def __init__(self):
        super().__init__()
        self.fields, self.templates, self.typing = [], 0, False

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        self.templates += tag == "template"
        if self.templates or (given.get("type") == "radio" and "checked" not in given):
            return
        if tag in ("input", "select", "textarea"):
            self.fields.append([given["name"], given.get("value", "")])
            self.typing = tag == "textarea"
        elif tag == "option" and "selected" in given:
            self.fields[-1][1] = given["value"]

    def handle_endtag(self, tag):
        self.templates -= tag == "template"
        self.typing = False

    def handle_data(self, data):
        if self.typing:
            self.fields[-1][1] = data.removeprefix("\n").replace("\n", "\r\n")


def posted(document, typed=(), added=()):
    browser = Browser()
    form = scenario_form(PROJECT, "refunds", document)
    browser.feed(render_to_string("scenario/fields.html", {"scenario": form}))
    data = QueryDict(mutable=True)
    for name, value in browser.fields:
        data.appendlist(name, value)
    for key, text in dict(typed).items():
        if key in data:
            data[key] = text
        else:
            texts = data.getlist("case.input.text")
            texts[data.getlist("case.input.key").index(key)] = text
            data.setlist("case.input.text", texts)
    for key, text in added:
        for column, value in {"key": key, "text": text, "kept": "", "type": ""}.items():
            data.appendlist(f"case.input.{column}", value)
    return read_scenario(data)


def inputs(**context):
    return {"input": {"context": context}}


@pytest.mark.parametrize(
    "document",
    [
        {},
        inputs(tier="platinum", total="lots", receipt=None, bought="soon", message=""),
        inputs(order={"code": "007", "items": [Decimal(1)]}, message="two\nlines\n"),
        inputs(**{"order.code": "1.10", "extra": {}, "flag": "true", "bought": date(2026, 1, 2)}),
        inputs(total={"DataType": "Number", "Value": "12.50"}, lines=[]),
        inputs(lines=[{"sku": "A", "price": Decimal("1.50"), "gift": True}, {}]),
        {"asOf": datetime(2026, 1, 15, 9, 0, 0, 5, UTC)},
        {"asOf": date(2026, 1, 15)},
        {
            "mocks": [
                {"action": "pay", "error": "busy", "times": Decimal(1)},
                {"action": "pay", "when": {"key": "amount", "equals": "5"}, "outputs": {}},
                {"action": "pay", "when": {"key": "amount", "lessThan": Decimal(5)}},
                {"ai": "message", "question": "Upset?", "matches": False, "times": Decimal(2)},
                {"human": "manager", "outputs": {"approved": True}},
            ]
        },
    ],
)
def test_an_untouched_form_gives_its_document_back(document):
    assert same(posted(document), document)


def test_typed_text_is_read_by_the_declared_type():
    typed = {"order.code": "00170", "total": "12.50", "receipt": "false", "tier": ""}
    found = posted(inputs(tier="gold"), typed, added=[("tags", "[a, 2]"), ("", "")])
    expected = {"order.code": "00170", "total": Decimal("12.50"), "receipt": False}
    assert same(found, inputs(**expected, tags=["a", Decimal(2)]))


def test_the_clock_is_shown_in_the_projects_time_zone():
    form = scenario_form(PROJECT, "refunds", {"asOf": datetime(2026, 1, 15, 9, tzinfo=UTC)})
    assert form.as_of == "2026-01-15T11:00"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"added": [("", "5")]}, "has no key"),
        ({"added": [("total", "5")]}, "total is given twice"),
        ({"typed": {"case.mock.0.times": "often"}}, "whole number"),
        ({"typed": {"case.mock.0.when-key": "amount"}}, "Say what amount must be"),
        ({"typed": {"case.mock.0.kept": "{"}}, "arrived damaged"),
    ],
)
def test_a_faulty_form_says_what_to_put_right(changes, message):
    with pytest.raises(ScenarioError, match=message):
        posted(inputs(total=Decimal(1)) | {"mocks": [{"action": "pay"}]}, **changes)


texts = st.text("ab 1.:#,-[]{}'\"\n\\é", max_size=6) | st.sampled_from(
    ["true", "null", "2026-01-02"]
)
scalars = texts | st.booleans() | st.none() | st.decimals(-999, 999, places=2)
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(texts, v), max_leaves=5)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(values)
def test_a_values_text_reads_back_as_that_value(value):
    assert same(parse_value(field_text(value)), value)
