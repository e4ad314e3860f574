from django.urls import path

from workbench.web.editors import (
    accept,
    connect,
    editing_views,
    evidence,
    exporting,
    file_views,
    freezing,
    renaming,
)

app_name = "editors"
urlpatterns = [
    path("draft", editing_views.edit, name="edit"),
    path("check", editing_views.check, name="check"),
    path("newer", editing_views.newer, name="newer"),
    path("functions", editing_views.functions, name="functions"),
    path("accept-actual", accept.accept_actual, name="accept-actual"),
    path("freeze-case", freezing.freeze_case, name="freeze-case"),
    path("duplicate-case", file_views.duplicate_case, name="duplicate-case"),
    path("delete-case", file_views.delete_case, name="delete-case"),
    path("new-table", file_views.new_table, name="new-table"),
    path("new-file", file_views.new_file, name="new-file"),
    path("delete-file", file_views.delete_file, name="delete-file"),
    path("review-evidence", evidence.review, name="review-evidence"),
    path("fetch-tools", connect.fetch_agents_tools, name="fetch-tools"),
    path("export", exporting.export, name="export"),
    path("rename", renaming.rename_dialog, name="rename"),
    path("delete", file_views.delete_automation, name="delete"),
]
project_urlpatterns = [
    path("ruleset", file_views.new_ruleset, name="new-ruleset"),
    path("action", file_views.new_action, name="new-action"),
    path("assistant", connect.new_assistant, name="new-assistant"),
    path("assistant-test", connect.try_assistant, name="test-assistant"),
]
