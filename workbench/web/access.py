"""The door to every page: who is asking, and what they see when a service says no."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.accounts.models import User
from workbench.apps.executions.queries import get_execution
from workbench.apps.projects.access import roles_remembered
from workbench.apps.projects.queries import get_project
from workbench.apps.releases.reviews import get_review
from workbench.apps.runs.queries.runs import get_run
from workbench.core.model.problems import ProblemsError
from workbench.core.yaml.tree import EditRefused
from workbench.web.errors import refusal

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponseBase]

TITLES = {403: "Not allowed", 404: "Not found"}


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor(request.user)


def address_of(request: HttpRequest) -> str:
    return (settings.PUBLIC_URL or request.build_absolute_uri("/")).rstrip("/")


def signed_out(request: HttpRequest) -> HttpResponseBase:
    if request.headers.get("HX-Request"):
        # Sending the browser to the sign-in page would throw away what is being edited.
        message = "You are signed out. Sign in again in another tab, then try this again."
        return refusal(request, 401, "Signed out", message)
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")


def summarise(error: ProblemsError) -> str:
    first, *others = error.problems
    more = f" (and {len(others)} more)" if others else ""
    where = f"Fix {first.file}, line {first.line}, first. " if first.file else ""
    return where + first.message + more


def page(view: View[P]) -> View[P]:
    """Insist on a sign-in, and turn a service's refusal into its message."""

    @wraps(view)
    def guarded(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return signed_out(request)
        try:
            with roles_remembered() if request.method == "GET" else nullcontext():
                response = view(request, *args, **kwargs)
        except Refusal as error:
            title = TITLES.get(error.status, "That did not work")
            response = refusal(request, error.status, title, error.message)
        except EditRefused as error:
            response = refusal(request, 400, "That could not be changed", str(error))
        except ProblemsError as error:
            response = refusal(request, 409, "The files have problems", summarise(error))
        # Back must never bring up a verdict that has since changed.
        add_never_cache_headers(response)
        return response

    return guarded


def page_of(part: str, find: Callable[[Actor, Any], object]) -> Callable[[View[...]], View[...]]:
    """A `page` of what that part of the address names. The view is given the actor and that."""

    def decorate(view: View[...]) -> View[...]:
        def found(request: HttpRequest, /, **named: object) -> HttpResponseBase:
            actor = actor_of(request)
            return view(request, actor, find(actor, named.pop(part)), **named)

        return page(wraps(view)(found))

    return decorate


in_project = page_of("project", get_project)
of_run = page_of("run_id", get_run)
of_review = page_of("review_id", get_review)
of_execution = page_of("execution_id", get_execution)
