"""Whatever people do, in whatever order, only proven content is published.

The machine keeps its own account of what was run and approved. It names content by the numbers
that it wrote into the files, and knows from those whether the cases pass.
"""

from collections import Counter

from django.db import transaction
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from workbench.apps.accounts.errors import Forbidden
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run

FIRST = {"limit": 1, "inner": 1, "rule": 1, "case": 1}


def files(content, comment=0):
    texts = {
        "conditions.yaml": f"big: {{key: n, greaterThan: {content['limit']}}}",
        "rulesets/inner/ruleset.yaml": f"rules: [{{name: i, then: [{{set: {{x: {content['inner']}}}}}]}}]",
        "rulesets/top/ruleset.yaml": (
            "rules: [{name: t, when: {condition: big}, "
            f"then: [{{run: inner}}, {{set: {{y: {content['rule']}}}}}]}}]"
        ),
        "rulesets/top/tests/t.yaml": (
            "{caseId: easy, input: {context: {n: 9}}, expected: {rules: {matched: t}}}\n---\n"
            f"{{caseId: hard, input: {{context: {{n: {content['case'] + 5}}}}}, "
            "expected: {assertions: [{expr: x < 3}, {expr: y < 3}]}}"
        ),
    }
    return {path: f"# {comment}\n{text}\n".encode() for path, text in texts.items()}


def test_nothing_is_published_without_a_green_full_run_of_its_own(
    make_project, owner, teammate, reviewer, work
):
    project = make_project("machine", {"project.yaml": b"name: machine", **files(FIRST)})
    top = project.automations.get(name="top")
    seen = Counter()

    class Shipping(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.savepoint = transaction.savepoint()
            set_gate(owner, project, require_tests=True)
            self.content, self.needs_approval = dict(FIRST), False
            self.started, self.cancelled, self.approved, self.reviews = {}, set(), [], []

        def teardown(self):
            transaction.savepoint_rollback(self.savepoint)

        @rule(
            part=st.sampled_from(sorted(FIRST)), value=st.integers(1, 3), comment=st.integers(0, 1)
        )
        def edit(self, part, value, comment):
            self.content = self.content | {part: value}
            edit_files(teammate, project, lambda draft: files(self.content, comment))

        @rule(on=st.booleans())
        def require_approval(self, on):
            self.needs_approval = on
            set_gate(owner, project, require_approval=on)

        @rule(
            cases=st.sampled_from([(), (), ("easy",), ("easy", "hard")]),
            chunks=st.sampled_from([None, None, 0, 1]),
        )
        def start(self, cases, chunks):
            run = start_run(teammate, project, top, RunRequest(cases=cases))
            self.started[run] = None if cases else self.content
            work(chunks)

        @rule()
        def finish(self):
            work()

        @precondition(lambda self: self.started)
        @rule()
        def cancel(self):
            run = list(self.started)[-1]
            run.refresh_from_db()
            if run.is_active:
                cancel_run(teammate, run)
                self.cancelled.add(run)

        @rule(which=st.integers(0, 2), by_author=st.booleans())
        def approve(self, which, by_author):
            self.reviews.append((ask_for_review(teammate, top), self.content))
            review, content = self.reviews[-1 - which % len(self.reviews)]
            try:
                decide(teammate if by_author else reviewer, review, True)
            except (Shut, Forbidden):
                return
            assert not by_author and content == self.content and self.green_runs()
            self.approved.append(content)

        # After every step, since any of them may be the one that opens the gate wrongly.
        @invariant()
        def try_to_publish(self):
            try:
                version = publish(teammate, top)
            except Shut as shut:
                seen.update(reason.code.value for reason in shut.reasons)
                assert not self.is_proven()
                return
            seen["approved" if self.needs_approval else "published"] += 1
            assert version.certifying_run in self.green_runs()
            assert version.certifying_run.targets.get().content_hash == version.content_hash
            assert self.is_proven()

        def finished_full_runs(self):
            over = set(project.runs.exclude(status__in=["queued", "running"]))
            return [run for run, content in self.started.items() if content and run in over]

        def green_runs(self):
            passes = self.content["inner"] < 3 and self.content["rule"] < 3
            return [
                run
                for run in self.finished_full_runs()
                if passes and self.started[run] == self.content and run not in self.cancelled
            ]

        def is_proven(self):
            latest = self.finished_full_runs()[-1:]
            is_approved = not self.needs_approval or self.content in self.approved
            return bool(latest) and latest[0] in self.green_runs() and is_approved

    quick = settings(
        max_examples=12,
        stateful_step_count=25,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(seed(5)(Shipping), settings=quick)
    assert seen.keys() >= {
        "published",
        "approved",
        "not-run",
        "stale",
        "not-green",
        "needs-approval",
    }, seen
