"""Draws a back-test's figures."""

from functools import cache
from pathlib import Path

from django.template import Context, Engine, Library
from django.utils.html import format_html
from django.utils.safestring import SafeString

from workbench.backtest_figures.arranging import Arranged, Figure
from workbench.backtest_figures.wording import headline
from workbench.core.backtest.figures import Figures
from workbench.core.backtest.question import Question

_HERE = Path(__file__).parent
# A wheel has the static files inside the package, and a checkout has them beside it.
_ASSETS = _HERE.parent if (_HERE.parent / "static").is_dir() else _HERE.parent.parent
STYLESHEET = _ASSETS / "static/css/figures.css"

register = Library()
register.filter("thousands", lambda number: f"{number:,}")


@register.filter
def linked(figure: Figure) -> SafeString:
    if figure.url:
        return format_html('<a href="{}">{}</a>', figure.url, figure.text)
    return format_html("<span>{}</span>", figure.text)


def draw_figures(
    question: Question,
    figures: Figures,
    rows_at: str = "",
    noun: str = "row",
    is_stale: bool = False,
    is_printed: bool = False,
) -> SafeString:
    """HTML that needs only `STYLESHEET`. `rows_at` is the address of the list of rows: without it
    nothing is a link. `is_printed` opens what would be folded."""
    context = {
        "shown": Arranged(question, figures, rows_at),
        "headline": headline(figures, noun, is_stale),
        "is_printed": is_printed,
    }
    template = _engine().get_template("figures/figures.html")
    return template.render(Context(context, use_l10n=False, use_tz=False))


@cache
def _engine() -> Engine:
    return Engine(dirs=[str(_HERE / "templates")], builtins=[__name__])
