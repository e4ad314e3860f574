"""A run as a zip that someone else can read, unpack and run again."""

import platform
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from typing import IO

from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import to_json
from workbench.core.model.project import Files
from workbench.core.model.results import RunReport
from workbench.core.testing.replay import explain


def write_bundle(
    stream: IO[bytes], report: RunReport, files: Files, comments: Sequence[object] = ()
) -> None:
    """The project's files lie at the top, so `casewright test` works in the unpacked folder."""
    project = load_project(files)
    names = sorted({result.automation for result in report.results} & project.automations.keys())
    environment = {
        "environment": report.environment,
        "url": report.url,
        "timeZone": project.time_zone,
        "casewright": version("casewright"),
        "python": platform.python_version(),
        "contentHashes": {name: content_hash(project, files, name) for name in names},
    }
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("run.json", to_json(report.report()))
        bundle.writestr("environment.json", to_json(environment))
        with bundle.open("traces.jsonl", "w", force_zip64=True) as traces:
            for result in report.results:
                if result.observed:
                    trace = explain(project, result.automation, result.observed)
                    entry = {
                        "automation": result.automation,
                        "caseId": result.case_id,
                        "trace": trace,
                    }
                    traces.write(to_json(entry) + b"\n")
        if comments:
            bundle.writestr("comments.json", to_json(comments))
        own = set(bundle.namelist())
        for path in sorted(files):
            if path not in own:
                bundle.writestr(path, files[path])
