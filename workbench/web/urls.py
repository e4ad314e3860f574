"""Every page's address. Those that people share (projects, automations, runs) never change."""

from django.urls import URLPattern, URLResolver, include, path

from workbench.web import (
    comments,
    home,
    importing,
    jump,
    project,
    runs,
    sockets,
    transcripts,
    variants,
)
from workbench.web.accounts import account, invitation, mail, sign_on, signin
from workbench.web.analyses import buttons as analyses
from workbench.web.backtests import urls as backtests
from workbench.web.bench import dialog, runner, suggestions, whatif
from workbench.web.bench import page as bench
from workbench.web.bench.save_test import save_test
from workbench.web.chat import pane as chat
from workbench.web.chat import saving as chat_saving
from workbench.web.chat import whatif as chat_whatif
from workbench.web.editors import review
from workbench.web.editors import urls as editors
from workbench.web.history import erasing, execution
from workbench.web.history import page as history
from workbench.web.releases import page as releases
from workbench.web.releases import reviews
from workbench.web.settings import urls as settings

Routes = list[URLPattern | URLResolver]

# Any name can be an automation's, but none has a slash or ends without one. So what belongs to
# the project itself is spelled without a closing slash.
_project: Routes = [
    path("", project.overview, name="project"),
    path("run", runs.start, name="start-project-run"),
    path("history", history.history, name="history"),
    path("erase-reference", erasing.erase_reference, name="erase-reference"),
    path("runs", runs.history, name="runs"),
    path("open-suggestion", suggestions.open_suggestion, name="open-suggestion"),
    path("dismiss-suggestion", suggestions.dismiss, name="dismiss-suggestion"),
    path("save-suggestion", suggestions.save, name="save-suggestion"),
    path("dismiss-asking", suggestions.dismiss_asking, name="dismiss-asking"),
    path("mark-seen", suggestions.seen, name="mark-seen"),
    path("import", importing.import_files, name="import-files"),
    path("unaccepted", review.unaccepted, name="unaccepted"),
    path("accept-changes", review.accept, name="accept-changes"),
    *settings.urlpatterns,
    path("transcripts", transcripts.transcripts, name="transcripts"),
    path("transcript", transcripts.conversation, name="transcript"),
    path("import-transcripts", transcripts.upload, name="import-transcripts"),
    path("pull-transcripts", transcripts.pull, name="pull-transcripts"),
    path("delete-transcript", transcripts.delete, name="delete-transcript"),
    path("save-transcript-tests", transcripts.save, name="save-transcript-tests"),
    path("releases", releases.releases, name="releases"),
    path("publish-ready", releases.publish_ready, name="publish-ready"),
    path("make-release", releases.release, name="make-release"),
    path("run-release", releases.run, name="run-release"),
    path("audit-report", releases.audit_report, name="audit-report"),
    path("promote", releases.promote_to, name="promote"),
    path("ask-promotion", reviews.ask_promotion, name="ask-promotion"),
    path("<str:automation>/publish", releases.publish_one, name="publish"),
    path("<str:automation>/ask-review", reviews.ask, name="ask-review"),
    path("<str:automation>/", bench.workbench, name="workbench"),
    path("<str:automation>/regions", bench.regions, name="regions"),
    path("<str:automation>/run", runs.start, name="start-run"),
    path("<str:automation>/compare-variants", variants.start, name="compare-variants"),
    path("<str:automation>/run-once", runner.run_once, name="run-once"),
    path("<str:automation>/say", chat.say, name="say"),
    path("<str:automation>/save-chat", chat_saving.save, name="save-chat"),
    path("<str:automation>/what-if", whatif.compare, name="what-if"),
    path("<str:automation>/what-if-form", whatif.seed, name="what-if-form"),
    path("<str:automation>/keep-test", chat_whatif.keep_test, name="keep-test"),
    path("<str:automation>/keep-variant", chat_whatif.keep_variant, name="keep-variant"),
    path("<str:automation>/save-test", save_test, name="save-test"),
    path("<str:automation>/test", dialog.dialog, name="test-dialog"),
    path("<str:automation>/run-test", dialog.run, name="run-test"),
    path("<str:automation>/rehearsal", dialog.rehearsal, name="rehearsal"),
    path("<str:automation>/analyse", analyses.start, name="start-analysis"),
    path("<str:automation>/cancel-analysis", analyses.cancel, name="cancel-analysis"),
    path(
        "<str:automation>/save-counterexample",
        analyses.save_breaking_case,
        name="save-counterexample",
    ),
    path("<str:automation>/save-generated", analyses.save_generated, name="save-generated"),
    path("<str:automation>/suggest-tests", suggestions.suggest_tests, name="suggest-tests"),
]

