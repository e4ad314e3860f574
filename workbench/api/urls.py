"""Every route of the REST API, under the lookup that finds its subject and checks access."""

import re
from collections.abc import Callable, Mapping

from django.urls import URLPattern, path, re_path

from workbench.api import (
    action_views,
    analysis_views,
    backtest_views,
    chat_views,
    ci_views,
    comment_views,
    connection_views,
    evidence_views,
    execution_views,
    import_views,
    notification_views,
    openapi,
    project_views,
    release_views,
    retention_views,
    run_views,
    sandbox_views,
    settings_views,
    suggestion_views,
    transcript_views,
    variant_views,
)
from workbench.api.errors import no_such_route
from workbench.api.views import ApiView
from workbench.apps.analyses.queries import get_analysis
from workbench.apps.backtests.queries import get_backtest, get_dataset
from workbench.apps.executions.queries import (
    executable,
    executable_named,
    get_execution,
    searchable,
)
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.apps.releases.reviews import get_review
from workbench.apps.runs.queries.action_runs import get_action_run
from workbench.apps.runs.queries.chats import get_chat
from workbench.apps.runs.queries.runs import get_run
from workbench.apps.runs.queries.variants import get_comparison
from workbench.apps.suggestions.queries import get_suggestion

_OF_PROJECT = {
    "": settings_views.ProjectView,
    "/imports": import_views.ImportsView,
    "/automations": project_views.AutomationsView,
    "/test-runs": run_views.ProjectRunsView,
    "/suggestions": suggestion_views.SuggestionsView,
    "/audit-log": settings_views.AuditLogView,
    "/retention": retention_views.RetentionView,
    "/folder": project_views.FolderView,
    "/group-roles": settings_views.GroupRolesView,
    "/secrets": settings_views.SecretsView,
    "/secrets/<str:secret>": settings_views.SecretView,
    "/webhooks": notification_views.WebhooksView,
    "/webhooks/<str:webhook>": notification_views.WebhookView,
    "/webhooks/<str:webhook>/test": notification_views.WebhookTestView,
    "/deliveries": notification_views.DeliveriesView,
    "/deliveries/<str:delivery>/retry": notification_views.RetryDeliveryView,
    "/transcripts": transcript_views.TranscriptsView,
    "/transcripts/<str:transcript>": transcript_views.TranscriptView,
    "/transcript-summary": transcript_views.SummaryView,
    "/transcript-tests": transcript_views.SuggestedTestsView,
    "/transcript-pulls": transcript_views.PullsView,
    "/transcript-pulls/<str:pull>": transcript_views.PullView,
    "/evidence": evidence_views.EvidenceView,
    "/evidence-reviews": evidence_views.ReviewsView,
    "/connection-tests": connection_views.ConnectionTestsView,
    "/assistants": connection_views.AssistantsView,
    "/environments": release_views.EnvironmentsView,
    "/releases": release_views.ReleasesView,
    "/datasets": backtest_views.DatasetsView,
    "/copies": execution_views.CopiesView,
}
_OF_RELEASE = {
    "": release_views.ReleaseView,
    "/audit-report": release_views.AuditReportView,
    "/promote": release_views.PromoteView,
    "/reviews": release_views.PromotionReviewsView,
}
_OF_AUTOMATION = {
    "": project_views.AutomationView,
    "/impact": backtest_views.ImpactView,
    "/backtests": backtest_views.BacktestsView,
    "/cases": project_views.CasesView,
    "/test-runs": run_views.AutomationRunsView,
    "/comparisons": variant_views.ComparisonsView,
    "/sandbox-runs": sandbox_views.SandboxView,
    "/what-if": sandbox_views.WhatIfView,
    "/action-runs": action_views.ActionRunsView,
    "/chats": chat_views.ChatsView,
    "/verify": analysis_views.VerifyView,
    "/analyses": analysis_views.AnalysesView,
    "/generated-cases": analysis_views.GeneratedCasesView,
    "/gate": release_views.GateView,
    "/versions": release_views.VersionsView,
    "/reviews": release_views.ContentReviewsView,
}
_OF_ANALYSIS = {
    "": analysis_views.AnalysisView,
    "/cancel": analysis_views.CancelAnalysisView,
    "/cases": analysis_views.CounterexamplesView,
}
_OF_BACKTEST = {
    "": backtest_views.BacktestView,
    "/cancel": backtest_views.CancelBacktestView,
    "/rows": backtest_views.RowsView,
    "/rows/<str:row>": backtest_views.RowView,
    "/cases": backtest_views.RowCasesView,
}
_OF_REVIEW = {
    "": release_views.ReviewView,
    "/approve": release_views.ApproveView,
    "/reject": release_views.RejectView,
    "/comments": comment_views.ReviewCommentsView,
    "/backtests": backtest_views.ReviewBacktestsView,
}
_OF_RUN = {
    "": run_views.RunView,
    "/results": run_views.ResultsView,
    "/cases": chat_views.RunCasesView,
    "/events": run_views.EventsView,
    "/junit": run_views.JunitView,
    "/bundle": run_views.BundleView,
    "/comparison": run_views.ComparisonView,
    "/comments": comment_views.RunCommentsView,
    "/cancel": run_views.CancelRunView,
    "/renew": run_views.RenewView,
}
_OF_CHAT = {
    "": chat_views.ChatView,
    "/turns": chat_views.TurnsView,
    "/cases": chat_views.ChatCasesView,
}
_OF_SUGGESTION = {"": suggestion_views.SuggestionView, "/cases": analysis_views.SuggestedCaseView}
_OF_EXECUTION = {
    "": execution_views.ExecutionView,
    "/answer": execution_views.AnswerView,
    "/resume": execution_views.ResumeView,
    "/cancel": execution_views.CancelExecutionView,
}


