"""The file that shows that a body really ran."""

import os
from pathlib import Path


def mark(name):
    with Path(os.environ["MARKER"]).open("a") as file:
        file.write(f"{name}\n")
