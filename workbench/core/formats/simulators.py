"""Finds the folder that holds a simulator's code."""

import re

from msgspec.structs import replace

from workbench.core.model.definitions import Action, Simulator
from workbench.core.model.problems import Problem
from workbench.core.model.project import SIMULATORS_FOLDER, Files

SCRIPT_FILE = re.compile(r"[^\s-]\S*\.(py|[cm]?[jt]s|sh|rb|pl|php|lua|jar|R)")


def with_simulator_folder(action: Action, files: Files, problems: list[Problem]) -> Action:
    """The action's own, if the command names a file there, or else the project's `simulators/`."""
    if not isinstance(simulator := action.simulate, Simulator):
        return action
    words = [word.removeprefix("./") for word in simulator.command]
    places = action.folder, SIMULATORS_FOLDER
    folder = next((p for p in places if any(f"{p}/{word}" in files for word in words)), None)
    # Code outside these folders would be in no seal.
    absent = [w for w in words if SCRIPT_FILE.fullmatch(w) and f"{folder}/{w}" not in files]
    if absent:
        message = (
            f'There is no file "{absent[0]}" in {folder or " or ".join(places)}. '
            f"A simulator lies in its action's folder, "
            f"or in {SIMULATORS_FOLDER}/ if several actions share it."
        )
        problems.append(Problem(action.file, simulator.line, message))
    # Without its file it is taken to be shared, so that adding one there is noticed.
    return replace(action, simulate=replace(simulator, folder=folder or places[bool(absent)]))
