"""The builder of a `lookup` step."""

from workbench.core.formats.written import AGGREGATES, HITS
from workbench.core.model.steps import Hit
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Line, Words

OPTIONS = ("hit", "aggregate", "order", "into", "default", "optional")
_KEYS = ("lookup", *OPTIONS)
_RANKED = [hit.value for hit in Hit if hit.is_ranked]


def lines(at: At, words: Vocabulary) -> list[Line]:
    hit = fields.option(at / "hit", "Rows to use", HITS, _KEYS, "first")
    choose = hit.change

    def change(text: str, chosen: str) -> str:
        """What the new policy has no use for goes, and what it needs is begun."""
        text = choose(text, chosen)
        if chosen not in HITS or chosen == hit.value:
            return text
        if chosen != Hit.COLLECT:
            text = edits.remove(text, (*at.path, "aggregate"))
        order = (*at.path, "order")
        if chosen not in _RANKED:
            return edits.remove(text, order)
        return text if find(read(text), order) else fields.blank_entry(order, [], _KEYS)(text)

    hit.change = change
    table = fields.pick(at / "lookup", "Table", words.tables)
    table.beside = "editors/table_links.html"
    head = Line([table, hit])
    if hit.value == Hit.COLLECT or "aggregate" in at.keys:
        ways = {"list": "as a list", **AGGREGATES}
        head.parts.append(fields.option(at / "aggregate", "Aggregate", ways, _KEYS, "list"))
    into = fields.optional(at / "into", "Into", _KEYS, "the columns’ own keys", "mono wide")
    into.suggests = "keys"
    optional = fields.check(at / "optional", "Allow no match")
    return [head, *_ranking(at / "order", hit.value), Line([Words("into"), into, optional])]


def _ranking(at: At, hit: str) -> list[Line]:
    found = []
    for place in at.entries():
        output = fields.key_name(place, "Output", "keys")
        ranked = fields.entry(place, "Values, highest first", fields.LIST, "wide")
        edit = fields.pruning(place.path, len(at.path) - 1)
        remove = fields.remover(place, "Remove this ranking", edit)
        found.append(Line([Words("Rank"), output, Words("as"), ranked], [remove]))
    if hit in _RANKED:
        found = found or [fields.note("No output is ranked yet.")]
        more = fields.blank_entry(at.path, [], _KEYS)
        found[-1].actions.insert(0, Button(at.id("add"), "Rank an output", "plus", more))
    return found
