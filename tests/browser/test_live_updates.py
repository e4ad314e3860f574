import pytest
from playwright.sync_api import expect

from tests.fixtures.desk import RULES
from tests.fixtures.shop import SHOP, shipping_table


def mark(page, case):
    return page.locator("#cases").get_by_role("link", name=case).get_by_role("img")


def listening(page, transport):
    expect(page.locator("[data-socket]")).to_have_attribute("data-transport", transport)


@pytest.mark.scaled
def test_results_arrive_without_a_reload(page, desk):
    page.goto(desk.url("refunds"))
    page.evaluate("window.neverReloaded = true")
    expect(mark(page, "no-receipt")).to_have_accessible_name("Not run")
    page.get_by_role("button", name="Run all").click()

    expect(page.locator("#progress")).to_contain_text("1 passed · 1 failed")
    expect(mark(page, "no-receipt")).to_have_accessible_name("Failed")
    expect(page.locator("#entries")).to_be_visible()
    assert page.evaluate("window.neverReloaded")


@pytest.mark.scaled
def test_somebody_elses_run_and_save_are_pushed_over_the_socket(page, desk):
    page.goto(desk.url("refunds"))
    listening(page, "socket")
    desk.run("refunds")
    expect(page.locator("#standing")).to_have_text("Failed")
    desk.put({RULES: desk.files()[RULES].replace("80", "90")})
    expect(page.locator("#standing")).to_contain_text("Stale")


@pytest.mark.scaled
def test_server_sent_events_stand_in_for_a_socket_that_never_opens(page, desk, tolerated):
    tolerated.append("WebSocket")
    # As behind a proxy that does not pass sockets on: the address answers, but not as a socket.
    page.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(url) { super(`${url}-gone`) } }"
    )
    page.goto(desk.url("refunds"))
    listening(page, "events")
    desk.run("refunds")
    expect(page.locator("#progress")).to_contain_text("1 passed · 1 failed")


@pytest.mark.scaled
def test_a_page_that_missed_messages_catches_up_when_it_reconnects(page, desk):
    deaf = []
    page.route_web_socket(
        "**/socket", lambda socket: socket.connect_to_server() if deaf else deaf.append(socket)
    )
    with page.expect_response("**/regions*"):
        page.goto(desk.url("refunds"))
    desk.run("refunds")
    expect(page.locator("#standing")).to_have_text("Not run")
    deaf[0].close()
    expect(page.locator("#standing")).to_have_text("Failed")


def test_a_live_update_keeps_what_is_being_typed_and_the_focus(page, desk):
    page.goto(desk.url("refunds", tab="tests", case="gold", panel="whatif"))
    listening(page, "socket")
    total = page.locator("#whatif").get_by_label("total")
    total.fill("55")
    desk.run("refunds")
    expect(page.locator("#standing")).to_have_text("Failed")
    expect(total).to_have_value("55")
    expect(total).to_be_focused()


def test_a_long_list_of_cases_is_windowed_and_searchable(page, serve_files):
    shop = serve_files(SHOP | shipping_table(2000, failing={1500}))
    shop.run("shipping")
    page.goto(shop.url("shipping"))
    cases = page.locator("#cases").get_by_role("link")
    expect(cases).to_have_count(80)
    page.locator("#tree").evaluate("tree => tree.scrollTop = tree.scrollHeight")
    expect(page.locator("#cases").get_by_text("w2000", exact=True)).to_be_in_viewport()
    expect(cases).to_have_count(80)

    page.get_by_label("Search the cases").fill("s:failed")
    expect(cases).to_have_text(["w1500"])

    page.goto(shop.url("shipping", case="w900"))
    expect(page.locator("#cases [aria-current]")).to_be_in_viewport()


def test_a_request_that_fails_says_so(page, desk, tolerated):
    tolerated += ["ERR_FAILED", "htmx:", "Response Status Error Code"]
    page.goto(desk.url("refunds"))
    desk.put({RULES: desk.files()[RULES].replace("equals: gold", "equalz: gold")})
    page.get_by_role("button", name="Run all").click()
    expect(page.locator(".toast")).to_contain_text("equalz")

    page.route("**/run", lambda route: route.abort())
    page.get_by_role("button", name="Run all").click()
    expect(page.locator(".toast")).to_contain_text("did not reach the server")
