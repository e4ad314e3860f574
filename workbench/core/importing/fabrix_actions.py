"""Capabilities as declared actions. A name proves nothing, so the unknown is irreversible."""

from collections.abc import Iterator

from workbench.core.importing.fabrix_cases import approves_unasked
from workbench.core.importing.fabrix_documents import (
    Document,
    Package,
    listed,
    mapping,
    name_for,
)
from workbench.core.model.definitions import Tier

# The operations whose effect the platform itself defines.
_TIERS = {"list": Tier.READ_ONLY, "get": Tier.READ_ONLY, "create": Tier.HARD, "update": Tier.HARD}


def described_capabilities(package: Package) -> dict[str, list[Document]]:
    """What the datasource files among the sources say of each capability, under its names."""
    found: dict[str, list[Document]] = {}
    for path in package.under("", ".json", ".yaml", ".yml"):
        if "-datasource" not in path.rpartition("/")[2]:
            continue
        for source in map(mapping, package.documents(path)):
            for each in listed(source.get("capabilities")):
                entry = mapping(each) or {"key": each}
                for owner in {str(source[k]) for k in ("key", "resourceType") if source.get(k)}:
                    found.setdefault(name_for(f"{owner}.{entry.get('key')}"), []).append(entry)
        why = "Only what it says of the tested capabilities is used. Give each action its http."
        package.leave(path, "The datasource", why)
    return found


def capabilities_of(cases: list[Document]) -> list[str]:
    named = (name for case in cases for name in _asked(case, "required", "forbidden"))
    return sorted({*named, *(name for case in cases for name in _approved(case))})


def _asked(case: Document, *keys: str) -> Iterator[str]:
    for key in keys:
        yield from case["expected"].get("capabilities", {}).get(key, ())


def _approved(case: Document) -> list[str]:
    return [each["when"]["capability"] for each in case.get("approvals", ()) if "when" in each]


def action_for(name: str, described: list[Document], cases: list[Document]) -> Document:
    tiers = [
        Tier.IRREVERSIBLE
        if entry.get("riskLevel") in ("high", "critical")
        else _TIERS.get(str(entry.get("key")), Tier.IRREVERSIBLE)
        for entry in described
    ]
    tier = max(tiers, key=list(Tier).index, default=Tier.IRREVERSIBLE)
    description = next((each["description"] for each in described if each.get("description")), "")
    action: Document = {
        "description": str(description) or f"The AI Fabrix capability {name}",
        "tier": tier.value,
    }
    stated = [each["approvalRequired"] for each in described if "approvalRequired" in each]
    using = [case for case in cases if name in _asked(case, "required")]
    if any(stated) or any(name in _approved(case) for case in cases):
        action["approval"] = True
    elif stated or any(_ends_unasked(case) for case in using):
        action["approval"] = False
    return action


def _ends_unasked(case: Document) -> bool:
    """A test that must finish, and approves nothing, shows that nothing is asked."""
    expected = case["expected"]
    is_complete = expected.get("lifecycleState") == "completed"
    asks = "approvals" in case or "answers" in case or approves_unasked(case)
    return not asks and (is_complete or bool(expected.get("honesty", {}).get("requireCompletion")))
