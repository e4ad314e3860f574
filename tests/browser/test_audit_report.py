from playwright.sync_api import expect

from tests.fixtures.shop import SHIPPING_RULES, SHOP

# The width of A4 within the margins, upright and sideways.
UPRIGHT, SIDEWAYS = 680, 1009
HEADINGS = ",".join(f"set.aRatherLongHeading{n}" for n in range(20))
WIDE = {
    SHIPPING_RULES: "rules: [{name: r, then: [{lookup: t.csv}, {set: {fee: 3}}]}]\n",
    "rulesets/shipping/t.csv": f"weight,{HEADINGS}\n-,{','.join(['x' * 60] * 20)}\n",
}


def test_the_button_gives_a_file_that_needs_nothing_else(
    server, serve_files, page, open_page, tmp_path
):
    project = serve_files({path: data.decode() for path, data in SHOP.items()} | WIDE)
    server.api("PATCH", f"projects/{project.name}", {"requireTests": False})
    project.run("discount")
    for each in server.api("GET", f"projects/{project.name}/automations")[1]["results"]:
        server.api("POST", f"automations/{each['id']}/versions", {"confirmRed": True})
    assert server.api("POST", f"projects/{project.name}/releases", {})[0] == 201
    page.goto(project.url() + "releases")
    with page.expect_download() as download:
        page.get_by_role("link", name="Audit report of release 1").click()
    assert download.value.suggested_filename.endswith("-release-1-audit.html")
    download.value.save_as(file := tmp_path / "report.html")

    paper, requests = open_page(viewport={"width": 390, "height": 800}), []
    paper.on("request", lambda request: requests.append(request.url))
    paper.goto(file.as_uri())
    expect(paper.locator("#conclusion")).to_have_text("Something failed")
    # So its own policy lets its style in.
    expect(paper.locator("#conclusion")).to_have_css("color", "rgb(187, 37, 50)")
    assert requests == [file.as_uri()]
    assert paper.evaluate("document.documentElement.scrollWidth") == 390
    paper.emulate_media(media="print")
    for width, tables in (UPRIGHT, "table:not(.wide table)"), (SIDEWAYS, ".wide table"):
        paper.set_viewport_size({"width": width, "height": 800})
        edges = [each.bounding_box() for each in paper.locator(tables).all()]
        assert edges and max(box["x"] + box["width"] for box in edges) <= width
