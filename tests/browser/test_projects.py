from playwright.sync_api import expect


def test_a_new_project_from_the_example_runs_from_its_overview(server, page, desk):
    page.goto(server.url)
    page.get_by_role("button", name="New project").click()
    page.get_by_role("textbox", name="Name").fill(desk.name)
    page.get_by_label("The support-desk example").check()
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(desk.name)

    page.get_by_role("textbox", name="Name").fill(f"{desk.name}-2")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("button", name="Run all").click()
    expect(page.locator(".standing", has_text="refund-policy").locator(".status")).to_have_text(
        "Failed"
    )


def test_an_owner_changes_a_role_and_cannot_leave_the_project_ownerless(
    server, page, desk, tolerated
):
    tolerated.append("Response Status Error Code 409")
    server.add_member(desk.name, "mira", "viewer")
    page.goto(desk.url())
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Members").click()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
    for key in "End", "Home", "ArrowDown":
        page.get_by_label("Role of mira").press(key)
    page.get_by_label("Role of mira").select_option("editor")
    page.get_by_role("button", name="Save mira").click()
    expect(page.locator(".toast")).to_contain_text("mira is now editor")
    assert sent == ["username=mira&role=editor"]
    expect(page.get_by_role("button", name="Save mira")).to_be_hidden()

    page.get_by_label("Role of admin").select_option("viewer")
    page.get_by_role("button", name="Save admin").click()
    expect(page.locator(".toast")).to_contain_text("needs an owner")
    expect(page.get_by_label("Role of admin")).to_have_value("owner")

    page.get_by_role("button", name="Remove mira").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator("#members")).not_to_contain_text("mira")
