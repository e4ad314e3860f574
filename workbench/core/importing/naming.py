"""Names for what an import makes, so that nothing takes the place of something else."""

from collections.abc import Container


def untaken(stem: str, taken: Container[str], suffix: str = "", first: int = 2) -> str:
    """The stem and the suffix, with the lowest number from `first` between them if need be."""
    found, number = stem + suffix, first
    while found in taken:
        found, number = f"{stem}-{number}{suffix}", number + 1
    return found
