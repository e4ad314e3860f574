"""The builder asks about what it would save as something other than it seems to be."""

import pytest

from workbench.core.yaml import typed

KEYS = ["total", "fee", "order.total"]


@pytest.mark.parametrize(
    ("text", "guess"),
    [
        *((each, "a formula") for each in ("total * 0.1", "price*2", "total * 10%", "total-fee")),
        *((each, "a formula") for each in ("total/2", "net + 5", "round(net, 2)", "=A1", "5 + 3")),
        *((each, "a formula") for each in ("today()", "if a then 1 else 2", "total > 100")),
        *((each, "a number") for each in ("1,000", "4,90", "15%", "€4.90", "20 €", "1 000")),
        ("order.total", "the key"),
        ("[1,000, 2,000]", "one value or several"),
    ],
)
def test_a_value_is_asked_about(text, guess):
    assert guess in typed.doubt_of_value(text, KEYS)


@pytest.mark.parametrize(
    "text",
    [
        *("gold", "in-progress", "n/a", "A-1", "2026-01-31", "10-20", "12:30", "00170", "-5", ""),
        *("Thank you - see you soon", "gold or silver", "total loss", "a@example.com", "*", "A+"),
        *('"total * 0.1"', "'1,000'", "{a: 1}", "[1, 2]", "https://example.com/a", "Yes - No"),
    ],
)
def test_plain_text_is_not(text):
    assert typed.doubt_of_value(text, KEYS) == ""


@pytest.mark.parametrize("text", ["1,000, 2,000", "1,5", "100,200,300", "€1,000", "5%, 10%"])
def test_a_list_is_asked_about(text):
    assert typed.doubt_of_values(text)


@pytest.mark.parametrize("text", ["1000, 2000", "1,2,3", "a,b", '"1,000", "5%"', "A1,B2"])
def test_a_plain_list_is_not(text):
    assert typed.doubt_of_values(text) == ""


def test_a_list_with_a_code_is_a_list_of_codes():
    assert typed.typed_list("00170, 10115") == ["00170", "10115"]
