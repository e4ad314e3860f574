"""Loads the bridge under a name of its own, so that nothing beside it can hide a user's module."""

import importlib
import importlib.util
import sys
from pathlib import Path

_NAME = "casewright_bridge"

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [each for each in sys.path if Path(each).resolve() != here]
    spec = importlib.util.spec_from_file_location(_NAME, here / "__init__.py")
    assert spec
    sys.modules[_NAME] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{_NAME}.serving").main(sys.argv[1])
