"""The addresses of datasets and back-tests."""

from django.urls import path

from workbench.web.backtests import panel, result, reviews, rows

_BENCH, _BACKTEST = "p/<str:project>/<str:automation>", "backtests/<uuid:backtest_id>"

urlpatterns = [
    path(f"{_BENCH}/backtest-form", panel.form, name="backtest-form"),
    path(f"{_BENCH}/backtest", panel.start, name="start-backtest"),
    path(f"{_BENCH}/backtest-again", panel.again, name="backtest-again"),
    path(f"{_BENCH}/upload-dataset", panel.upload, name="upload-dataset"),
    path(f"{_BENCH}/delete-dataset", panel.delete, name="delete-dataset"),
    path(_BACKTEST, result.backtest_page, name="backtest"),
    path(f"{_BACKTEST}/cancel", result.cancel, name="cancel-backtest"),
    path(f"{_BACKTEST}/changed.csv", rows.download, name="backtest-csv"),
    path(f"{_BACKTEST}/rows", rows.rows_page, name="backtest-rows"),
    path(f"{_BACKTEST}/rows/<str:key>", rows.row_page, name="backtest-row"),
    path(f"{_BACKTEST}/rows/<str:key>/save-test", rows.save, name="save-backtest-row"),
    path("reviews/<uuid:review_id>/backtest", reviews.start, name="backtest-review"),
]
