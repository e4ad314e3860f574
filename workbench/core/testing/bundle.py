"""A run as a zip that someone else can read, unpack and run again."""

import platform
import time
import zipfile
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import IO

from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import to_json
from workbench.core.model.project import Files
from workbench.core.model.results import CaseResult, RunReport
from workbench.core.testing.replay import explain
from workbench.core.testing.run_json import JsonWriter
from workbench.core.testing.shelf import Spool


class BundleWriter:
    """Writes a run as a zip. The project's files lie at the top, so `casewright test` works in the
    unpacked folder.

    Those that are `left_out` are only named, in environment.json.
    """

    def __init__(self, files: Files, left_out: Sequence[str] = ()) -> None:
        self._files, self._left_out = files, left_out
        self._project = load_project(files)
        self._automations: set[str] = set()
        self._traces = Spool()
        self.run = JsonWriter()

    def add(self, result: CaseResult) -> None:
        self._automations.add(result.automation)
        self.run.add(result)
        if result.observed:
            trace = explain(self._project, result.automation, result.observed)
            entry = {"automation": result.automation, "caseId": result.case_id, "trace": trace}
            self._traces.write(to_json(entry) + b"\n")

    def write(self, stream: IO[bytes], report: RunReport, comments: Sequence[object] = ()) -> None:
        """The results are those that were added, and not the report's."""
        project, files = self._project, self._files
        names = sorted(self._automations & project.automations.keys())
        environment = {
            "environment": report.environment,
            "url": report.url,
            "timeZone": project.time_zone,
            "casewright": version("casewright"),
            "python": platform.python_version(),
            "contentHashes": {name: content_hash(project, files, name) for name in names},
            **({"leftOut": self._left_out} if self._left_out else {}),
        }
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as bundle:
            _pour(bundle, "run.json", self.run.blocks(report))
            bundle.writestr("environment.json", to_json(environment))
            _pour(bundle, "traces.jsonl", self._traces.blocks())
            if comments:
                bundle.writestr("comments.json", to_json(comments))
            own = {*bundle.namelist(), *self._left_out}
            for path in sorted(files):
                if path not in own:
                    bundle.writestr(path, files[path])

    def close(self) -> None:
        self.run.close()
        self._traces.close()


def _pour(bundle: zipfile.ZipFile, name: str, blocks: Iterable[bytes]) -> None:
    entry = zipfile.ZipInfo(name, time.localtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED
    with bundle.open(entry, "w", force_zip64=True) as member:
        for block in blocks:
            member.write(block)
