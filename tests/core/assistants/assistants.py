"""An assistant with a tool for each guard."""

from textwrap import dedent

from tests.adapters.worlds import results_in

FOLDER = "assistants/a"
TESTS = f"{FOLDER}/tests/t.yaml"
FILES = {
    "actions/find/action.yaml": "tier: read-only\ninputs: {id: {type: String, required: true}}",
    "actions/crm.save/action.yaml": """
        tier: soft
        roles: [sales]
        inputs: {id: {type: String, required: true}, age: {type: Number, min: 0, required: true}}
        simulate: {collection: people, operation: upsert, identity: id}
    """,
    "actions/pay/action.yaml": "tier: irreversible",
    "actions/other/action.yaml": "tier: hard",
    "rulesets/r/ruleset.yaml": "rules: [{name: go, then: [{set: {x: 1}}, {call: pay}]}]",
    f"{FOLDER}/assistant.yaml": "connection: model\ntools: [find, crm.save, pay, r, ask_user]\nmaxSteps: 3\n",
    f"{FOLDER}/knowledge/returns.md": "# Returns\n\nGoods can be returned.\n\n## Shoes\n\nKeep the box.",
    f"{FOLDER}/knowledge/shipping.md": "# Shipping\n\nWe ship goods on weekdays.",
}
UNSET = {"model": {"type": "openai", "url": "${MODEL_URL}", "model": "m"}}


def talk(case, connections=UNSET, more=None, **kwargs):
    files = FILES | {TESTS: "caseId: c\n" + dedent(case)} | (more or {})
    return results_in(files, connections, **kwargs)[0]
