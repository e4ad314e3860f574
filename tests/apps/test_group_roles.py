from datetime import timedelta

import pytest

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.claims import Vouched
from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.notifications.audience import readers
from workbench.apps.notifications.models import NoticeEvent
from workbench.apps.projects.audit_log import in_words, list_entries
from workbench.apps.projects.services.group_roles import (
    list_group_roles,
    map_group,
    set_group_roles,
    unmap_group,
)
from workbench.apps.projects.services.invitations import invite, join
from workbench.apps.projects.services.members import add_member, change_role, remove_member
from workbench.apps.projects.services.sign_on import admit, link

DAY = timedelta(days=1)


def ada(*groups):
    return Vouched("https://id.example", "1", "ada@example.com", groups)


def role(project, name="ada"):
    return project.members.filter(user__username=name).values_list("role", flat=True).first()


def test_members_follow_a_change_of_the_mapping_at_once_and_it_is_audited(project, owner):
    set_group_roles(owner, project, {"staff": "viewer", "leads": "owner"})
    admit(ada("leads", "staff"), DAY)
    unmap_group(owner, project, "leads")
    assert role(project) == "viewer"
    unmap_group(owner, project, "staff")
    assert role(project) is None
    entries = list_entries(owner, project, area="members")[:7]
    assert [f"{each.user.username} {in_words(each)}" for each in entries][::-1] == [
        "olga gave the group staff the role viewer",
        "olga gave the group leads the role owner",
        "ada gave ada the role owner, through the group leads",
        "olga took the role from the group leads",
        "olga gave ada the role viewer, through the group staff",
        "olga took the role from the group staff",
        "olga took from ada the role viewer, which came from the group staff",
    ]


def test_a_change_of_the_mapping_neither_renews_a_role_nor_brings_anyone_back(project, owner):
    map_group(owner, project, "staff", "viewer")
    admit(ada("staff"), DAY)
    lapses_at = project.members.get(group="staff").lapses_at
    map_group(owner, project, "staff", "editor")
    assert project.members.get(group="staff", role="editor").lapses_at == lapses_at
    remove_member(owner, project, "ada")
    map_group(owner, project, "staff", "owner")
    assert role(project) is None


def test_a_role_given_by_hand_is_left_alone(project, owner, viewer):
    map_group(owner, project, "staff", "editor")
    link(viewer, ada("staff"), DAY)
    assert role(project, "victor") == "viewer"
    admit(ada(), DAY)
    set_group_roles(owner, project, {})
    assert role(project, "victor") == "viewer"


@pytest.mark.parametrize("give", [add_member, change_role])
def test_a_project_keeps_an_owner_whom_no_group_can_take_away(project, owner, give):
    map_group(owner, project, "leads", "owner")
    admit(ada("leads"), DAY)
    with pytest.raises(Conflict, match="does not come from a group"):
        remove_member(owner, project, "olga")
    give(owner, project, "ada", "owner")
    remove_member(owner, project, "olga")
    admit(ada(), DAY)
    assert project.members.get(role="owner", lapses_at=None).user.username == "ada"


def test_a_paused_role_is_sent_no_mail(project, owner, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    map_group(owner, project, "risk", "reviewer")
    for lasts, names in (-DAY, []), (DAY, ["ada"]):
        admit(ada("risk"), lasts)
        assert [each.username for each in readers(project.pk, NoticeEvent.REVIEW_ASKED)] == names


def test_a_paused_owner_comes_back_by_anothers_invitation_and_not_by_their_own(project, owner):
    map_group(owner, project, "leads", "owner")
    user, _ = admit(ada("leads"), DAY)
    kept = invite(Actor(user), project, "owner").token
    admit(ada("leads"), -DAY)
    with pytest.raises(NotFound, match="invitation"):
        join(user, kept)
    member = join(user, invite(owner, project, "viewer").token)
    assert (member.role, member.group, member.lapses_at) == ("viewer", "", None)


def test_a_group_has_a_role_only_where_it_was_given_one(project, make_project, owner):
    other = make_project("other", example="support-desk")
    map_group(owner, project, "staff", "editor")
    admit(ada("staff"), DAY)
    assert (role(project), role(other)) == ("editor", None)


@pytest.mark.parametrize(
    "wrong",
    [
        {"": "viewer"},
        {"a\0": "viewer"},
        {"a ": "viewer"},
        {"a" * 256: "viewer"},
        {"a": "boss"},
        {str(number): "viewer" for number in range(201)},
    ],
)
def test_a_bad_mapping_changes_nothing(project, owner, wrong):
    map_group(owner, project, "/finance/risk", "viewer")
    with pytest.raises(Invalid):
        set_group_roles(owner, project, wrong)
    with pytest.raises(NotFound):
        unmap_group(owner, project, "absent")
    assert list_group_roles(owner, project) == {"/finance/risk": "viewer"}
