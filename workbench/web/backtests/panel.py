"""The What if panel over a dataset: its form, its uploads, and the newest back-test below them."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from msgspec.structs import replace

from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.queries import (
    get_backtest,
    get_dataset,
    last_choice,
    list_backtests,
    list_datasets,
)
from workbench.apps.backtests.services.delete_dataset import delete_dataset
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.backtests.services.upload_dataset import upload_dataset
from workbench.apps.backtests.starting import Choice
from workbench.apps.projects.access import unseen
from workbench.core.model.problems import ProblemsError
from workbench.web.answers import events, go_to, refresh
from workbench.web.backtests import choices
from workbench.web.backtests.choices import LIVE, Asked
from workbench.web.backtests.result import ShownBacktest, result_of
from workbench.web.forms import named_id
from workbench.web.place import Place, in_place, require_sandbox

_PROBLEMS_SHOWN = 5


@in_place
@require_GET
def form(request: HttpRequest, place: Place) -> HttpResponse:
    require_sandbox(place)
    return _panel(request, place, choices.first_asked(place, _last(place)))


@in_place
@require_POST
def start(request: HttpRequest, place: Place) -> HttpResponse:
    def act(asked: Asked) -> Asked:
        _start(place, asked)
        return asked

    return _answer(request, place, act, "The back-test did not start")


@in_place
@require_POST
def upload(request: HttpRequest, place: Place) -> HttpResponse:
    def act(asked: Asked) -> Asked:
        if (file := request.FILES.get("file")) is None:
            raise Invalid("Choose a CSV, xlsx, JSON lines or Parquet file.")
        dataset = upload_dataset(place.actor, place.project, file.name or "", file)
        return replace(asked, rows=str(dataset.pk))

    return _answer(request, place, act, "That file was not uploaded")


@in_place
@require_POST
def delete(request: HttpRequest, place: Place) -> HttpResponse:
    def act(asked: Asked) -> Asked:
        dataset = get_dataset(place.actor, named_id(request.POST, "dataset", "dataset"))
        if dataset.project_id != place.project.pk:
            raise unseen("dataset")
        if not (erasure := delete_dataset(place.actor, dataset)).complete:
            said["toast"] = {"message": erasure.message, "tone": "bad"}
        return asked

    said: dict[str, object] = {}
    response = _answer(request, place, act, "The dataset was not deleted")
    return events(said, response) if said else response


@in_place
@require_POST
def again(request: HttpRequest, place: Place) -> HttpResponse:
    """Back-test the draft as an earlier back-test was asked. With none named, it takes the rows
    and the figures that were last asked for, against what is released."""
    require_sandbox(place)
    if "backtest" in request.POST:
        named = place.named(get_backtest, request.POST, "backtest", "back-test")
        asked = Asked.of(Choice.of(named), named.against_argument)
    else:
        asked = Asked.of(last_choice(place.actor, place.automation))
    started = _start(place, asked)
    return go_to(request, started.path) if "opens" in request.POST else refresh()


def latest_backtest(place: Place) -> ShownBacktest | None:
    return result_of(place.actor, last) if (last := _last(place)) else None


def _last(place: Place) -> Backtest | None:
    chosen = list_backtests(place.actor, place.automation).exclude(chosen_at=None)
    return chosen.order_by("-chosen_at").first()


def _start(place: Place, asked: Asked) -> Backtest:
    if not asked.rows:
        raise Invalid("Upload a dataset first, or choose one.")
    is_live = asked.rows.startswith(LIVE)
    return start_backtest(
        place.actor,
        place.automation,
        None if is_live else get_dataset(place.actor, asked.rows),
        environment=asked.rows.removeprefix(LIVE) if is_live else "",
        against=asked.against,
        by=asked.by,
        sums=asked.sums,
        split=asked.split,
        mocks=() if is_live else asked.mocks,
    )


def _answer(
    request: HttpRequest, place: Place, act: Callable[[Asked], Asked], failure: str
) -> HttpResponse:
    """The panel again, with what was chosen in it, and with the reason if `act` is refused."""
    require_sandbox(place)
    asked = Asked.sent(request.POST)
    try:
        asked = act(asked)
    except (Invalid, Conflict, NotFound) as refusal:
        return _panel(request, place, asked, failure, [refusal.message])
    except ProblemsError as error:
        said = [
            f"{each.file}, line {each.line}: {each.message}" if each.line else str(each)
            for each in error.problems[:_PROBLEMS_SHOWN]
        ]
        if more := len(error.problems) - len(said):
            said.append(f"And {more:,} more.")
        return _panel(request, place, asked, failure, said)
    response = _panel(request, place, asked)
    # The back-test may end before this answer is on the page, which would then miss the news.
    response["HX-Trigger-After-Settle"] = "refresh"
    return response


def _panel(
    request: HttpRequest,
    place: Place,
    asked: Asked,
    failure: str = "",
    reasons: list[str] | None = None,
) -> HttpResponse:
    datasets, live = list(list_datasets(place.actor, place.project)), choices.live_options(place)
    offered = [*(str(each.pk) for each in datasets), *(option.value for option, _ in live)]
    if asked.rows not in offered:
        asked = replace(asked, rows="".join(offered[:1]))
    againsts = choices.against_options(place, asked.against)
    context = {
        "place": place,
        "asked": asked,
        "datasets": datasets,
        "live": live,
        "againsts": againsts,
        "keys": choices.key_groups(place, datasets, asked),
        "sums": [*asked.sums, ""],
        "scenario": choices.mock_fields(place, asked, asked.against or againsts[0].value),
        "most_bytes": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        "failure": failure,
        "reasons": reasons,
        "latest": latest_backtest(place),
    }
    return render(request, "backtests/panel.html", context, status=422 if failure else 200)
