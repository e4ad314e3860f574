"""A back-test, as an agent reads it: figures, and never a row."""

from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.queries import figures_of, is_stale
from workbench.core.backtest.figures import Figures, report, sums_of
from workbench.core.backtest.histograms import plain
from workbench.core.backtest.labels import text_of
from workbench.core.language.codec import to_data
from workbench.core.language.wording import count
from workbench.mcp.tool import Caller, ToolAnswer, listing


def of_backtest(caller: Caller, backtest: Backtest) -> ToolAnswer:
    about = {
        "id": str(backtest.pk),
        "status": str(backtest.status),
        "against": backtest.against_argument,
        "url": caller.site + backtest.path,
    }
    if backtest.is_active:
        text = f"It is still {backtest.status}. Call get_run with the id {backtest.pk} to wait."
        return ToolAnswer(text, about | {"done": backtest.done, "planned": backtest.total})
    if (figures := figures_of(caller.actor, backtest)) is None:
        why = {"code": "not-decided", "message": backtest.message}
        return ToolAnswer(backtest.message, about | why, is_error=True)
    stale = is_stale(backtest)
    opening = ["The rule set has changed since, so this may no longer be true."] * stale
    text = "\n".join([*opening, *_told(backtest, figures), *backtest.warnings])
    data = to_data(report(backtest.question, figures))
    return ToolAnswer(text, about | {"stale": stale, "warnings": backtest.warnings} | data)


def _told(backtest: Backtest, figures: Figures) -> list[str]:
    question = backtest.question
    lines = [f"{count(figures.total, 'row')} against {backtest.against}: {_endings(figures)}."]
    if figures.cannot_tell:
        lines.append("Ask a person to open the back-test: it shows them why it cannot tell.")
    lists = {
        f"Changes of {question.by}:": [
            f"{text_of(before)} → {text_of(after)}: {rows:,}"
            for before, row in figures.transitions.items()
            for after, rows in row.items()
            if before != after
        ],
        "Sums:": [
            f"{k}: {plain(s.before)} → {plain(s.after)}" for k, s in sums_of(question, figures)
        ],
        "Rules that moved:": [
            f"{name}: {each.before:,} → {each.after:,}"
            for name, each in figures.by_movement()
            if each.moved
        ],
        f"By {question.split}:": [f"{text_of(k)}: {_endings(f)}" for k, f in figures.by_split()],
    }
    return lines + [listing(heading, entries) for heading, entries in lists.items() if entries]


def _endings(figures: Figures) -> str:
    same, different, untold = figures.same, figures.different, figures.cannot_tell
    return f"{same:,} same, {different:,} different, {untold:,} cannot tell"
