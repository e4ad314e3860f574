"""An earlier version under the names of a later one, so that a back-test can compare the two."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from workbench.core.formats.layout import owner_of
from workbench.core.model.observation import Call, Observation
from workbench.core.model.project import Files, ParsedProject, is_for_testing
from workbench.core.renaming.uses import Use, renamed_text, rewrite_uses


def files_as(project: ParsedProject, files: Files, names: Mapping[str, str]) -> Files:
    """`names` has each old name's new one. Cases are left out."""
    names = _with_displaced(project, names)
    own = {path: files[path] for path in files if not is_for_testing(path)}
    own |= rewrite_uses(
        project, own, lambda file, line, use, text: renamed_text(use, text, names), lambda _: True
    )
    return {new: own[old] for new, old in paths_as(project, own, names).items()}


def paths_as(
    project: ParsedProject, paths: Iterable[str], names: Mapping[str, str]
) -> dict[str, str]:
    """Each path, under the one that it then has."""
    names = _with_displaced(project, names)

    def moved(path: str) -> str:
        if (name := owner_of(path) or "") not in names:
            return path
        kind, _, inside = path.split("/", 2)
        return f"{kind}/{names[name]}/{inside}"

    return {moved(path): path for path in paths}


def observation_as(
    project: ParsedProject, observed: Observation, names: Mapping[str, str]
) -> Observation:
    """Of an execution of `project`, as one of `files_as` would have gone."""
    if not names:
        return observed
    names = _with_displaced(project, names)
    return replace(
        observed,
        rules=[renamed_text(Use.RULE, rule, names) for rule in observed.rules],
        writers={k: renamed_text(Use.RULE, rule, names) for k, rule in observed.writers.items()},
        journal=[
            replace(each, name=names.get(each.name, each.name)) if type(each) is Call else each
            for each in observed.journal
        ],
    )


def _with_displaced(project: ParsedProject, names: Mapping[str, str]) -> dict[str, str]:
    """One whose name has gone to another must not be taken for that."""
    taken = (name for name in names.values() if name in project.automations)
    return {name: f"{name[:90]}.removed" for name in taken} | dict(names)
