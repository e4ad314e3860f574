from playwright.sync_api import expect

from tests.fixtures.newsletter import NEWSLETTER


def test_green_cases_do_not_make_a_broken_invariant_ready(page, serve_files):
    post = serve_files(NEWSLETTER)
    post.run("newsletter")
    page.goto(f"{post.url()}releases?automation=newsletter")
    stage = page.locator("#gate .page-title .badge").first
    expect(stage).to_have_text("Ready")

    page.goto(post.url("newsletter", tab="safety"))
    page.get_by_role("button", name="Check safety").click()
    expect(page.locator("[data-check=strangers-stay] .status")).to_have_text("Broken")
    page.locator("#open-gate").click()
    expect(stage).to_have_text("Failing")
    expect(page.locator("#publishing")).to_contain_text(
        "strangers-stay of newsletter was found broken"
    )
    expect(page.get_by_role("button", name="Publish anyway")).to_be_visible()
