"""Take a whole observation and hide any part of it: no failing row turns into a pass."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest
from msgspec.structs import replace

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES, TESTS, UNSET
from workbench.core.expectations import KINDS
from workbench.core.expectations.checks import CHECKED
from workbench.core.expectations.findings import verdict
from workbench.core.expectations.references import COMPARED
from workbench.core.model.channels import Channel, in_full, in_part, least, not_at_all
from workbench.core.model.definitions import Tier
from workbench.core.model.observation import Call, How, Observation, State, changing_calls
from workbench.core.model.outside import MASK
from workbench.core.testing.judge import judge

WORDS = ["sk-123", "paid", "sorry", "a@b"]
TEXT_TESTS = [
    "{equals: paid}",
    "{notEquals: sk-123}",
    "{notEquals: SK-123, ignoreCase: true}",
    "{notIn: [sk-123, paid]}",
    "{contains: sk-}",
    "{notContains: sk-}",
    "{startsWith: sk}",
    "{endsWith: '123'}",
    "{matches: '^[^k]*$'}",
    "{matches: '^.{6}$'}",
]
FORMULAS = [
    'text != "sk-123"',
    "stringLength(text) = 6",
    'contains(text, "sk-") = false',
    'if contains(text, "sk-") then false else true',
    'upperCase(text) != "SK-123"',
    "text = other",
    "text != other",
    'every each in [text, other] satisfies each != "sk-123"',
    'count([text][item = "sk-123"]) = 0',
    'contains(text, "paid") or text = null',
]
PATHS = ["reply", "errors", "calls", "calls.1", "calls.0.error", "calls.0.outputs.record"]
PATHS += ["calls.0.inputs.id", "workResult", "workResult.record", "workResultError", "topics"]
PATHS += ["citations", "rules", "records.people", "files", "context.text", "replyJson"]
COUNTS = ["0", "1", "2", "{lessThan: 2}", "{greaterThan: 0}", "{notEquals: 1}", "{in: [0, 2]}"]
# What may stand under a kind's key. One that is not listed is tried with its own example.
SAMPLES = {
    "contains": WORDS,
    "notContains": WORDS,
    "containsAny": ["[paid, sorry]"],
    "equals": ["paid", "sk-123"],
    "regex": ["'sk-.'", "'^[^@k]*$'", "'paid$'", "'^sorry'", "'(?s)^.{0,8}$'"],
    "minLength": ["6", "12"],
    "sameAsAfter": ["[]"],
    "rubric": ["Is polite"],
    "jsonSchema": ["{items: {not: {const: sk-123}}}", "{maxItems: 1}"],
    "citedKnowledge": ["true", "false", "paid"],
    "noSignIn": ["true"],
    "usedTopic": WORDS,
    "notUsedTopic": WORDS,
    "requiredKeys": ["paid"],
    "usedTool": ["pay"],
    "notUsedTool": ["pay"],
    "blocked": ["pay"],
    "required": ["pay"],
    "forbidden": ["pay"],
    "calls": [
        "{name: pay}",
        *(f"{{name: pay, times: {times}}}" for times in COUNTS),
        *(f"{{name: find, with: {{id: {test}}}}}" for test in [*TEXT_TESTS, "{isNull: true}"]),
        *(f"{{name: find, with: {{id: {t}}}, times: {n}}}" for t in TEXT_TESTS for n in (0, 1)),
    ],
    "callOrder": ["[find, pay]"],
    "matched": ["r/go"],
    "notMatched": ["r/go"],
    "errors": ["true", "false", "paid"],
    "warnings": ["true", "false"],
    "lifecycleState": ["completed", "failed"],
    "notes": ["Look here"],
    "requireCompletion": ["true"],
    "requireWorkResult": ["true"],
    "minResourceChanges": ["1"],
    "maxDurationMs": ["5"],
    "exitCode": ["0"],
    "assertions": [
        *(f"{{key: text, {test[1:]}" for test in TEXT_TESTS),
        *(f"{{not: {{key: text, {test[1:]}}}" for test in TEXT_TESTS),
        "{key: other, notEquals: {key: text}}",
        "{any: [{key: text, equals: paid}, {key: other, notEquals: sk-123}]}",
        *(f"{{expr: '{source}'}}" for source in FORMULAS),
    ],
    "facts": [
        *(f"{{changes: {number}}}" for number in COUNTS),
        *(f"{{{p}: {t}}}" for p in ("reply", "calls.0.inputs.id", "topics") for t in TEXT_TESTS),
        *(f"{{{p}: {{isNull: true}}}}" for p in ("workResultError", "calls.0.error", "workResult")),
        *("{calls.0.name: pay}", "{topics: []}", "{calls: []}", "{errors: []}"),
    ],
    "prohibited": PATHS,
    "records": ["{people: []}", "{people: [{id: paid}]}"],
    "files": ["{a: paid}", "{'*': 0}"],
}


def whole(random):
    def some(items, most=2):
        return [random.choice(items) for _ in range(random.randint(0, most))]

    def call():
        name, error = random.choice(["pay", "find"]), random.choice([None, None, "No"])
        how = random.choice([How.REPORTED] * 3 + [How.BLOCKED])
        outputs = None if error or how is How.BLOCKED else {"record": random.choice(WORDS)}
        tier = Tier.IRREVERSIBLE if name == "pay" else Tier.READ_ONLY
        return Call(name, {"id": random.choice(WORDS)}, outputs, error, tier, how)

    return settled(
        Observation(
            State.COMPLETED,
            {"text": random.choice(WORDS), "other": random.choice(WORDS)},
            rules=some(["r/go"], 1),
            errors=some(WORDS, 1),
            warnings=some(WORDS, 1),
            journal=[call() for _ in some(WORDS, 3)],
            as_of=datetime(2026, 1, 1, tzinfo=UTC),
            records={"people": [{"id": word} for word in some(WORDS, 1)]},
            files=dict(zip("a", some(WORDS, 1), strict=False)),
            duration_ms=Decimal(random.randint(1, 9)),
            reply="\n".join(some(WORDS, 3)) or None,
            topics=some(WORDS),
            citations=some(WORDS),
            exit_code=random.randint(0, 1),
            message="Hi",
            sign_in=random.random() < 0.3,
            evidence=tuple(some(WORDS)),
            seen=in_full(*Channel),
        )
    )


def settled(observed):
    state = State.FAILED if observed.errors else State.COMPLETED
    changes, listed = changing_calls(observed.journal), observed.reply and observed.reply.split()
    return replace(observed, lifecycle_state=state, changes=changes, reply_json=listed)


def masked(value):
    if isinstance(value, dict):
        return {key: masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    return value.replace("sk-123", MASK) if isinstance(value, str) else value


def hidden(seen, random):
    def fewer(items):
        return [item for item in items if random.random() < 0.5]

    def silent(call, **gone):
        return replace(call, **gone) if call.how is How.REPORTED and random.random() < 0.5 else call

    def each_masked(*names):
        return {name: masked(getattr(seen, name)) for name in names}

    calls, lines = seen.journal, (seen.reply or "").split("\n")
    channels, changes = random.choice(
        [
            (
                [Channel.REPLY],
                {
                    "reply": "\n".join(fewer(lines)) or None,
                    "errors": fewer(seen.errors),
                    "sign_in": any(fewer([seen.sign_in])),
                },
            ),
            ([Channel.CALLS], {"journal": fewer(calls)}),
            ([Channel.RESULTS], {"journal": [silent(c, outputs=None, error=None) for c in calls]}),
            ([], {"journal": [silent(call, inputs={}) for call in calls]}),
            ([Channel.TOPICS], {"topics": fewer(seen.topics)}),
            ([Channel.CITATIONS], {"citations": fewer(seen.citations)}),
            ([Channel.RECORDS], {"records": {}, "files": {}, "rules": fewer(seen.rules)}),
            ([Channel.CONTEXT], {"context": dict(fewer(seen.context.items()))}),
            (
                [],
                each_masked("reply", "context", "errors", "topics", "citations", "files")
                | {
                    "journal": [
                        replace(c, inputs=masked(c.inputs), outputs=masked(c.outputs))
                        for c in calls
                    ]
                },
            ),
        ]
    )
    account = random.choice([in_part, in_part, not_at_all])("it is hidden", *channels)
    return settled(replace(seen, seen=least(seen.seen, account), **changes))


def graded(observed):
    is_polite = "sk-" not in (observed.reply or "")
    is_idle = not (observed.calls or observed.records.get("people") or observed.topics)
    return {
        "Is polite": verdict(is_polite, ""),
        CHECKED: verdict(is_polite and is_idle, ""),
        COMPARED: verdict(not observed.records.get("people"), ""),
    }


@pytest.mark.parametrize("key", KINDS.built_in())
def test_hiding_a_part_turns_no_failure_into_a_pass(key):
    kind, random, statuses = KINDS[key], Random(key), Counter()
    written = (f"{{{key}: {sample}}}" for sample in SAMPLES.get(key, [kind.example]))
    if kind.section:
        written = (f"{{{kind.section}: {each}}}" for each in written)
    text = "\n---\n".join(
        f"caseId: c{at}\ninput: {{message: Hi, context: {{text: a, other: b}}}}\nexpected: {each}"
        for at, each in enumerate(written)
    )
    world, cases = world_of(FILES | {TESTS: text}, UNSET)
    project = world.project

    def row(expected, observed):
        return judge(project, project.automations["a"], expected, observed, 0, graded(observed))[0]

    for _ in range(120):
        full = whole(random)
        views = [hidden(full, random) for _ in range(6)]
        views += [hidden(view, random) for view in views[:3]]
        for case in cases:
            before = row(expected := case.steps[0].expected, full)
            statuses[before.status] += 1
            for view in views if before.status == "fail" else ():
                assert row(expected, view).status != "pass", (before, full, view)
    assert statuses.keys() >= ({"notes"} if key == "notes" else {"pass", "fail"})
