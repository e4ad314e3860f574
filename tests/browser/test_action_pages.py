from playwright.sync_api import expect


def test_an_action_is_made_and_its_form_and_script_are_edited(page, desk):
    page.goto(desk.url())
    page.get_by_role("button", name="New action").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("greet")
    dialog.get_by_role("radio", name="soft").check()
    dialog.get_by_role("button", name="Create action").click()
    page.get_by_label("Seconds").fill("9")
    page.get_by_role("radio", name="hard").check()
    page.get_by_role("button", name="New file").click()
    dialog.get_by_label("Name").fill("tax.py")
    dialog.get_by_role("button", name="Create file").click()
    page.locator(".CodeMirror").click()
    page.keyboard.type("def tax():\nreturn 1")
    expect(page.locator(".cm-keyword").first).to_have_text("def")
    page.keyboard.press("Control+s")
    expect(page.locator(".editor")).not_to_have_attribute("data-dirty", "")
    files = desk.files()
    assert files["actions/greet/tax.py"] == "def tax():\n    return 1"
    assert "tier: hard" in files["actions/greet/action.yaml"]
    assert "timeout: 9" in files["actions/greet/action.yaml"]


def test_an_ais_change_is_accepted_beside_its_diff(page, desk, server):
    path = f"projects/{desk.name}/files"
    draft = server.api("GET", path)[1]
    draft["files"]["actions/pay/action.yaml"] += "approval: false\n"
    body = {"revision": draft["revision"], "files": draft["files"]}
    server.request("PUT", path, body, {"X-API-KEY": server.key("admin", "--ai")})
    page.goto(desk.url("pay", tab="definition"))
    notice = page.locator(".ai-changes")
    expect(notice.locator(".added")).to_have_text("+approval: false")
    notice.get_by_role("button", name="Accept").click()
    expect(notice).to_have_count(0)
    assert server.api("GET", path)[1]["unaccepted"] == []


def test_a_refused_connection_keeps_what_was_typed(page, desk, tolerated):
    tolerated.append("400")
    page.goto(f"{desk.url()}settings")
    page.get_by_text("Add connection").click()
    page.get_by_role("button", name="Model (OpenAI-compatible)").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name", exact=True).fill("model")
    dialog.get_by_label("API key").fill("sk-very-private")
    expect(dialog.locator("[name='header.0.secret']")).not_to_be_checked()
    dialog.get_by_role("button", name="Save connection").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Not saved")
    dialog.get_by_role("textbox", name="Model").fill("small")
    dialog.get_by_role("button", name="Save connection").click()
    expect(page.locator("#secret-MODEL_KEY")).to_contain_text("Used by model")
    expect(page.get_by_role("combobox", name="The project’s AI")).to_have_value("model")
    assert "sk-very-private" not in desk.files()["project.yaml"]