def _under(
    start: str, find: Callable[..., object], views: Mapping[str, type[ApiView]]
) -> list[URLPattern]:
    names = re.findall(r"<str:(\w+)>", start)
    return [
        path(start + end, each.as_view(find=find, find_by=names)) for end, each in views.items()
    ]


urlpatterns = [
    path("me", project_views.MeView.as_view()),
    path("projects", project_views.ProjectsView.as_view()),
    path("projects/<str:name>/files", project_views.FilesView.as_view()),
    *_under("projects/<str:name>", get_project, _OF_PROJECT),
    *_under("projects/<str:name>", searchable, {"/executions": execution_views.ExecutionsView}),
    path(
        "projects/<str:name>/environments/<str:environment>/rulesets/<str:ruleset>/executions",
        execution_views.ExecuteByNameView.as_view(
            find=executable_named, find_by=("name", "environment", "ruleset")
        ),
    ),
    *_under("projects/<str:name>/releases/<str:number>", release_views.release_at, _OF_RELEASE),
    *_under("automations/<str:id>", get_automation_by_id, _OF_AUTOMATION),
    *_under("rulesets/<str:id>", get_automation_by_id, {"/test-runs": ci_views.CiRunView}),
    *_under("rulesets/<str:id>", executable, {"/executions": execution_views.ExecuteView}),
    *_under("analyses/<str:id>", get_analysis, _OF_ANALYSIS),
    *_under("datasets/<str:id>", get_dataset, {"": backtest_views.DatasetView}),
    *_under("backtests/<str:id>", get_backtest, _OF_BACKTEST),
    *_under("reviews/<str:id>", get_review, _OF_REVIEW),
    *_under("test-runs/<str:id>", get_run, _OF_RUN),
    *_under("comparisons/<str:id>", get_comparison, {"": variant_views.VariantsComparedView}),
    *_under("chats/<str:id>", get_chat, _OF_CHAT),
    *_under("action-runs/<str:id>", get_action_run, {"": action_views.ActionRunView}),
    *_under("suggestions/<str:id>", get_suggestion, _OF_SUGGESTION),
    *_under("executions/<str:id>", get_execution, _OF_EXECUTION),
    path("schema", openapi.Document.as_view(), name="api-schema"),
    path("docs", openapi.Browser.as_view(), name="api-docs"),
    re_path("", no_such_route),
]
