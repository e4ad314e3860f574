"""One adapter for each type in `core.connections`, with `open` and `check`, imported when used."""
