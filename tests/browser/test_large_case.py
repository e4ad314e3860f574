from playwright.sync_api import expect

from tests.fixtures.shop import SHOP

FILE = "rulesets/discount/tests/large.yaml"
LETTER = "".join(f'      Line {n} of a <long> & "quoted" letter.\n' for n in range(25_000))
CASE = f"""caseId: large
input:
  context:
    tier: gold
    total: 10
    letter: |
{LETTER}expected:
  assertions: [{{key: total, equals: 10}}]
"""


def test_a_case_with_a_huge_input_opens_small_and_keeps_it_through_edits(
    page, serve_files, tolerated
):
    tolerated.append("400")
    shop = serve_files({**SHOP, FILE: CASE})
    opened = page.goto(shop.url("discount", tab="tests", case="large"))
    assert len(opened.body()) < 200_000
    editor = page.locator("[data-editor]")
    letter = editor.get_by_label("Value of letter")
    note = letter.input_value()
    assert "KB kept as it is" in note

    letter.fill(note + "x")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("the value would be lost")).to_be_visible()
    letter.fill(note)
    editor.get_by_label("Description").fill("Edited")
    page.keyboard.press("Control+s")
    expect(page.locator("[data-editor]:not([data-dirty], [aria-busy])")).to_be_visible()
    assert shop.files()[FILE] == CASE.replace("large\n", "large\ndescription: Edited\n")

    page.click("#run-case")
    expect(page.locator("#outcome")).to_contain_text("Passed")
    page.click("#show-whatif")
    whatif = page.locator("#whatif")
    whatif.get_by_label("total", exact=True).fill("11")
    assert len(page.content()) < 300_000
    page.click("#compare")
    expect(page.locator("#comparison")).to_contain_text("11")
    expect(page.locator("#comparison")).not_to_contain_text("kept as it is")
