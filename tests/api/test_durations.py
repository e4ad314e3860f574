"""A duration and a zoned time, through a live execution that waits for a person."""

from tests.fixtures.loopback import loopback
from tests.fixtures.orders import counted, orders, ruleset, serve, shop_answer
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute

STEPS = (
    """{set: {wait: {expr: 'date("2026-06-01") - date(order)'}}}""",
    """{set: {due: {expr: 'dateAndTime(order, "09:00:00@Asia/Tokyo") + wait'}}}""",
    "{call: charge, with: {order: {key: wait}}}",
    "{human: manager, prompt: {key: wait}}",
    """{set: {late: {expr: 'wait > "P30D" and due.hour = 9'}}}""",
)


def test_they_keep_their_type_over_a_wait_and_go_out_as_text(make_project, owner, api, client):
    with loopback(shop_answer) as remote:
        files = orders(remote.url) | {"rulesets/review/ruleset.yaml": ruleset(*STEPS).encode()}
        project = make_project("orders", files)
        serve(owner, project)
        review = project.automations.get(name="review")
        waiting = execute(owner, review, "dev", {"order": "2026-01-01"})
        assert waiting.waiting_prompt == "P151D"
        answer_step(owner, waiting, {}, 2)
        assert counted(remote) == {"/charge/P151D": 1}
    context = api("GET", f"executions/{waiting.pk}")["context"]
    assert (context["wait"], context["late"]) == ("P151D", True)
    assert context["due"] == "2026-06-01T09:00:00@Asia/Tokyo"
    client.force_login(owner.user)
    assert "2026-06-01T09:00:00@Asia/Tokyo" in client.get(waiting.path).text
