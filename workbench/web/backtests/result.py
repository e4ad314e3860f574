"""A back-test as one reader may see it, and its own page."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.access import may_read_rows
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.queries import figures_of, get_backtest, is_stale
from workbench.apps.backtests.services.cancel_backtest import cancel_backtest
from workbench.apps.projects.access import rights_in
from workbench.backtest_figures.drawing import draw_figures
from workbench.backtest_figures.wording import Headline, headline
from workbench.core.backtest.figures import Figures
from workbench.web.access import page_of
from workbench.web.answers import refresh

of_backtest = page_of("backtest_id", get_backtest)


class ShownBacktest(msgspec.Struct, frozen=True):
    """A back-test for a page: `figures` once it has finished, `rows_at` if rows may be read."""

    backtest: Backtest
    figures: Figures | None
    rows_at: str
    is_stale: bool
    can_run: bool

    @property
    def noun(self) -> str:
        return "row" if self.backtest.dataset_id else "live execution"

    @property
    def headline(self) -> Headline | None:
        return headline(self.figures, self.noun, self._is_in_doubt) if self.figures else None

    @property
    def drawn(self) -> SafeString | None:
        if self.figures is None:
            return None
        question = self.backtest.question
        return draw_figures(question, self.figures, self.rows_at, self.noun, self._is_in_doubt)

    @property
    def _is_in_doubt(self) -> bool:
        """Comparing a rule set with itself shows nothing, so that is not green either."""
        backtest = self.backtest
        is_idle = backtest.content_hash == backtest.against_hash
        return self.is_stale or is_idle or bool(backtest.warnings)


def result_of(actor: Actor, backtest: Backtest, stale: bool | None = None) -> ShownBacktest:
    """Unless `stale` says, it is stale when it is not of the draft."""
    return ShownBacktest(
        backtest,
        figures_of(actor, backtest),
        reverse("backtest-rows", args=[backtest.pk]) if may_read_rows(actor, backtest) else "",
        is_stale(backtest) if stale is None else stale,
        Right.TEST in rights_in(actor, backtest.project) and not backtest.automation.removed_at,
    )


@of_backtest
@require_GET
def backtest_page(request: HttpRequest, actor: Actor, backtest: Backtest) -> HttpResponse:
    result = result_of(actor, backtest)
    context = {"project": backtest.project, "backtest": backtest, "result": result}
    return render(request, "backtests/page.html", context)


@of_backtest
@require_POST
def cancel(request: HttpRequest, actor: Actor, backtest: Backtest) -> HttpResponse:
    cancel_backtest(actor, backtest)
    return refresh()
