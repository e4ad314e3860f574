import pytest

from tests.fixtures.transcripts import DAY, FALLBACK, bot, ended, row, topic, trace, user
from workbench.core.assistants.transcripts import cases_yaml, read_rows, suggest_cases
from workbench.core.assistants.transcripts.masking import CARD, IBAN, mask
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document
from workbench.core.formats.validation import validate


def suggested(*conversations):
    reading = read_rows(row(f"c{n}", *each) for n, each in enumerate(conversations))
    assert reading.problems == ()
    return suggest_cases(reading.transcripts)


def messages(case):
    return [step["input"]["message"] for step in case.document.get("steps", [case.document])]


def test_cases_load_as_they_were_suggested():
    odd = row("odd", user("no: [ä] # \x1b\n---\n'007'"), bot(FALLBACK))
    cases = suggest_cases(read_rows([*DAY, odd, row("quiet", user("null"))]).transcripts).cases
    project, loaded, problems = validate(
        {
            "project.yaml": b"name: p\nconnections: {bot: {type: directline, secret: '${S}'}}",
            "assistants/desk/assistant.yaml": b"connection: bot",
            "assistants/desk/tests/real.yaml": cases_yaml(cases).encode(),
        }
    )
    assert (problems, len(cases)) == ([], 4)
    assert [case_document(case) for case in loaded] == [case.document for case in cases]
    assert [case_document(read_case(project, "desk", c.document)) for c in cases] == [
        c.document for c in cases
    ]


def test_one_question_is_one_case_with_one_id_however_it_came_up():
    asked = [user("Do you sell gift cards?"), bot(FALLBACK)]
    (case,) = suggested(
        [user("Hours?"), bot("Nine to five."), *asked],
        [user("do you sell GIFT cards"), bot("I don't understand.")],
        [user("Hi"), bot("Hello"), *asked],
    ).cases
    assert (len(case.transcripts), messages(case)) == (3, ["do you sell GIFT cards"])
    assert case.document["expected"] == {
        "notContains": ["I don't understand", "I\u2019m not sure how to help"]
    }
    assert case.case_id == suggested(asked).cases[0].case_id


def test_a_short_answer_keeps_the_question_that_it_answered():
    cases = suggested(
        [user("Refund"), bot("Sure?"), user("yes"), bot(FALLBACK)],
        [user("Cancel"), bot("Sure?"), user("yes"), bot(FALLBACK)],
        [user("yes"), bot(FALLBACK)],
    ).cases
    assert list(map(messages, cases)) == [["Refund", "yes"], ["Cancel", "yes"], ["yes"]]


def test_a_number_that_was_asked_for_as_an_order_number_is_replayed_as_it_was():
    cases = suggested(
        [user("Refund"), bot("What is the order number?"), user("4255551234"), bot(FALLBACK)],
        [user("Ring me"), bot("Which number?"), user("4255551234"), bot(FALLBACK)],
    ).cases
    assert list(map(messages, cases)) == [["Refund", "4255551234"], ["Ring me", "+1 202 555 0100"]]
    assert [case.question for case in cases] == ["Refund", "Ring me"]


def test_words_that_change_or_that_good_replies_share_are_not_forbidden():
    thanks = "Kiitos kun otit yhteyttä asiakaspalveluumme tänään."
    reply = f"Tapahtui odottamaton virhe 8f3a-11 klo 10:02. {thanks}"
    (case,) = suggested(
        [user("Tilaus?"), trace("ErrorTraceData", errorCode="SystemError"), bot(reply)],
        [user("Auki?"), bot(f"Kyllä. {thanks}")],
    ).cases
    assert case.document["expected"] == {"notContains": ["Tapahtui odottamaton virhe"]}


@pytest.mark.parametrize(
    ("activities", "words"),
    [
        ([user("Refund"), bot("Fill in"), user("", value={"a": 1}), bot(FALLBACK)], "card"),
        ([user("Refund"), topic("Fallback"), bot("")], "not stored"),
        ([user("Refund"), topic("Fallback"), bot("E-4711")], "no words"),
        ([user("Refund"), bot("Done."), ended("Abandoned")], "no reply shows"),
    ],
)
def test_a_case_that_could_not_fail_is_left_out_with_the_reason(activities, words):
    suggestions = suggested(activities)
    assert suggestions.cases == ()
    assert [words in each.reason for each in suggestions.left_out] == [True]


def test_no_part_of_a_case_holds_an_address_or_a_number():
    said = "ada.l+x@aalto.test or +358 40 123 4567"
    cases = suggested(
        [user(f"Reach me at {said}"), topic("Fallback"), bot(f"What is {said}?! Say it again")]
    )
    text = cases_yaml(cases.cases)
    assert "Reach me at" in text
    assert [part for part in ("aalto", "358", "4567") if part in text] == []


@pytest.mark.parametrize(
    "number",
    [
        "(425) 555-1234",
        "425.555.1234",
        "+44 (0)20 7946 0958",
        "040-1234567",
        "4255551234",
        "555-1234",
        "06.12.34.56.78",
        "+1-425-555-1234",
    ],
)
def test_phone_numbers_are_masked(number):
    assert mask(f"I am on {number}.") == "I am on +1 202 555 0100."


@pytest.mark.parametrize(
    "text",
    [
        "order 1234567890",
        "ORD-123-456-7890",
        "on 2026-01-31 10:30",
        "31.1.2026",
        "$1 200 000.50",
        "A-17",
        "+1 202 555 0100",
    ],
)
def test_other_numbers_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("written", "stand_in"),
    [
        ("4111111111111111", CARD),
        ("500000000009", CARD),
        ("180000000000002", CARD),
        ("4111 1111 1111 1111", CARD),
        ("5555-5555-5555-4444", CARD),
        ("3782\u00a0822463\u00a010005", CARD),
        ("4111 1111 1111 1112", CARD),
        (" ".join("4242424242424242"), CARD),
        ("４２" * 8, CARD),
        ("DE89370400440532013000", IBAN),
        ("de89 3704 0044 0532 0130 00", IBAN),
        ("GB82 WEST 1234 5698 7654 32", IBAN),
        ("GB83 WEST 1234 5698 7654 32", IBAN),
        ("FR14 2004 1010 0505 0001 3M02 606", IBAN),
        ("NO9386011117947", IBAN),
    ],
)
def test_cards_and_ibans_are_masked_whatever_they_are_called(written, stand_in):
    for text in ("{}", "My account number is {} and thanks", "order 17: {}, expires 12/29"):
        masked = mask(text.format(written), "What is your account number?")
        assert masked == text.format(stand_in) == mask(masked)


def test_a_card_among_other_numbers_leaves_no_digit_of_its_own():
    assert mask("17 4242 4242 4242 4242 12/29") == f"17 {CARD} 12/29"
    assert mask("order 114-3941689-8772232 at 1767225600000 ms").startswith("order 114-3941689-")