_editors: Routes = [
    path("new/", include(editors.project_urlpatterns)),
    path("<str:automation>/edit/", include(editors.urlpatterns)),
]

urlpatterns: Routes = [
    path("", home.home, name="home"),
    path("signin", signin.sign_in, name="signin"),
    path("signin/<str:token>", signin.sign_in_by_link, name="signin-link"),
    path("sso/start", sign_on.start, name="sso-start"),
    path("sso/callback", sign_on.callback, name="sso-callback"),
    path("sso/link", sign_on.link, name="sso-link"),
    path("sso/unlink", sign_on.unlink, name="sso-unlink"),
    path("join/<str:token>", invitation.invitation, name="invitation"),
    path("signout", signin.sign_out, name="signout"),
    path("account", account.account, name="account"),
    path("account/password", account.change_password, name="password"),
    path("account/mail", mail.choose, name="choose-mail"),
    path("account/keys", account.create_key, name="create-key"),
    path("account/keys/revoke", account.revoke_key, name="revoke-key"),
    path("inbox", home.inbox, name="inbox"),
    path("inbox/count", home.count, name="inbox-count"),
    path("jump", jump.jump, name="jump"),
    path("new-project", home.new_project, name="new-project"),
    path("live/<str:project>/events", sockets.event_stream, name="events"),
    path("p/<str:project>/", include((_editors, "editors"))),
    path("p/<str:project>/", include(_project)),
    *backtests.urlpatterns,
    path("executions/<uuid:execution_id>", execution.execution_page, name="execution"),
    path("executions/<uuid:execution_id>/answer", execution.answer, name="answer-execution"),
    path("executions/<uuid:execution_id>/cancel", execution.cancel, name="cancel-execution"),
    path("executions/<uuid:execution_id>/resume", execution.resume, name="resume-execution"),
    path("executions/<uuid:execution_id>/save-test", execution.save, name="save-execution"),
    path("executions/<uuid:execution_id>/erase", erasing.erase, name="erase-execution"),
    path("runs/<uuid:run_id>", runs.run_page, name="run"),
    path("runs/<uuid:run_id>/results/<int:position>", runs.result_page, name="result"),
    path(
        "runs/<uuid:run_id>/results/<int:position>/comments",
        comments.on_result,
        name="comment-on-result",
    ),
    path("reviews/<uuid:review_id>", reviews.review_page, name="review"),
    path("reviews/<uuid:review_id>/decide", reviews.decide_on, name="decide-review"),
    path("reviews/<uuid:review_id>/comments", comments.on_review, name="comment-on-review"),
    path("runs/<uuid:run_id>/compare", runs.comparison_page, name="compare-runs"),
    path("runs/<uuid:run_id>/side-by-side/<int:position>", variants.cell_page, name="side-by-side"),
    path("runs/<uuid:run_id>/cancel", runs.cancel, name="cancel-run"),
    path("runs/<uuid:run_id>/renew-identity", runs.renew, name="renew-identity"),
    path("runs/<uuid:run_id>/run-failed", runs.run_failed_again, name="run-failed-again"),
]
