"""The reports that commands write."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO


def forget_reports(reports: Iterable[Path | None]) -> None:
    """An earlier run's green report must not be taken for this one's, if this one cannot start."""
    for report in filter(None, reports):
        if report.is_file():
            report.unlink()


def open_report(report: Path) -> IO[bytes]:
    """Written in place, since it may be a pipe or a device."""
    report.parent.mkdir(parents=True, exist_ok=True)
    return report.open("wb")
