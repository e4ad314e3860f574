from django.urls import path

from workbench.web.settings import connections, erasure, gate, members, naming, page, plan, secrets

urlpatterns = [
    path("settings", page.settings, name="settings"),
    path("edit-connection", connections.edit_connection, name="edit-connection"),
    path("test-connection", connections.try_connection, name="test-connection"),
    path("remove-connection", connections.remove_connection, name="remove-connection"),
    path("choose-ai", connections.choose_ai, name="choose-ai"),
    path("set-secret", secrets.set_secret, name="set-secret"),
    path("remove-secret", secrets.remove_secret, name="remove-secret"),
    path("add-member", members.add, name="add-member"),
    path("change-role", members.change_role, name="change-role"),
    path("remove-member", members.remove, name="remove-member"),
    path("map-group", members.map_group, name="map-group"),
    path("unmap-group", members.unmap_group, name="unmap-group"),
    path("invite", members.invite, name="invite"),
    path("revoke-invitation", members.revoke_invitation, name="revoke-invitation"),
    path("switch-gate", gate.switch, name="switch-gate"),
    path("rename-project", naming.rename, name="rename-project"),
    path("count-overdue", erasure.count, name="count-overdue"),
    path("set-retention", erasure.save, name="set-retention"),
    path("delete-project", erasure.delete, name="delete-project"),
    path("choose-plan", plan.choose_plan, name="choose-plan"),
]
