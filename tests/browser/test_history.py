from playwright.sync_api import expect

from tests.fixtures.claims import CLAIMS, RULES, serve_claims


def test_on_a_phone_a_waiting_step_is_answered_and_becomes_a_test(server, page_of):
    name, execute = serve_claims(server)
    waiting = execute(900)
    execute(50)
    page = page_of("admin", viewport={"width": 390, "height": 800})
    page.goto(f"{server.url}/p/{name}/history")
    page.locator(".execution-line").first.click()
    page.get_by_role("radiogroup", name="Manager approved").get_by_label("Yes").check()
    page.get_by_label("Limit").fill("750")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Answer and continue").click()
    expect(page.get_by_role("row", name="payout")).to_contain_text("750")
    page.get_by_role("button", name="Save as test").click()
    page.wait_for_url(f"**case=live-{waiting[:8]}*")
    expect(page.locator(".cause")).to_contain_text("Passed")


def test_a_step_that_declares_outputs_asks_for_exactly_those(server, page_of):
    outputs = "managerApproved: {type: Boolean, required: true}, limit: {type: Number, max: 800}"
    rules = CLAIMS[RULES].replace("human: manager,", f"human: manager, outputs: {{{outputs}}},")
    name, execute = serve_claims(server, {RULES: rules})
    execute(900)
    page = page_of("admin")
    page.goto(f"{server.url}/p/{name}/history")
    page.locator(".execution-line").first.click()
    expect(page.locator(".asked .field")).to_have_count(2)
    expect(page.get_by_label("Yes")).to_have_attribute("required", "")
    page.get_by_label("Yes").check()
    page.get_by_label("Limit").fill("750")
    page.get_by_role("button", name="Answer and continue").click()
    expect(page.get_by_role("row", name="payout")).to_contain_text("750")


def test_a_blank_yes_or_no_is_asked_for_and_a_back_test_names_a_new_payment(server, page_of):
    pay = "tier: irreversible\noutputs: {receipt: {type: String}}\n"
    name, execute = serve_claims(server, {"actions/pay/action.yaml": pay})
    waiting = execute(900)
    page = page_of("admin")
    page.goto(f"{server.url}/executions/{waiting}")
    page.get_by_label("Limit").fill("750")
    page.get_by_role("button", name="Answer and continue").click()
    expect(page.get_by_label("Yes")).to_be_focused()
    assert server.api("GET", f"executions/{waiting}")[1]["status"] == "waiting"
    page.get_by_label("Yes").check()
    page.get_by_role("button", name="Answer and continue").click()
    expect(page.get_by_role("row", name="payout")).to_contain_text("750")

    draft = server.api("GET", f"projects/{name}/files")[1]
    paying = CLAIMS[RULES].replace("then: [{call: standing", "then: [{call: pay}, {call: standing")
    saved = {"revision": draft["revision"], "files": draft["files"] | {RULES: paying}}
    assert server.api("PUT", f"projects/{name}/files", saved)[0] < 300
    page.goto(f"{server.url}/p/{name}/releases?automation=claims")
    page.get_by_role("button", name="Back-test it").click()
    expect(page.locator(".headline")).to_have_text("1 of 1 live execution is treated differently.")
    page.get_by_role("link", name="1 different").click()
    page.locator(".backtest-line").click()
    expect(page.locator(".flips tbody tr")).to_have_text(["call paynot called{}"])


def test_a_decision_is_found_by_its_reference(server, page_of):
    name, execute = serve_claims(server)
    wanted = execute(50, reference="CLAIM-2041")
    execute(60, reference="x" * 255)
    page = page_of("admin", viewport={"width": 390, "height": 800})
    page.goto(f"{server.url}/p/{name}/history")
    execute(70, reference="CLAIM-2042")
    expect(page.locator(".execution-line")).to_have_count(3)
    page.get_by_label("Find a reference").fill("CLAIM-2041")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".execution-line")).to_have_count(1)
    page.locator(".execution-line").click()
    page.wait_for_url(f"**/executions/{wanted}")
    page.get_by_role("link", name="CLAIM-2041").click()
    expect(page.get_by_label("Find a reference")).to_have_value("CLAIM-2041")
