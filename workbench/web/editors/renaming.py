"""The dialog that previews a rename in every file, and then saves it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.services.rename import preview_rename, rename
from workbench.core.model.problems import ProblemsError
from workbench.core.renaming.keys import keys_of_ruleset
from workbench.core.renaming.planning import RenameRequest
from workbench.web.editors.file_views import NameForm
from workbench.web.forms import number
from workbench.web.place import Place, bench_url, in_place

_MOST_SHOWN = 100


@require_http_methods(["GET", "POST"])
@in_place
def rename_dialog(request: HttpRequest, place: Place) -> HttpResponse:
    """A post is a preview, unless it confirms the very name that was previewed.

    With `key` or `rule` in the address, that is renamed. The dialog lets another key be chosen.
    """
    place.require(Right.EDIT)
    noun, old = place.definition.kind.noun, place.automation.name
    key, rule, keys = request.GET.get("key"), request.GET.get("rule"), []
    if key is not None:
        key = request.POST.get("key", key)
        noun, old, keys = "key", key, keys_of_ruleset(place.loaded, place.automation.name)
    elif rule is not None:
        noun, old = "rule", rule
    form = NameForm(request.POST or None, initial={"name": old.rpartition(".")[2] if key else old})

    def draw(status: int = 200, **more: object) -> HttpResponse:
        context = {"form": form, "noun": noun, "old": old, "keys": keys, **more}
        return render(request, "editors/rename.html", context, status=status)

    if not form.is_bound:
        return draw()
    asked = RenameRequest(place.automation.name, form.cleaned()["name"], key, rule)
    try:
        if request.POST.get("confirmed") == asked.new and request.POST.get("old", old) == old:
            rename(place.actor, place.project, asked, number(request.POST.get("revision")))
            name = asked.new if key is None and rule is None else asked.automation
            return HttpResponseClientRedirect(bench_url(place.project, name, tab="definition"))
        draft, plan = preview_rename(place.actor, place.project, asked)
    except (Invalid, Conflict) as error:
        return draw(422, faults=[error])
    except ProblemsError as error:
        return draw(422, faults=error.problems[:_MOST_SHOWN])
    previews, to_check = plan.preview(draft.files), plan.places_to_check()
    changed = [each for each in previews if each.diff]
    return draw(
        plan=plan,
        revision=draft.number,
        changed=changed[:_MOST_SHOWN],
        unshown=changed[_MOST_SHOWN:],
        moving=sum(each.path != each.new_path for each in previews),
        to_check=to_check,
    )
