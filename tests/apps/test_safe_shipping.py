"""Red content, unfinished drafts, and environments that come and go."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.executions.services.execute import execute
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.changes import changes_in_release
from workbench.apps.releases.gate import gate, gates
from workbench.apps.releases.models import Promotion
from workbench.apps.releases.queries import environment_rules, released_in, served
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_environment_rule
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run

GOLD = {"tier": "gold", "total": 100}


class TestRedContent:
    @pytest.fixture
    def run(self, owner, project, automation, work):
        def to_the_end(**request):
            start_run(owner, project, automation, RunRequest(**request))
            work()

        return to_the_end

    @pytest.mark.parametrize("cases", [(), ("wrong",)])
    def test_it_takes_a_confirmation_that_the_version_records(
        self, teammate, automation, run, cases
    ):
        run(cases=cases)
        with pytest.raises(Shut, match="discount is red: 1 failed"):
            publish(teammate, automation)
        version = publish(teammate, automation, confirm_red=True)
        assert (version.red, version.red_confirmed_by) == (
            "discount is red: 1 failed.",
            teammate.user,
        )
        assert publish(teammate, automation) == version

    def test_only_a_green_full_run_takes_it_back(self, owner, project, automation, run, work):
        run()
        run(cases=("gold",))
        cancel_run(owner, start_run(owner, project, automation))
        work()
        rewrite(owner, project, CASES, b"25", b"20")
        with pytest.raises(Shut, match="was red before its last change"):
            publish(owner, automation)
        run()
        assert not publish(owner, automation, confirm_red=True).red

    def test_going_back_to_what_is_published_is_not_red(self, owner, project, automation, run):
        rewrite(owner, project, CASES, b"25", b"20")
        publish(owner, automation)
        rewrite(owner, project, RULES, b"0.1", b"0.2")
        run()
        rewrite(owner, project, RULES, b"0.2", b"0.1")
        assert gate(owner, automation).red is None and make_release(owner, project)


class TestLeavingOut:
    def test_an_unfinished_draft_is_named_and_never_runs(self, owner, project, automation):
        edit_files(owner, project, lambda _: {"rulesets/half/ruleset.yaml": b"rules: ["})
        publish(owner, automation)
        release = make_release(owner, project)
        assert release.left_out == ["half", "shipping"]
        shown = {change.path for change in changes_in_release(owner, release, None)}
        assert shown == {"project.yaml", RULES, CASES}
        promote(owner, release, "dev")
        assert execute(owner, automation, "dev", GOLD).status == "completed"
        shipping = project.automations.get(name="shipping")
        with pytest.raises(Conflict, match="does not have shipping"):
            execute(owner, shipping, "dev", {"weight": 1})

        publish(owner, shipping)
        second = make_release(owner, project)
        assert (second.number, second.revision, second.left_out) == (2, release.revision, ["half"])

    def test_the_example_ships_on_a_first_visit_without_its_assistant(self, owner, work):
        example = create_project(owner, "desk", example="support-desk")
        start_run(owner, example)
        work()
        for each in gates(owner, example):
            if each.open:
                publish(owner, each.automation)
        release = make_release(owner, example)
        assistant = example.automations.get(kind="assistant").name
        assert example.require_tests and assistant in release.left_out
        assert promote(owner, release, "dev")

    def test_what_a_published_one_uses_is_not_left_out(self, owner, project, automation):
        rewrite(owner, project, RULES, b"    then:\n", b"    then:\n      - run: shipping\n")
        publish(owner, automation)
        with pytest.raises(Shut, match="shipping is not published"):
            make_release(owner, project)


class TestEnvironments:
    @pytest.fixture(autouse=True)
    def live(self, owner, project):
        release = release_all(owner, project)
        for environment in "dev", "tst", "pro":
            promote(owner, release, environment)
        set_environment_rule(owner, project, "tst", require_green_before=True)
        set_environment_rule(owner, project, "pro", require_approval=True)
        return release

    def list_(self, actor, project, *names):
        text = "name: shop\nenvironments:\n" + "".join(f"  {name}: {{}}\n" for name in names)
        edit_files(actor, project, lambda _: {"project.yaml": text.encode()})

    def rules(self, actor, project):
        found = environment_rules(actor, project)
        return {r.environment: (r.require_approval, r.require_green_before) for r in found}

    @pytest.mark.parametrize("between", [("dev", "tst", "pro"), ("dev", "tst")])
    def test_a_renamed_one_starts_strict(self, owner, project, between):
        self.list_(owner, project, *between)
        self.list_(owner, project, "dev", "tst", "prod")
        assert self.rules(owner, project) == {
            "dev": (False, False),
            "tst": (False, True),
            "prod": (True, True),
        }
        with pytest.raises(Shut, match="Nobody has approved"):
            promote(owner, make_release(owner, project), "prod")

    def test_coming_first_sheds_no_rule(self, owner, project):
        self.list_(owner, project, "tst", "pro")
        with pytest.raises(Shut, match="no full run of release 2 in tst"):
            promote(owner, make_release(owner, project), "tst")

    def test_a_removed_one_stops_serving_and_comes_back_as_new(
        self, owner, project, automation, live
    ):
        self.list_(owner, project, "tst", "pro")
        assert list(served(owner, project)) == ["tst", "pro"]
        with pytest.raises(Invalid, match="no environment named dev"):
            execute(owner, automation, "dev", GOLD)
        with pytest.raises(Shut, match="no longer an environment"):
            promote(owner, live, "dev")
        self.list_(owner, project, "dev", "tst", "pro")
        assert released_in(project, "dev") is None
        assert self.rules(owner, project)["dev"] == (True, True)

    @pytest.mark.parametrize("text", [b"environments: [", b"name: s\nenviroments: {pro: {}}"])
    def test_a_broken_file_removes_none(self, owner, project, text):
        self.list_(owner, project, "dev", "live")
        promote(owner, release := make_release(owner, project), "dev")
        set_environment_rule(
            owner, project, "live", require_approval=False, require_green_before=False
        )
        promote(owner, release, "live")
        edit_files(owner, project, lambda _: {"project.yaml": text})
        assert released_in(project, "live") == release

    def test_an_upgrade_keeps_the_rules_of_those_that_are_listed(self, owner, project, live):
        self.list_(owner, project, "dev", "tst")
        edit_files(owner, project, lambda _: {"project.yaml": b"environments: ["})
        # As 0.1.0 left it.
        project.environment_rules.filter(environment="dev").delete()
        project.environment_rules.update(is_removed=False)
        Promotion.objects.update(ended_at=None)
        upgrade = import_module(
            "workbench.apps.releases.migrations.0003_a_row_for_each_environment"
        )
        upgrade._record(apps, SimpleNamespace(connection=connection))
        assert [released_in(project, name) for name in ("dev", "tst", "pro")] == [live, live, None]
        assert self.rules(owner, project)["dev"] == (False, False)
